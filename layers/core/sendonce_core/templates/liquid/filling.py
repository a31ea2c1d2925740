"""Running Liquid on a template's parts."""

from collections.abc import Mapping
from contextlib import nullcontext

from liquid import BoundTemplate
from liquid.exceptions import LiquidError, OutputStreamLimitError

from sendonce_core.templates.liquid import formats, limits, missing
from sendonce_core.templates.liquid.limits import RenderFailed
from sendonce_core.templates.liquid.parsing import BadSyntax, line_at, parsed
from sendonce_core.templates.texts import Text


def syntax_error(source: str, html: bool) -> str | None:
    try:
        return parsed(source, html).bad_argument
    except BadSyntax as error:
        return str(error)


def filled_parts(
    source: Text, data: Mapping[str, object], formats_language: str, all_missing: bool
) -> dict[str, str]:
    formats.language.set(formats_language)
    try:
        # Parsed outside the budget, so that the result does not depend on what is cached.
        templates = {part: parsed(text, part == "html").template for part, text in source.parts.items()}
    except BadSyntax as error:
        raise RenderFailed(str(error)) from None
    with limits.budget(), missing.naming_all() if all_missing else nullcontext():
        return {part: _fill(part, template, data) for part, template in templates.items()}


def _fill(part: str, template: BoundTemplate, data: Mapping[str, object]) -> str:
    try:
        return template.render(data)
    except (RenderFailed, MemoryError):
        # Running short of memory is our trouble, and must not end the email.
        raise
    except OutputStreamLimitError:
        raise RenderFailed(f"the {part} has more than {limits.MAX_OUTPUT_BYTES:,} bytes") from None
    except Exception as error:  # noqa: BLE001  Whatever Liquid raises may quote the data.
        token = error.token if isinstance(error, LiquidError) else None
        line = f"line {line_at(token.source, token.start_index)} of " if token else ""
        raise RenderFailed(f"{line}the {part} cannot be filled with this data") from None
