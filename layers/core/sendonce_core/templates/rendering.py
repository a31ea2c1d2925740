"""Checking a template when it is saved, and filling it when an email is queued.

Liquid is imported on first use. It is a fifth of a cold start, and most requests have no template.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from sendonce_core.rules.records.outgoing import NO_TEXT, RENDER_FAILED
from sendonce_core.templates import plain_text
from sendonce_core.templates.liquid.limits import RenderFailed
from sendonce_core.templates.texts import Texts, choose_language, language_tag

MAX_SUBJECT = 998
_BREAKS_AND_CONTROLS = re.compile(r"[\x00-\x20\x7f-\x9f\u2028\u2029]+")


@dataclass(frozen=True, slots=True)
class Rendered:
    language: str
    subject: str
    html: str | None
    text: str


@dataclass(frozen=True, slots=True)
class NotRendered:
    reason: str


def syntax_error(source: str, html: bool) -> str | None:
    from sendonce_core.templates.liquid import filling

    return filling.syntax_error(source, html)


def render(
    texts: Texts,
    language: str,
    fallback_language: str | None,
    data: Mapping[str, object],
    *,
    all_missing: bool = False,
) -> Rendered | NotRendered:
    """With `all_missing`, a failure names every missing value, and not only the first."""
    from sendonce_core.templates.liquid.filling import filled_parts

    chosen = choose_language(texts, language, fallback_language)
    if chosen is None:
        return NotRendered(NO_TEXT)
    # A reader in `de-CH` gets the `de` text with Swiss numbers; one who gets the fallback gets its numbers.
    same_language = language_tag(language).startswith(f"{language_tag(chosen)}-")
    formats_language = language if same_language else chosen
    try:
        return _as_email(chosen, filled_parts(texts[chosen], data, formats_language, all_missing))
    except RenderFailed as error:
        return NotRendered(f"{RENDER_FAILED}: {error}")


def _as_email(language: str, filled: Mapping[str, str]) -> Rendered:
    # A line break in the data must not end the subject's header.
    subject = _BREAKS_AND_CONTROLS.sub(" ", filled["subject"]).strip()
    if not 0 < len(subject) <= MAX_SUBJECT:
        raise RenderFailed(f"the subject must have 1 to {MAX_SUBJECT} characters")
    html, text = filled.get("html", ""), filled.get("text", "")
    if not (html.strip() or text.strip()):
        raise RenderFailed("the body is empty")
    return Rendered(language, subject, html or None, text or plain_text.from_html(html))
