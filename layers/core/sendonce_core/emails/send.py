"""What is particular to trying an email: its checks, its account's pace, and its provider."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import msgspec

from sendonce_core.attempts import contents
from sendonce_core.connections import connection_to, has_reports
from sendonce_core.emails.account import apply_to_account
from sendonce_core.emails.follow_ups import follow_up_email
from sendonce_core.pacing import backlog, failover, holds
from sendonce_core.pacing.answers import after_answer, is_held_for
from sendonce_core.pacing.pace_rows import book_slots
from sendonce_core.providers import PROVIDERS
from sendonce_core.providers.base import Submission
from sendonce_core.rules.checks import End, Go, Verdict, check_email
from sendonce_core.rules.errors import SendonceError
from sendonce_core.rules.links import Link, Links, further_rows
from sendonce_core.rules.message import Message
from sendonce_core.rules.records.broadcasts import Broadcast
from sendonce_core.rules.records.outgoing import RETRY_WINDOW, AccountUsed, Email
from sendonce_core.rules.records.pacing import Dispatcher, Pace
from sendonce_core.rules.records.stores import PLATFORM, Role, Store
from sendonce_core.rules.records.suppressions import Suppression, suppression_key, types_that_stop
from sendonce_core.rules.records.uniqueness import intent_key
from sendonce_core.rules.reports import tag
from sendonce_core.rules.rows import Found, Key, Row
from sendonce_core.rules.transitions import NOT_CALLED, Answer
from sendonce_core.runtime import Runtime

_MESSAGE = msgspec.json.Decoder(Message)


def send_key(email: Email) -> str:
    key = email.id
    if email.broadcast_id is not None:
        key = f"{email.broadcast_id}/{hashlib.sha256(email.to[0].lower().encode()).hexdigest()[:32]}"
    return f"{key}.{email.key_suffix}" if email.key_suffix else key


@dataclass
class EmailChannel:
    """One serves one batch of wake-ups."""

    rt: Runtime
    # The paces as this batch last stored them, which may be newer than its facts.
    _written: Found = field(default_factory=lambda: Found([]))
    # By email id, the account at which its slot is booked.
    _booked: dict[str, Role] = field(default_factory=dict)

    def needs(self, record: Email) -> Iterable[Key[Row]]:
        intent = [intent_key(record.store_id, record.intent)] if record.intent else []
        broadcast = [Broadcast.key_for(record.store_id, record.broadcast_id)] if record.broadcast_id else []
        pacing = Pace.key_for(record.store_id), Dispatcher.key_for(record.store_id)
        return [*pacing, *_suppressions(record), *intent, *broadcast]

    def needs_next(self, record: Email, facts: Found) -> Iterable[Key[Row]]:
        return further_rows(facts[Store.key_for(record.store_id)]) if record.is_open else ()

    def group(self, record: Email, facts: Found) -> str:
        # Stores that borrow book their slots in one write, or they would all contend for the platform's row.
        return PLATFORM if facts[Store.key_for(record.store_id)].borrows else record.store_id

    def check(self, record: Email, facts: Found, now: int) -> Verdict:
        suppressed = {
            address
            for key, address in _suppressions(record).items()
            if (row := facts.get(key)) and row.active
        }
        broadcast = facts.get(Broadcast.key_for(record.store_id, record.broadcast_id or ""))
        halted = broadcast is not None and broadcast.halted_at is not None
        links, link = Links.among(facts, record.store_id), self._link(record, facts)
        verdict = check_email(record, links, link, suppressed, now, halted=halted)
        if link is None or not isinstance(verdict, Go):
            return verdict
        return holds.verdict(record, link, link.pace(facts), now) or verdict

    def admit(self, records: Sequence[Email], facts: Found) -> list[int | None]:
        now = self.rt.clock.now()
        waiting = [
            email
            for email in records
            if not facts.or_blank(Dispatcher.key_for(email.store_id)).has_older_mail_than(email, now)
        ]
        chosen = [(email, self._the_link(email, facts)) for email in waiting]
        times = self._book(chosen, facts)
        # Only one email goes as the probe. Those that hoped to may have another account.
        times |= self._book(
            [
                (email, other)
                for email, link in chosen
                if email.id not in times
                and (other := self._the_link(email, facts | self._written)).role != link.role
            ],
            facts,
        )
        return [times.get(email.id) for email in records]

    def defer(self, records: Sequence[Email], facts: Found) -> None:
        by_store: dict[str, list[Email]] = defaultdict(list)
        for email in records:
            by_store[email.store_id].append(email)
        latest = facts | self._written
        self.rt.clock.each(
            lambda id: backlog.park(self.rt, by_store[id], Links.among(facts, id), latest), list(by_store)
        )

    def requeue(self, record: Email, facts: Found) -> None:
        tried, latest = self._booked.pop(record.id), facts | self._written
        if (link := self._link(record, latest)) and link.role != tried:
            self.rt.wakeups.wake(record.key)
        else:
            self.defer([record], facts)

    def prepare(self, record: Email, go: Go, facts: Found) -> tuple[Email, Callable[[], Answer]] | End:
        rt, link = self.rt, self._the_link(record, facts)
        provider, message = (
            PROVIDERS[link.account.type],
            _MESSAGE.decode(contents.read(rt, link.store, record)),
        )
        # Judged on the sender that was frozen, which may predate the borrowing or a change to its address.
        is_granted = not link.is_lent or link.store.is_granted(message.sender_address)
        can_switch = link.role == "backup" and link.store.provider is not None and not record.in_doubt
        if not (is_granted or can_switch):
            return End("sender_cannot_send")
        submission = Submission(
            message=message,
            left_out=go.left_out,
            send_key=send_key(record),
            tag=tag(rt.settings.deployment_id, record.store_id, record.id),
            created_at=record.send_at or record.created_at,
            is_broadcast=record.broadcast_id is not None,
        )
        used = AccountUsed(
            provider=link.account.type,
            key_fingerprint=link.account.key_fingerprint,
            honours_key=provider.traits.key_lifetime > RETRY_WINDOW,
            is_lent=link.is_lent,
            has_reports=record.send_again and has_reports(link.account),
        )
        connection = connection_to(rt, link)
        self._booked[record.id] = link.role

        def call() -> Answer:
            if not is_granted:
                return failover.NOT_GRANTED
            # Without a send key, a call into an outage costs the email. So after a warning sign, look again.
            if not used.honours_key and any(pace.unclear or pace.hold for pace in self._known(link, facts)):
                pace = link.pace(rt.table.get_many([link.account_key, link.own_key]))
                if holds.verdict(record, link, pace, rt.clock.now()):
                    return NOT_CALLED
            return provider.send(connection, submission)

        domain = None if record.sending_address_id else _own_domain(link.store, message)
        return record.but(account_used=used, left_out=go.left_out, sender_domain=domain), call

    def answered(self, record: Email, token: str, answer: Answer, facts: Found, now: int) -> Email:
        links, link = Links.among(facts, record.store_id), self._the_link(record, facts)
        is_held = any(
            is_held_for(answer, record, pace, link.account, now) for pace in self._known(link, facts)
        )
        return failover.after_answer(record, token, answer, links, link.role, is_held, now)

    def follow_up(self, record: Email, facts: Found) -> None:
        follow_up_email(self.rt, record, facts)

    def ending(self, record: Email, end: End) -> Email:
        return record.but(left_out=end.left_out) if end.left_out else record

    def apply_answer(self, record: Email, answer: Answer, facts: Found) -> None:
        link, now = self._the_link(record, facts), self.rt.clock.now()
        # Most answers change nothing, and cost no call to the table.
        is_news = any(
            after_answer(pace, link.account, record, answer, now) != pace for pace in self._known(link, facts)
        )
        if is_news and answer is not failover.NOT_GRANTED:
            self._written.update(apply_to_account(self.rt, link, record, answer))

    def _book(self, chosen: Sequence[tuple[Email, Link]], facts: Found) -> dict[str, int]:
        times, rows = book_slots(self.rt, chosen, facts | self._written)
        self._written.update(rows)
        self._booked.update({email.id: link.role for email, link in chosen if email.id in times})
        return times

    def _link(self, email: Email, facts: Found) -> Link | None:
        links, booked = Links.among(facts, email.store_id), self._booked.get(email.id)
        return (booked and links.get(booked)) or failover.link_for(email, links, facts, self.rt.clock.now())

    def _the_link(self, email: Email, facts: Found) -> Link:
        link = self._link(email, facts)
        if link is None:
            raise SendonceError("the checks let an email go with no provider")
        return link

    def _known(self, link: Link, facts: Found) -> list[Pace]:
        """The pace as it was read, and as this batch wrote it. Either may be the later."""
        return [link.pace(facts), link.pace(facts | self._written)]


def _suppressions(email: Email) -> dict[Key[Suppression], str]:
    types = types_that_stop(email.type) if email.is_open else ()
    return {suppression_key(email.store_id, to, type): to for to in email.recipients for type in types}


def _own_domain(store: Store, message: Message) -> str | None:
    domain = message.sender_address.rpartition("@")[2].lower()
    return (
        domain if any(address.email.lower().endswith(f"@{domain}") for address in store.addresses) else None
    )
