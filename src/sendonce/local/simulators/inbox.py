"""What a simulated provider keeps of an email that it accepted."""

from email.utils import parseaddr
from typing import Any

import msgspec


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def recipients_of(fields: dict[str, Any]) -> list[str]:
    """The bare addresses in `to`, `cc` and `bcc`, in lower case."""
    mailboxes = (each for name in ("to", "cc", "bcc") for each in as_list(fields.get(name)))
    return [parseaddr(mailbox)[1].lower() for mailbox in mailboxes if isinstance(mailbox, str)]


def sender_domain(fields: dict[str, Any]) -> str:
    return str(fields["from"]).rpartition("@")[2].rstrip("> ").lower()


class KeyUse(msgspec.Struct, kw_only=True, frozen=True, tag="key"):
    """The first request with an idempotency key, and its answer."""

    id: str
    at: int
    running_until: int
    payload_hash: bytes
    status: int
    answer: bytes


class Accepted(msgspec.Struct, kw_only=True, frozen=True, tag="email"):
    id: str
    provider: str
    at: int
    api_key: str
    idempotency_key: str | None
    fields: dict[str, Any]
    """In the shape of a request to Resend, whichever provider took it."""

    @property
    def recipients(self) -> list[str]:
        return recipients_of(self.fields)

    @property
    def tags(self) -> dict[str, str]:
        return {tag["name"]: tag["value"] for tag in self.fields.get("tags") or ()}

    @property
    def origin(self) -> tuple[str, str, str] | None:
        """The ids of the deployment, store and email, from the `sendonce` tag."""
        match self.tags.get("sendonce", "").split("_", 2):
            case [deployment_id, store_id, email_id]:
                return deployment_id, store_id, email_id
        return None

    def __getitem__(self, name: str) -> Any:
        return self.fields[name]
