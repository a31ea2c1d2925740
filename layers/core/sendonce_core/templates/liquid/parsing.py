"""From a template's source to what can be rendered, in time that grows with its length and no faster."""

import re
from collections.abc import Iterable, Iterator

from liquid import BoundTemplate, Node, RenderContext
from liquid.builtin.expressions import FilteredExpression, KeywordArgument, StringLiteral
from liquid.builtin.tags.cycle_tag import CycleNode
from liquid.exceptions import LiquidError

from sendonce_core.templates.liquid import expressions, filters, sandbox

MAX_TAG = 5_000
MAX_IN_TAGS = 100_000
MAX_SPACES = 120
MAX_BRACKETS = 100
# A parsed template takes up to some 150 times the memory of its source.
_CACHED_CHARACTERS = 1_000_000
_OPENING = re.compile(r"\{[{%]")
_VERBATIM = re.compile(r"\{%-?\s*(raw|doc)\s*-?%\}")
_TOO_MANY_SPACES = re.compile(rf"(?<!\s)\s{{{MAX_SPACES + 1}}}")
_NAMED = re.compile(r"\{\{|\{%-?\s*[#\w]")

_cache: dict[tuple[str, bool], BoundTemplate] = {}


class BadSyntax(Exception):
    def __init__(self, source: str, index: int, cause: object) -> None:
        super().__init__(f"line {line_at(source, index)}: {cause}")


def line_at(source: str, index: int) -> int:
    return source.count("\n", 0, max(index, 0)) + 1


def parsed(source: str, html: bool) -> BoundTemplate:
    if (template := _cache.get((source, html))) is None:
        template = _parse(source, html)
        if sum(len(held) for held, _ in list(_cache)) > _CACHED_CHARACTERS or len(_cache) >= 500:
            _cache.clear()
        _cache[source, html] = template
    return template


def _parse(source: str, html: bool) -> BoundTemplate:
    _check_tags(source)
    try:
        template = (sandbox.HTML if html else sandbox.PLAIN).from_string(source)
    except LiquidError as error:
        raise BadSyntax(source, error.token.start_index if error.token else 0, error.message) from None
    for node in _nodes(template.nodes, RenderContext(template)):
        if isinstance(node, CycleNode) and node.group is None:
            # Liquid would name it by printing all its values, whatever their size.
            node.group = StringLiteral(node.token, _spelling(node))
        for expression in node.expressions():
            if isinstance(expression, FilteredExpression):
                _check_filters(source, expression, template)
            expressions.adopt(expression)
    return template


def _check_tags(source: str) -> None:
    """Liquid's lexer takes quadratic time over a tag that is never closed, or full of spaces or brackets."""
    end = in_tags = 0
    while opening := _OPENING.search(source, end):
        start, closing = opening.start(), "}}" if opening[0] == "{{" else "%}"
        end = source.find(closing, start + 2, start + MAX_TAG) + 2
        if end < start + 2:
            raise BadSyntax(source, start, f"no {closing} closes {opening[0]} within {MAX_TAG:,} characters")
        tag = source[start:end]
        if cause := _fault_of(tag):
            raise BadSyntax(source, start, cause)
        if (in_tags := in_tags + len(tag)) > MAX_IN_TAGS:
            raise BadSyntax(source, start, f"the tags have more than {MAX_IN_TAGS:,} characters in all")
        if verbatim := _VERBATIM.fullmatch(tag):
            name = verbatim[1]
            closed = re.compile(rf"\{{%-?\s*+end{name}\s*+-?%\}}").search(source, end)
            if closed is None:
                raise BadSyntax(source, start, f"'{name}' is never closed with 'end{name}'")
            end = closed.end()


def _fault_of(tag: str) -> str | None:
    if _TOO_MANY_SPACES.search(tag):
        return f"a tag has more than {MAX_SPACES} spaces in a row"
    if tag.count("(") + tag.count("[") > MAX_BRACKETS:
        return f"a tag opens more than {MAX_BRACKETS} brackets"
    return None if _NAMED.match(tag) and tag[2:-2].strip("-").strip() else "a tag has no name"


def _check_filters(source: str, expression: FilteredExpression, template: BoundTemplate) -> None:
    for call in expression.filters or ():
        function = template.env.filters.get(call.name)
        if function is None:
            raise BadSyntax(source, call.token.start_index, f"unknown filter '{call.name}'")
        named = [argument.name for argument in call.args if isinstance(argument, KeywordArgument)]
        if cause := filters.misuse(call.name, function, len(call.args) - len(named), named):
            raise BadSyntax(source, call.token.start_index, cause)


def _spelling(cycle: CycleNode) -> str:
    return repr([part.token.value for value in cycle.args for part in expressions.within(value)])


def _nodes(nodes: Iterable[Node], context: RenderContext) -> Iterator[Node]:
    for node in nodes:
        yield node
        yield from _nodes(node.children(context, include_partials=False), context)
