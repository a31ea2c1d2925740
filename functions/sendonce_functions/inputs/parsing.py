"""From a request's bytes to a checked model."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import Any, ClassVar, TypeVar

import msgspec
from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError, model_validator
from pydantic_core import ErrorDetails

from sendonce_core.rules.errors import Rejected, invalid, invalid_fields, too_large

MAX_DEPTH = 32
# Two bytes of JSON can make a list of 88 bytes, so a request's size alone does not bound its memory.
MAX_CONTAINERS = 400_000
MAX_ERRORS = 20
# With the hook, a number too large for a float is still valid JSON.
_DECODER = msgspec.json.Decoder(float_hook=float)
# Up to and including the next bracket that opens an object or a list, skipping strings.
_TO_NEXT_CONTAINER = rb'(?:[^"\[{]++|"(?:[^"\\]++|\\.)*+")*+[\[{]'
_TOO_MANY_CONTAINERS = re.compile(rb"(?:%s){%d}+" % (_TO_NEXT_CONTAINER, MAX_CONTAINERS + 1))
_CONTAINERS = (dict, list)
_PATTERNS_IN_WORDS: dict[str, str] = {}
_MESSAGES = {
    "extra_forbidden": "is not a known field",
    "missing": "is required",
    "model_type": "must be a JSON object",
    "model_attributes_type": "must be a JSON object",
}


class Input(BaseModel):
    # Built on first use: a cold start pays only for the route that it serves.
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True, hide_input_in_errors=True)
    # For the OpenAPI document, by title. They tell of one shop, so their records fit one another.
    examples: ClassVar[dict[str, Any]] = {}

    def __repr__(self) -> str:
        # Powertools formats each route's arguments for a debug line, whether or not it is logged.
        return type(self).__name__

    @model_validator(mode="before")
    @classmethod
    def _few_fields(cls, value: object) -> object:
        # No model has this many, so some are still refused. Half a million errors would exhaust the memory.
        return dict(islice(value.items(), 100)) if isinstance(value, dict) and len(value) > 100 else value

    def given(self, *but: str) -> dict[str, Any]:
        """The fields that the caller named."""
        return {name: getattr(self, name) for name in self.model_fields_set if name not in but}


M = TypeVar("M", bound=BaseModel)


def shaped(pattern: str, in_words: str, **constraints: Any) -> StringConstraints:
    """Text that must match `pattern`. A refusal says `in_words`, since a pattern tells a person little."""
    _PATTERNS_IN_WORDS[f"^{pattern}$"] = in_words
    return StringConstraints(pattern=f"^{pattern}$", **constraints)


def parse_json(body: bytes) -> Any:
    # The count is quick, but takes in the brackets within strings too.
    if body.count(b"[") + body.count(b"{") > MAX_CONTAINERS and _TOO_MANY_CONTAINERS.match(body):
        raise too_large("body", f"may have at most {MAX_CONTAINERS:,} objects and lists")
    try:
        value = _DECODER.decode(body) if body.strip() else {}
        if not _is_too_deep(value):
            return value
    except RecursionError:
        pass
    except UnicodeDecodeError:
        raise invalid("body", "is not UTF-8") from None
    except msgspec.DecodeError as error:
        raise invalid("body", f"is not valid JSON: {error}") from None
    raise invalid("body", f"is nested more than {MAX_DEPTH} deep")


def _is_too_deep(value: object) -> bool:
    level = [value] if isinstance(value, _CONTAINERS) else []
    for _ in range(MAX_DEPTH):
        children = (child for node in level for child in (node.values() if isinstance(node, dict) else node))
        if not (level := [child for child in children if isinstance(child, _CONTAINERS)]):
            return False
    return True


def validated(model: type[M], value: object) -> M:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise refusal(error.errors(include_url=False, include_input=False)) from None


def refusal(details: Sequence[ErrorDetails]) -> Rejected:
    return invalid_fields([_field_error(detail) for detail in details[:MAX_ERRORS]])


def _field_error(detail: ErrorDetails) -> tuple[str, str]:
    field = ".".join(str(part)[:100] for part in detail["loc"] if part != "[key]")
    context = detail.get("ctx", {})
    cause = context.get("error") or _PATTERNS_IN_WORDS.get(context.get("pattern", ""))
    if isinstance(cause, FieldError):
        field = f"{field}.{cause.field}".lstrip(".")
    # Powertools takes a body of `null` for a missing one.
    kind = "model_type" if not field and detail["type"] == "missing" else detail["type"]
    return field or "body", _MESSAGES.get(kind) or str(cause or detail["msg"])


class FieldError(ValueError):
    """For a check of a whole model that can name the field to change."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field
