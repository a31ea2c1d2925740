"""Holds: what a provider's answer to one email means for the account's other mail."""

from sendonce_core.rules.durations import DAY, MINUTE, SECOND
from sendonce_core.rules.records.outgoing import PLATFORM_TYPES, Email, Outcome
from sendonce_core.rules.records.pacing import Hold, HoldReason, Pace
from sendonce_core.rules.records.stores import ProviderAccount, Store
from sendonce_core.rules.transitions import About, Answer

PROBE_EVERY = 15 * MINUTE

_HOLD_FOR: dict[About | None, HoldReason] = {
    About.RATE: "rate_limit",
    About.DAILY_QUOTA: "daily_quota_exceeded",
    About.MONTHLY_QUOTA: "monthly_quota_exceeded",
    About.KEY: "provider_key_refused",
}


def after_answer(
    pace: Pace, account: ProviderAccount, email: Email, answer: Answer, probed: bool, now: int
) -> Pace:
    current = pace.hold_on(account, now)
    if reason := _HOLD_FOR.get(answer.about):
        wait = min(answer.retry_after or SECOND, DAY) if reason == "rate_limit" else PROBE_EVERY
        hold = Hold(reason=reason, until=now + wait, connection=account.connection)
        longer = current is None or (hold.needs_probe, hold.until) > (current.needs_probe, current.until)
        return pace.but(hold=hold) if longer else pace
    if answer.about is About.SENDER and email.broadcast_id and email.broadcast_id not in pace.held_broadcasts:
        pace = pace.but(held_broadcasts=(*pace.held_broadcasts, email.broadcast_id))
    if probed and current and current.needs_probe and answer.outcome is Outcome.ACCEPTED:
        pace = pace.but(hold=None)
    if probed and current and current.needs_probe and answer.outcome is Outcome.REFUSED:
        # A refusal of this one email says nothing of the quota or the key, so the next may ask at once.
        pace = pace.but(hold=current.but(until=now))
    return pace


def waiting_for(email: Email, store: Store, pace: Pace, now: int) -> str | None:
    """What keeps an open email from its next try, other than the wait after a failed one."""
    if not email.is_open or email.lease_until is not None:
        return None
    if email.send_at is not None and now < email.send_at:
        return "send_at"
    if store.pause and email.type not in PLATFORM_TYPES:
        return "store_paused"
    if hold := pace.hold_on(store.provider, now):
        return hold.reason
    if email.broadcast_id in pace.held_broadcasts:
        return "broadcast_held"
    return "rate_limit" if email.parked else None
