"""Creating an email or a post whose id may be taken already, because its request is a repeat."""

from collections.abc import Iterable
from typing import Generic

import msgspec

from sendonce_core.aws.wakeups import Wakeup
from sendonce_core.rules.errors import SendonceError
from sendonce_core.rules.transitions import Record
from sendonce_core.runtime import Runtime


class CreateResult(msgspec.Struct, Generic[Record], frozen=True):
    record: Record
    is_new: bool
    slow: bool = False

    @property
    def wakeup(self) -> Wakeup:
        return Wakeup(self.record.key, self.record.due or 0, self.slow)


def wakeups_of(results: Iterable[CreateResult[Record]]) -> list[Wakeup]:
    return [made.wakeup for made in results if made.is_new and made.record.due is not None]


def created_or_found(
    rt: Runtime, wanted: Record, created: Record | None, slow: bool = False
) -> CreateResult[Record]:
    record = created or rt.table.get(wanted.key)
    if record is None:
        raise SendonceError(f"{wanted.key} could be neither made nor found")
    return CreateResult(record, created is not None, slow)
