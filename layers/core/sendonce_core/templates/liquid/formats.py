"""Liquid filters for dates, money and numbers, which follow the email's language."""

import re
from collections.abc import Callable
from contextvars import ContextVar
from datetime import UTC, date, datetime
from decimal import ROUND_HALF_UP, Decimal, localcontext
from functools import lru_cache
from zoneinfo import ZoneInfo

from babel import Locale, UnknownLocaleError, dates, numbers
from markupsafe import Markup

from sendonce_core.templates.texts import language_tag

language: ContextVar[str] = ContextVar("language")

_STYLES = ("short", "medium", "long", "full")
# The strftime codes that print words, as CLDR patterns.
_WORDS = {"A": "EEEE", "a": "EEE", "B": "MMMM", "b": "MMM", "h": "MMM", "p": "a", "c": "medium"}
_LONGEST_FORMAT = 200
# Read as seconds, this is the year 5138; as milliseconds, 1973.
_MILLISECONDS_FROM = 10**11


def format_date(value: object, style: str = "medium", timezone: str | None = None) -> str:
    """`style` is one of `_STYLES`, or a strftime format."""
    at = _moment(value, timezone)
    return dates.format_date(at, str(style), locale=_locale()) if style in _STYLES else _strftime(at, style)


def format_datetime(value: object, style: str = "medium", timezone: str | None = None) -> str:
    at = _moment(value, timezone)
    return _cldr(at, str(style)) if style in _STYLES else _strftime(at, style)


def format_money(amount: object, currency: str, minor_units: bool = False) -> str:
    code = str(currency).upper()
    numbers.validate_currency(code)
    number = _decimal(amount).scaleb(-numbers.get_currency_precision(code) if minor_units else 0)
    with localcontext(rounding=ROUND_HALF_UP, prec=60):
        return numbers.format_currency(number, code, locale=_locale())


def format_number(amount: object) -> str:
    with localcontext(prec=60):
        return numbers.format_decimal(_decimal(amount), locale=_locale(), decimal_quantization=False)


FORMATS: dict[str, Callable[..., str]] = {
    "date": format_date,
    "datetime": format_datetime,
    "money": format_money,
    "number": format_number,
}


def _strftime(at: datetime, style: str) -> str:
    if "%" not in style or len(style) > _LONGEST_FORMAT:
        raise ValueError

    def filled(code: re.Match[str]) -> str:
        flag, letter = code.groups()
        if letter == "s":
            # The C library would take the time for the machine's own.
            return str(int(at.timestamp()))
        if letter == "x":
            return format_date(at, "short")
        text = _cldr(at, _WORDS[letter]) if letter in _WORDS else at.strftime(code[0])
        return text.upper() if flag == "^" else text

    text = re.sub(r"%([-_0^]?)([a-zA-Z%])", filled, style)
    # A format that the template spells out may hold markup.
    return Markup(text) if isinstance(style, Markup) else text


def _cldr(at: datetime, pattern: str) -> str:
    return dates.format_datetime(at, pattern, tzinfo=at.tzinfo, locale=_locale())


def _decimal(value: object) -> Decimal:
    number = Decimal(str(value))
    if not number.is_finite() or abs(number.adjusted()) > 30:
        raise ValueError
    return number


def _moment(value: object, timezone: str | None) -> datetime:
    zone = ZoneInfo(str(timezone)) if timezone else None
    if value in ("now", "today"):
        value = datetime.now(UTC)
    elif isinstance(value, str) and re.fullmatch(r"\d{9,}", value):
        value = int(value)
    if isinstance(value, int | float) and not isinstance(value, bool):
        value = datetime.fromtimestamp(value / 1000 if abs(value) >= _MILLISECONDS_FROM else value, UTC)
    at = datetime.fromisoformat(value.isoformat() if isinstance(value, date) else str(value))
    if at.tzinfo is None:
        # A day or a local time names no instant, so no zone may shift it.
        return at.replace(tzinfo=zone or UTC)
    return at.astimezone(zone) if zone else at


def _locale() -> Locale:
    return _locale_of(language_tag(language.get()))


@lru_cache(maxsize=256)
def _locale_of(tag: str) -> Locale:
    try:
        return Locale.parse(tag or "en", sep="-")
    except (UnknownLocaleError, ValueError):
        return _locale_of(tag.rpartition("-")[0])
