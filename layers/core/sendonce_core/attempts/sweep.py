"""Waking work by the `due` index: what is overdue, and what a long wait was for."""

from sendonce_core import telemetry
from sendonce_core.aws import layout
from sendonce_core.aws.table import Entry
from sendonce_core.aws.wakeups import Wakeup
from sendonce_core.clock import spread
from sendonce_core.rules.durations import MINUTE, SECOND
from sendonce_core.rules.records.outgoing import Post
from sendonce_core.rules.records.stores import PLATFORM
from sendonce_core.rules.records.sweeping import OVERDUE_AFTER, LastSweep, pushed_back
from sendonce_core.rules.rows import Key, Row, Work
from sendonce_core.runtime import Runtime

PAGE = 100
SAMPLE = 100
_TIME_FOR_A_PAGE = 10 * SECOND


def sweep(rt: Runtime, until: int) -> None:
    """Work that the time does not reach stays overdue, and is first in the next sweep."""
    overdue_at = rt.clock.now() - OVERDUE_AFTER

    def sweep_shard(shard: int) -> list[Key[Row]]:
        woken: list[Key[Row]] = []
        seen: set[Key[Row]] = set()
        start = 0
        while rt.clock.now() < until - _TIME_FOR_A_PAGE:
            entries = rt.table.entries(layout.due_shard(shard), start, overdue_at, PAGE)
            # The index may still show what was just pushed back.
            keys = [entry.key for entry in entries if entry.key not in seen]
            seen.update(keys)
            woken += _replace_wakeups(rt, keys, overdue_at)
            if len(entries) < PAGE:
                break
            start = entries[-1].position + (0 if keys else 1)
        return woken

    woken = [key for keys in spread(rt.clock, sweep_shard, range(rt.settings.due_shards)) for key in keys]
    last = rt.table.get_or_blank(LastSweep.key_for(PLATFORM))
    overdue = [str(key) for key in woken[:SAMPLE]]
    if last.overdue:
        overdue += map(str, still_overdue(rt, last))
    rt.table.put_if_unchanged(last.but(at=rt.clock.now(), overdue=tuple(dict.fromkeys(overdue))[:SAMPLE]))
    telemetry.count(rt.settings.deployment_id, "OverdueWork", len(woken))


def overdue_entries(rt: Runtime, limit: int) -> list[Entry[int]]:
    overdue_at = rt.clock.now() - OVERDUE_AFTER
    shards = spread(
        rt.clock,
        lambda shard: rt.table.entries(layout.due_shard(shard), 0, overdue_at, limit),
        range(rt.settings.due_shards),
    )
    return [entry for entries in shards for entry in entries]


def still_overdue(rt: Runtime, last: LastSweep) -> list[Key[Row]]:
    """The work that earlier sweeps woke and that has not moved since."""
    keys = [layout.parse_key(key) for key in last.overdue]
    found = rt.table.get_many(keys)
    return [
        key for key in keys if isinstance(row := found.get(key), Work) and row.sweeps and row.due is not None
    ]


def wake_minute(rt: Runtime, minute: int) -> None:
    def wake_shard(shard: int) -> None:
        entries = rt.table.entries(layout.due_shard(shard), minute, minute + MINUTE - 1)
        rt.wakeups.send(Wakeup(entry.key, entry.position) for entry in entries)

    spread(rt.clock, wake_shard, range(rt.settings.due_shards))


def _replace_wakeups(rt: Runtime, keys: list[Key[Row]], overdue_at: int) -> list[Key[Row]]:
    found = rt.table.get_many(keys)
    rows = [
        r
        for key in keys
        if isinstance(r := found.get(key), Work) and r.due is not None and r.due <= overdue_at
    ]
    # Pushed back first: this write would otherwise race the claim that the wake-up leads to.
    try:
        spread(rt.clock, lambda row: rt.table.put_if_unchanged(pushed_back(row, rt.clock.now())), rows)
    finally:
        # Or one failed write would leave the others pushed back, and not woken.
        rt.wakeups.send(Wakeup(row.key) for row in rows)
    # The cleanup of a post's body in the bucket has no wake-up of its own, so it is not late.
    return [row.key for row in rows if not (isinstance(row, Post) and row.is_cleaned_up(overdue_at))]
