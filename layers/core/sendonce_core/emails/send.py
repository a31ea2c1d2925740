"""What is particular to trying an email: its checks, its account's pace, and its provider."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import msgspec

from sendonce_core import telemetry
from sendonce_core.attempts import contents
from sendonce_core.aws.table import Contended
from sendonce_core.emails.credentials import connection_to
from sendonce_core.emails.follow_ups import follow_up_email
from sendonce_core.pacing import backlog, holds, slots
from sendonce_core.providers import PROVIDERS
from sendonce_core.providers.base import Submission
from sendonce_core.rules.checks import End, Go, Verdict, Wait, check_email
from sendonce_core.rules.errors import SendonceError
from sendonce_core.rules.message import Message
from sendonce_core.rules.records.outgoing import RETRY_WINDOW, AccountUsed, Email
from sendonce_core.rules.records.pacing import Pace
from sendonce_core.rules.records.stores import ProviderAccount, Store
from sendonce_core.rules.records.suppressions import Suppression, suppression_key, types_that_stop
from sendonce_core.rules.records.uniqueness import intent_key
from sendonce_core.rules.reports import tag
from sendonce_core.rules.rows import Found, Key, Row
from sendonce_core.rules.transitions import Answer
from sendonce_core.runtime import Runtime

_MESSAGE = msgspec.json.Decoder(Message)


def send_key(email: Email) -> str:
    if email.broadcast_id is None:
        return email.id
    return f"{email.broadcast_id}/{hashlib.sha256(email.to[0].lower().encode()).hexdigest()[:32]}"


@dataclass(frozen=True)
class EmailChannel:
    rt: Runtime

    def needs(self, record: Email) -> Iterable[Key[Row]]:
        intent = [intent_key(record.store_id, record.intent)] if record.intent else []
        return [Pace.key_for(record.store_id), *_suppressions(record), *intent]

    def check(self, record: Email, facts: Found, now: int) -> Verdict:
        store, pace = _store_and_pace(record, facts)
        suppressed = {
            address
            for key, address in _suppressions(record).items()
            if (row := facts.get(key)) and row.active
        }
        verdict = check_email(record, store, suppressed, now)
        hold = pace.hold_on(store.provider, now)
        held = (hold is not None and now < hold.until) or record.broadcast_id in pace.held_broadcasts
        return Wait() if held and isinstance(verdict, Go) else verdict

    def admit(self, records: Sequence[Email], facts: Found) -> list[int | None]:
        store, pace = _store_and_pace(records[0], facts)
        priorities = [email.priority for email in records]
        times: list[int | None] = []

        def booked(current: Pace) -> Pace:
            current, times[:] = slots.reserve(current, _account(store), priorities, self.rt.clock.now())
            return current

        try:
            self.rt.table.change(pace, booked)
        except Contended:
            # So many senders want this account that parking is the quickest way through.
            return [None] * len(records)
        return times

    def defer(self, records: Sequence[Email], facts: Found) -> None:
        backlog.park(self.rt, records, *_store_and_pace(records[0], facts))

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
        call = partial(provider.send, connection_to(rt, store, account), submission)
        return record.but(account_used=used, left_out=go.left_out), call

    def follow_up(self, record: Email, facts: Found) -> None:
        follow_up_email(self.rt, record, facts)

    def ending(self, record: Email, end: End) -> Email:
        return record.but(left_out=end.left_out) if end.left_out else record

    def apply_answer(self, record: Email, answer: Answer, facts: Found) -> None:
        store, before = _store_and_pace(record, facts)
        account, now = _account(store), self.rt.clock.now()
        # While such a hold stands, only a probe is let through.
        probed = (hold := before.hold_on(account, now)) is not None and hold.needs_probe
        if holds.after_answer(before, account, record, answer, probed, now) == before and not probed:
            return

        def applied(current: Pace) -> Pace:
            # A late answer for a key that has been replaced must not displace the new key's hold.
            if current.hold and current.hold != before.hold and current.hold.connection != account.connection:
                return current
            return holds.after_answer(current, account, record, answer, probed, now)

        after = self.rt.table.change(self.rt.table.get_or_blank(before.key), applied).hold_on(account, now)
        if after and after.needs_probe and now < after.until:
            telemetry.count(self.rt.settings.deployment_id, "AccountHeld")
            telemetry.log.warning("account held", extra={"store": store.store_id, "reason": after.reason})
        elif probed:
            backlog.wake_dispatcher(self.rt, store.store_id)


def _suppressions(email: Email) -> dict[Key[Suppression], str]:
    types = types_that_stop(email.type) if email.is_open else ()
    return {suppression_key(email.store_id, to, type): to for to in email.recipients for type in types}


def _store_and_pace(email: Email, facts: Found) -> tuple[Store, Pace]:
    return facts[Store.key_for(email.store_id)], facts.or_blank(Pace.key_for(email.store_id))


def _account(store: Store) -> ProviderAccount:
    if store.provider is None:
        raise SendonceError("the checks let an email go with no provider")
    return store.provider
