"""What is particular to trying an email: its checks, its account's pace, and its provider."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import msgspec

from sendonce_core.attempts import contents
from sendonce_core.aws.table import Contended
from sendonce_core.credentials import connection_to
from sendonce_core.emails.account import apply_to_account
from sendonce_core.emails.follow_ups import follow_up_email
from sendonce_core.pacing import backlog, holds, slots
from sendonce_core.pacing.answers import after_answer, is_held_for
from sendonce_core.providers import PROVIDERS
from sendonce_core.providers.base import Submission
from sendonce_core.rules.checks import End, Go, Verdict, check_email
from sendonce_core.rules.errors import SendonceError
from sendonce_core.rules.message import Message
from sendonce_core.rules.records.broadcasts import Broadcast
from sendonce_core.rules.records.outgoing import RETRY_WINDOW, AccountUsed, Email
from sendonce_core.rules.records.pacing import Dispatcher, Pace
from sendonce_core.rules.records.stores import ProviderAccount, Store
from sendonce_core.rules.records.suppressions import Suppression, suppression_key, types_that_stop
from sendonce_core.rules.records.uniqueness import intent_key
from sendonce_core.rules.reports import tag
from sendonce_core.rules.rows import Found, Key, Row
from sendonce_core.rules.transitions import NOT_CALLED, Answer, record_provider_answer
from sendonce_core.runtime import Runtime

_MESSAGE = msgspec.json.Decoder(Message)


def send_key(email: Email) -> str:
    key = email.id
    if email.broadcast_id is not None:
        key = f"{email.broadcast_id}/{hashlib.sha256(email.to[0].lower().encode()).hexdigest()[:32]}"
    return f"{key}.{email.key_suffix}" if email.key_suffix else key


@dataclass(frozen=True)
class EmailChannel:
    """One serves one batch of wake-ups."""

    rt: Runtime
    # By store, the pace as this batch last stored it, which may be newer than its facts.
    _written: dict[str, Pace] = field(default_factory=dict)

    def needs(self, record: Email) -> Iterable[Key[Row]]:
        intent = [intent_key(record.store_id, record.intent)] if record.intent else []
        broadcast = [Broadcast.key_for(record.store_id, record.broadcast_id)] if record.broadcast_id else []
        pacing = Pace.key_for(record.store_id), Dispatcher.key_for(record.store_id)
        return [*pacing, *_suppressions(record), *intent, *broadcast]

    def check(self, record: Email, facts: Found, now: int) -> Verdict:
        store, pace = _store_and_pace(record, facts)
        suppressed = {
            address
            for key, address in _suppressions(record).items()
            if (row := facts.get(key)) and row.active
        }
        broadcast = facts.get(Broadcast.key_for(record.store_id, record.broadcast_id or ""))
        halted = broadcast is not None and broadcast.halted_at is not None
        verdict = check_email(record, store, suppressed, now, halted=halted)
        held = holds.verdict(record, pace, _account(store), now) if isinstance(verdict, Go) else None
        return held or verdict

    def admit(self, records: Sequence[Email], facts: Found) -> list[int | None]:
        store, pace = _store_and_pace(records[0], facts)
        dispatcher, now = facts.or_blank(Dispatcher.key_for(store.store_id)), self.rt.clock.now()
        next_in_line = [email for email in records if not dispatcher.has_older_mail_than(email, now)]
        times: dict[str, int] = {}

        def booked(current: Pace) -> Pace:
            nonlocal times
            current, times = slots.reserve(current, _account(store), next_in_line, self.rt.clock.now())
            return current

        try:
            self._written[store.store_id] = self.rt.table.change(pace, booked)
        except Contended:
            # So many senders want this account that parking is the quickest way through.
            return [None] * len(records)
        return [times.get(email.id) for email in records]

    def defer(self, records: Sequence[Email], facts: Found) -> None:
        store, pace = _store_and_pace(records[0], facts)
        backlog.park(self.rt, records, store, self._written.get(store.store_id, pace))

    def prepare(self, record: Email, go: Go, facts: Found) -> tuple[Email, Callable[[], Answer]]:
        rt, store = self.rt, facts[Store.key_for(record.store_id)]
        account = _account(store)
        provider = PROVIDERS[account.type]
        submission = Submission(
            message=_MESSAGE.decode(contents.read(rt, store, record)),
            left_out=go.left_out,
            send_key=send_key(record),
            tag=tag(rt.settings.deployment_id, record.store_id, record.id),
        )
        used = AccountUsed(
            provider=account.type,
            key_fingerprint=account.key_fingerprint,
            honours_key=provider.key_lifetime > RETRY_WINDOW,
        )
        connection = connection_to(rt, store, account)

        def call() -> Answer:
            # Without a send key, a call into an outage costs the email. So after a warning sign, look again.
            if not used.honours_key and any(pace.unclear or pace.hold for pace in self._known(record, facts)):
                pace = rt.table.get_or_blank(Pace.key_for(store.store_id))
                if holds.verdict(record, pace, account, rt.clock.now()):
                    return NOT_CALLED
            return provider.send(connection, submission)

        domain = None if record.sending_address_id else _own_domain(store, submission.message)
        return record.but(account_used=used, left_out=go.left_out, sender_domain=domain), call

    def answered(self, record: Email, token: str, answer: Answer, facts: Found, now: int) -> Email:
        account = _account(facts[Store.key_for(record.store_id)])
        is_held = any(is_held_for(answer, record, pace, account, now) for pace in self._known(record, facts))
        return record_provider_answer(record, token, answer, is_held, now)

    def follow_up(self, record: Email, facts: Found) -> None:
        follow_up_email(self.rt, record, facts)

    def ending(self, record: Email, end: End) -> Email:
        return record.but(left_out=end.left_out) if end.left_out else record

    def apply_answer(self, record: Email, answer: Answer, facts: Found) -> None:
        account, now = _account(facts[Store.key_for(record.store_id)]), self.rt.clock.now()
        # Most answers change nothing, and cost no call to the table.
        if any(
            after_answer(pace, account, record, answer, now) != pace for pace in self._known(record, facts)
        ):
            self._written[record.store_id] = apply_to_account(self.rt, account, record, answer)

    def _known(self, record: Email, facts: Found) -> list[Pace]:
        """The pace as it was read, and as this batch wrote it. Either may be the later."""
        read = facts.or_blank(Pace.key_for(record.store_id))
        return [read, self._written.get(record.store_id, read)]


def _suppressions(email: Email) -> dict[Key[Suppression], str]:
    types = types_that_stop(email.type) if email.is_open else ()
    return {suppression_key(email.store_id, to, type): to for to in email.recipients for type in types}


def _store_and_pace(email: Email, facts: Found) -> tuple[Store, Pace]:
    return facts[Store.key_for(email.store_id)], facts.or_blank(Pace.key_for(email.store_id))


def _account(store: Store) -> ProviderAccount:
    if store.provider is None:
        raise SendonceError("the checks let an email go with no provider")
    return store.provider


def _own_domain(store: Store, message: Message) -> str | None:
    domain = message.sender.removesuffix(">").rpartition("@")[2].lower()
    return (
        domain if any(address.email.lower().endswith(f"@{domain}") for address in store.addresses) else None
    )
