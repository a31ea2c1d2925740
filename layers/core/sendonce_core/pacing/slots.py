"""Sharing out an account's rate as slots. A slot is the moment at which one call may leave."""

from collections.abc import Sequence

from sendonce_core.pacing.holds import PROBE_EVERY
from sendonce_core.rules.durations import SECOND
from sendonce_core.rules.records.outgoing import Priority
from sendonce_core.rules.records.pacing import Pace
from sendonce_core.rules.records.stores import ProviderAccount

# Calls reach the provider a little early or late. Slots this much further apart keep any second within the rate.
SPACING = 1.03
# How far ahead each priority may book. The slots beyond a lower one's reach stay free for the higher.
HORIZON = {Priority.SIGN_IN: 3500, Priority.SINGLE: 2750, Priority.BROADCAST: 2250}


def interval(account: ProviderAccount) -> float:
    return SECOND * SPACING / account.rate_per_second


def first_free_slot(pace: Pace, account: ProviderAccount, now: int) -> float:
    # The upper bound drops what was booked at a slower rate than the account now has.
    return min(max(pace.next_slot, now), now + HORIZON[Priority.SIGN_IN] + interval(account))


def reserve(
    pace: Pace, account: ProviderAccount, priorities: Sequence[Priority], now: int
) -> tuple[Pace, list[int | None]]:
    """A slot, or None, for each email, the most urgent first."""
    slots: list[int | None] = [None] * len(priorities)
    by_urgency = sorted(range(len(priorities)), key=priorities.__getitem__)
    free = first_free_slot(pace, account, now)
    if hold := pace.hold_on(account, now):
        # A probe goes at once or not at all, and counts against the rate.
        if now < max(hold.until, free):
            return pace, slots
        slots[by_urgency[0]] = now
        return pace.but(hold=hold.but(until=now + PROBE_EVERY), next_slot=now + interval(account)), slots
    for index in by_urgency:
        if free > now + HORIZON[priorities[index]]:
            break
        slots[index] = round(free)
        free += interval(account)
    return (pace.but(next_slot=round(free, 2)) if any(slots) else pace), slots
