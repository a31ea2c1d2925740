"""The format codes of Liquid's `date`, which are Ruby's. The C library's differ, and vary by machine."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import lru_cache

from babel import Locale, dates

# Flags, a width, and a letter. Ruby ignores an `E` or an `O` before some letters.
_CODE = re.compile(r"%([-_0^#]*+)(\d{0,2})(:{1,3}z|E[cCxXyY]|O[deHkIlmMSuUVwWy]|.?)", re.DOTALL)
# Each has its value, its width and what it is padded with.
_NUMBERS: dict[str, tuple[Callable[[datetime], int], int, str]] = {
    "Y": (lambda at: at.year, 4, "0"),
    "C": (lambda at: at.year // 100, 2, "0"),
    "y": (lambda at: at.year % 100, 2, "0"),
    "m": (lambda at: at.month, 2, "0"),
    "d": (lambda at: at.day, 2, "0"),
    "e": (lambda at: at.day, 2, " "),
    "j": (lambda at: at.timetuple().tm_yday, 3, "0"),
    "H": (lambda at: at.hour, 2, "0"),
    "k": (lambda at: at.hour, 2, " "),
    "I": (lambda at: at.hour % 12 or 12, 2, "0"),
    "l": (lambda at: at.hour % 12 or 12, 2, " "),
    "M": (lambda at: at.minute, 2, "0"),
    "S": (lambda at: at.second, 2, "0"),
    "s": (lambda at: int(at.timestamp() // 1), 1, "0"),
    "u": (lambda at: at.isoweekday(), 1, "0"),
    "w": (lambda at: at.isoweekday() % 7, 1, "0"),
    "G": (lambda at: at.isocalendar().year, 4, "0"),
    "g": (lambda at: at.isocalendar().year % 100, 2, "0"),
    "V": (lambda at: at.isocalendar().week, 2, "0"),
    "U": (lambda at: int(at.strftime("%U")), 2, "0"),
    "W": (lambda at: int(at.strftime("%W")), 2, "0"),
}
# The digits of a fraction of a second. `%f` is Python's.
_FRACTIONS = {"L": 3, "f": 6, "N": 9}
# The codes that follow the language, as CLDR patterns.
_WORDS = {"A": "EEEE", "a": "EEE", "B": "MMMM", "b": "MMM", "h": "MMM", "p": "a", "P": "a", "c": "medium"}
_SHORTHANDS = {
    "D": "%m/%d/%y",
    "F": "%Y-%m-%d",
    "R": "%H:%M",
    "T": "%H:%M:%S",
    "X": "%H:%M:%S",
    "r": "%I:%M:%S %p",
    "v": "%e-%^b-%Y",
}
_CHARACTERS = {"n": "\n", "t": "\t", "%": "%"}
_PADDINGS = {"0": "0", "_": " "}
_OFFSETS = ("z", ":z", "::z", ":::z")
_KNOWN = {*_NUMBERS, *_FRACTIONS, *_WORDS, *_SHORTHANDS, *_CHARACTERS, *_OFFSETS, "x", "Z"}


@lru_cache(maxsize=256)
def unknown_code(pattern: str) -> str | None:
    return next((code[0] for code in _CODE.finditer(pattern) if _name(code) not in _KNOWN), None)


def with_unknown_codes_as_text(pattern: str) -> str:
    return _CODE.sub(lambda code: code[0] if _name(code) in _KNOWN else code[0].replace("%", "%%"), pattern)


def formatted(at: datetime, pattern: str, locale: Locale) -> str:
    return _CODE.sub(lambda code: _filled(at, code, locale), pattern)


def _name(code: re.Match[str]) -> str:
    return code[3].lstrip("EO")


def _filled(at: datetime, code: re.Match[str], locale: Locale) -> str:
    flags, width, name = code[1], int(code[2] or 0), _name(code)
    padding = _PADDINGS.get(flags.rstrip("-^#")[-1:])
    if name in _FRACTIONS:
        digits = width or _FRACTIONS[name]
        return f"{at.microsecond:06}".ljust(digits, "0")[:digits]
    if name in _OFFSETS:
        return _offset(at, name.count(":"), width, spaces=padding == " ")
    if name in _NUMBERS:
        value_of, usual_width, usual_padding = _NUMBERS[name]
        text, width, padding = str(value_of(at)), width or usual_width, padding or usual_padding
    else:
        text = _text(at, name, locale)
        if "#" in flags and name in "pZ":
            text = text.lower()
        elif "^" in flags or ("#" in flags and name in "AaBbhP"):
            text = text.upper()
    return text if "-" in flags else text.rjust(width, padding or " ")


def _text(at: datetime, name: str, locale: Locale) -> str:
    if name in _WORDS:
        text = dates.format_datetime(at, _WORDS[name], tzinfo=at.tzinfo, locale=locale)
        return text.lower() if name == "P" else text
    if name in _SHORTHANDS:
        return formatted(at, _SHORTHANDS[name], locale)
    if name == "x":
        return dates.format_date(at, "short", locale=locale)
    return (at.tzname() or "") if name == "Z" else _CHARACTERS[name]


def _offset(at: datetime, colons: int, width: int, spaces: bool) -> str:
    total = int((at.utcoffset() or timedelta()).total_seconds())
    hours, minutes, seconds = abs(total) // 3600, abs(total) // 60 % 60, abs(total) % 60
    if colons == 3 and (minutes or seconds):
        colons = 2 if seconds else 1
    rest = (f"{minutes:02}", f":{minutes:02}", f":{minutes:02}:{seconds:02}", "")[colons]
    signed, room = f"{'-' if total < 0 else '+'}{hours}", max(width - len(rest), 3)
    return (signed.rjust(room) if spaces else signed.zfill(room)) + rest
