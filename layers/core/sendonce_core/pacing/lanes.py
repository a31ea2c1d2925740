"""Which of a store's lanes may hold parked mail, whether that mail can move, and when to look again."""

from collections.abc import Collection, Mapping
from enum import Enum, auto

from sendonce_core.rules.checks import why_store_cannot_send
from sendonce_core.rules.durations import DAY, HOUR, MINUTE, SECOND, round_up
from sendonce_core.rules.records.pacing import EXEMPT, SINGLE, Dispatcher, Lane, Pace
from sendonce_core.rules.records.stores import Store

TICK = 5 * SECOND
# A sender notes the lane and then parks its email, and the index shows the email later still. So for this long
# after a note, an empty lane proves nothing.
GRACE = 2 * MINUTE
NOTE_AGAIN_AFTER = 20 * SECOND


class Flow(Enum):
    PACED = auto()
    # Every email in the lane will end at its checks, and needs no slot.
    FLUSHED = auto()
    STOPPED = auto()


def noting_backlog(
    dispatcher: Dispatcher, lanes: Mapping[str, str | None], look_at: int, now: int
) -> Dispatcher:
    """Note that mail is about to be parked in `lanes` (each with its sending address)."""
    noted = dict(dispatcher.lanes)
    for name, address_id in lanes.items():
        lane = noted.get(name)
        if lane is None:
            is_broadcast = name not in (SINGLE, EXEMPT)
            noted[name] = Lane(
                noted_at=now, address_id=address_id if is_broadcast else None, untried=is_broadcast
            )
        elif lane.dormant_until is not None or now - lane.noted_at > NOTE_AGAIN_AFTER:
            noted[name] = lane.but(noted_at=now, dormant_until=None)
    dispatcher = dispatcher.but(lanes=noted)
    return (
        dispatcher.scheduled(look_at)
        if dispatcher.due is None or dispatcher.next_at > look_at
        else dispatcher
    )


def flow(name: str, lane: Lane, store: Store, pace: Pace) -> Flow:
    if name != EXEMPT:
        if why_store_cannot_send(store):
            return Flow.FLUSHED
        if store.pause:
            return Flow.STOPPED
    address = store.address(lane.address_id)
    if store.provider is None or (lane.address_id is not None and not (address and address.can_send)):
        return Flow.FLUSHED
    return Flow.STOPPED if name in pace.held_broadcasts else Flow.PACED


def after_tick(
    dispatcher: Dispatcher,
    flows: Mapping[str, Flow],
    occupied: Collection[str],
    hold_until: int | None,
    now: int,
) -> Dispatcher:
    """The dispatcher after it has looked at the lanes in `flows`, and found mail in those `occupied`."""
    lanes: dict[str, Lane] = {}
    looks: list[int] = []
    for name, lane in dispatcher.lanes.items():
        in_grace = now - lane.noted_at < GRACE
        if name not in flows:
            looks.append(lane.dormant_until or now)
        elif name in occupied or in_grace:
            lane = lane.but(dormant_until=None)
            looks.append(_next_look(flows[name], in_grace, hold_until, now))
        elif lane.dormant_until is None:
            lane = lane.but(dormant_until=round_up(now + DAY, HOUR))
            looks.append(lane.dormant_until or now)
        else:
            continue
        lanes[name] = lane
    dispatcher = dispatcher.but(lanes=lanes)
    return dispatcher.scheduled(min(looks)) if looks else dispatcher.but(due=None)


def _next_look(flow: Flow, in_grace: bool, hold_until: int | None, now: int) -> int:
    if flow is Flow.STOPPED:
        # At midnight, so that all resting dispatchers share one waiting execution.
        rest_until = round_up(now + HOUR // 2, DAY)
    elif flow is Flow.PACED and hold_until is not None and now < hold_until:
        rest_until = hold_until
    else:
        return now + TICK
    # A change that frees the lane is noted first, and its own wake-up may be lost.
    return min(rest_until, now + MINUTE) if in_grace else rest_until
