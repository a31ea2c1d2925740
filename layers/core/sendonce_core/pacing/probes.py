"""Asking a provider whether it works, without sending an email, and having its holds probed at once."""

from sendonce_core import telemetry
from sendonce_core.connections import connection_to
from sendonce_core.pacing.answers import after_check
from sendonce_core.pacing.backlog import dispatcher_watching, wake_dispatchers
from sendonce_core.pacing.pace_rows import change_pace
from sendonce_core.providers import PROVIDERS
from sendonce_core.rules.links import Link
from sendonce_core.rules.records.pacing import Dispatcher, Hold, Pace
from sendonce_core.rules.rows import Found
from sendonce_core.rules.transitions import Answer
from sendonce_core.runtime import Runtime


def check(rt: Runtime, link: Link) -> Answer:
    return PROVIDERS[link.account.type].check(connection_to(rt, link))


def check_if_due(rt: Runtime, link: Link, pace: Pace) -> Pace:
    """The first step in probing a provider that is down. It needs no waiting mail, which a backup may have taken."""
    hold = pace.hold_on(link.account, rt.clock.now())
    if hold is None or not hold.needs_check or rt.clock.now() < hold.until:
        return pace
    checked = after_check(hold, check(rt, link), rt.clock.now())
    rows = change_pace(
        rt,
        [link],
        Found([pace]),
        lambda _, current: current.but(hold=checked) if current.hold == hold else current,
    )
    if checked.needs_check:
        raise_alarm(rt, link, checked)
    else:
        wake_dispatchers(rt, link.store.store_id)
    return rows[pace.key]


def probe_now(rt: Runtime, link: Link, *, check_passed: bool = False) -> None:
    """Make every hold's probe due. With `check_passed`, the provider has just answered and taken the key."""
    dispatcher = Dispatcher.key_for(link.store.store_id)
    facts = rt.table.get_many([link.account_key, link.own_key, dispatcher])
    # With no email to probe with, the check is all that there is to go by.
    is_idle = all(lane.dormant_until is not None for lane in facts.or_blank(dispatcher).lanes.values())

    def due(hold: Hold, now: int) -> Hold:
        if not hold.needs_probe or (hold.probing and now < hold.until):
            return hold
        mended = (
            check_passed
            and is_idle
            and not link.is_lent
            and hold.reason in ("provider_key_refused", "provider_down")
        )
        return hold.but(
            until=now,
            check_passed=check_passed or hold.check_passed,
            looks_mended=mended or hold.looks_mended,
        )

    def asked(_: Link, current: Pace) -> Pace:
        now = rt.clock.now()
        holds = {sender: due(hold, now) for sender, hold in current.holds(link.account, now).items()}
        return current.with_holds(holds).but(probe_asked_at=now + 1)

    with dispatcher_watching(rt, link.store.store_id):
        change_pace(rt, [link], facts, asked)


def raise_alarm(rt: Runtime, link: Link, hold: Hold) -> None:
    """Each time that it is found to stand, which keeps the alarm raised."""
    telemetry.count(rt.settings.deployment_id, "AccountHeld")
    telemetry.log.warning("account held", extra={"store": link.store.store_id, "reason": hold.reason})
