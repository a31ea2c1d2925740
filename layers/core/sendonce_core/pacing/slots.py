"""Sharing out an account's rate as slots. A slot is the moment at which one call may leave."""

from collections.abc import Sequence

from sendonce_core.pacing import holds
from sendonce_core.rules.durations import SECOND
from sendonce_core.rules.records.outgoing import Email, Priority
from sendonce_core.rules.records.pacing import Pace
from sendonce_core.rules.records.stores import ProviderAccount
from sendonce_core.rules.rows import age
from sendonce_core.rules.transitions import LEASE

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
    pace: Pace, account: ProviderAccount, emails: Sequence[Email], now: int
) -> tuple[Pace, dict[str, int]]:
    """Slots by email id, for as many as get one: the most urgent first, and among equals the oldest."""
    slots: dict[str, int] = {}
    free = first_free_slot(pace, account, now)
    for email in sorted(emails, key=lambda email: (email.priority, email.created_at)):
        if free > now + HORIZON[email.priority]:
            break
        if held_by := holds.binding(email, pace, account, now):
            may_probe = all(holds.admits_probe(h, now) or h.is_probed_by(email) for h in held_by.values())
            # One that is in doubt makes a poor probe. It goes only if the dispatcher found no other.
            if not may_probe or (email.in_doubt and not email.parked):
                continue
            # Should its sender die, the next probe is due when its lease has run out.
            probe = {"probe": age(email.created_at, email.id), "probing": True, "until": now + LEASE}
            probed = {sender: hold.but(**probe) for sender, hold in held_by.items()}
            pace = pace.with_holds(pace.holds(account, now) | probed)
        slots[email.id] = round(free)
        free += interval(account)
    return (pace.but(next_slot=round(free, 2)) if slots else pace), slots
