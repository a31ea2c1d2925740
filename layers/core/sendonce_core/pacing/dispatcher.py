"""One tick of a store's dispatcher: wake as much parked mail as the account can take before the next.

It writes no email, so a crash or a lagging index only repeats a wake-up. A tick may come at any time: it
allows for the mail that earlier ones have woken.
"""

from sendonce_core.aws import layout
from sendonce_core.aws.wakeups import Wakeup
from sendonce_core.clock import spread
from sendonce_core.pacing import lanes
from sendonce_core.pacing.lanes import Flow
from sendonce_core.pacing.probes import check_if_due
from sendonce_core.pacing.schedule import FLUSH_PER_TICK, Parked, Tick
from sendonce_core.rules.paging import NEWEST, OLDEST
from sendonce_core.rules.records.broadcasts import Broadcast
from sendonce_core.rules.records.outgoing import Email, Priority
from sendonce_core.rules.records.pacing import Dispatcher, LaneName, Pace, Place
from sendonce_core.rules.records.stores import Store
from sendonce_core.rules.states import Status
from sendonce_core.runtime import Runtime


def dispatch(rt: Runtime, dispatcher: Dispatcher) -> None:
    for _ in rt.table.rounds():
        if _release(rt, _look(rt, dispatcher)):
            return
        dispatcher = rt.table.get_or_blank(dispatcher.key)
        # Unless a sender or the sweep came between, the writer that won has done this tick's work.
        if dispatcher.due is None or rt.clock.now() < dispatcher.next_at:
            return


def _look(rt: Runtime, dispatcher: Dispatcher) -> Tick:
    store_id = dispatcher.store_id
    active = {
        LaneName(name): lane
        for name, lane in dispatcher.lanes.items()
        if rt.clock.now() >= (lane.dormant_until or 0)
    }
    broadcasts = {
        name: Broadcast.key_for(store_id, name.broadcast_id) for name in active if name.broadcast_id
    }
    facts = rt.table.get_many([Store.key_for(store_id), Pace.key_for(store_id), *broadcasts.values()])
    store = facts[Store.key_for(store_id)]
    pace = check_if_due(rt, store, facts.or_blank(Pace.key_for(store_id)))
    halted = {
        name for name, key in broadcasts.items() if (row := facts.get(key)) and row.halted_at is not None
    }
    now = rt.clock.now()
    states = {
        name: lanes.state_of(name, lane, store, pace, name in halted, now) for name, lane in active.items()
    }
    return Tick(dispatcher, store, pace, states, now)


def _release(rt: Runtime, tick: Tick) -> bool:
    """False if another writer changed the dispatcher first. Then nothing was woken."""
    store_id, names = tick.store.store_id, list(tick.states)
    parked = dict(zip(names, spread(rt.clock, lambda name: _read_lane(rt, tick, name), names), strict=True))
    after, woken = tick.release(parked)
    rest_until = {name: tick.rest_until(name, parked[name]) for name in names}
    after = lanes.after_tick(after, rest_until, [name for name in names if parked[name]], tick.now)
    for id in sorted(_broadcast_ids(tick.dispatcher) - _broadcast_ids(after)):
        # The last look at a broadcast's lanes. Its job must keep its counts before its emails are cleaned up.
        if broadcast := rt.table.get(Broadcast.key_for(store_id, id)):
            rt.table.change(broadcast, lambda job: job.scheduled(tick.now) if job.due is None else job)
            rt.wakeups.wake(broadcast.key)
    if rt.table.put_if_unchanged(after) is None:
        return False
    own = [Wakeup(after.key, after.due)] if after.due is not None else []
    rt.wakeups.send([*own, *(Wakeup(Email.key_for(store_id, mail.id), at) for mail, at in woken)])
    return True


def _broadcast_ids(dispatcher: Dispatcher) -> set[str]:
    return {id for name in dispatcher.lanes if (id := LaneName(name).broadcast_id)}


def _read_lane(rt: Runtime, tick: Tick, name: LaneName) -> list[Parked]:
    """As much of the lane as this tick has a use for."""
    partition = layout.parked_in(tick.store.store_id, name)

    def read(prefix: str, limit: int, start: str = OLDEST) -> list[Parked]:
        entries = rt.table.entries(partition, prefix + start, prefix + NEWEST, limit)
        return [Parked(entry.key.id, name, Place.read(entry.position, name)) for entry in entries]

    flow, wants_probe = tick.states[name].flow, tick.wants_probe(name)
    limit = FLUSH_PER_TICK if tick.held_too_long(name) else tick.mail_wanted(flow)
    front_is_enough = flow in (Flow.STOPPED, Flow.FLUSHED) or not (
        name.is_aside or wants_probe or tick.held_too_long(name)
    )
    if front_is_enough:
        return read("", limit)
    # Ages and own waits are in order only among mail of the same priority and status.
    priorities = [Priority.BROADCAST] if name.broadcast_id else [Priority.SIGN_IN, Priority.SINGLE]
    prefixes = [Place.prefix(p, status) for p in priorities for status in (Status.RETRYING, Status.WAITING)]
    fronts = {prefix: read(prefix, limit) for prefix in prefixes}
    found = [mail for front in fronts.values() for mail in front]
    if wants_probe and not name.is_aside and (last := tick.last_probe(name)):
        found += [mail for prefix in prefixes if fronts[prefix] for mail in read(prefix, 1, last + OLDEST)]
    return found
