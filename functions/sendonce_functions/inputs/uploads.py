"""Uploads of many rows, where a bad row is reported and the good ones go in."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import Annotated, Generic, TypeVar

from aws_lambda_powertools.event_handler.openapi.params import Query

from sendonce_core.presentation import wire
from sendonce_core.rules.errors import Rejected, too_large
from sendonce_core.rules.records.broadcasts import MAX_UPLOAD_ROWS
from sendonce_core.spreadsheets.cells import address_in
from sendonce_core.spreadsheets.consent import Skip
from sendonce_core.spreadsheets.reading import FIELD, Sheet
from sendonce_core.spreadsheets.rows import SheetRow

S = TypeVar("S")
T = TypeVar("T")

More = Annotated[bool, Query(description="This is a part of a CSV file, and another follows")]
FirstRow = Annotated[
    int | None, Query(ge=1, le=10**9, description="For a later part: `next_part.first_row` of the one before")
]


@dataclass
class Sifted(Generic[T]):
    # By row number.
    good: dict[int, T] = field(default_factory=dict)
    skipped: list[wire.SkippedRow] = field(default_factory=list)
    rejected: list[wire.RejectedRow] = field(default_factory=list)
    next_part: wire.NextPart | None = None

    def answer(self, added: int) -> wire.Import:
        answer: wire.Import = {
            "added": added,
            "duplicates": len(self.good) - added,
            "skipped": sorted(self.skipped, key=lambda skipped: skipped["row"]),
            "rejected": self.rejected,
        }
        if self.next_part:
            answer["next_part"] = self.next_part
        return answer


def within_limit(name: str, rows: Iterable[S], most: int = MAX_UPLOAD_ROWS) -> list[S]:
    most = min(most, MAX_UPLOAD_ROWS)
    taken = list(islice(rows, most + 1))
    if len(taken) > most:
        which = "an upload" if most == MAX_UPLOAD_ROWS else "an upload with these headings"
        raise too_large(name, f"{which} may have at most {most:,} rows; split it")
    return taken


def sift(rows: Iterable[tuple[int, S]], read: Callable[[S], T]) -> Sifted[T]:
    sifted: Sifted[T] = Sifted()
    for number, row in rows:
        try:
            sifted.good[number] = read(row)
        except Skip as reason:
            sifted.skipped.append({"row": number, "reason": str(reason)})
        except (Rejected, ValueError) as error:
            sifted.rejected.append({"row": number, "error": str(error)[:300]})
    return sifted


def sheet_rows(sheet: Sheet, most: int = MAX_UPLOAD_ROWS) -> list[SheetRow]:
    return within_limit(FIELD, sheet.rows, most)


def sift_sheet(sheet: Sheet, rows: list[SheetRow], read: Callable[[str, list[str]], T]) -> Sifted[T]:
    """`read` is given a row's address and its cells."""

    def checked(row: SheetRow) -> T:
        if row.error:
            raise ValueError(row.error)
        if not row.cells[sheet.email_column]:
            raise ValueError("has no email address")
        return read(address_in(row.cells[sheet.email_column]), row.cells)

    sifted, reader = sift(((row.number, row) for row in rows), checked), sheet.reader
    if reader.more:
        sifted.next_part = {
            "prefix": sheet.heading_text + reader.text[reader.position :],
            "first_row": reader.next_number,
        }
    return sifted
