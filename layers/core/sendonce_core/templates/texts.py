"""A template's texts, and which language a recipient gets."""

from collections.abc import Collection

from sendonce_core.rules.rows import Value


class Text(Value, frozen=True, kw_only=True):
    subject: str
    html: str | None = None
    text: str | None = None

    @property
    def parts(self) -> dict[str, str]:
        named = {"subject": self.subject, "html": self.html, "text": self.text}
        return {part: source for part, source in named.items() if source}


Texts = dict[str, Text]


def language_tag(language: str) -> str:
    return language.strip().lower().replace("_", "-")


def choose_language(available: Collection[str], wanted: str, fallback: str | None) -> str | None:
    by_tag = {language_tag(language): language for language in available}
    for language in filter(None, (wanted, fallback)):
        tag = language_tag(language)
        while tag:
            if tag in by_tag:
                return by_tag[tag]
            tag = tag.rpartition("-")[0]
    return None
