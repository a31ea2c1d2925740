"""Putting mail in a lane, where it costs nothing until its store's dispatcher releases it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from sendonce_core.aws.wakeups import Wakeup
from sendonce_core.pacing import lanes
from sendonce_core.rules.durations import MINUTE, SECOND
from sendonce_core.rules.records.outgoing import Email
from sendonce_core.rules.records.pacing import EXEMPT, Dispatcher, Pace, lane_of
from sendonce_core.rules.records.stores import Store
from sendonce_core.runtime import Runtime


def park(rt: Runtime, emails: Sequence[Email], store: Store, pace: Pace) -> None:
    new = [email for email in emails if not email.parked]
    if not new:
        return
    now = rt.clock.now()
    senders = {lane_of(email): email.sending_address_id for email in new}
    hold = pace.hold_on(store.provider, now)
    look_at = now + SECOND
    if store.pause and EXEMPT not in senders:
        look_at = now + MINUTE
    elif hold:
        look_at = min(max(hold.until, look_at), now + MINUTE)
    # The note comes first: once it is parked, an email has nothing but the dispatcher to wake it.
    note_backlog(rt, store.store_id, senders, look_at)
    parked = rt.clock.each(
        lambda email: rt.table.put_if_unchanged(email.but(parked=True, due=email.deadline, sweeps=0)), new
    )
    rt.wakeups.send(Wakeup(email.key, email.due) for email in parked if email and email.due is not None)


def note_backlog(rt: Runtime, store_id: str, senders: Mapping[str, str | None], look_at: int) -> None:
    """Tell the dispatcher of the lanes that mail is about to be parked in, each with its sending address."""
    before = rt.table.get_or_blank(Dispatcher.key_for(store_id))
    after = rt.table.change(
        before, lambda dispatcher: lanes.noting_backlog(dispatcher, senders, look_at, rt.clock.now())
    )
    if after.next_at == look_at and after.rev != before.rev:
        rt.wakeups.wake(after.key, look_at)


@contextmanager
def dispatcher_watching(rt: Runtime, store_id: str) -> Iterator[None]:
    """Around a change that may free or end parked mail. The first wake-up covers a crash before the second."""
    wake_dispatcher(rt, store_id)
    yield
    wake_dispatcher(rt, store_id)


def wake_dispatcher(rt: Runtime, store_id: str) -> None:
    """Have the dispatcher look now, and keep looking for a while."""
    for _ in rt.table.rounds():
        dispatcher, now = rt.table.get(Dispatcher.key_for(store_id)), rt.clock.now()
        if dispatcher is None or not dispatcher.lanes:
            return
        noted = {name: lane.but(noted_at=now) for name, lane in dispatcher.lanes.items()}
        # Written even if nothing differs, so that a tick which read the old settings loses its write.
        if stored := rt.table.put_if_unchanged(
            lanes.noting_backlog(dispatcher.but(lanes=noted), {}, now, now)
        ):
            rt.wakeups.wake(stored.key, stored.next_at)
            return
