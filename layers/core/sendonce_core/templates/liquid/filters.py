"""Applying a filter within the limits, and the standard filters whose library versions will not do."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

from liquid import RenderContext
from liquid.builtin.filters.string import split
from markupsafe import Markup

from sendonce_core.templates.liquid import arithmetic, lists
from sendonce_core.templates.liquid.formats import FORMATS, flag
from sendonce_core.templates.liquid.limits import MAX_LIST, MAX_OUTPUT_BYTES, RenderFailed, step, weight
from sendonce_core.templates.liquid.missing import Missing
from sendonce_core.templates.liquid.values import as_text
from sendonce_core.templates.plain_text import without_tags

# These would count, cut or encode the `&amp;` in text that has been escaped already.
_READ_CHARACTERS = {"base64_encode", "base64_url_safe_encode", "escape", "escapejs", "size", "truncate"}
_READ_CHARACTERS |= {"truncatewords", "url_encode"}
# The input of every other filter is text.
_TAKE_ANY_VALUE = {*arithmetic.FILTERS, *lists.FILTERS, *FORMATS, "first", "last", "size"}
_TAKE_A_LIST = {"concat", "join", "reverse"}
_TAKE_ONLY_TEXT = {"append", "join", "prepend", "remove", "remove_first", "remove_last", "replace"}
_TAKE_ONLY_TEXT |= {"replace_first", "replace_last", "split"}
_LARGEST_NUMBER: int = 10**arithmetic.MAX_DIGITS


def _strip_html(text: str) -> str:
    # The library's takes quadratic time.
    return type(text)(without_tags(text))


# The library's next two miss a match at the start of the text.


def _replace_last(text: str, old: str, new: str) -> str:
    start = text.rfind(old)
    return text if start < 0 else text[:start] + new + text[start + len(old) :]


def _remove_last(text: str, old: str) -> str:
    return _replace_last(text, old, "")


def _split(text: str, separator: str) -> list[str]:
    # The library's keeps the empty items at the end, so `a,b,` would have three.
    items: list[str] = split(text, separator)
    while items and not items[-1]:
        items.pop()
    return items


def _truncatewords(text: str, words: int = 15, end: object = "...") -> str:
    # The library's adds the ending to a text that has exactly that many words.
    kept, found = max(int(words), 1), text.split()
    return text if len(found) <= kept else " ".join(found[:kept]) + as_text(end)


def _truncate(text: str, length: int = 50, end: object = "...") -> str:
    kept, ending = int(length), as_text(end)
    return text if len(text) <= kept else text[: max(kept - len(ending), 0)] + ending


FILTERS: dict[str, Callable[..., object]] = {
    **FORMATS,
    **arithmetic.FILTERS,
    **lists.FILTERS,
    "remove_last": _remove_last,
    "replace_last": _replace_last,
    "split": _split,
    "strip_html": _strip_html,
    "truncate": _truncate,
    "truncatewords": _truncatewords,
}


def apply(name: str, values: list[Any], options: dict[str, object], context: RenderContext) -> object:
    """`values` are the filter's input and then its arguments. Its own errors pass, and may quote them."""
    step()
    function = context.filter(name, token=None)
    if name == "default":
        return function(*values, **{option: bool(value) and flag(value) for option, value in options.items()})
    if missing := [value for value in (*values, *options.values()) if isinstance(value, Missing)]:
        # Passed on, so that `name | upcase | default: "you"` has its default.
        return Missing.made_of(missing)
    values = _prepared(name, *values)
    if _growth(name, values) <= MAX_OUTPUT_BYTES:
        result = function(*values, **options)
        if _is_small(result):
            return result
    raise RenderFailed(f"the {name} filter makes too large a value")


def _prepared(name: str, value: object, *arguments: object) -> list[Any]:
    if name in _READ_CHARACTERS and isinstance(value, Markup):
        value = value.unescape()
    elif name in _TAKE_A_LIST:
        items = lists.items_of(value)
        value = [as_text(item) for item in items] if name == "join" else items
    elif name not in _TAKE_ANY_VALUE and not (name == "slice" and isinstance(value, list | tuple | range)):
        value = as_text(value)
    if name in _TAKE_ONLY_TEXT:
        return [value, *map(as_text, arguments)]
    if name == "concat":
        return [value, *(list(each) if isinstance(each, range) else each for each in arguments)]
    if name == "slice" and arguments[1:] == (None,):
        return [value, arguments[0]]
    return [value, *arguments]


def _growth(name: str, values: list[Any]) -> int:
    """The size of the result, for the filters that multiply their input: afterwards is too late to look."""
    if name == "replace" and len(values) == 3:
        text, old, new = map(str, values)
        return text.count(old) * len(new)
    if name == "join" and len(values) == 2:
        return len(values[0]) * len(str(values[1]))
    return 0


def _is_small(value: object) -> bool:
    if isinstance(value, int):
        return abs(value) <= _LARGEST_NUMBER
    if isinstance(value, Decimal):
        return not value or abs(value.adjusted()) <= arithmetic.MAX_DIGITS
    return not (isinstance(value, list) and len(value) > MAX_LIST) and weight(value) <= MAX_OUTPUT_BYTES
