"""Which parked emails a tick of the dispatcher wakes, and when."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain, zip_longest

from sendonce_core.pacing.holds import admits_probe, ends_mail_older_than
from sendonce_core.pacing.lanes import TICK, UNTIL_WOKEN, Flow, LaneState
from sendonce_core.pacing.slots import first_free_slot, interval
from sendonce_core.rules.durations import SECOND
from sendonce_core.rules.paging import NEWEST
from sendonce_core.rules.records.pacing import Dispatcher, LaneName, Pace, Place
from sendonce_core.rules.records.stores import Store
from sendonce_core.rules.rows import age

# A wake-up is sent this long before its slot, so that the account never idles while it travels.
LEAD = 500
FLUSH_PER_TICK = 3000
# An email that is still parked this long after its wake-up was refused a slot, or the wake-up was lost.
WAKE_AGAIN_AFTER = TICK + SECOND
_SHORT_ID = 8


@dataclass(frozen=True, slots=True)
class Parked:
    id: str
    lane: LaneName
    place: Place


@dataclass(frozen=True)
class Tick:
    """One look at a store's backlog: the rows as they were read, and the state of each lane."""

    dispatcher: Dispatcher
    store: Store
    pace: Pace
    states: Mapping[LaneName, LaneState]
    now: int

    def mail_wanted(self, flow: Flow) -> int:
        """How much of a lane to read. One email is enough to show that it is not empty."""
        count = {Flow.PACED: len(self._times()), Flow.FLUSHED: FLUSH_PER_TICK}.get(flow, 0)
        # One more than can be woken, to tell whether a backlog is left.
        return 1 + (count + sum(map(len, self.dispatcher.woken.values())) if count else 0)

    def wants_probe(self, name: LaneName) -> bool:
        state = self.states[name]
        return state.flow is Flow.HELD and all(admits_probe(hold, self.now) for hold in state.holds.values())

    def last_probe(self, name: LaneName) -> str:
        return next(iter(self.states[name].holds.values())).probe

    def held_too_long(self, name: LaneName) -> str:
        """Mail in the lane that is older than this age will end at its checks. Empty if none will."""
        cutoffs = filter(None, map(ends_mail_older_than, self.states[name].holds.values()))
        return max((age(cutoff, NEWEST) for cutoff in cutoffs), default="")

    def release(self, parked: Mapping[LaneName, list[Parked]]) -> tuple[Dispatcher, list[tuple[Parked, int]]]:
        """The dispatcher with what it has woken noted, and each email to wake with its time."""
        now = self.now
        # A wake-up that came during a hold was dropped.
        since = max(now - WAKE_AGAIN_AFTER, self.pace.hold.until if self.pace.hold else 0)
        earlier = {id: at for at, ids in self.dispatcher.woken.items() if at >= since for id in ids}

        def not_yet_awake(mail: Iterable[Parked]) -> list[Parked]:
            # One whose wake-up has come has its slot. One whose wake-up is still to come will need one.
            return [each for each in mail if earlier.get(each.id[:_SHORT_ID], now + 1) > now]

        paced = {
            name: not_yet_awake(mail for mail in parked[name] if self._ready_at(mail) <= now)
            for name, state in self.states.items()
            if state.flow is Flow.PACED
        }
        ending = not_yet_awake(mail for name in self.states for mail in parked[name] if self._will_end(mail))
        timed = [
            *zip(_in_order(paced, now), self._times(), strict=False),
            *((mail, now) for mail in ending[:FLUSH_PER_TICK]),
        ]
        woken = [(mail, at) for mail, at in timed if mail.id[:_SHORT_ID] not in earlier]
        wake_times = earlier | {mail.id[:_SHORT_ID]: at for mail, at in woken}
        by_time: dict[int, list[str]] = {}
        for id, at in wake_times.items():
            by_time.setdefault(at, []).append(id)
        lanes = {
            str(name): self.dispatcher.lanes[name].but(
                backlog_until=self._backlog_until(name, parked[name], wake_times)
            )
            for name in self.states
            if not (name.is_aside or name.broadcast_id)
        }
        after = self.dispatcher.but(woken=by_time, lanes=self.dispatcher.lanes | lanes)
        return after, [*woken, *((mail, now) for mail in self._probes(parked))]

    def rest_until(self, name: LaneName, parked: list[Parked]) -> int:
        """Nothing in the lane can be woken before this."""
        state = self.states[name]
        if state.flow is Flow.STOPPED:
            return state.until
        # A broadcast may have far more mail to end than one tick wakes.
        if state.flow is Flow.FLUSHED or (name.broadcast_id and any(map(self._will_end, parked))):
            return 0
        return max(state.until, min(map(self._ready_at, parked), default=0))

    def _ready_at(self, mail: Parked) -> int:
        account = self.store.provider
        return (
            0
            if account and mail.place.refused_at < self.pace.waits_ended_at(account)
            else mail.place.ready_at
        )

    def _will_end(self, mail: Parked) -> bool:
        return self.states[mail.lane].flow is Flow.FLUSHED or mail.place.age < self.held_too_long(mail.lane)

    def _probes(self, parked: Mapping[LaneName, list[Parked]]) -> list[Parked]:
        """One email for each hold that is due. They take turns by age, and those never tried go first."""
        candidates: dict[str | None, list[Parked]] = {}
        for name in filter(self.wants_probe, self.states):
            ready = (m for m in parked[name] if self._ready_at(m) <= self.now and not self._will_end(m))
            candidates.setdefault(next(iter(self.states[name].holds)), []).extend(ready)

        def turn(mail: Parked) -> tuple[bool, int, bool, str]:
            place = mail.place
            return not place.is_untried, place.refused_at, place.age <= self.last_probe(mail.lane), place.age

        return [min(some, key=turn) for some in candidates.values() if some]

    def _backlog_until(
        self, name: LaneName, parked: list[Parked], wake_times: Mapping[str, int]
    ) -> dict[int, int]:
        known = self.dispatcher.lanes[name].backlog_until
        if not parked or self.states[name].flow is not Flow.PACED:
            return known if parked else {}
        until: dict[int, int] = {}
        for mail in parked:
            at = wake_times.get(mail.id[:_SHORT_ID], UNTIL_WOKEN)
            until[mail.place.priority] = max(at, until.get(mail.place.priority, 0))
        if len(parked) == self.mail_wanted(Flow.PACED):
            # Less urgent mail may stand behind what was read.
            until |= {priority: at for priority, at in known.items() if priority > max(until)}
        return {priority: at for priority, at in until.items() if at > self.now}

    def _times(self) -> list[int]:
        """When to wake each of the emails that the account can take before the next tick."""
        account, now = self.store.provider, self.now
        if account is None:
            return []
        first, step = first_free_slot(self.pace, account, now) - LEAD - now, interval(account)
        count = max(0, int((TICK - 1 - first) // step) + 1)
        # SQS delays are whole seconds.
        return [now + max(0, int((first + index * step) // SECOND)) * SECOND for index in range(count)]


def _in_order(lanes: Mapping[LaneName, list[Parked]], now: int) -> Iterable[Parked]:
    """Single mail by priority and age. Then the broadcasts, which take turns, also at going first."""
    single = [mail for name, lane in lanes.items() if not name.broadcast_id for mail in lane]
    single.sort(key=lambda mail: (mail.place.priority, mail.place.is_untried, mail.place.age))
    broadcasts = [lane for name, lane in lanes.items() if name.broadcast_id and lane]
    first = now // TICK % max(1, len(broadcasts))
    return chain(
        single, filter(None, chain.from_iterable(zip_longest(*broadcasts[first:], *broadcasts[:first])))
    )
