"""Dividing CSV text into rows and cells.

The `csv` module cannot do this job. Strict, it refuses a space after a closing quotation mark. Lenient, it
lets one stray quotation mark swallow the rows below. And it does not tell where in the text a row ends."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sendonce_core.spreadsheets.cells import INVISIBLE, SPACES, trimmed

MAX_COLUMNS = 500
# A quotation that is still open after this many lines or characters was never meant to be one.
MAX_ROW_LINES = 1_000
MAX_ROW_LENGTH = 131_072
LINE_BREAK = re.compile(r"\r\n?|\n")
_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n)?")


@dataclass(frozen=True, slots=True)
class SheetRow:
    # As the spreadsheet numbers it.
    number: int
    cells: list[str]
    error: str | None = None
    # As the file has it, with its line break.
    text: str = ""


class RowReader:
    """Yields the rows that are not empty. With `more`, the file goes on after this text, so a last row whose
    quotation is still open is left unread."""

    def __init__(self, text: str, separator: str, more: bool = False) -> None:
        self.text, self.separator, self.more = text, separator, more
        self.position = 0
        self.next_number = 1
        padding = "[{}]*+".format(re.sub(f"[\r\n{separator}]", "", SPACES + INVISIBLE))
        empty_cell = f'{padding}(?:""{padding})?+'
        self._empty_rows = re.compile(rf"(?:{empty_cell}(?:[{separator}]{empty_cell})*+(?:\r\n?|\n))*+")
        quotation = rf'{padding}"(?P<quoted>(?:[^"]++|"")*+)'
        self._open_quotation = re.compile(rf"{quotation}\Z")
        # The second form is text that only begins with a quotation, such as `"Lee, Ann" <ann@buyer.example>`.
        self._cell = re.compile(
            rf'(?:{quotation}"{padding}'
            rf'|(?P<plain>{padding}"[^"\r\n]*+"[^"\r\n{separator}]++|(?!{padding}")[^\r\n{separator}]*+))'
            rf"(?:(?P<separator>[{separator}])|\r\n?|\n|\Z)"
        )

    def __iter__(self) -> Iterator[SheetRow]:
        while (line := self._next_line()) and line[0]:
            cells: list[str] | None = line[1].split(self.separator, MAX_COLUMNS)
            end = line.end()
            if '"' in line[1]:
                cells, end = self._cells_with_quotations()
                if cells is None and self._may_end_in_next_part(end):
                    return
                if cells is None or (end > line.end() and self._is_too_long(end)):
                    # Only this line is given up, so that the rows below it are still read.
                    cells, end = None, line.end()
            number, text = self.next_number, self.text[self.position : end]
            self.position, self.next_number = end, number + 1
            if cells is None:
                yield SheetRow(number, [], "has a quotation mark that is not closed, or is out of place")
            elif len(cells) > MAX_COLUMNS and cells[-1].strip(self.separator + SPACES):
                yield SheetRow(number, [], f"has more than {MAX_COLUMNS} columns")
            else:
                cells = [trimmed(cell) for cell in cells[:MAX_COLUMNS]]
                while cells and not cells[-1]:
                    cells.pop()
                if cells:
                    yield SheetRow(number, cells, None, text)

    def _next_line(self) -> re.Match[str] | None:
        """Passes over empty rows in one step, since a spreadsheet may save a million of them."""
        if (empty := self._empty_rows.match(self.text, self.position)) and (rows := empty[0]):
            self.next_number += rows.count("\n") + rows.count("\r") - rows.count("\r\n")
            self.position = empty.end()
        return _LINE.match(self.text, self.position)

    def _cells_with_quotations(self) -> tuple[list[str] | None, int]:
        """The row's cells and its end, or None and the start of the cell that cannot be read."""
        cells: list[str] = []
        position = self.position
        while cell := self._cell.match(self.text, position):
            cells.append(cell["plain"] if cell["quoted"] is None else cell["quoted"].replace('""', '"'))
            position = cell.end()
            if not cell["separator"]:
                return cells, position
            if len(cells) == MAX_COLUMNS and (rest := _LINE.match(self.text, position)):
                return [*cells, rest[1]], rest.end()
        return None, position

    def _may_end_in_next_part(self, cell_start: int) -> bool:
        is_open = self.more and self._open_quotation.match(self.text, cell_start)
        return bool(is_open) and not self._is_too_long(len(self.text))

    def _is_too_long(self, end: int) -> bool:
        if end - self.position > MAX_ROW_LENGTH:
            return True
        return len(LINE_BREAK.findall(self.text, self.position, end)) > MAX_ROW_LINES
