"""The calls of SES v2 that Sendonce makes, as SES documents them. It does not check their signatures."""

import base64
import hashlib
import re
from collections import deque
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from sendonce.local.server import Reply, Request
from sendonce.local.simulators import ses_events
from sendonce.local.simulators.errors import ERRORS
from sendonce.local.simulators.faults import Fault
from sendonce.local.simulators.inbox import Accepted, recipients_of
from sendonce.local.simulators.protocol import Asked, ProviderProtocol, json_object
from sendonce.local.simulators.raw_email import read_raw_email
from sendonce.local.simulators.reports import Report, fates
from sendonce.local.simulators.validation import MAX_RECIPIENTS, problem_with

if TYPE_CHECKING:
    from sendonce.local.simulators.provider import Provider

DAY_MS = 86_400_000
SANDBOX_RATE, SANDBOX_QUOTA = 1, 200
# What it reports when it enforces no rate: a new production account's.
USUAL_RATE = 14
DKIM_ZONE = "dkim.ses.example"
_ERROR_NAMES = {403: "AccessDeniedException", 404: "NotFoundException", 429: "TooManyRequestsException"}


class Ses(ProviderProtocol):
    def __init__(self, provider: "Provider") -> None:
        super().__init__(provider)
        self.identities: set[str] = set()
        # When each recipient of the last 24 hours was accepted.
        self._sent: deque[int] = deque()
        # When the rate will have paid for all that was accepted.
        self._paid_until = 0.0

    def read(self, request: Request) -> Asked:
        signer = re.match(
            r"AWS4-HMAC-SHA256 Credential=([^/]+)/\d{8}/[^/]+/ses/", request.headers.get("authorization", "")
        )
        try:
            fields = _in_inbox_shape(json_object(request.body) or {})
        except (AttributeError, KeyError, TypeError, ValueError):
            fields = None
        return Asked(request, signer[1] if signer else "", fields)

    def answer(self, asked: Asked, now: int, fault: Fault) -> Reply:
        behaviour, request = self.provider.behaviour, asked.request
        route = request.method, *unquote(request.path).removeprefix("/v2/email/").split("/", 1)
        is_send = route == ("POST", "outbound-emails")
        if broken := (behaviour.send_error if is_send else behaviour.read_error):
            return self.error(ERRORS[broken].status, None, ERRORS[broken].message)
        if not asked.api_key or asked.api_key in behaviour.refused_keys:
            return self.error(403, None, "The role is not authorized to perform this action.")
        while self._sent and self._sent[0] <= now - DAY_MS:
            self._sent.popleft()
        given = json_object(request.body) or {}
        match route:
            case "POST", "outbound-emails":
                return self._refuse(asked.fields, now) or self._accept(asked, now, fault)
            case "GET", "account":
                return self._account()
            case "POST", "identities":
                return self._create(str(given.get("EmailIdentity")))
            case "GET", "identities", name if name in self.identities:
                return Reply.json(200, self._identity(name, self._is_verified(name)))
            case "POST", "list-identities":
                return self._list(int(given.get("NextToken", 0)), int(given.get("PageSize", 1000)))
        return self.error(404, None, "It does not exist.")

    def error(self, status: int, name: str | None, message: str) -> Reply:
        name = name or _ERROR_NAMES.get(status, "BadRequestException" if status < 500 else "InternalFailure")
        reply = Reply.json(status, {"message": message})
        return Reply(status, reply.body, [*reply.headers, ("x-amzn-ErrorType", name)])

    def reports_for(self, email: Accepted, first_at: int) -> list[Report]:
        if not email.fields.get("configuration_set"):
            return []
        # Recipients who share a fate share an event.
        shared: dict[tuple[str, int, bool], list[str]] = {("email.sent", 0, False): []}
        for to, kind, delay_ms, is_soft in fates(email):
            shared.setdefault((kind, delay_ms, is_soft), []).append(to)
        return [
            ses_events.event(email, kind, first_at + delay_ms, to, ses_events.SOFT if is_soft else None)
            for (kind, delay_ms, is_soft), to in shared.items()
        ]

    def report(
        self, email: Accepted, kind: str, at: int, to: str | None, details: dict[str, Any] | None
    ) -> Report | None:
        if kind not in ses_events.KINDS:
            return None
        return ses_events.event(email, kind, at, [to] if to else email.recipients, details)

    def credentials(self, api_key: str, port: int) -> dict[str, Any]:
        return {}

    @property
    def _limits(self) -> tuple[int | None, int | None]:
        behaviour = self.provider.behaviour
        if behaviour.sandbox:
            return SANDBOX_RATE, SANDBOX_QUOTA
        return behaviour.rate_per_second, behaviour.daily_quota

    def _refuse(self, fields: dict[str, Any] | None, now: int) -> Reply | None:
        behaviour, (rate, quota) = self.provider.behaviour, self._limits
        if not behaviour.sending_enabled:
            return self.error(400, "SendingPausedException", "Sending paused for this account.")
        # A second's worth may come at once, and one email may have more recipients than that.
        if rate and self._paid_until >= now + 1000:
            return self.error(429, None, "Maximum sending rate exceeded.")
        if fields is None or len(recipients_of(fields)) > MAX_RECIPIENTS:
            return self.error(400, None, "The request is not a raw email to at most 50 recipients.")
        if problem := problem_with(fields, None):
            return self.error(400, None, problem[1])
        [sender], recipients = recipients_of({"to": fields["from"]}), recipients_of(fields)
        needs_identity = behaviour.sandbox or behaviour.needs_identity
        failed = [] if self._may_use(sender, needs_identity) else [sender]
        failed += [to for to in recipients if behaviour.sandbox and not self._may_use(to, True)]
        if failed:
            text = (
                "Email address is not verified. The following identities failed the check in region US-EAST-1"
            )
            return self.error(400, "MessageRejected", f"{text}: {', '.join(failed)}")
        if quota is not None and len(self._sent) + len(recipients) > quota:
            return self.error(429, None, "Daily message quota exceeded.")
        return None

    def _accept(self, asked: Asked, now: int, fault: Fault) -> Reply:
        email, reports = self.provider.accepted(asked, now, fault)
        self.provider.keep(email, *reports)
        self._sent.extend([now] * len(email.recipients))
        if rate := self._limits[0]:
            self._paid_until = max(self._paid_until, now) + len(email.recipients) * 1000 / rate
        return Reply.json(200, {"MessageId": email.id})

    def _account(self) -> Reply:
        behaviour, (rate, quota) = self.provider.behaviour, self._limits
        limits = {
            "MaxSendRate": rate or USUAL_RATE,
            "Max24HourSend": -1 if quota is None else quota,
            "SentLast24Hours": len(self._sent),
        }
        state = {
            "ProductionAccessEnabled": not behaviour.sandbox,
            "SendingEnabled": behaviour.sending_enabled,
        }
        return Reply.json(200, {"SendQuota": limits, **state})

    def _is_verified(self, name: str) -> bool:
        return name.rpartition("@")[2] not in self.provider.behaviour.unverified_domains

    def _may_use(self, address: str, needs_identity: bool) -> bool:
        has_identity = not self.identities.isdisjoint((address, address.rpartition("@")[2]))
        return self._is_verified(address) and (has_identity or not needs_identity)

    def _create(self, name: str) -> Reply:
        if name in self.identities:
            return self.error(400, "AlreadyExistsException", f"Email identity {name} already exist.")
        self.identities.add(name)
        return Reply.json(200, self._identity(name, False))

    def _identity(self, name: str, is_verified: bool) -> dict[str, Any]:
        status = "SUCCESS" if is_verified else "PENDING"
        tokens = [hashlib.sha256(f"{number} {name}".encode()).hexdigest()[:32] for number in range(3)]
        dkim = {"Status": status, "Tokens": tokens, "SigningHostedZone": DKIM_ZONE}
        return {
            "IdentityType": "EMAIL_ADDRESS" if "@" in name else "DOMAIN",
            "VerifiedForSendingStatus": is_verified,
            "VerificationStatus": status,
            "DkimAttributes": {"Status": "NOT_STARTED"} if "@" in name else dkim,
        }

    def _list(self, start: int, size: int) -> Reply:
        listed = [
            {"IdentityName": name, "VerificationStatus": "SUCCESS" if self._is_verified(name) else "PENDING"}
            for name in sorted(self.identities)[start : start + size]
        ]
        more = {"NextToken": str(start + size)} if start + size < len(self.identities) else {}
        return Reply.json(200, {"EmailIdentities": listed, **more})


def _in_inbox_shape(given: dict[str, Any]) -> dict[str, Any]:
    recipients = [
        to for name in ("To", "Cc", "Bcc") for to in given["Destination"].get(f"{name}Addresses", ())
    ]
    extra = {
        "tags": [{"name": tag["Name"], "value": tag["Value"]} for tag in given.get("EmailTags", ())],
        "configuration_set": given.get("ConfigurationSetName"),
    }
    fields = read_raw_email(base64.b64decode(given["Content"]["Raw"]["Data"]), recipients)
    return fields | {name: value for name, value in extra.items() if value}
