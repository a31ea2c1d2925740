"""The parts of a send that our format and Resend's share."""

import base64
import binascii
import mimetypes
from dataclasses import replace
from typing import Annotated, Self

from pydantic import Field, PlainValidator, WithJsonSchema, model_validator

from sendonce_core.emails.compose import Send
from sendonce_core.presentation.choices import SendType
from sendonce_core.rules.durations import SECOND
from sendonce_core.rules.message import Attachment, Tag
from sendonce_core.rules.records.outgoing import EmailType, IntentName
from sendonce_core.rules.reports import TAG_NAME
from sendonce_functions.inputs.fields import Headers, Items, Line, Mailboxes, Name, Reference, SomeMailboxes
from sendonce_functions.inputs.parsing import FieldError, Input, shaped

# Resend takes 75, and one is ours.
MAX_TAGS = 74
_TagText = Annotated[str, shaped(r"[A-Za-z0-9_-]{1,256}", "must be 1 to 256 ASCII letters, digits, _ and -")]


def _as_base64(value: object) -> str:
    if isinstance(value, dict) and value.get("type") == "Buffer":
        value = value.get("data")
    try:
        if isinstance(value, list):
            return base64.b64encode(bytes(value)).decode()
        if isinstance(value, str):
            text = "".join(value.split())
            binascii.a2b_base64(text, strict_mode=True)
            return text
    except (TypeError, ValueError):
        pass
    raise ValueError("must be base64, a list of bytes, or a Buffer")


_Content = Annotated[
    str,
    PlainValidator(_as_base64),
    WithJsonSchema(
        {"anyOf": [{"type": kind} for kind in ("string", "array", "object")], "examples": ["aGk="]}
    ),
]


class AttachmentInput(Input):
    filename: Name
    content: _Content | None = None
    path: (
        Annotated[str, shaped(r"https?://\S+", "must be a URL; give a file as content", max_length=4096)]
        | None
    ) = None
    content_type: Name | None = None
    content_id: Name | None = None

    @model_validator(mode="after")
    def _deliverable(self) -> Self:
        if (self.content is None) == (self.path is None):
            raise FieldError("content", "give either content or path")
        # Resend accepts such an email and never delivers it: https://anymail.dev/en/stable/esps/resend/
        declared = (self.content_type or "").partition(";")[0].strip().lower()
        implied = mimetypes.types_map.get("." + self.filename.rpartition(".")[2].lower())
        known = declared != "application/octet-stream" and declared in mimetypes.types_map.values()
        if implied and known and implied != declared and not all("xml" in t for t in (implied, declared)):
            raise FieldError(
                "content_type", "contradicts the filename's extension, and would never be delivered"
            )
        return self


class TagInput(Input):
    name: _TagText
    value: _TagText

    @model_validator(mode="after")
    def _not_ours(self) -> Self:
        if self.name.lower() == TAG_NAME:
            raise FieldError("name", f"the tag {TAG_NAME} is set by Sendonce")
        return self


class IntentInput(Input):
    event_type: Name
    entity_id: Reference
    expires_in: Annotated[int, Field(ge=1, le=10**10, description="Seconds")] | None = None


class MailInput(Input):
    to: SomeMailboxes
    cc: Mailboxes = ()
    bcc: Mailboxes = ()
    reply_to: Mailboxes = ()
    subject: Line | None = None
    html: str | None = None
    text: str | None = None
    headers: Headers | None = None
    tags: Annotated[Items[TagInput], Field(max_length=MAX_TAGS)] | None = None
    attachments: Annotated[Items[AttachmentInput], Field(max_length=100)] | None = None

    def require_own_content(self) -> None:
        if not (self.subject or "").strip():
            raise FieldError("subject", "is required")
        if not (self.html or self.text):
            raise FieldError("html", "html or text is required")

    def mail(self) -> Send:
        return Send(
            to=self.to,
            cc=self.cc,
            bcc=self.bcc,
            reply_to=self.reply_to,
            subject=self.subject,
            html=self.html or None,
            text=self.text,
            headers=self.headers or {},
            tags=tuple(Tag(name=tag.name, value=tag.value) for tag in self.tags or ()),
            attachments=tuple(Attachment(**dict(attachment)) for attachment in self.attachments or ()),
        )


class Purpose(Input):
    """What an email is for. Resend's format carries these in mail headers."""

    type: SendType | None = None
    intent: IntentInput | None = None
    order_id: Reference | None = None
    support_message_id: Reference | None = None

    def applied_to(self, send: Send) -> Send:
        intent = self.intent
        return replace(
            send,
            type=EmailType(self.type or EmailType.DIRECT_EMAIL),
            intent=IntentName(event_type=intent.event_type, entity_id=intent.entity_id) if intent else None,
            intent_lifetime=intent.expires_in * SECOND if intent and intent.expires_in else None,
            order_id=self.order_id,
            support_message_id=self.support_message_id,
        )
