"""The job that turns a broadcast's recipients into parked emails, or clears away a deleted one.

A recipient's row goes only after its email is stored, and the email's id is derived, so a turn can stop
anywhere and the next makes no second email.
"""

from collections.abc import Callable
from itertools import takewhile
from typing import Any

from sendonce_core.aws.wakeups import Wakeup
from sendonce_core.broadcasts.counts import counted
from sendonce_core.broadcasts.plan import Plan, content_key, draft_for, opened
from sendonce_core.broadcasts.recipients import email_id_of, shard_key
from sendonce_core.clock import spread
from sendonce_core.emails.compose import Draft, create_email
from sendonce_core.pacing import backlog
from sendonce_core.rules.durations import SECOND
from sendonce_core.rules.records.broadcasts import RECIPIENT_SHARDS, Broadcast, BroadcastRecipient, Recipient
from sendonce_core.rules.records.outgoing import Email
from sendonce_core.rules.records.stores import Store
from sendonce_core.rules.transitions import LEASE
from sendonce_core.runtime import Runtime

# One index key takes about 1,000 writes a second, and the store's other mail shares `by_store`.
PER_SECOND = 300
PAGE = 50
TURN = 10 * SECOND

Rows = list[BroadcastRecipient]


def take_turn(rt: Runtime, broadcast: Broadcast) -> None:
    started = rt.clock.now()
    leased = _lease(rt, broadcast)
    if leased is None:
        return
    if leased.queued_at is not None:
        # A write of an upload that died can land after the repeat's row became an email.
        _drain(rt, leased, started)
        leased = counted(rt, leased)
    elif _drain(rt, leased, started):
        leased = rt.table.change(leased, lambda current: current.but(queued_at=rt.clock.now()))
    else:
        rt.wakeups.wake(rt.table.change(leased, lambda current: current.scheduled(rt.clock.now())).key)
        return
    parts = [content_key(leased, "plan"), content_key(leased, "data")]
    rt.table.overwrite(delete=parts)
    if leased.deleted:
        rt.table.overwrite(delete=[leased.key])
    else:
        rt.table.change(leased, lambda current: current.but(due=None))


def _lease(rt: Runtime, broadcast: Broadcast) -> Broadcast | None:
    current: Broadcast | None = broadcast
    # Whoever reads the counts writes this row too, and that must not cost the job its turn.
    for _ in rt.table.rounds():
        if current is None or current.due is None or rt.clock.now() < current.next_at:
            break
        if leased := rt.table.put_if_unchanged(current.scheduled(rt.clock.now() + LEASE)):
            return leased
        current = rt.table.get(broadcast.key)
    return None


def _drain(rt: Runtime, broadcast: Broadcast, started: int) -> bool:
    """Whether every recipient was reached within the turn."""
    queue = None if broadcast.deleted or broadcast.queued_at else _queuer(rt, broadcast, started + TURN)
    done = 0
    for shard in RECIPIENT_SHARDS:
        while rows := rt.table.group(shard_key(broadcast, shard), PAGE):
            reached = queue(rows) if queue else rows
            rt.table.overwrite(delete=[row.key for row in reached])
            done += len(reached)
            rt.clock.sleep_until(started + done * SECOND // PER_SECOND)
            if rt.clock.now() - started >= TURN:
                return False
            if len(rows) < PAGE:
                break
    return True


def _queuer(rt: Runtime, broadcast: Broadcast, until: int) -> Callable[[Rows], Rows]:
    """The function gives the rows that became emails. A slow template can leave no time for the rest."""
    keys = Store.key_for(broadcast.store_id), content_key(broadcast, "plan"), content_key(broadcast, "data")
    facts = rt.table.get_many(keys)
    store = facts[keys[0]]
    plan, data = (
        opened(rt, store, facts.get(keys[1]), Plan),
        opened(rt, store, facts.get(keys[2]), dict[str, Any]),
    )

    def create(drafted: tuple[BroadcastRecipient, Draft]) -> Email | None:
        row, draft = drafted
        return create_email(rt, store, draft, email_id_of(row))

    def queue(rows: Rows) -> Rows:
        backlog.note_broadcast(rt, broadcast)
        # One at a time: slow renders that shared the CPU could all outlast the function, turn after turn.
        drafts = [
            (row, draft_for(rt, store, broadcast, plan, data, opened(rt, store, row, Recipient)))
            for row in takewhile(lambda _: rt.clock.now() < until, rows)
        ]
        emails = spread(rt.clock, create, drafts)
        # Only one that could not be rendered, and has follow-ups, has a `due`.
        rt.wakeups.send(Wakeup(email.key) for email in emails if email and email.due is not None)
        return rows[: len(drafts)]

    return queue
