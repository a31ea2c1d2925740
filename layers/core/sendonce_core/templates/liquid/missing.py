"""The value of a variable that the data does not have."""

from collections.abc import Mapping
from typing import NoReturn

from sendonce_core.templates.liquid.limits import RenderFailed


class Missing(Mapping[object, object]):
    """Is nil in a test and takes a default. Printing it, or looping over it, fails the render."""

    force_liquid_default = True

    def __init__(self, name: str) -> None:
        """`name` is as the template spells it. Liquid's own name for `prices[code]` has the code's value."""
        self._name = name

    def _fail(self) -> NoReturn:
        raise RenderFailed(f"{self._name} is missing")

    __str__ = __iter__ = __len__ = __int__ = _fail

    def __liquid__(self) -> None:
        return None

    def __getitem__(self, key: object) -> object:
        return self

    def __eq__(self, other: object) -> bool:
        return other is None or isinstance(other, Missing)

    def __bool__(self) -> bool:
        return False

    __hash__ = None  # type: ignore[assignment]
