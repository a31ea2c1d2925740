"""How values compare and print, which conditions, filters and output all agree on."""

from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

from liquid.builtin.expressions.primitive import Blank, Empty

from sendonce_core.templates.liquid.arithmetic import as_number, as_written
from sendonce_core.templates.liquid.missing import Missing

_NUMBERS = (int, float, Decimal)


class NotComparable(Exception):
    """One value is a number, and the other is text that spells none."""


def is_truthy(value: object) -> bool:
    return not (value is None or value is False or isinstance(value, Missing))


def equal(left: object, right: object) -> bool:
    if isinstance(left, str) and isinstance(right, str):
        # Even if both spell numbers: the postcode 01234 is not 1234.
        return left == right
    if isinstance(right, Blank | Empty):
        left, right = right, left
    if isinstance(left, Blank):
        return not is_truthy(right) or _is_empty(right.strip() if isinstance(right, str) else right)
    if isinstance(left, Empty):
        # Nil counts, since `items != empty` is how templates test for a value.
        return right is None or isinstance(right, Missing) or _is_empty(right)
    if isinstance(left, bool) or isinstance(right, bool):
        return left is right
    if (number := as_number(left)) is not None:
        return number == as_number(right)
    return left == right


def in_order(compare: Callable[[Any, Any], bool], left: object, right: object) -> bool:
    """Only numbers and text have an order. `nil < 1` and `nil >= 1` are both false."""
    numbers = as_number(left), as_number(right)
    if None not in numbers:
        return compare(*numbers)
    if isinstance(left, str) and isinstance(right, str):
        return compare(left, right)
    for one, other in ((left, right), (right, left)):
        if type(one) is not bool and isinstance(one, _NUMBERS) and isinstance(other, str) and other.strip():
            raise NotComparable
    return False


def contains(whole: object, part: object) -> bool:
    if not (is_truthy(whole) and is_truthy(part)):
        return False
    if isinstance(whole, str):
        return as_text(part) in whole
    return isinstance(whole, list | tuple | range | Mapping) and any(equal(item, part) for item in whole)


def as_text(value: object) -> str:
    """Python would print `None`, `True` and `5e-05`."""
    if isinstance(value, str):
        return value
    if value is None or isinstance(value, Blank | Empty):
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    return str(as_written(value) if isinstance(value, float) else value)


def _is_empty(value: object) -> bool:
    return isinstance(value, str | list | tuple | dict) and not value
