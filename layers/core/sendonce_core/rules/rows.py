"""What all stored things share: a key, a revision, and for open work a time to look again."""

from typing import Any, ClassVar, Generic, Self, TypeVar

import msgspec


class Value(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Defaults are not stored, so changing one changes the stored format."""

    def but(self, **changes: Any) -> Self:
        return msgspec.structs.replace(self, **changes)


class Row(Value, frozen=True, kw_only=True):
    kind: ClassVar[str]

    store_id: str = ""
    id: str = ""
    # A fresh token for each write; empty until the row is stored.
    rev: str = ""
    expires_at: int | None = None
    content: bytes | None = None

    @property
    def format(self) -> int:
        """The earliest stored format whose code would lose nothing that matters by rewriting this row."""
        return 1

    @classmethod
    def key_for(cls, store_id: str, id: str = "") -> "Key[Self]":
        return Key(cls, store_id, id)

    @property
    def key(self) -> "Key[Self]":
        return Key(type(self), self.store_id, self.id)


class Work(Row, frozen=True, kw_only=True):
    """A row that a wake-up acts on."""

    # Nothing may be done before this.
    next_at: int = 0
    # When a wake-up should have come. The sweep replaces one that has not, and pushes this back.
    due: int | None = None
    sweeps: int = 0

    @property
    def deadline(self) -> int | None:
        """When the work ends whatever else holds it."""
        return None

    def scheduled(self, at: int) -> Self:
        return self.but(next_at=at, due=at, sweeps=0)


R_co = TypeVar("R_co", bound=Row, covariant=True)
R = TypeVar("R", bound=Row)


class Key(msgspec.Struct, Generic[R_co], frozen=True):
    type: type[R_co]
    store_id: str
    id: str

    def __str__(self) -> str:
        return f"{self.type.kind}/{self.store_id}/{self.id}"


class Found:
    """The rows that a read of several keys found."""

    def __init__(self, rows: list[Row]) -> None:
        self._rows: dict[Key[Row], Any] = {row.key: row for row in rows}

    def __or__(self, other: "Found") -> "Found":
        both = Found([])
        both._rows = self._rows | other._rows
        return both

    def update(self, other: "Found") -> None:
        self._rows |= other._rows

    def get(self, key: Key[R]) -> R | None:
        return self._rows.get(key)

    def __getitem__(self, key: Key[R]) -> R:
        row: R = self._rows[key]
        return row

    def or_blank(self, key: Key[R]) -> R:
        """For rows that are first stored when something changes in them."""
        return self.get(key) or blank(key)


def blank(key: Key[R]) -> R:
    return key.type(store_id=key.store_id, id=key.id)


def age(created_at: int, id: str) -> str:
    """A position in a list: sorts by time, and tells apart what was made in the same millisecond."""
    return f"{created_at:011x}{id[:13]}"
