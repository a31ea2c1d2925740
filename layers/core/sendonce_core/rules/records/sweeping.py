"""When open work counts as overdue, and how the sweep backs off from it."""

from typing import TypeVar

from sendonce_core.rules.durations import MINUTE, doubling
from sendonce_core.rules.rows import Row, Work

W = TypeVar("W", bound=Work)

# Longer than a lease, so that the sweep leaves a try alone.
OVERDUE_AFTER = 2 * MINUTE
LONGEST_PUSH = 32 * MINUTE


class LastSweep(Row, frozen=True, kw_only=True):
    kind = "sweep"

    at: int | None = None
    # Keys of work that recent sweeps found overdue. Pushing it back hides it in the index.
    overdue: tuple[str, ...] = ()


class Minute(Work, frozen=True, kw_only=True):
    """Never stored: a wake-up for it means "wake whatever is due in the minute that its id names"."""

    kind = "minute"


def pushed_back(work: W, now: int) -> W:
    """Work that stays overdue is likely deep in a queue, where more wake-ups would only add to the depth."""
    due = now + doubling(MINUTE, work.sweeps, LONGEST_PUSH) - MINUTE
    deadline = work.deadline
    if deadline is not None:
        due = min(due, max(deadline, now))
    return work.but(due=due, sweeps=work.sweeps + 1)
