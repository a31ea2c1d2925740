"""`POST /emails` as Resend and Arawa Mail answer it. Where that is unknown, a setting chooses."""

import hashlib
import heapq
import itertools
import threading
import uuid
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, Literal

import msgspec

from sendonce.local.server import Reply, Request
from sendonce.local.simulators import errors
from sendonce.local.simulators.errors import ERRORS, KEY_REFUSALS, Error
from sendonce.local.simulators.faults import Call, Fault, Script, Seconds
from sendonce.local.simulators.inbox import Accepted, recipients_of
from sendonce.local.simulators.reports import Report, reports_for
from sendonce.local.simulators.usage import Usage
from sendonce.local.simulators.validation import problem_with
from sendonce.local.state import Shelf

KEY_LIFETIME_MS = 24 * 3_600_000
ARAWA_FIELDS = {"from", "to", "subject", "html", "text", "cc", "bcc", "reply_to", "headers", "attachments"}
ERROR_NAMES = {
    404: "not_found",
    409: "resource_locked",
    429: "rate_limit_exceeded",
    503: "service_unavailable",
}

TEST_DOMAIN = "resend.dev"

Rate = Annotated[int, msgspec.Meta(ge=1)]
Quota = Annotated[int, msgspec.Meta(ge=0)]


class Behaviour(msgspec.Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """docs/local-stack.md describes each field."""

    reports: bool = True
    report_delay_seconds: Seconds = 1
    rate_per_second: Rate | None = None
    rates: dict[str, Rate] = {}
    teams: dict[str, str] = {}
    daily_quota: Quota | None = None
    monthly_quota: Quota | None = None
    refused_keys: tuple[str, ...] = ()
    key_refusal: errors.KeyRefusal = "unknown"
    send_only_keys: tuple[str, ...] = ()
    sending_enabled: bool = True
    unverified_domains: tuple[str, ...] = ()
    key_domains: dict[str, tuple[str, ...]] = {}
    owner_address: str | None = None
    send_error: errors.ErrorName | None = None
    read_error: errors.ErrorName | None = None

    errors_are_stored: bool = False
    keys_belong_to: Literal["team", "api_key"] = "team"
    replay_before_limits: bool = False
    max_header_bytes: int | None = None
    json_errors: bool = True
    success_status: Literal[200, 201, 202] = 200
    unknown_fields_refused: bool = True

    def team_of(self, api_key: str) -> str:
        return self.teams.get(api_key, api_key)


class KeyUse(msgspec.Struct, kw_only=True, frozen=True, tag="key"):
    """The first request with an idempotency key, and its answer."""

    id: str
    at: int
    running_until: int
    payload_hash: bytes
    status: int
    answer: bytes


Kept = Accepted | KeyUse | Report


class Provider:
    def __init__(
        self,
        name: Literal["resend", "arawa"],
        shelf: Shelf[Kept] | None = None,
        new_id: Callable[[], str] = lambda: str(uuid.uuid4()),
    ) -> None:
        self.name = name
        self.behaviour = Behaviour()
        self.script = Script()
        self.calls: list[Call] = []
        self.inbox: list[Accepted] = []
        self._shelf = shelf
        self._new_id = new_id
        self._lock = threading.Lock()
        self._keys: dict[str, KeyUse] = {}
        self._usage = Usage()
        self._reports: list[tuple[int, int, Report]] = []
        self._order = itertools.count()
        for kept in shelf.all().values() if shelf else ():
            self._remember(kept)

    def handle(self, request: Request, now: int) -> tuple[Call, Reply]:
        fields = _object(request.body)
        with self._lock:
            self._forget_old_keys(now)
            fault = self.script.take(request.path, _api_key(request), recipients_of(fields or {}))
            inbox_size = len(self.inbox)
            if fault is None:
                reply = self._answer(request, fields, now, Fault())
            elif fault.is_handled:
                reply = fault.reply(self._answer(request, fields, now, fault), self._error)
            else:
                reply = fault.reply(Reply(None), self._error)
                self._keep(*self._stored_error(request, reply, now))
            call = Call(
                at=now,
                method=request.method,
                path=request.path,
                headers=request.headers,
                body=request.body,
                status=reply.status,
                fault=fault,
                accepted_id=self.inbox[-1].id if len(self.inbox) > inbox_size else None,
            )
            self.calls.append(call)
        return call, reply

    def empty_inbox(self) -> None:
        with self._lock:
            while self.inbox:
                self._drop(self.inbox.pop())

    def next_report_at(self) -> int | None:
        with self._lock:
            return self._reports[0][0] if self._reports else None

    def take_report(self, now: int) -> Report | None:
        """One that is due. Pass it to `settle_report` once it has been tried."""
        with self._lock:
            return heapq.heappop(self._reports)[2] if self._reports and self._reports[0][0] <= now else None

    def settle_report(self, report: Report, acknowledged: bool, now: int) -> None:
        with self._lock:
            if not acknowledged and (again := report.again(now)):
                self._keep(again)
            else:
                self._drop(report)

    def _answer(self, request: Request, fields: dict[str, Any] | None, now: int, fault: Fault) -> Reply:
        if request.method == "GET" and request.path != "/emails":
            return self._read(request)
        if refusal := self._refuse_request(request):
            return refusal
        behaviour, api_key, replay = self.behaviour, _api_key(request), self._replay(request, now)
        if replay and behaviour.replay_before_limits:
            return replay
        if api_key in behaviour.refused_keys:
            return self._error(*KEY_REFUSALS[behaviour.key_refusal])
        team, rate = behaviour.team_of(api_key), behaviour.rates.get(api_key, behaviour.rate_per_second)
        allowed, headers = self._usage.count_call(team, rate, now) if rate else (True, [])
        if not allowed:
            reply = self._error(*errors.RATE_LIMIT)
        elif replay:
            reply = replay
        elif error := self._refuse_email(api_key, fields, now):
            reply = self._error(*error)
            self._keep(*self._stored_error(request, reply, now))
        else:
            reply = self._accept(request, fields or {}, now, fault)
        if self.name == "resend" and (quotas := self._quotas()):
            used = self._usage.recipients(team, now)
            headers += [(f"x-resend-{period}-quota", str(used[period])) for period in quotas]
        return replace(reply, headers=[*reply.headers, *headers])

    def _read(self, request: Request) -> Reply:
        behaviour, api_key = self.behaviour, _api_key(request)
        if behaviour.read_error:
            return self._error(*ERRORS[behaviour.read_error])
        if not api_key:
            return self._error(*errors.MISSING_KEY)
        if api_key in behaviour.refused_keys:
            # Outside sending, Resend answers an unknown key as it does a malformed one.
            as_malformed = self.name == "resend" and behaviour.key_refusal == "unknown"
            return self._error(*KEY_REFUSALS["malformed" if as_malformed else behaviour.key_refusal])
        if api_key in behaviour.send_only_keys:
            return self._error(*errors.SEND_ONLY_KEY)
        if self.name == "resend" and request.path == "/domains":
            return Reply.json(200, {"object": "list", "has_more": False, "data": []})
        return self._error(*ERRORS["not_found"])

    def _refuse_request(self, request: Request) -> Reply | None:
        if self.name == "resend" and not request.headers.get("user-agent"):
            return Reply(403, b"error code: 1010", [("Content-Type", "text/plain")])
        if request.path != "/emails":
            return self._error(*ERRORS["not_found"])
        if request.method != "POST":
            return self._error(*ERRORS["method_not_allowed"])
        if not _api_key(request):
            return self._error(*errors.MISSING_KEY)
        if self.name == "resend" and not 1 <= len(request.headers.get("idempotency-key", "absent")) <= 256:
            return self._error(400, "invalid_idempotency_key", "The key must be between 1-256 chars.")
        return None

    def _refuse_email(self, api_key: str, fields: dict[str, Any] | None, now: int) -> Error | None:
        behaviour = self.behaviour
        if behaviour.send_error:
            return ERRORS[behaviour.send_error]
        if fields is None:
            return Error(400, "validation_error", "The body must be a JSON object.")
        if self.name == "arawa" and behaviour.unknown_fields_refused and fields.keys() - ARAWA_FIELDS:
            return Error(422, "validation_error", f"Unknown: {sorted(fields.keys() - ARAWA_FIELDS)}")
        if problem := problem_with(fields, behaviour.max_header_bytes):
            return Error(422, *problem)
        return self._refuse_sender(api_key, fields) or self._refuse_over_quota(api_key, fields, now)

    def _refuse_sender(self, api_key: str, fields: dict[str, Any]) -> Error | None:
        behaviour, domain = self.behaviour, fields["from"].rpartition("@")[2].rstrip("> ").lower()
        if not behaviour.sending_enabled:
            return errors.SENDING_DISABLED
        if domain in behaviour.unverified_domains:
            return Error(403, "validation_error", f"The {domain} domain is not verified.")
        if domain not in behaviour.key_domains.get(api_key, (domain,)):
            return Error(403, "validation_error", f"The {domain} domain is not allowed for this API key.")
        is_test = self.name == "resend" and domain == TEST_DOMAIN
        if is_test and set(recipients_of(fields)) != {(behaviour.owner_address or "").lower()}:
            return errors.TEST_SENDER
        return None

    def _refuse_over_quota(self, api_key: str, fields: dict[str, Any], now: int) -> Error | None:
        for period, quota in self._quotas().items():
            used = self._usage.recipients(self.behaviour.team_of(api_key), now)[period]
            if used + len(recipients_of(fields)) > quota:
                return errors.QUOTAS[period]
        return None

    def _quotas(self) -> dict[str, int]:
        quotas = {"monthly": self.behaviour.monthly_quota, "daily": self.behaviour.daily_quota}
        return {period: quota for period, quota in quotas.items() if quota is not None}

    def _accept(self, request: Request, fields: dict[str, Any], now: int, fault: Fault) -> Reply:
        email = Accepted(
            id=self._new_id(),
            provider=self.name,
            at=now,
            api_key=_api_key(request),
            idempotency_key=request.headers.get("idempotency-key"),
            fields=fields,
        )
        reply = Reply.json(self.behaviour.success_status, {"id": email.id})
        running_ms = round(max(fault.running_seconds, fault.delay_seconds) * 1000)
        reports = []
        if self.name == "resend" and (self.behaviour.reports or fault.report_first):
            delay_ms = 0 if fault.report_first else round(self.behaviour.report_delay_seconds * 1000)
            reports = reports_for(email, now + delay_ms)
        if self._quotas():
            self._usage.count_recipients(self.behaviour.team_of(email.api_key), len(email.recipients), now)
        # In one write: an email that was kept without its key would be accepted again after a crash.
        self._keep(email, *self._key_use(request, reply, now, running_ms), *reports)
        return reply

    def _replay(self, request: Request, now: int) -> Reply | None:
        if (first := self._keys.get(self._key_id(request) or "")) is None:
            return None
        if first.payload_hash != _payload_hash(request):
            return self._error(409, "invalid_idempotent_request", "The key was used with another payload.")
        if now < first.running_until:
            return self._error(409, "concurrent_idempotent_requests", "The first request is still running.")
        return Reply(first.status, first.answer, [("Content-Type", "application/json")])

    def _stored_error(self, request: Request, reply: Reply, now: int) -> list[KeyUse]:
        # These three are answered before a request is looked at, so no reading stores them.
        is_error = (reply.status or 0) >= 400 and reply.status not in (401, 409, 429)
        return self._key_use(request, reply, now, 0) if is_error and self.behaviour.errors_are_stored else []

    def _key_use(self, request: Request, reply: Reply, now: int, running_ms: int) -> list[KeyUse]:
        key_id = self._key_id(request)
        if key_id is None or key_id in self._keys or reply.status is None:
            return []
        use = KeyUse(
            id=key_id,
            at=now,
            running_until=now + running_ms,
            payload_hash=_payload_hash(request),
            status=reply.status,
            answer=reply.body,
        )
        return [use]

    def _key_id(self, request: Request) -> str | None:
        if self.name != "resend" or "idempotency-key" not in request.headers:
            return None
        owner = _api_key(request)
        if self.behaviour.keys_belong_to == "team":
            owner = self.behaviour.team_of(owner)
        return f"{owner} {request.headers['idempotency-key']}"

    def _forget_old_keys(self, now: int) -> None:
        while (oldest := next(iter(self._keys.values()), None)) and oldest.at + KEY_LIFETIME_MS <= now:
            self._drop(self._keys.pop(oldest.id))

    def _error(self, status: int, name: str | None, message: str) -> Reply:
        if not self.behaviour.json_errors:
            return Reply(status, message.encode(), [("Content-Type", "text/plain")])
        name = name or ERROR_NAMES.get(status, "validation_error" if status < 500 else "application_error")
        return Reply.json(status, {"statusCode": status, "name": name, "message": message})

    def _keep(self, *records: Kept) -> None:
        if self._shelf:
            self._shelf.put_all({record.id: record for record in records})
        for record in records:
            self._remember(record)

    def _drop(self, record: Kept) -> None:
        if self._shelf:
            self._shelf.remove(record.id)

    def _remember(self, record: Kept) -> None:
        if isinstance(record, Accepted):
            self.inbox.append(record)
        elif isinstance(record, KeyUse):
            self._keys[record.id] = record
        else:
            heapq.heappush(self._reports, (record.due, next(self._order), record))


def _api_key(request: Request) -> str:
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    return key if scheme == "Bearer" else ""


def _payload_hash(request: Request) -> bytes:
    return hashlib.sha256(request.body).digest()


def _object(body: bytes) -> dict[str, Any] | None:
    try:
        return msgspec.json.decode(body, type=dict[str, Any])
    except (msgspec.DecodeError, ValueError, RecursionError):
        return None
