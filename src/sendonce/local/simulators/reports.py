"""Reports: which ones an email causes, how one is proved and repeated, and the bodies of Resend's."""

import base64
import hmac
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, Literal

import msgspec

from sendonce.local.simulators.inbox import Accepted, as_list

RETRY_GAPS_SECONDS = (5, 300, 1800, 7200, 18_000, 36_000, 36_000)
DELAYED_FOR_MS = 3_600_000

_HARD = {
    "type": "Permanent",
    "subType": "General",
    "message": "No mailbox",
    "diagnosticCode": ["smtp; 550 5.1.1"],
}
_SOFT = {
    "type": "Transient",
    "subType": "MailboxFull",
    "message": "Mailbox full",
    "diagnosticCode": ["smtp; 452"],
}
_SUPPRESSED = {"type": "OnAccountSuppressionList", "message": "On the list", "reason": "previous_bounce"}

DETAILS: dict[str, dict[str, Any]] = {
    "email.bounced": {"bounce": _HARD},
    "email.failed": {"failed": {"reason": "reached_daily_quota"}},
    "email.suppressed": {"suppressed": _SUPPRESSED},
}
# By the address's local part, up to any `+`: each report's type and its delay.
_FATES = {
    "bounced": [("email.bounced", 0)],
    "soft-bounced": [("email.bounced", 0)],
    "complained": [("email.delivered", 0), ("email.complained", 0)],
    "delayed": [("email.delivery_delayed", 0), ("email.delivered", DELAYED_FOR_MS)],
    "failed": [("email.failed", 0)],
    "suppressed": [("email.suppressed", 0)],
}


class Report(msgspec.Struct, kw_only=True, frozen=True, tag="report"):
    id: str
    origin: tuple[str, str, str] | None
    body: bytes
    due: int
    tries: int = 0
    # The account that sent the email.
    provider: str = "resend"
    api_key: str = ""
    proof: Literal["signature", "password"] = "signature"
    retry_gaps_seconds: tuple[int, ...] = RETRY_GAPS_SECONDS

    def headers(self, secret: str, now: int) -> dict[str, str]:
        if self.proof == "password":
            login = base64.b64encode(f"reports:{secret}".encode()).decode()
            return {"content-type": "application/json", "authorization": f"Basic {login}"}
        # By hand, so that the simulator does not share a mistake with the library that checks it.
        encoded, seconds = secret.removeprefix("whsec_"), str(now // 1000)
        key = base64.b64decode(encoded + "=" * (-len(encoded) % 4))
        signature = hmac.digest(key, f"{self.id}.{seconds}.".encode() + self.body, "sha256")
        return {
            "content-type": "application/json",
            "svix-id": self.id,
            "svix-timestamp": seconds,
            "svix-signature": f"v1,{base64.b64encode(signature).decode()}",
        }

    def again(self, now: int) -> "Report | None":
        """The next try after a failed one, or None when the provider gives up."""
        if self.tries >= len(self.retry_gaps_seconds):
            return None
        return msgspec.structs.replace(
            self, due=now + self.retry_gaps_seconds[self.tries] * 1000, tries=self.tries + 1
        )


def fates(email: Accepted) -> Iterator[tuple[str, str, int, bool]]:
    """For each report on a recipient: the address, the type, the delay, and whether a bounce is soft."""
    for recipient in email.recipients:
        name = recipient.partition("@")[0].partition("+")[0]
        for kind, delay_ms in _FATES.get(name, [("email.delivered", 0)]):
            yield recipient, kind, delay_ms, name == "soft-bounced"


def reports_for(email: Accepted, first_at: int) -> list[Report]:
    later = (
        report(email, kind, first_at + delay_ms, to, {"bounce": _SOFT} if is_soft else None)
        for to, kind, delay_ms, is_soft in fates(email)
    )
    return [report(email, "email.sent", first_at), *later]


def report(
    email: Accepted, kind: str, at: int, to: str | None = None, details: dict[str, Any] | None = None
) -> Report:
    data = {
        "email_id": email.id,
        "created_at": timestamp(email.at),
        "from": email["from"],
        "to": [to] if to else as_list(email["to"]),
        "subject": email["subject"],
        # Tags went out as a list and headers as an object. Each comes back as the other.
        "tags": email.tags,
        "headers": [{"name": n, "value": v} for n, v in (email.fields.get("headers") or {}).items()],
        **(DETAILS.get(kind, {}) if details is None else details),
    }
    if kind not in ("email.failed", "email.suppressed", "email.scheduled"):
        data["message_id"] = f"<{email.id}@mail.example>"
    body = msgspec.json.encode({"type": kind, "created_at": timestamp(at), "data": data})
    report_id = f"msg_{hmac.digest(b'', body, 'sha256').hex()[:24]}"
    return Report(id=report_id, origin=email.origin, body=body, due=at, api_key=email.api_key)


def timestamp(at: int) -> str:
    return f"{datetime.fromtimestamp(at // 1000, UTC):%Y-%m-%dT%H:%M:%S}.{at % 1000:03}Z"
