"""How a store reaches its provider accounts: its first, its backup, and for either perhaps the platform's."""

from functools import lru_cache

import msgspec

from sendonce_core.rules.durations import HOUR
from sendonce_core.rules.records.pacing import Pace
from sendonce_core.rules.records.stores import PLATFORM, ROLES, ProviderAccount, Role, Store
from sendonce_core.rules.rows import Found, Key, Row

UNDO_WITHIN = HOUR


class Link(msgspec.Struct, frozen=True):
    """A store's use of one account."""

    store: Store
    role: Role
    # Whose account it is, and whose data key seals its credentials.
    owner: Store
    account: ProviderAccount

    @property
    def is_lent(self) -> bool:
        return self.owner.store_id != self.store.store_id

    @property
    def is_shared(self) -> bool:
        """Whether other stores may be using it too."""
        return self.account_key == pace_key(PLATFORM, "first")

    @property
    def own_key(self) -> Key[Pace]:
        """The row with this store's holds on senders."""
        return pace_key(self.store.store_id, self.role)

    @property
    def account_key(self) -> Key[Pace]:
        """The row with the account's slots and its own hold. Only a lent account has a row apart."""
        return pace_key(PLATFORM, "first") if self.is_lent else self.own_key

    def pace(self, facts: Found) -> Pace:
        own = facts.or_blank(self.own_key)
        return self.joined(facts.or_blank(self.account_key), own) if self.is_lent else own

    def joined(self, of_account: Pace, own: Pace) -> Pace:
        """The two rows as one, so that the rules of pacing need not know whether an account is lent."""
        if not self.is_lent:
            return of_account
        return of_account.but(
            sender_holds=own.sender_holds, probe_asked_at=max(own.probe_asked_at, of_account.probe_asked_at)
        )


class Links(msgspec.Struct, frozen=True):
    store: Store
    # Needed only if the store borrows.
    platform: Store | None = None

    @classmethod
    def among(cls, facts: Found, store_id: str) -> "Links":
        store = facts[Store.key_for(store_id)]
        return cls(store, facts.get(Store.key_for(PLATFORM)) if store.borrows else None)

    def get(self, role: Role) -> Link | None:
        account = self.store.account(role)
        if account is None or account.type != PLATFORM:
            return Link(self.store, role, self.store, account) if account else None
        owner = self.platform
        return Link(self.store, role, owner, owner.provider) if owner and owner.provider else None

    def all(self) -> list[Link]:
        return [link for role in ROLES if (link := self.get(role))]

    @property
    def sender_stopped_at(self) -> int:
        disconnected = self.platform and self.platform.provider is None
        return max(
            self.store.sender_stopped_at,
            self.platform.sender_stopped_at if self.platform and disconnected else 0,
        )

    @property
    def undo_until(self) -> int:
        """Until then, mail that was parked waits for its sender to come back."""
        return self.sender_stopped_at + UNDO_WITHIN


@lru_cache(maxsize=4096)
def pace_key(store_id: str, role: Role) -> Key[Pace]:
    return Pace.key_for(store_id, "" if role == "first" else role)


def further_rows(store: Store) -> list[Key[Row]]:
    """What its links need beyond the store and its first pace. Most stores have none, and are read in one call."""
    backup = [pace_key(store.store_id, "backup")] if store.backup else []
    return [*backup, *([Store.key_for(PLATFORM), pace_key(PLATFORM, "first")] if store.borrows else [])]
