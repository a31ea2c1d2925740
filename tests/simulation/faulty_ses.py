"""For the benchmark: emails through an SES whose calls fail as it dictates, from senders that are killed."""

from collections import Counter

import msgspec

from sendonce.local.simulators.faults import Fault
from sendonce_core.rules.durations import DAY, SECOND
from tests.simulation.callers import Callers
from tests.simulation.providers import Providers
from tests.simulation.world import World

# Each email is asked for again after this many others, which is sometimes after a kill.
ASKED_AGAIN_AFTER = 10


class _FaultySes(Providers):
    def __init__(self, world, fault_for):
        super().__init__(world)
        self._fault_for, self._calls = fault_for, Counter()
        # While this is a list, answers are held back, and their senders are added to it.
        self.kept_waiting = None

    def post(self, container, *request, **options):
        if self.kept_waiting is not None:
            self.kept_waiting.append(container)
        return super().post(container, *request, **options)

    def _fault(self, sent):
        [to] = sent.fields["to"]
        self._calls[to] += 1
        fault = self._fault_for(to, self._calls[to])
        if self.kept_waiting is None:
            return fault
        return msgspec.structs.replace(fault or Fault(type="normal"), delay_seconds=10)


def send_through_faults(addresses, fields, fault_for, kills, calls_cut_off):
    """The simulator, with its calls and inbox, and each address's final status."""
    world, statuses = World(0), {}
    ses = world.providers = _FaultySes(world, fault_for)
    kill_at = {len(addresses) * (life + 1) // (kills + 1) for life in range(kills)}

    def play(_):
        callers, asks = Callers(world), []
        shop = callers.open_shop("platform", "ses", 1000)
        for number, to in enumerate(addresses):
            if number in kill_at:
                ses.kept_waiting = []
            asks.append(callers.send(shop, to, intent={"event_type": "receipt", "entity_id": to}, **fields))
            if number >= ASKED_AGAIN_AFTER:
                callers.post_send(asks[number - ASKED_AGAIN_AFTER], keyed=False)
            if len(ses.kept_waiting or ()) >= calls_cut_off:
                world.loop.sleep(SECOND // 10)
                for container in ses.kept_waiting:
                    container.dead = True
                world.trace.counts["kills"] += 1
                ses.kept_waiting = None
        for ask in asks[-ASKED_AGAIN_AFTER:]:
            callers.post_send(ask, keyed=False)
        world.loop.sleep(2 * DAY)
        for ask in asks:
            email = callers.admin(shop, "GET", f"outgoing-emails/{ask.answers[0][1]['id']}")
            statuses[ask.body["to"]] = email["status"]["type"]

    world.run(play)
    assert not world.violations, world.violations[0]
    assert world.trace.counts["kills"] == kills
    return ses.simulators["ses"], statuses
