"""What every command shares: its client, `--json`, exit codes, and output in which text stays text."""

import json
import os
import sys
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from enum import IntEnum
from itertools import islice
from typing import Annotated, Any, NoReturn

import typer
from rich.cells import cell_len

from sendonce.client import Sendonce

# A table's headings, each with the name of a record's field or a function of the record.
Columns = Mapping[str, str | Callable[[Any], object]]

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
StoreId = Annotated[
    str | None,
    typer.Option(
        "--store", metavar="ID", envvar="SENDONCE_STORE_ID", help="With a platform key, the store to act on."
    ),
]
# Unicode characters that reorder the text around them.
_BIDI_CONTROLS = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


class Exit(IntEnum):
    # The command worked, and its news is bad: an email did not go, or rows were rejected.
    BAD_OUTCOME = 1
    BAD_INPUT = 2
    NO_ACCESS = 3
    NOT_FOUND = 4
    CONFLICT = 5
    UNAVAILABLE = 6
    STILL_OPEN = 7
    # Distinct from BAD_OUTCOME, so that a script which sends again after a failure does not send twice.
    MAYBE_SENT = 8


def connect(store_id: str | None = None) -> Sendonce:
    return Sendonce(store_id=store_id)


def printable(text: object) -> str:
    """The text on one line, with its control characters escaped so that a terminal cannot obey them."""
    shown = str(text)
    return shown if shown.isprintable() else "".join(map(_escaped, shown))


def _escaped(character: str) -> str:
    if character in _BIDI_CONTROLS or unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp"):
        return character.encode("unicode_escape").decode()
    return character


def say(line: object = "", colour: str | None = None, *, err: bool = False) -> None:
    typer.secho(printable(line), fg=None if os.environ.get("NO_COLOR") else colour, err=err)


def say_json(value: object) -> None:
    # In ASCII, so that no control character reaches a terminal.
    typer.echo(json.dumps(value, indent=2).replace("\x7f", "\\u007f"))


def say_table(headings: Sequence[str] | None, rows: Iterable[Sequence[object]]) -> None:
    """One line for each row, however narrow the terminal: an id that is cut or folded cannot be copied."""
    lines = [[printable("-" if cell is None else cell) for cell in row] for row in rows]
    if headings:
        lines.insert(0, [heading.upper() for heading in headings])
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        say("  ".join(padded).rstrip())


def show(answer: object, as_json: bool, *lines: str) -> None:
    if as_json:
        say_json(answer)
        return
    for line in lines:
        say(line)


def show_list(records: Iterable[Mapping[str, Any]], columns: Columns, as_json: bool, limit: int = 0) -> None:
    """A `limit` of 0 shows all."""
    rest = iter(records)
    shown = list(islice(rest, limit or None))
    if as_json:
        say_json(shown)
    elif shown:
        say_table(list(columns), ([_cell(record, column) for column in columns.values()] for record in shown))
        if next(rest, None):
            say(f"These are the newest {limit}. --limit 0 shows all.", err=True)
    else:
        say("None found.", err=True)


def _cell(record: Mapping[str, Any], column: str | Callable[[Any], object]) -> object:
    if callable(column):
        return column(record)
    value = record[column]
    if column.endswith("_at"):
        return when(value)
    return ",".join(value) if isinstance(value, list | dict) else value


def when(at: int) -> str:
    return datetime.fromtimestamp(at / 1000, UTC).astimezone().strftime("%Y-%m-%d %H:%M:%S %Z")


def counted(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


def fail(message: str, code: Exit = Exit.BAD_INPUT) -> NoReturn:
    say(message, "red", err=True)
    sys.exit(code)
