"""An attachment, whose content clients give as base64, as bytes or as the text itself."""

import base64
import binascii
import re
from contextlib import suppress
from typing import Annotated, Any, Self
from urllib.parse import unquote, urlsplit

from pydantic import WithJsonSchema, model_validator

from sendonce_core.providers.file_types import extension_of, types_by_extension
from sendonce_core.rules.message import Attachment
from sendonce_functions.inputs.fields import Name
from sendonce_functions.inputs.parsing import FieldError, Input, shaped
from sendonce_functions.inputs.spellings import as_list

_FORMS = "must be base64, a list of bytes or a Buffer, or for a text file its text"
_AMBIGUOUS = "could be base64 or the text itself, so give padded base64 or a list of bytes"
_TEXT_TYPE = re.compile(r"text/.*|.*[/+](json|xml)|application/ics")
# Python's table of types lacks these.
_TEXT_EXTENSIONS = (".ics", ".ical", ".md", ".log")
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]*+={0,2}")
_DATA_URL = re.compile(r"data:[^,]{0,200};base64,")
# Encoders wrap their lines at 60 characters or more, and no word is as long.
_SHORTEST_LINE = 60
_Content = Annotated[
    Any,
    WithJsonSchema(
        {"anyOf": [{"type": kind} for kind in ("string", "array", "object")], "examples": ["aGk="]}
    ),
]


class AttachmentInput(Input):
    filename: Name | None = None
    content: _Content | None = None
    path: (
        Annotated[str, shaped(r"https?://\S+", "must be a URL; give a file as content", max_length=4096)]
        | None
    ) = None
    content_type: Name | None = None
    content_id: Name | None = None

    other_names = {"inline_content_id": "content_id", "inlineContentId": "content_id"}

    @classmethod
    def means_empty(cls, name: str, given: dict[str, Any]) -> bool:
        return name == "content" and not given.get("path")

    @model_validator(mode="after")
    def _deliverable(self) -> Self:
        if (self.content is None) == (self.path is None):
            raise FieldError("content", "give either content or path")
        self.filename = self.filename or _last_segment(self.path or "")
        if not self.filename:
            raise FieldError("filename", "is required")
        # Resend accepts such an email and never delivers it: https://anymail.dev/en/stable/esps/resend/
        declared = (self.content_type or "").partition(";")[0].strip().lower()
        extension = extension_of(self.filename)
        implied = types_by_extension().get(extension)
        known = declared != "application/octet-stream" and declared in types_by_extension().values()
        if implied and known and implied != declared and not all("xml" in t for t in (implied, declared)):
            raise FieldError(
                "content_type", "contradicts the filename's extension, and would never be delivered"
            )
        if isinstance(self.content, str):
            is_text = extension in _TEXT_EXTENSIONS or any(
                _TEXT_TYPE.fullmatch(t or "") for t in (declared, implied)
            )
            self.content = _from_text(self.content, is_text, self.content_type or "")
        elif self.content is not None:
            self.content = _from_bytes(self.content)
        return self

    def attachment(self) -> Attachment:
        return Attachment(**dict(self))


def _last_segment(url: str) -> str | None:
    with suppress(ValueError):
        name = unquote(urlsplit(url).path).rpartition("/")[2].strip()
        if name.isprintable() and len(name) <= 256:
            return name
    return None


def _from_bytes(value: object) -> str:
    if isinstance(value, dict) and value.get("type") == "Buffer":
        value = value.get("data")
    if isinstance(numbers := as_list(value), list):
        with suppress(TypeError, ValueError):
            return base64.b64encode(bytes(numbers)).decode()
    raise FieldError("content", _FORMS)


def _from_text(given: str, is_text_file: bool, content_type: str) -> str:
    """The content as padded base64. Only what cannot be base64 is taken for the file's own text."""
    body = (given[prefix.end() :] if (prefix := _DATA_URL.match(given)) else given).strip()
    has_words = " " in body[:_SHORTEST_LINE] or "\t" in body[:_SHORTEST_LINE]
    joined = "".join(body.split())
    if not has_words and _BASE64.fullmatch(joined):
        return _from_base64(body, joined, is_text_file)
    if not is_text_file or prefix:
        raise FieldError("content", _FORMS)
    if not given.isascii() and re.search(r"charset=(?!\"?utf-?8)", content_type, re.IGNORECASE):
        raise FieldError("content", "text is sent as UTF-8; for another charset give base64")
    return base64.b64encode(given.encode()).decode()


def _from_base64(body: str, given: str, is_text_file: bool) -> str:
    """`given` is the body without its white space."""
    bare = given.rstrip("=").replace("-", "+").replace("_", "/")
    padded = bare + "=" * (-len(bare) % 4)
    try:
        content = binascii.a2b_base64(padded, strict_mode=True)
    except binascii.Error:
        raise FieldError("content", _AMBIGUOUS if is_text_file else _FORMS) from None
    # What a standard encoder could have written is base64, whatever the file's charset. Other words, such as
    # `order-41` or a few short lines, are taken for base64 only if they spell text.
    could_be_a_word = body != padded and not re.match(rf"\S{{{_SHORTEST_LINE}}}", body) and "=" not in given
    if is_text_file and could_be_a_word and not _is_text(content):
        raise FieldError("content", _AMBIGUOUS)
    # No encoder leaves bits set after the last byte.
    if padded != given and base64.b64encode(content).decode() != padded:
        raise FieldError("content", _AMBIGUOUS if is_text_file else _FORMS)
    return padded


def _is_text(content: bytes) -> bool:
    return not re.search(r"[\x00-\x08\x0e-\x1f\ufffd]", content.decode(errors="replace"))
