"""An email in Resend's format."""

from dataclasses import replace
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from sendonce_core.emails.compose import Send
from sendonce_core.rules.errors import Rejected, invalid, invalid_fields
from sendonce_functions.inputs.emails import MailInput, Purpose
from sendonce_functions.inputs.fields import OneMailbox, Time
from sendonce_functions.inputs.parsing import FieldError, validated

# Mail headers that set our own fields, and are not sent on.
HEADERS = {
    "intent": "X-Sendonce-Intent",
    "type": "X-Sendonce-Type",
    "order_id": "X-Sendonce-Order-Id",
    "support_message_id": "X-Sendonce-Support-Message-Id",
}


class ResendEmail(MailInput):
    sender: Annotated[OneMailbox, Field(alias="from")]
    scheduled_at: Time | None = None

    @model_validator(mode="before")
    @classmethod
    def _nothing_hosted_at_resend(cls, value: object) -> object:
        if not isinstance(value, dict):
            return value
        hosted = {"template": "Resend's hosted templates", "topic_id": "Resend's topics"}
        for name, what in hosted.items():
            if value.get(name) is not None:
                raise FieldError(name, f"Sendonce does not support {what}")
        return {name: given for name, given in value.items() if name not in hosted}

    @model_validator(mode="after")
    def _has_content(self) -> Self:
        self.require_own_content()
        return self

    def send(self) -> Send:
        return replace(self._purpose().applied_to(self.mail()), sender=self.sender, send_at=self.scheduled_at)

    def _purpose(self) -> Purpose:
        fields = {header.lower(): field for field, header in HEADERS.items()}
        given: dict[str, Any] = {}
        for name, value in (self.headers or {}).items():
            if name.lower() in fields:
                given[fields[name.lower()]] = value.strip()
            elif name.lower().startswith("x-sendonce-"):
                raise invalid(f"headers.{name}", f"is not known; use {', '.join(HEADERS.values())}")
        if "intent" in given:
            event_type, slash, entity_id = given["intent"].partition("/")
            if not slash:
                raise invalid(f"headers.{HEADERS['intent']}", "must look like order.receipt/9912")
            given["intent"] = {"event_type": event_type.strip(), "entity_id": entity_id.strip()}
        try:
            return validated(Purpose, given)
        except Rejected as error:
            raise in_resend_terms(error) from None


def in_resend_terms(error: Rejected) -> Rejected:
    """The error with the names that the caller used."""
    names = {field: f"headers.{header}" for field, header in HEADERS.items()} | {"send_at": "scheduled_at"}
    if error.status != 400:
        return error
    return invalid_fields(
        [(names.get(field.partition(".")[0], field), cause) for field, cause in error.fields]
    )
