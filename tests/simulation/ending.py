"""How every run ends: AWS recovers, the admins lift what holds mail, a month passes, and the run is judged."""

from sendonce_core.rules.durations import DAY, HOUR
from tests.simulation.judge import answers, emails, leftovers, posts, times
from tests.simulation.judge.evidence import Evidence
from tests.simulation.weather import Weather


def see_it_through(world, callers, *, punctual=False):
    world.weather, world.providers.may_hold = Weather(), False
    # Longer than the sweep's longest push, and than any delay of a wake-up.
    world.loop.sleep(HOUR)
    answers.open_mail_shows_what_it_waits_for(Evidence(world, callers))
    _lift_holds(world, callers)
    # A post's eight tries take two days, and may follow an email's.
    world.loop.sleep(5 * DAY)

    evidence = Evidence(world, callers, punctual)
    for check in (*emails.CHECKS, *posts.CHECKS, *answers.CHECKS, *(times.CHECKS if punctual else ())):
        check(evidence)
    world.messages = len(evidence.emails) + len(evidence.posts)
    if world.violations:
        return

    world.loop.sleep(31 * DAY)
    # DynamoDB deletes expired items in its own time.
    if world.chance.random() < 0.5:
        world.cloud.table.delete_expired(world.loop.now)
    leftovers.nothing_outlives_cleanup(evidence)
    leftovers.late_repeats_make_nothing(evidence)


def _lift_holds(world, callers):
    """Only where something is held: a needless change would wake the pump, and hide one that had stopped."""
    for shop in callers.shops:
        if callers.insist("GET", f"/v1/stores/{shop.id}")["pause"]:
            callers.admin(shop, "POST", "email-sending/allow", {"reason": "the end"})
    for ask in callers.asks.values():
        path = f"broadcasts/{ask.broadcast_id}"
        if ask.broadcast_id and callers.admin(ask.shop, "GET", path)["status"] == "held":
            callers.admin(ask.shop, "POST", f"{path}/send", {})
