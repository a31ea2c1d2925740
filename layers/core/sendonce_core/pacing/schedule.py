"""Which parked emails a tick of the dispatcher wakes, and when."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain, zip_longest

from sendonce_core.pacing.lanes import TICK, Flow
from sendonce_core.pacing.slots import first_free_slot, interval
from sendonce_core.rules.durations import SECOND
from sendonce_core.rules.records.pacing import Dispatcher, Pace
from sendonce_core.rules.records.stores import Store

# A wake-up is sent this long before its slot, so that the account never idles while it travels.
LEAD = 500
FLUSH_PER_TICK = 3000
# An email that is still parked this long after its wake-up was refused a slot, or the wake-up was lost.
WAKE_AGAIN_AFTER = TICK + SECOND
_SHORT_ID = 8


@dataclass(frozen=True, slots=True)
class Parked:
    id: str
    lane: str
    priority: int


def mail_wanted(dispatcher: Dispatcher, flow: Flow, store: Store, pace: Pace, now: int) -> int:
    """How much of a lane to read. One email is enough to show that it is not empty."""
    count = {Flow.PACED: len(_times(store, pace, now)), Flow.FLUSHED: FLUSH_PER_TICK, Flow.STOPPED: 0}[flow]
    return count + sum(map(len, dispatcher.woken.values())) if count else 1


def release(
    dispatcher: Dispatcher,
    flows: Mapping[str, Flow],
    parked: Mapping[str, list[Parked]],
    store: Store,
    pace: Pace,
    now: int,
) -> tuple[Dispatcher, list[tuple[Parked, int]]]:
    # A wake-up that came during a hold was dropped.
    since = max(now - WAKE_AGAIN_AFTER, pace.hold.until if pace.hold else 0)
    earlier = {id: at for at, ids in dispatcher.woken.items() if at >= since for id in ids}

    def in_order(flow: Flow) -> list[Parked]:
        lanes = [
            # One whose wake-up has come has its slot. One whose wake-up is still to come will need one.
            [mail for mail in parked[name] if earlier.get(mail.id[:_SHORT_ID], now + 1) > now]
            for name in flows
            if flows[name] is flow
        ]
        if flow is Flow.PACED:
            lanes = [lane[:1] if lane and dispatcher.lanes[lane[0].lane].untried else lane for lane in lanes]
        return sorted(_in_turn(lanes, now), key=lambda mail: mail.priority)

    timed = [
        *zip(in_order(Flow.PACED), _times(store, pace, now), strict=False),
        *((mail, now) for mail in in_order(Flow.FLUSHED)[:FLUSH_PER_TICK]),
    ]
    woken = [(mail, at) for mail, at in timed if mail.id[:_SHORT_ID] not in earlier]
    tried = {mail.lane: dispatcher.lanes[mail.lane].but(untried=False) for mail, _ in woken}
    held = {name: dispatcher.lanes[name].but(untried=True) for name in flows if name in pace.held_broadcasts}
    all_woken: dict[int, list[str]] = {}
    for id, at in (earlier | {mail.id[:_SHORT_ID]: at for mail, at in woken}).items():
        all_woken.setdefault(at, []).append(id)
    return dispatcher.but(woken=all_woken, lanes=dispatcher.lanes | tried | held), woken


def _in_turn(lanes: list[list[Parked]], now: int) -> Iterable[Parked]:
    """Broadcasts take turns, also at going first."""
    lanes = [lane for lane in lanes if lane]
    first = now // TICK % max(1, len(lanes))
    return filter(None, chain.from_iterable(zip_longest(*lanes[first:], *lanes[:first])))


def _times(store: Store, pace: Pace, now: int) -> list[int]:
    """When to wake each of the emails that the account can take before the next tick."""
    if store.provider is None:
        return []
    if hold := pace.hold_on(store.provider, now):
        return [now] if now >= hold.until else []
    first, step = first_free_slot(pace, store.provider, now) - LEAD - now, interval(store.provider)
    count = max(0, int((TICK - 1 - first) // step) + 1)
    # SQS delays are whole seconds.
    return [now + max(0, int((first + index * step) // SECOND)) * SECOND for index in range(count)]
