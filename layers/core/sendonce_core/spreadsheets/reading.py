"""Lists of addresses in CSV, as spreadsheets save them and people type them."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from sendonce_core.rules.errors import invalid

FIELD = "file"
SEPARATORS = ",;\t|"
MAX_COLUMNS = 500
# How many rows of titles and notes may stand above the headings.
HEADINGS_WITHIN = 50
# The first group that matches names the email column; beside `Email`, a `Recipient` is a name.
_EMAIL_HEADINGS = (
    re.compile(r"e_?mail(_?(address|adresse|adres|id))?|adresse_e_?mail|courriel|correo(_electrónico)?"),
    re.compile(r"mail|to|recipient|\w+_e_?mail(_address)?|e_?mail_(addresses|1|1_value)|e_?mails"),
)


@dataclass(frozen=True, slots=True)
class SheetRow:
    # As the spreadsheet numbers it.
    number: int
    cells: list[str]
    error: str | None = None


@dataclass(frozen=True)
class Sheet:
    headings: list[str]
    email_column: int
    # Those below the headings that are not empty, each with a cell for every heading.
    rows: Iterator[SheetRow]

    def column(self, *names: str) -> int | None:
        return next((i for i, heading in enumerate(self.headings) if variable_name(heading) in names), None)


def variable_name(heading: str) -> str:
    """`First Name` is `first_name`."""
    return re.sub(r"\W+", "_", heading.lower()).strip("_")


def read_sheet(file: bytes) -> Sheet:
    # API Gateway has replaced any bad bytes of a text body already.
    text = file.decode("utf-8-sig", errors="replace")
    if "\0" in text or "\ufffd" in text:
        raise invalid(FIELD, 'is not UTF-8 text. In Excel, choose Save As and the type "CSV UTF-8"')
    found = [(separator, row) for separator in SEPARATORS if (row := _heading_row(text, separator))]
    if not found:
        raise invalid(
            FIELD, 'has no email column. Put a row of at most 500 headings first, with "email" among them'
        )
    separator, head = max(found, key=lambda candidate: len(candidate[1].cells))
    headings = head.cells
    _, columns = _email_columns(headings)
    if len(columns) > 1:
        both = " and ".join(f'"{headings[column]}"' for column in columns)
        raise invalid(FIELD, f"row {head.number} has more than one email column: {both}. Rename all but one")
    seen: set[str] = set()
    for name in filter(None, map(variable_name, headings)):
        if name in seen:
            raise invalid(FIELD, f'row {head.number} has the heading "{name}" twice. Rename one')
        seen.add(name)
    below = (row for row in _rows(text, separator) if row.number > head.number and row.cells != headings)
    return Sheet(headings, columns[0], (_fitted(row, len(headings), separator) for row in below))


def _heading_row(text: str, separator: str) -> SheetRow | None:
    """A title such as "Customer emails" can look like a row of headings, and so can a row of data."""
    candidates: list[tuple[int, int, SheetRow]] = []
    for row in islice(_rows(text, separator), HEADINGS_WITHIN):
        if candidates and any("@" in cell for cell in row.cells):
            break
        # A cell that holds another separator is a whole row, split at the wrong character.
        whole_cells = ["" if re.search(f"[@{SEPARATORS}]", cell) else cell for cell in row.cells]
        vagueness, columns = _email_columns(whole_cells)
        if columns:
            candidates.append((vagueness, -len(row.cells), row))
    return min(candidates, key=lambda candidate: candidate[:2])[2] if candidates else None


def _email_columns(cells: list[str]) -> tuple[int, list[int]]:
    """The group of `_EMAIL_HEADINGS` that matched, and where."""
    names = [variable_name(cell[:80]) for cell in cells]
    for group, pattern in enumerate(_EMAIL_HEADINGS):
        if columns := [index for index, name in enumerate(names) if pattern.fullmatch(name)]:
            return group, columns
    return len(_EMAIL_HEADINGS), []


def _rows(text: str, separator: str) -> Iterator[SheetRow]:
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    number = 0
    while True:
        number += 1
        first_line = reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            lines = (
                f"line {first_line}"
                if reader.line_num == first_line
                else f"lines {first_line} to {reader.line_num}"
            )
            yield SheetRow(number, [], f"{lines} could not be read; check the quotation marks ({error})")
            continue
        while cells and not cells[-1].strip():
            cells.pop()
        if len(cells) > MAX_COLUMNS:
            yield SheetRow(number, [], f"has more than {MAX_COLUMNS} columns")
        elif cells:
            yield SheetRow(number, [cell.strip() for cell in cells])


def _fitted(row: SheetRow, width: int, separator: str) -> SheetRow:
    if len(row.cells) > width:
        error = f"has {len(row.cells)} cells under {width} headings; quote any text that holds {separator!r}"
        return SheetRow(row.number, row.cells, error)
    return SheetRow(row.number, row.cells + [""] * (width - len(row.cells)), row.error)
