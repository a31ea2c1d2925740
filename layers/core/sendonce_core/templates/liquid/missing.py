"""The value of a variable that the data does not have."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from sendonce_core.templates.liquid.limits import RenderFailed

MAX_NAMED = 50

# The names found so far, in order, while a render goes on past missing values.
_noted: ContextVar[dict[str, None] | None] = ContextVar("noted", default=None)


class Missing(Mapping[object, object]):
    """Is nil in a test and takes a default. Printing it, or looping over it, fails the render."""

    force_liquid_default = True

    def __init__(self, *names: str) -> None:
        """A name is as the template spells it. Liquid's own name for `prices[code]` has the code's value."""
        self.names = names

    @staticmethod
    def made_of(values: Iterable["Missing"]) -> "Missing":
        names = dict.fromkeys(name for value in values for name in value.names)
        return Missing(*list(names)[: MAX_NAMED + 1])

    def _use(self) -> None:
        noted = _noted.get()
        if noted is None:
            raise RenderFailed(f"{self.names[0]} is missing")
        noted.update(dict.fromkeys(self.names))

    def __str__(self) -> str:
        self._use()
        return ""

    def __iter__(self) -> Iterator[object]:
        self._use()
        return iter(())

    def __len__(self) -> int:
        self._use()
        return 0

    __int__ = __len__

    def __liquid__(self) -> None:
        return None

    def __getitem__(self, key: object) -> object:
        return self

    def __eq__(self, other: object) -> bool:
        return other is None or isinstance(other, Missing)

    def __bool__(self) -> bool:
        return False

    __hash__ = None  # type: ignore[assignment]


@contextmanager
def naming_all() -> Iterator[None]:
    """A render inside it goes on past missing values, and fails at its end with all their names."""
    noted: dict[str, None] = {}
    token = _noted.set(noted)
    try:
        yield
    except RenderFailed:
        if not noted:
            raise
    finally:
        _noted.reset(token)
    if noted:
        named = [f"{name} is missing" for name in list(noted)[:MAX_NAMED]]
        raise RenderFailed("; ".join(named) + ("; and more" if len(noted) > MAX_NAMED else ""))


def any_noted() -> bool:
    """If so, the render has failed already, and another failure may only follow from that one."""
    return bool(_noted.get())
