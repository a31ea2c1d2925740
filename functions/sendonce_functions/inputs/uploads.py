"""Uploads of many rows, where a bad row is reported and the good ones go in."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import TypeVar

from sendonce_core.presentation import wire
from sendonce_core.rules.errors import Rejected, too_large
from sendonce_core.rules.records.broadcasts import MAX_UPLOAD_ROWS
from sendonce_core.spreadsheets.reading import FIELD, Sheet, SheetRow

S = TypeVar("S")
T = TypeVar("T")


def sift(
    field: str, rows: Iterable[tuple[int, S]], read: Callable[[S], T], most: int = MAX_UPLOAD_ROWS
) -> tuple[list[T], list[wire.RejectedRow]]:
    numbered = list(islice(rows, most + 1))
    if len(numbered) > most:
        which = "an upload" if most == MAX_UPLOAD_ROWS else "an upload with these headings"
        raise too_large(field, f"{which} may have at most {most:,} rows; split it")
    good: list[T] = []
    rejected: list[wire.RejectedRow] = []
    for number, row in numbered:
        try:
            good.append(read(row))
        except (Rejected, ValueError) as error:
            rejected.append({"row": number, "error": str(error)[:300]})
    return good, rejected


def sift_sheet(
    sheet: Sheet, read: Callable[[list[str]], T], most: int = MAX_UPLOAD_ROWS
) -> tuple[list[T], list[wire.RejectedRow]]:
    def checked(row: SheetRow) -> T:
        if row.error:
            raise ValueError(row.error)
        if not row.cells[sheet.email_column]:
            raise ValueError("has no email address")
        return read(row.cells)

    return sift(FIELD, ((row.number, row) for row in sheet.rows), checked, min(most, MAX_UPLOAD_ROWS))


def outcome(good: int, added: int, rejected: list[wire.RejectedRow]) -> wire.Import:
    return {"added": added, "duplicates": good - added, "rejected": rejected}
