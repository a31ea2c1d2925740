"""Asking a provider whether it works, without sending an email, and having its holds probed at once."""

from sendonce_core import telemetry
from sendonce_core.credentials import connection_to
from sendonce_core.pacing.answers import after_check
from sendonce_core.pacing.backlog import dispatcher_watching
from sendonce_core.providers import PROVIDERS
from sendonce_core.rules.records.pacing import Dispatcher, Hold, Pace
from sendonce_core.rules.records.stores import ProviderAccount, Store
from sendonce_core.rules.transitions import Answer
from sendonce_core.runtime import Runtime


def check(rt: Runtime, store: Store, account: ProviderAccount) -> Answer:
    return PROVIDERS[account.type].check(connection_to(rt, store, account))


def check_if_due(rt: Runtime, store: Store, pace: Pace) -> Pace:
    """The first step in probing a provider that is down."""
    hold = pace.hold_on(store.provider, rt.clock.now())
    if store.provider is None or hold is None or not hold.needs_check or rt.clock.now() < hold.until:
        return pace
    checked = after_check(hold, check(rt, store, store.provider), rt.clock.now())
    if checked.needs_check:
        raise_alarm(rt, store, checked)
    return rt.table.change(
        pace, lambda current: current.but(hold=checked) if current.hold == hold else current
    )


def probe_now(rt: Runtime, store: Store, *, check_passed: bool = False) -> None:
    """Make every hold's probe due. With `check_passed`, the provider has just answered and taken the key."""
    pace = rt.table.get_or_blank(Pace.key_for(store.store_id))
    lanes = rt.table.get_or_blank(Dispatcher.key_for(store.store_id)).lanes.values()
    # With no email to probe with, the check is all that there is to go by.
    trust_check = check_passed and all(lane.dormant_until is not None for lane in lanes)

    def due(hold: Hold, now: int) -> Hold:
        if not hold.needs_probe or (hold.probing and now < hold.until):
            return hold
        mended = trust_check and hold.reason in ("provider_key_refused", "provider_down")
        return hold.but(
            until=now,
            check_passed=check_passed or hold.check_passed,
            looks_mended=mended or hold.looks_mended,
        )

    def asked(current: Pace) -> Pace:
        now = rt.clock.now()
        holds = current.holds(store.provider, now)
        return current.with_holds({sender: due(hold, now) for sender, hold in holds.items()}).but(
            probe_asked_at=now + 1
        )

    with dispatcher_watching(rt, store.store_id):
        rt.table.change(pace, asked)


def raise_alarm(rt: Runtime, store: Store, hold: Hold) -> None:
    """Each time that it is found to stand, which keeps the alarm raised."""
    telemetry.count(rt.settings.deployment_id, "AccountHeld")
    telemetry.log.warning("account held", extra={"store": store.store_id, "reason": hold.reason})
