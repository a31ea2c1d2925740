"""Liquid's expressions, where ours behave otherwise.

The library has no hook for them, and patching its classes would change them for the whole process. So each
expression of a parsed template is given one of these classes.
"""

import operator
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

from liquid import RenderContext
from liquid.builtin.expressions import BooleanExpression, FilteredExpression, Path, StringLiteral, logical
from liquid.builtin.expressions.filtered import Filter
from liquid.builtin.expressions.loop import LoopExpression
from liquid.builtin.expressions.primitive import FloatLiteral, RangeLiteral
from liquid.builtin.tags.case_tag import _AnyExpression
from liquid.expression import Expression

from sendonce_core.templates.liquid import arguments, filters
from sendonce_core.templates.liquid.arithmetic import Fractional, as_number, as_written
from sendonce_core.templates.liquid.formats import FORMATS
from sendonce_core.templates.liquid.limits import MAX_LIST, RenderFailed, step
from sendonce_core.templates.liquid.missing import Missing, any_noted
from sendonce_core.templates.liquid.values import NotComparable, contains, equal, in_order

_MEANS_MARKUP = re.compile("[<>&\"']")
_LONGEST_NAME = 120


class _Path(Path):
    __slots__ = ()

    def evaluate(self, context: RenderContext) -> object:
        step()
        segments = [part.evaluate(context) if isinstance(part, Path) else part for part in self.path]
        value = context.get(segments, token=self.token, default=Missing)
        if type(value) is float:
            return as_written(value)
        return Missing(_variables(self)) if value is Missing else value


class _Filtered(FilteredExpression):
    __slots__ = ()

    def evaluate(self, context: RenderContext) -> object:
        value = self.left.evaluate(context)
        for call in self.filters or ():
            if value is None and call.name in FORMATS:
                # Null has no date or amount to print, but a default may follow.
                value = Missing(_variables(self.left))
            given, options = call.evaluate_args(context)
            try:
                value = filters.apply(call.name, [value, *given], options, context)
            except RenderFailed:
                raise
            except Exception:  # noqa: BLE001  Filters raise many types, and quote the value.
                if any_noted():
                    return Missing()
                raise RenderFailed(
                    f"the {call.name} filter cannot use {self._fault(call, context)}"
                ) from None
        return value

    def _fault(self, call: Filter, context: RenderContext) -> str:
        for parameter, argument in arguments.by_parameter(call):
            if cause := arguments.fault_of(call.name, parameter, argument.evaluate(context)):
                return (
                    f"{_variables(argument) if isinstance(argument, Path) else f'its {parameter}'}: {cause}"
                )
        # The arguments that can be checked are sound, which leaves the input.
        return _variables(self.left, *(() if arguments.are_checked(call.name) else call.children()))


class _Condition(BooleanExpression):
    __slots__ = ()

    def evaluate(self, context: RenderContext) -> bool:
        step()
        try:
            return super().evaluate(context)
        except NotComparable:
            if any_noted():
                return False
            raise RenderFailed(f"a condition cannot compare {_variables(self)}") from None


class _String(StringLiteral):
    __slots__ = ()

    def evaluate(self, context: RenderContext) -> str:
        # Joining data to markup escapes it at once, and it would then compare and split as its entities.
        return super().evaluate(context) if _MEANS_MARKUP.search(self.value) else self.value


class _Float(FloatLiteral):
    __slots__ = ()

    def evaluate(self, context: RenderContext) -> object:
        return Fractional(self.token.value)


class _Range(RangeLiteral):
    __slots__ = ()

    def evaluate(self, context: RenderContext) -> range:
        ends = [end.evaluate(context) for end in (self.start, self.stop)]
        start, stop = (int(end if isinstance(end, Missing) else as_number(end) or 0) for end in ends)
        if stop - start >= MAX_LIST:
            raise RenderFailed(f"a range has more than {MAX_LIST:,} numbers")
        return range(start, stop + 1)


class _Loop(LoopExpression):
    """The library takes `limit: 0` for no limit, and fails on a limit or an offset that is nil."""

    __slots__ = ()

    def evaluate(self, context: RenderContext) -> tuple[Iterator[object], int]:
        items, length = self._to_iter(self.iterable.evaluate(context), context)
        key = f"{self.identifier}-{self.iterable}"
        if isinstance(self.offset, StringLiteral) and self.offset.value == "continue":
            offset = context.stopindex(key)
        else:
            offset = self._count(self.offset, context) or 0
        limit = self._count(self.limit, context)
        start = min(max(offset, 0), length)
        stop = length if limit is None else min(max(offset + limit, start), length)
        context.stopindex(key, stop)
        chosen = islice(items, start, stop)
        return reversed(list(chosen)) if self.reversed else chosen, stop - start

    def _count(self, option: Expression | None, context: RenderContext) -> int | None:
        if option is None or (value := option.evaluate(context)) is None:
            return None
        number = as_number(value)
        return self._to_int(value if number is None else number, token=option.token)


class _When(_AnyExpression):
    __slots__ = ()

    def evaluate(self, context: RenderContext) -> list[bool]:
        value = self.left.evaluate(context)
        return [equal(value, choice.evaluate(context)) for choice in self.expressions]


def _comparing(base: type[Expression], holds: Callable[[object, object], bool]) -> type[Expression]:
    def evaluate(self: Any, context: RenderContext) -> bool:
        return holds(self.left.evaluate(context), self.right.evaluate(context))

    return type(base.__name__, (base,), {"__slots__": (), "evaluate": evaluate})


_COMPARISONS = (
    _comparing(logical.EqExpression, equal),
    _comparing(logical.NeExpression, lambda left, right: not equal(left, right)),
    _comparing(logical.LtExpression, partial(in_order, operator.lt)),
    _comparing(logical.LeExpression, partial(in_order, operator.le)),
    _comparing(logical.GtExpression, partial(in_order, operator.gt)),
    _comparing(logical.GeExpression, partial(in_order, operator.ge)),
    _comparing(logical.ContainsExpression, contains),
)
_OURS = {
    ours.__base__: ours
    for ours in (_Path, _Filtered, _Condition, _String, _Float, _Range, _Loop, _When, *_COMPARISONS)
}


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
