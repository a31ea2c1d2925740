"""The two Liquid environments: no files, and bounded in time and memory."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial

from liquid import BoundTemplate, Environment, Node, RenderContext, TokenStream
from liquid.exceptions import LiquidError, LiquidSyntaxError
from liquid.token import TOKEN_EOF

from sendonce_core.templates.liquid.filters import FILTERS
from sendonce_core.templates.liquid.limits import MAX_HELD, MAX_OUTPUT_BYTES, RenderFailed, step, weight


class _Context(RenderContext):
    @property
    def disabled_tags(self) -> list[str]:
        # Every node reads this before it renders. It is the one hook that sees a loop with no variable in it.
        step()
        return []

    @disabled_tags.setter
    def disabled_tags(self, _: list[str]) -> None:
        """Only tags that read other files set it."""

    def assign(self, key: str, val: object) -> None:
        # Liquid's own limit does not look inside lists.
        self._weights[key] = weight(val)
        if sum(self._weights.values()) > MAX_HELD:
            raise RenderFailed("the template's variables hold too much")
        super().assign(key, val)

    def cycle(self, key: object, length: int) -> int:
        # The key can be as large as any value, and is kept to the end.
        return super().cycle(hash(key), length)

    @cached_property
    def _weights(self) -> dict[str, int]:
        return {}


class _Template(BoundTemplate):
    context_class = _Context

    def make_partial_namespace(
        self, partial: bool, render_args: Mapping[str, object]
    ) -> Mapping[str, object]:
        # Liquid would set a variable `partial`, which would hide the data's.
        return render_args


class _Environment(Environment):
    template_class = _Template
    output_stream_limit = MAX_OUTPUT_BYTES


def _located(parse: Callable[[TokenStream], Node], stream: TokenStream) -> Node:
    """Liquid gives no position when an expression or a block ends too soon."""
    opening = stream.current
    try:
        return parse(stream)
    except (RecursionError, ValueError):
        raise LiquidSyntaxError("an expression is too long or nested too deeply", token=opening) from None
    except LiquidError as error:
        if error.token is None or error.token.start_index < 0:
            never_closed = stream.current.kind == TOKEN_EOF
            error.token = opening if never_closed else stream.tokens[max(stream.pos - 1, 0)]
            if never_closed and str(error.message).startswith(("expected tag end", "unexpected tag")):
                error.args = (f"'{opening.value}' is never closed with 'end{opening.value}'",)
        raise


def _environment(autoescape: bool) -> Environment:
    environment = _Environment(autoescape=autoescape)
    for reads_other_files in ("include", "render"):
        del environment.tags[reads_other_files]
    for tag in environment.tags.values():
        tag.parse = partial(_located, tag.parse)  # type: ignore[method-assign]
    environment.filters.update(FILTERS)
    return environment


HTML = _environment(autoescape=True)
PLAIN = _environment(autoescape=False)
