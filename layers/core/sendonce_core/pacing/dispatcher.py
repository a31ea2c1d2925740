"""One tick of a store's dispatcher: wake as much parked mail as the account can take before the next.

It writes no email, so a crash or a lagging index only repeats a wake-up. A tick may come at any time: it
allows for the mail that earlier ones have woken.
"""

from collections.abc import Sequence
from typing import NamedTuple

from sendonce_core.aws import layout
from sendonce_core.aws.wakeups import Wakeup
from sendonce_core.clock import spread
from sendonce_core.pacing import lanes
from sendonce_core.pacing.lanes import Flow
from sendonce_core.pacing.schedule import Parked, mail_wanted, release
from sendonce_core.rules.durations import SECOND
from sendonce_core.rules.paging import NEWEST, OLDEST
from sendonce_core.rules.records.broadcasts import Broadcast
from sendonce_core.rules.records.outgoing import Email
from sendonce_core.rules.records.pacing import EXEMPT, SINGLE, Dispatcher, Pace
from sendonce_core.rules.records.stores import Store
from sendonce_core.rules.states import Status
from sendonce_core.runtime import Runtime

FIRST_ANSWER_WITHIN = 2 * SECOND
_POLL_EVERY = 25
# The sender records a refusal first, and then the hold that follows from it.
_HOLD_WRITTEN_WITHIN = SECOND


class Tick(NamedTuple):
    # False if another writer changed the dispatcher first. Then nothing was woken.
    stored: bool
    # The ids of the emails that went alone, each as its broadcast's first.
    went_alone: Sequence[str] = ()


def dispatch(rt: Runtime, dispatcher: Dispatcher) -> None:
    rest_is_waiting = False
    for _ in rt.table.rounds():
        tick = _tick(rt, dispatcher)
        if tick.went_alone:
            _await_answers(rt, dispatcher.store_id, tick.went_alone)
            rest_is_waiting = True
        elif tick.stored:
            return
        dispatcher = rt.table.get_or_blank(dispatcher.key)
        # After a lost write: unless a sender or the sweep came between, the winner has done this tick's work.
        if dispatcher.due is None or (not rest_is_waiting and rt.clock.now() < dispatcher.next_at):
            return


def _tick(rt: Runtime, dispatcher: Dispatcher) -> Tick:
    keys = Store.key_for(dispatcher.store_id), Pace.key_for(dispatcher.store_id)
    facts = rt.table.get_many(keys)
    store, pace, now = facts[keys[0]], facts.or_blank(keys[1]), rt.clock.now()
    flows = {
        name: lanes.flow(name, lane, store, pace)
        for name, lane in dispatcher.lanes.items()
        if now >= (lane.dormant_until or 0)
    }

    def look(name: str) -> list[Parked]:
        lane = layout.parked_in(dispatcher.store_id, name, broadcast=name not in (SINGLE, EXEMPT))
        entries = rt.table.entries(
            lane, OLDEST, NEWEST, mail_wanted(dispatcher, flows[name], store, pace, now)
        )
        return [Parked(entry.key.id, name, priority=int(entry.position[0])) for entry in entries]

    parked = dict(zip(flows, spread(rt.clock, look, list(flows)), strict=True))
    after, woken = release(dispatcher, flows, parked, store, pace, now)
    hold = pace.hold_on(store.provider, now)
    occupied = [name for name in flows if parked[name]]
    after = lanes.after_tick(after, flows, occupied, hold.until if hold else None, now)
    for name in sorted(dispatcher.lanes.keys() - after.lanes.keys() - {SINGLE, EXEMPT}):
        # The last look at a broadcast's lane. Its job must keep its counts before its emails are cleaned up.
        if broadcast := rt.table.get(Broadcast.key_for(dispatcher.store_id, name)):
            rt.table.change(broadcast, lambda job: job.scheduled(now) if job.due is None else job)
            rt.wakeups.wake(broadcast.key)
    if rt.table.put_if_unchanged(after) is None:
        return Tick(stored=False)
    own = [Wakeup(after.key, after.due)] if after.due is not None else []
    rt.wakeups.send([*own, *(Wakeup(Email.key_for(dispatcher.store_id, mail.id), at) for mail, at in woken)])
    untried = [mail for mail, _ in woken if dispatcher.lanes[mail.lane].untried]
    return Tick(stored=True, went_alone=[mail.id for mail in untried if flows[mail.lane] is Flow.PACED])


def _await_answers(rt: Runtime, store_id: str, email_ids: Sequence[str]) -> None:
    keys = [Email.key_for(store_id, id) for id in email_ids]
    until = rt.clock.now() + FIRST_ANSWER_WITHIN
    while rt.clock.now() < until:
        rt.clock.sleep_until(rt.clock.now() + _POLL_EVERY)
        emails = [email for email in map(rt.table.get_many(keys).get, keys) if email]
        if not any(email.parked or email.lease_until for email in emails):
            if any(email.status is Status.NOT_SENT for email in emails):
                rt.clock.sleep_until(rt.clock.now() + _HOLD_WRITTEN_WITHIN)
            return
