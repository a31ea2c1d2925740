"""Short stories in a perfect AWS, each told again with every mishap at every one of its calls."""

from sendonce.local.simulators.faults import Fault
from sendonce_core.rules.durations import DAY, HOUR, MINUTE, SECOND
from tests.simulation.callers import Callers
from tests.simulation.ending import see_it_through
from tests.simulation.outside import SECRET, UNREACHABLE, WELL
from tests.simulation.weather import KILLS, Mishap, Scripted, Weather
from tests.simulation.world import World

TO = "mo@buyer.example"
INTENT = {"event_type": "order.receipt", "entity_id": "9912"}
# By name: the story, its store's provider, and its store's webhooks.
STORIES = {}


def story(provider="resend", **webhooks):
    def register(tell):
        STORIES[tell.__name__] = tell, provider, webhooks
        return tell

    return register


@story()
def email_on_resend(world, callers, shop):
    callers.send(shop, TO, keyed=True)


@story("arawa")
def email_on_arawa(world, callers, shop):
    callers.send(shop, TO, keyed=True)


@story()
def email_accepted_unseen_by_resend(world, callers, shop):
    world.providers.script = [Fault(type="hang", accept=True)]
    callers.send(shop, TO)


@story("arawa")
def email_retried_on_arawa_after_a_long_wait(world, callers, shop):
    world.providers.script = [UNREACHABLE] * 3
    callers.send(shop, TO)


@story("arawa")
def email_throttled(world, callers, shop):
    world.providers.script = [Fault(status=429, retry_after=2)]
    callers.send(shop, TO)


@story("arawa")
def email_asked_for_twice_at_once(world, callers, shop):
    """The first request stalls as it stores the email, and its repeat overtakes it."""
    world.weather.stalled = "PutItem email/"
    world.loop.spawn(lambda: callers.post_send(*callers.asks.values(), keyed=True), SECOND // 2)
    callers.send(shop, TO, keyed=True)


@story("arawa")
def email_woken_twice(world, callers, shop):
    world.weather.doubled = 1
    for _ in range(3):
        callers.send(shop, TO)
        world.loop.sleep(SECOND)


@story()
def email_in_doubt_when_the_key_changes(world, callers, shop):
    world.providers.script = [Fault(type="drop", accept=True)]
    callers.send(shop, TO)
    world.loop.sleep(SECOND)
    callers.connect(shop, "resend", 10)


@story("arawa")
def email_ended_as_it_is_tried(world, callers, shop):
    """One sender reads that the address is archived, and stalls. Another, a moment later, finds it active."""
    callers.admin(shop, "POST", "email-addresses/main/archive")
    world.weather.stalled = "'status': 'not_sent'"
    [(_, queued)] = callers.send(shop, TO, keyed=True).answers
    world.loop.sleep(SECOND // 2)
    callers.admin(shop, "POST", "email-addresses/main/activate")
    world.cloud.wake(world.cloud.settings.email_queue, f"email/{shop.id}/{queued['id']}", 0)


@story()
def email_refused_with_a_quote(world, callers, shop):
    world.providers.script = [Fault(status=422, message=f"Cannot send {SECRET}send1x")]
    callers.send(shop, TO)


@story()
def email_that_cannot_be_rendered(world, callers, shop):
    callers.send(shop, TO, template="code", language="xx", intent=INTENT, keyed=True)


@story()
def email_paused_and_allowed(world, callers, shop):
    callers.admin(shop, "POST", "email-sending/pause", {"reason": "a test"})
    callers.send(shop, TO)
    world.loop.sleep(10 * MINUTE)
    callers.admin(shop, "POST", "email-sending/allow", {"reason": "a test"})


@story()
def email_paused_until_its_store_closes(world, callers, shop):
    callers.admin(shop, "POST", "email-sending/pause", {"reason": "a test"})
    callers.send(shop, TO)
    world.loop.sleep(10 * MINUTE)
    callers.insist("PATCH", f"/v1/stores/{shop.id}", {"status": "closing"})


@story(own=["email.*"])
def email_that_owes_everything(world, callers, shop):
    """Its finish must reach its intent, its support message, its pointers, the bucket and a webhook."""
    support = {"type": "support_reply", "support_message_id": "ticket"}
    callers.send(shop, TO, cc=["jo@buyer.example"], intent=INTENT, keyed=True, large=True, **support)


@story("arawa")
def intent_asked_for_twice_at_once(world, callers, shop):
    world.loop.each(lambda keyed: callers.send(shop, TO, intent=INTENT, keyed=keyed), [False, True])


@story("arawa")
def intent_freed_by_a_refusal(world, callers, shop):
    world.providers.script = [Fault(status=422)]
    for _ in range(2):
        callers.send(shop, TO, intent=INTENT)
        world.loop.sleep(SECOND)


@story("arawa")
def intent_freed_between_two_repeats(world, callers, shop):
    """A request finds the intent held, and stalls. Its repeat finds it free."""
    world.providers.script = [Fault(status=422, delay_seconds=0.3)]
    callers.send(shop, TO, intent=INTENT)
    world.weather.stalled = "', 'email_id'"
    world.loop.spawn(lambda: callers.post_send([*callers.asks.values()][-1], keyed=True), SECOND)
    callers.send(shop, TO, intent=INTENT, keyed=True)


@story(orders=["order.*"])
def event_by_the_api(world, callers, shop):
    callers.event(shop, [TO, "jo@buyer.example"])


@story("arawa", orders=["order.*"])
def event_by_the_queue(world, callers, shop):
    callers.event(shop, [TO], by_queue=True)


@story(orders=["order.*"])
def post_retried(world, callers, shop):
    world.endpoints.script = [Fault(status=500)]
    callers.event(shop, [], large=True)


@story(orders=["order.*"])
def post_beside_one_that_hangs(world, callers, shop):
    scripted, world.weather = world.weather, Weather()
    bystander = callers.open_shop(WELL)
    callers.add_webhook(bystander, "orders", ["order.*"])
    world.weather = scripted
    world.endpoints.script = [Fault(type="hang", path="/fern/orders")] * 2
    for each in (shop, bystander) * 2:
        callers.event(each, [], by_queue=True)


@story(orders=["order.*"])
def post_replayed(world, callers, shop):
    world.endpoints.script = [Fault(status=500)]
    callers.event(shop, [])
    for status in ("disabled", "active"):
        world.loop.sleep(SECOND)
        callers.admin(shop, "PATCH", "webhooks/orders", {"status": status})
        world.loop.sleep(10 * MINUTE)
    callers.admin(shop, "POST", "webhooks/orders/replay", {"since": world.loop.now - DAY})


@story(own=["email.*"])
def report_of_a_bounce_before_the_answer(world, callers, shop):
    world.providers.sends_reports = True
    world.providers.script = [Fault(type="hang", accept=True)]
    callers.send(shop, "bounced+1@buyer.example", intent=INTENT)


@story("arawa")
def broadcast(world, callers, shop):
    callers.broadcast(shop, [TO, "jo@buyer.example", "al@buyer.example"])


def tell(name, plan):
    """The world after the story, and the calls that the story made."""
    tell_story, provider, webhooks = STORIES[name]
    weather = Scripted(plan)

    def play(world):
        callers = Callers(world)
        shop = callers.open_shop("fern", provider)
        for id, events in webhooks.items():
            callers.add_webhook(shop, id, events)
        world.loop.sleep(MINUTE)
        world.forget_containers()
        world.weather, world.providers.sends_reports = weather, False
        tell_story(world, callers, shop)
        world.loop.sleep(2 * HOUR)
        see_it_through(world, callers, punctual=not plan)

    return World(0).run(play), weather.calls


def mishaps_at(operation):
    if operation == "POST":
        return KILLS
    if operation in ("GetItem", "Query", "GetObject", "Decrypt"):
        # A read leaves nothing behind, so it matters only whether its caller goes on.
        return Mishap.KILLED_BEFORE, Mishap.THROTTLED
    if operation == "BatchGetItem":
        return Mishap.KILLED_BEFORE, Mishap.THROTTLED, Mishap.PARTLY_DONE
    return [each for each in Mishap if "Batch" in operation or each is not Mishap.PARTLY_DONE]


def every_plan(name, *, depth=1, mishaps=mishaps_at, idle_ticks=True, plan=None):
    """Each plan of up to `depth` mishaps, with the world that it leads to.

    Without `idle_ticks`, a call is skipped if it repeats an earlier one and only the pump has changed since."""
    plan, seen = plan or {}, set()
    world, calls = tell(name, plan)
    yield plan, world
    for number in range(max(plan, default=-1) + 1, len(calls) if len(plan) < depth else 0):
        call = calls[number]
        if idle_ticks or call.function != "Jobs" or call not in seen:
            seen.add(call)
            for mishap in mishaps(call.operation):
                further = plan | {number: mishap}
                yield from every_plan(name, depth=depth, mishaps=mishaps, idle_ticks=idle_ticks, plan=further)


def kills_at(operation):
    return [each for each in mishaps_at(operation) if each in (Mishap.KILLED_BEFORE, Mishap.KILLED_AFTER)]
