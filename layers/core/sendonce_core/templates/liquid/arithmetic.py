"""Numbers in templates. They are whole or decimal, and never binary fractions, so 0.1 + 0.2 is 0.3."""

import math
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

from liquid.builtin.expressions.primitive import Blank, Empty

MAX_DIGITS = 60
# A quotient keeps more digits than any other result, so that a third times three is one again.
_QUOTIENTS = Context(prec=MAX_DIGITS + 20)
_RESULTS = Context(prec=MAX_DIGITS)
# A number with more digits than this came from a division that never ends.
_MOST_DIGITS_PRINTED = 40
_LONGEST_NUMERIC_TEXT = 200


class Fractional(Decimal):
    """Prints as Liquid prints a number with a point (`5.0`, `19.9`), but never with an exponent."""

    __slots__ = ()

    def __str__(self) -> str:
        shortest = self.normalize(_RESULTS)
        if len(shortest.as_tuple().digits) > _MOST_DIGITS_PRINTED:
            shortest = Decimal(repr(float(self)))
        text = format(shortest or Decimal(0), "f")
        return text if "." in text else f"{text}.0"

    __repr__ = __str__


Number = int | Decimal


def as_written(value: float) -> Decimal | float:
    """A JSON number's shortest spelling is the one that its sender wrote."""
    return Fractional(repr(value)) if math.isfinite(value) else value


def as_number(value: object) -> Number | None:
    """The number that a value is or spells. Clients send decimals as text, since JSON has none."""
    if isinstance(value, bool):
        return None
    if isinstance(value, int):
        return value
    if isinstance(value, Decimal):
        number = value
    elif isinstance(value, float | str) and len(text := str(value)) <= _LONGEST_NUMERIC_TEXT:
        try:
            number = Fractional(text)
            if not any(mark in text for mark in ".eE"):
                return int(text)
        except (ArithmeticError, ValueError):
            return None
    else:
        return None
    return number if number.is_finite() and (not number or abs(number.adjusted()) <= MAX_DIGITS) else None


def operand(value: object) -> Number:
    """Other Liquids take whatever is not a number for 0, which would put a wrong total in a receipt."""
    if (number := as_number(value)) is not None:
        return number
    if value is None or isinstance(value, bool | Blank | Empty) or value == "":
        return int(value is True)
    raise ValueError("it is not a number")


def divisor(value: object) -> Number:
    if number := operand(value):
        return number
    raise ValueError("nothing can be divided by zero")


def decimal_places(value: object) -> int:
    if abs(places := int(operand(value))) > MAX_DIGITS:
        raise ValueError(f"a number has at most {MAX_DIGITS} places")
    return places


def rounded(number: Number, places: int) -> Decimal:
    """A half goes away from zero, as in Shopify's Liquid. Python's goes to the even neighbour."""
    exact = Decimal(number)
    if places > 0 and exact.as_tuple().exponent >= -places:  # type: ignore[operator]
        return exact
    return exact.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP, _QUOTIENTS)


def _binary(
    whole: Callable[[int, int], int], decimal: Callable[[Number, Number], Decimal]
) -> Callable[[object, object], Number]:
    def calculate(value: object, number: object) -> Number:
        left, right = operand(value), operand(number)
        if isinstance(left, int) and isinstance(right, int):
            return whole(left, right)
        return Fractional(decimal(left, right))

    return calculate


def _remainder(left: Number, right: Number) -> Decimal:
    # Liquid's has the sign of the divisor, and a decimal's that of the dividend.
    remainder = _QUOTIENTS.remainder(left, right)
    return _RESULTS.add(remainder, right) if remainder and (remainder < 0) != (right < 0) else remainder


def _round(value: object, places: object = 0) -> Number:
    number, kept = operand(value), decimal_places(places)
    result = rounded(number, kept)
    return int(result) if kept <= 0 or isinstance(number, int) else Fractional(result)


def _abs(value: object) -> Number:
    number = operand(value)
    return abs(number) if isinstance(number, int) else Fractional(number.copy_abs())


plus = _binary(int.__add__, _RESULTS.add)

FILTERS: dict[str, Callable[..., Any]] = {
    "abs": _abs,
    "at_least": lambda value, number: max(operand(value), operand(number)),
    "at_most": lambda value, number: min(operand(value), operand(number)),
    "ceil": lambda value: math.ceil(operand(value)),
    "divided_by": _binary(int.__floordiv__, _QUOTIENTS.divide),
    "floor": lambda value: math.floor(operand(value)),
    "minus": _binary(int.__sub__, _RESULTS.subtract),
    "modulo": _binary(int.__mod__, _remainder),
    "plus": plus,
    "round": _round,
    "times": _binary(int.__mul__, _RESULTS.multiply),
}
