"""How the stores with a backlog share the platform's account, without a dispatcher above their own.

One row lists them. If there are N, every Nth slot since 1970 is one store's turn, so each dispatcher can work
out its own turns from that list and the time.
"""

from collections.abc import Sequence

from sendonce_core.pacing.lanes import TICK
from sendonce_core.pacing.slots import first_free_slot, interval
from sendonce_core.rules.durations import SECOND
from sendonce_core.rules.links import Link
from sendonce_core.rules.records.pacing import Dispatcher, Pace, Turns
from sendonce_core.rules.records.stores import PLATFORM

TURNS = Turns.key_for(PLATFORM)
# How long a store stays listed after the time at which it last expected to need a turn.
LISTED_FOR = 30 * SECOND
# A wake-up comes up to a second before its turn, so on average this much is booked ahead.
USUAL_QUEUE = 500


def unused_turns(
    dispatcher: Dispatcher, link: Link, pace: Pace, sharers: Sequence[str], now: int
) -> list[int]:
    """The times of this store's turns until its next tick, less those that it has given out."""
    step = interval(link)
    cycle, offset = step * len(sharers), step * sharers.index(dispatcher.store_id)
    # A tick comes a little late, and takes up the turns that passed meanwhile.
    start = max(dispatcher.turns_used_until + 1, now - SECOND)
    # The slots that quiet stores take must come out of every backlog alike. So when more is booked than the
    # turns alone would explain, each store passes up its turns for that long.
    start += max(0, round(first_free_slot(pace, link, now)) - now - USUAL_QUEUE)
    numbers = range(int((start - offset) // cycle) + 1, int((now + TICK - offset) // cycle) + 1)
    return [int(number * cycle + offset) for number in numbers]


def listing(turns: Turns, store_id: str, needed_at: int | None, now: int) -> Turns:
    """The row once it says when this store next needs the account, or that it no longer does."""
    listed, wanted = turns.waiting.get(store_id), None if needed_at is None else needed_at + LISTED_FOR
    # Renewing a listing only when half of it has run out spares the row most writes.
    if listed == wanted or (listed and wanted and 0 <= wanted - listed < LISTED_FOR // 2):
        return turns
    others = {id: until for id, until in turns.waiting.items() if id != store_id and now < until}
    return turns.but(waiting=others | ({store_id: wanted} if wanted else {}))
