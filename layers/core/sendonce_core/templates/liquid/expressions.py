"""Liquid's expressions, where ours behave otherwise.

The library has no hook for them, and patching its classes would change them for the whole process. So each
expression of a parsed template is given one of these classes.
"""

import re
from collections.abc import Iterator

from liquid import RenderContext
from liquid.builtin.expressions import BooleanExpression, FilteredExpression, Path, StringLiteral
from liquid.builtin.expressions.primitive import Blank, Empty, RangeLiteral
from liquid.exceptions import LiquidTypeError
from liquid.expression import Expression

from sendonce_core.templates.liquid import filters
from sendonce_core.templates.liquid.formats import FORMATS
from sendonce_core.templates.liquid.limits import MAX_LIST, RenderFailed, step
from sendonce_core.templates.liquid.missing import Missing

_MEANS_MARKUP = re.compile("[<>&\"']")
_LONGEST_NAME = 120


class _Path(Path):
    __slots__ = ()

    def evaluate(self, context: RenderContext) -> object:
        step()
        segments = [part.evaluate(context) if isinstance(part, Path) else part for part in self.path]
        value = context.get(segments, token=self.token, default=Missing)
        return Missing(_variables(self)) if value is Missing else value


class _Filtered(FilteredExpression):
    __slots__ = ()

    def evaluate(self, context: RenderContext) -> object:
        value = self.left.evaluate(context)
        for call in self.filters or ():
            if value is None and call.name in FORMATS:
                # Null has no date or amount to print, but a default may follow.
                value = Missing(_variables(self.left))
            arguments, options = call.evaluate_args(context)
            try:
                value = filters.apply(call.name, [value, *arguments], options, context)
            except RenderFailed:
                raise
            except Exception:  # noqa: BLE001  Filters raise many types, and quote the value.
                used = _variables(self.left, *call.children())
                raise RenderFailed(f"the {call.name} filter cannot use {used}") from None
        return value


class _Condition(BooleanExpression):
    __slots__ = ()

    def evaluate(self, context: RenderContext) -> bool:
        step()
        try:
            return super().evaluate(context)
        except LiquidTypeError:
            raise RenderFailed(f"a condition cannot compare {_variables(self)}") from None


class _String(StringLiteral):
    __slots__ = ()

    def evaluate(self, context: RenderContext) -> str:
        # Joining data to markup escapes it at once, and it would then compare and split as its entities.
        return super().evaluate(context) if _MEANS_MARKUP.search(self.value) else self.value


class _Range(RangeLiteral):
    __slots__ = ()

    def evaluate(self, context: RenderContext) -> range:
        numbers = super().evaluate(context)
        if numbers.stop - numbers.start > MAX_LIST:
            raise RenderFailed(f"a range has more than {MAX_LIST:,} numbers")
        return numbers


# `name != blank` and `items != empty` are how templates test for a value, so nil must equal both.


class _Blank(Blank):
    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        return other is None or super().__eq__(other)


class _Empty(Empty):
    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        return other is None or super().__eq__(other)


_OURS = {ours.__base__: ours for ours in (_Path, _Filtered, _Condition, _String, _Range, _Blank, _Empty)}


def adopt(expression: Expression) -> None:
    for part in within(expression):
        part.__class__ = _OURS.get(type(part), type(part))


def within(expression: Expression) -> Iterator[Expression]:
    waiting = [expression]
    while waiting:
        yield (part := waiting.pop())
        waiting += reversed(list(part.children()))


def _variables(*expressions: Expression) -> str:
    if isinstance(expressions[0], Path) and len(expressions) == 1:
        return str(expressions[0])[:_LONGEST_NAME]
    paths = (str(part) for whole in expressions for part in within(whole) if isinstance(part, Path))
    return " or ".join(dict.fromkeys(paths))[:_LONGEST_NAME] or "its values"
