"""Which holds keep an email waiting, and when one email may go as their probe."""

from sendonce_core.presentation.choices import WaitingFor
from sendonce_core.rules.checks import End, Verdict, Wait, address_can_send, waits_for_undo
from sendonce_core.rules.records.outgoing import LONGEST_HOLD, PLATFORM_TYPES, Email
from sendonce_core.rules.records.pacing import Hold, HoldReason, Pace
from sendonce_core.rules.records.stores import ProviderAccount, Store


def binding(email: Email, pace: Pace, account: ProviderAccount | None, now: int) -> dict[str | None, Hold]:
    """The holds that this email must obey, as `Pace.holds` names them."""
    # One bad email must not hold the rest hostage, so a single email gets one call despite its sender's hold.
    had_its_call = email.broadcast_id or email.set_aside or email.in_doubt
    senders = (None, email.sender) if had_its_call else (None,)
    return {sender: hold for sender, hold in pace.holds(account, now).items() if sender in senders}


def admits_probe(hold: Hold, now: int) -> bool:
    return now >= hold.until and not hold.needs_check


def ends_mail_older_than(hold: Hold) -> int | None:
    """Counted up to the provider's latest refusal, so that no email ends for trouble that may be over."""
    cutoff = hold.confirmed_at - LONGEST_HOLD
    return (
        cutoff if hold.reason in ("provider_key_refused", "sender_refused") and hold.since <= cutoff else None
    )


def verdict(email: Email, pace: Pace, account: ProviderAccount, now: int) -> Verdict | None:
    """For an email that has passed its checks. None if it may ask for a slot."""
    holds = binding(email, pace, account, now).values()
    for hold in holds:
        if (email.send_at or email.created_at) <= (ends_mail_older_than(hold) or 0):
            return End(hold.refusal)
    if not all(admits_probe(hold, now) or hold.is_probed_by(email) for hold in holds):
        return Wait()
    aside = email.set_aside
    return (
        Wait() if aside and now < aside.ready_at and aside.last_at >= pace.waits_ended_at(account) else None
    )


def shown(pace: Pace, account: ProviderAccount | None, now: int) -> dict[str | None, Hold]:
    holds = pace.holds(account, now).items()
    return {sender: hold for sender, hold in holds if not (hold.looks_mended or hold.is_out_of_use(now))}


def reason_for(
    sender: str | None, pace: Pace, account: ProviderAccount | None, now: int
) -> HoldReason | None:
    """Why the mail of this sender is held, if it is. A rate limit passes by itself, so it does not count."""
    holds = shown(pace, account, now)
    return next(
        (hold.reason for name in (None, sender) if (hold := holds.get(name)) and hold.needs_probe), None
    )


def waiting_for(email: Email, store: Store, pace: Pace, now: int) -> WaitingFor | None:
    """What keeps an open email from its next try, other than the wait after a failed one."""
    if not email.is_open or email.lease_until is not None:
        return None
    if email.send_at is not None and now < email.send_at:
        return "send_at"
    exempt = email.type in PLATFORM_TYPES
    if store.pause and not exempt:
        return "store_paused"
    can_send = store.provider and address_can_send(store, email.sending_address_id, exempt)
    if not can_send and waits_for_undo(email, store, now):
        return "sender_stopped"
    if reason := reason_for(email.sender, pace, store.provider, now):
        return reason
    if email.set_aside and now < email.set_aside.ready_at:
        return "sender_refused"
    return "rate_limit" if email.parked or pace.hold_on(store.provider, now) else None
