"""Lists of any length, uploaded in parts, with rejected rows numbered as the caller numbers them."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator
from os import PathLike
from pathlib import Path

from sendonce.errors import refusal
from sendonce_core.presentation import wire
from sendonce_core.rules.errors import Rejected
from sendonce_core.spreadsheets.reading import read_sheet

# Well under the API's 10,000 rows and 4 MB: progress shows, and a lost answer repeats little.
PART_ROWS = 2_000
PART_BYTES = 2_000_000

File = str | PathLike[str] | bytes
# Called with the number of rows that have been dealt with.
Progress = Callable[[int], object]
# A row's number, and either its bytes or the reason why it is rejected.
Row = tuple[int, bytes | str]


def upload_csv(file: File, post: Callable[[bytes], wire.Import], progress: Progress | None) -> wire.Import:
    try:
        sheet = read_sheet(file if isinstance(file, bytes) else Path(file).read_bytes())
    except Rejected as error:
        raise refusal(error.status, error.code, error.message, dict(error.fields)) from None

    def rows() -> Iterator[Row]:
        for row in sheet.rows:
            # At the top of a part, a row without an address could pass for the headings.
            if row.error or "@" not in row.cells[sheet.email_column]:
                yield row.number, row.error or "has no email address"
            else:
                yield row.number, _line(row.cells)

    headings = _line(sheet.headings)
    return upload(rows(), lambda lines: post(headings + b"".join(lines)), 2, progress)


def upload(
    rows: Iterable[Row],
    post: Callable[[list[bytes]], wire.Import],
    first_number: int,
    progress: Progress | None,
) -> wire.Import:
    """`first_number` is what the API calls the first row of a part."""
    total: wire.Import = {"added": 0, "duplicates": 0, "rejected": []}
    for part in _parts(rows, total["rejected"]):
        answer, numbers = post(list(part.values())), list(part)
        total["added"] += answer["added"]
        total["duplicates"] += answer["duplicates"]
        for rejected in answer["rejected"]:
            total["rejected"].append({**rejected, "row": numbers[rejected["row"] - first_number]})
        if progress:
            progress(total["added"] + total["duplicates"] + len(total["rejected"]))
    total["rejected"].sort(key=lambda rejected: rejected["row"])
    return total


def _parts(rows: Iterable[Row], rejected: list[wire.RejectedRow]) -> Iterator[dict[int, bytes]]:
    """Yields at least one part, so that a bad key or id is refused even with no row to send."""
    part: dict[int, bytes] = {}
    size = 0
    for number, row in rows:
        if isinstance(row, str) or len(row) > PART_BYTES:
            rejected.append({"row": number, "error": row if isinstance(row, str) else "is larger than 2 MB"})
            continue
        if len(part) == PART_ROWS or size + len(row) > PART_BYTES:
            yield part
            part, size = {}, 0
        part[number] = row
        size += len(row)
    yield part


def _line(cells: list[str]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerow(cells)
    return text.getvalue().encode()
