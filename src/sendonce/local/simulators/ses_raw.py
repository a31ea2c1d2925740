"""Reads a raw email out of a request to SES."""

import base64
from email import message_from_bytes, policy
from typing import Any

from sendonce_core.rules.message import Mailbox

_OWN_HEADERS = ("from", "to", "cc", "reply-to", "subject", "date", "message-id", "mime-version")


def in_inbox_shape(given: dict[str, Any]) -> dict[str, Any]:
    message: Any = message_from_bytes(
        base64.b64decode(given["Content"]["Raw"]["Data"]), policy=policy.default
    )

    def mailboxes(header: str) -> dict[str, str]:
        found = message[header].addresses if header in message else ()
        return {
            each.addr_spec: str(Mailbox(name=each.display_name, address=each.addr_spec)) for each in found
        }

    def body(subtype: str) -> str | None:
        part = message.get_body((subtype,))
        return None if part is None else part.get_content().replace("\r\n", "\n")

    # The envelope says who gets it, whatever the headers say.
    recipients = {
        name: [mailboxes(name).get(to, to) for to in given["Destination"].get(f"{name.title()}Addresses", ())]
        for name in ("to", "cc", "bcc")
    }
    fields = {
        "from": ", ".join(mailboxes("from").values()),
        **recipients,
        "reply_to": list(mailboxes("reply-to").values()),
        "subject": str(message["subject"] or ""),
        "html": body("html"),
        "text": body("plain"),
        "headers": {
            name: str(value)
            for name, value in message.items()
            if name.lower() not in _OWN_HEADERS and not name.lower().startswith("content-")
        },
        "tags": [{"name": tag["Name"], "value": tag["Value"]} for tag in given.get("EmailTags", ())],
        "attachments": [_attachment(part) for part in message.walk() if part.get_filename()],
        "configuration_set": given.get("ConfigurationSetName"),
    }
    return {name: value for name, value in fields.items() if value}


def _attachment(part: Any) -> dict[str, str]:
    return {
        "filename": part.get_filename(),
        "content": base64.b64encode(part.get_payload(decode=True)).decode(),
        "content_type": part.get_content_type(),
        **({"content_id": part["content-id"].strip("<>")} if "content-id" in part else {}),
    }
