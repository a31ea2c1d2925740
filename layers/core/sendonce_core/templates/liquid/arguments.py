"""What each filter's arguments must be.

The same checks refuse a literal when a template is saved, and explain a failure when it is rendered.
"""

import inspect
from collections.abc import Callable, Collection, Iterator
from functools import cache

from liquid.builtin.expressions import KeywordArgument
from liquid.builtin.expressions.filtered import Filter
from liquid.expression import Expression

from sendonce_core.templates.liquid import arithmetic, formats
from sendonce_core.templates.liquid.currencies import currency_code


def _whole_number(value: object) -> None:
    if not isinstance(arithmetic.as_number(value), int):
        raise ValueError("it is not a whole number")


def _length(value: object) -> None:
    if value is not None:
        _whole_number(value)


def _list(value: object) -> None:
    if not isinstance(value, list | tuple | range):
        raise ValueError("it is not a list")


# A check raises a `ValueError` that does not quote the value. They are in the order of the arguments.
_Checks = dict[str, Callable[[object], object]]
_OF_DATES: _Checks = {"style": formats.date_style, "timezone": formats.time_zone}
_CHECKS: dict[str, _Checks] = {
    **{name: {"number": arithmetic.operand} for name in ("at_least", "at_most", "minus", "plus", "times")},
    "concat": {"list": _list},
    "date": _OF_DATES,
    "datetime": _OF_DATES,
    "default": {"value": lambda _: None, "allow_false": formats.flag},
    "divided_by": {"number": arithmetic.divisor},
    "modulo": {"number": arithmetic.divisor},
    "money": {"currency": currency_code, "minor_units": formats.flag},
    "round": {"places": arithmetic.decimal_places},
    "slice": {"start": _whole_number, "length": _length},
    "truncate": {"length": _whole_number},
    "truncatewords": {"words": _whole_number},
}

_signature = cache(inspect.signature)


def misuse(name: str, function: Callable[..., object], positional: int, named: Collection[str]) -> str | None:
    """What is wrong with calling a filter with this many arguments and these options, if anything."""
    signature = _signature(function)
    for option in named:
        takes_options = name in formats.FORMATS or (name, option) == ("default", "allow_false")
        if not (takes_options and option in signature.parameters):
            return f"the {name} filter has no option '{option}'"
    given = [*named, *({"environment"} & signature.parameters.keys())]
    try:
        signature.bind(None, *range(positional), **dict.fromkeys(given))
    except TypeError as error:
        return f"the {name} filter: {error}"
    return None


def are_checked(name: str) -> bool:
    return name in _CHECKS


def by_parameter(call: Filter) -> Iterator[tuple[str, Expression]]:
    """A call's arguments, each with the name of its check, which is empty if it has none."""
    parameters = iter(_CHECKS.get(call.name, ()))
    for argument in call.args:
        yield argument.name if isinstance(argument, KeywordArgument) else next(parameters, ""), argument.value


def fault_of(name: str, parameter: str, value: object) -> str | None:
    check = _CHECKS.get(name, {}).get(parameter)
    try:
        if check:
            check(value)
    except ValueError as error:
        return str(error)
    return None
