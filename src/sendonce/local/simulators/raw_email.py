"""Reads a MIME message into the inbox's shape."""

import base64
from collections.abc import Sequence
from email import message_from_bytes, policy
from typing import Any

from sendonce_core.rules.message import Mailbox

_OWN_HEADERS = ("from", "to", "cc", "reply-to", "subject", "date", "message-id", "mime-version")


def read_raw_email(raw: bytes, recipients: Sequence[str]) -> dict[str, Any]:
    """The envelope's `recipients` get it, whatever the headers say. One whom they do not name is a blind copy."""
    message: Any = message_from_bytes(raw, policy=policy.default)

    def mailboxes(header: str) -> dict[str, str]:
        found = message[header].addresses if header in message else ()
        return {
            each.addr_spec: str(Mailbox(name=each.display_name, address=each.addr_spec)) for each in found
        }

    def body(subtype: str) -> str | None:
        part = message.get_body((subtype,))
        return None if part is None else part.get_content().replace("\r\n", "\n")

    to, cc = mailboxes("to"), mailboxes("cc")
    fields = {
        "from": ", ".join(mailboxes("from").values()),
        "to": [to[address] for address in recipients if address in to],
        "cc": [cc[address] for address in recipients if address in cc and address not in to],
        "bcc": [address for address in recipients if address not in to and address not in cc],
        "reply_to": list(mailboxes("reply-to").values()),
        "subject": str(message["subject"] or ""),
        "html": body("html"),
        "text": body("plain"),
        "headers": {
            name: str(value)
            for name, value in message.items()
            if name.lower() not in _OWN_HEADERS and not name.lower().startswith("content-")
        },
        "attachments": [_attachment(part) for part in message.walk() if part.get_filename()],
        "message_id": str(message["message-id"] or "").strip("<>"),
    }
    return {name: value for name, value in fields.items() if value}


def _attachment(part: Any) -> dict[str, str]:
    return {
        "filename": part.get_filename(),
        "content": base64.b64encode(part.get_payload(decode=True) or b"").decode(),
        "content_type": part.get_content_type(),
        **({"content_id": part["content-id"].strip("<>")} if "content-id" in part else {}),
    }
