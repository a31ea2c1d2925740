"""The two rows that pace a store's email: its account's slots and holds, and the dispatcher of its backlog."""

from typing import Literal

import msgspec

from sendonce_core.rules.records.outgoing import PLATFORM_TYPES, Email
from sendonce_core.rules.records.stores import ProviderAccount
from sendonce_core.rules.rows import Row, Value, Work

HoldReason = Literal["rate_limit", "daily_quota_exceeded", "monthly_quota_exceeded", "provider_key_refused"]


class Hold(Value, frozen=True, kw_only=True):
    reason: HoldReason
    # A rate limit is over then. Any other hold lets one email through then, as a probe.
    until: int
    connection: str

    @property
    def needs_probe(self) -> bool:
        return self.reason != "rate_limit"


class Pace(Row, frozen=True, kw_only=True):
    kind = "pace"

    next_slot: float = 0
    hold: Hold | None = None
    held_broadcasts: tuple[str, ...] = ()

    def hold_on(self, account: ProviderAccount | None, now: int) -> Hold | None:
        hold = self.hold
        if hold is None or account is None or hold.connection != account.connection:
            return None
        return hold if hold.needs_probe or now < hold.until else None


SINGLE = "single"
# The platform's own mail, which no pause stops. Every other lane is named for a broadcast.
EXEMPT = "exempt"


class Lane(Value, frozen=True, kw_only=True):
    # When a sender last said that it was about to park mail here.
    noted_at: int = msgspec.field(name="stamped_at")
    # The broadcast's sending address.
    address_id: str | None = None
    # A broadcast's first email goes alone. If the provider refuses its sender, one is lost and not dozens.
    untried: bool = False
    # An empty lane gets one last look then, in case the index lagged beyond the grace.
    dormant_until: int | None = None


class Dispatcher(Work, frozen=True, kw_only=True):
    kind = "pump"

    lanes: dict[str, Lane] = {}
    # By the time of their wake-ups, the start of the id of each email that was lately woken. Waking one again
    # would book it a second slot.
    woken: dict[int, list[str]] = {}


def lane_of(email: Email) -> str:
    return email.broadcast_id or (EXEMPT if email.type in PLATFORM_TYPES else SINGLE)
