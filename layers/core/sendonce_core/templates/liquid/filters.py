"""Applying a filter within the limits, and the standard filters whose library versions will not do."""

import inspect
from collections.abc import Callable, Collection
from decimal import ROUND_HALF_UP, Decimal
from functools import cache
from typing import Any

from liquid import RenderContext
from liquid.filter import math_filter, sequence_filter, string_filter
from markupsafe import Markup

from sendonce_core.templates.liquid.formats import FORMATS
from sendonce_core.templates.liquid.limits import MAX_LIST, MAX_OUTPUT_BYTES, RenderFailed, step, weight
from sendonce_core.templates.liquid.missing import Missing
from sendonce_core.templates.plain_text import without_tags

_ARITHMETIC = {"abs", "at_least", "at_most", "ceil", "divided_by", "floor", "minus", "modulo"}
_ARITHMETIC |= {"plus", "round", "times"}
# These would count, cut or encode the `&amp;` in text that has been escaped already.
_READ_CHARACTERS = {"base64_encode", "base64_url_safe_encode", "escape", "escapejs", "size", "truncate"}
_READ_CHARACTERS |= {"truncatewords", "url_encode"}
# These would print Python's `None` and `True`.
_JOIN_TEXT = {"append", "join", "prepend", "replace", "replace_first", "replace_last"}
_LARGEST_INTEGER = 10**60


@math_filter
def _round(number: float, digits: object = 0) -> float:
    """A half goes up, as in Shopify's Liquid. Python's goes to the even neighbour."""
    places = int(str(digits))
    rounded = Decimal(str(number)).quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP)
    return float(rounded) if places > 0 and isinstance(number, float) else int(rounded)


# The library's next two take quadratic time.


@sequence_filter
def _uniq(items: list[Any], key: object = None) -> list[object]:
    first: dict[str, object] = {}
    for item in items:
        value = item if key is None else item.get(key)
        first.setdefault(repr(str(value) if isinstance(value, str) else value), item)
    return list(first.values())


@string_filter
def _strip_html(text: str) -> str:
    return type(text)(without_tags(text))


FILTERS: dict[str, Callable[..., object]] = {
    **FORMATS,
    "round": _round,
    "strip_html": _strip_html,
    "uniq": _uniq,
}


def misuse(name: str, function: Callable[..., object], positional: int, named: Collection[str]) -> str | None:
    """What is wrong with calling a filter with these arguments, if anything."""
    signature = _signature(function)
    for option in named:
        if name not in FORMATS and (name, option) != ("default", "allow_false"):
            return f"the {name} filter has no option '{option}'"
    given = [*named, *({"environment"} & signature.parameters.keys())]
    try:
        signature.bind(None, *range(positional), **dict.fromkeys(given))
    except TypeError as error:
        return f"the {name} filter: {error}"
    return None


def apply(name: str, values: list[Any], options: dict[str, object], context: RenderContext) -> object:
    """`values` are the filter's input and then its arguments. Its own errors pass, and may quote them."""
    step()
    function = context.filter(name, token=None)
    if name == "default":
        return function(*values, **options)
    for value in (*values, *options.values()):
        if isinstance(value, Missing):
            # Passed on, so that `name | upcase | default: "you"` has its default.
            return value
    values = _prepared(name, values)
    if _growth(name, values) <= MAX_OUTPUT_BYTES:
        result = function(*values, **options)
        if _is_small(result):
            return result
    raise RenderFailed(f"the {name} filter makes too large a value")


def _prepared(name: str, values: list[Any]) -> list[Any]:
    if name in _ARITHMETIC:
        # The library takes whatever is not a number for 0, which would put a wrong total in a receipt.
        for value in values:
            if value not in (None, ""):
                float(value)
    if name in _READ_CHARACTERS and isinstance(values[0], Markup):
        return [values[0].unescape(), *values[1:]]
    if name == "join" and isinstance(values[0], list):
        values = [[_printable(item) for item in values[0]], *values[1:]]
    return [_printable(value) for value in values] if name in _JOIN_TEXT else values


def _printable(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else value


def _growth(name: str, values: list[Any]) -> int:
    """The size of the result, for the filters that multiply their input: afterwards is too late to look."""
    if name == "replace" and len(values) == 3:
        text, old, new = map(str, values)
        return text.count(old) * len(new)
    if name == "join" and len(values) == 2:
        return _count(values[0]) * len(str(values[1]))
    return 0


def _count(value: object) -> int:
    return sum(map(_count, value)) if isinstance(value, list | tuple | range) else 1


def _is_small(value: object) -> bool:
    if isinstance(value, int):
        return abs(value) <= _LARGEST_INTEGER
    return not (isinstance(value, list) and len(value) > MAX_LIST) and weight(value) <= MAX_OUTPUT_BYTES


_signature = cache(inspect.signature)
