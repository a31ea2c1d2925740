"""The events that SES publishes for a configuration set."""

import hashlib
from collections.abc import Sequence
from typing import Any

import msgspec

from sendonce.local.simulators.inbox import Accepted
from sendonce.local.simulators.reports import Report, timestamp

SOFT = {"bounceType": "Transient", "bounceSubType": "MailboxFull"}
# By Resend's name: SES's name, the field that holds the details, and the usual ones.
KINDS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "email.sent": ("Send", "send", {}),
    "email.delivered": ("Delivery", "delivery", {"smtpResponse": "250 2.0.0 OK"}),
    "email.delivery_delayed": (
        "DeliveryDelay",
        "deliveryDelay",
        {"delayType": "TransientCommunicationFailure"},
    ),
    "email.bounced": ("Bounce", "bounce", {"bounceType": "Permanent", "bounceSubType": "General"}),
    "email.suppressed": (
        "Bounce",
        "bounce",
        {"bounceType": "Permanent", "bounceSubType": "OnAccountSuppressionList"},
    ),
    "email.complained": (
        "Complaint",
        "complaint",
        {"complaintFeedbackType": "abuse", "complaintSubType": None},
    ),
    "email.failed": ("Reject", "reject", {"reason": "Bad content"}),
}


def event(email: Accepted, kind: str, at: int, to: Sequence[str], details: dict[str, Any] | None) -> Report:
    event_type, field, usual = KINDS[kind]
    usual = usual | (details or {})
    listed = [{"emailAddress": address} for address in to]
    code = "550 5.1.1" if usual.get("bounceType") == "Permanent" else "452 4.2.2"
    failure = {"action": "failed", "status": code[4:], "diagnosticCode": f"smtp; {code}"}
    by_field: dict[str, dict[str, Any]] = {
        "delivery": {"recipients": to},
        "deliveryDelay": {"delayedRecipients": listed},
        "bounce": {"bouncedRecipients": [each | failure for each in listed]},
        "complaint": {"complainedRecipients": listed},
    }
    about = {"timestamp": timestamp(at), **by_field[field]} if field in by_field else {}
    mail = {
        "messageId": email.id,
        "timestamp": timestamp(email.at),
        "source": email["from"],
        "destination": email.recipients,
        "tags": {name: [value] for name, value in email.tags.items()},
        "headers": [
            {"name": name, "value": value} for name, value in email.fields.get("headers", {}).items()
        ],
        "commonHeaders": {"from": [email["from"]], "to": email["to"], "subject": email["subject"]},
    }
    body = msgspec.json.encode({"eventType": event_type, "mail": mail, field: about | usual})
    return Report(
        id=hashlib.sha256(body).hexdigest()[:24], origin=email.origin, body=body, due=at, provider="ses"
    )
