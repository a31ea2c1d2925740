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
from sendonce.local.simulators.faults import Call, Fault, Script, Seconds
from sendonce.local.simulators.inbox import Accepted, recipients_of
from sendonce.local.simulators.reports import Report, reports_for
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

Rate = Annotated[int, msgspec.Meta(ge=1)]


class Behaviour(msgspec.Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """docs/local-stack.md describes each field."""

    reports: bool = True
    report_delay_seconds: Seconds = 1
    rate_per_second: Rate | None = None
    rates: dict[str, Rate] = {}
    teams: dict[str, str] = {}
    refused_keys: tuple[str, ...] = ()
    unverified_domains: tuple[str, ...] = ()

    errors_are_stored: bool = False
    keys_belong_to: Literal["team", "api_key"] = "team"
    replay_before_limits: bool = False
    max_header_bytes: int | None = None
    json_errors: bool = True
    success_status: Literal[200, 201, 202] = 200
    unknown_fields_refused: bool = True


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
        self._windows: dict[str, tuple[int, int]] = {}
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
        replay = self._replay(request, now)
        if replay and self.behaviour.replay_before_limits:
            return replay
        if _api_key(request) in self.behaviour.refused_keys:
            return self._error(401, "validation_error", "API key is invalid")
        allowed, rate_headers = self._count_against_rate(_api_key(request), now)
        if not allowed:
            reply = self._error(429, "rate_limit_exceeded", "Too many requests.")
        elif replay:
            reply = replay
        elif refusal := self._refuse_email(fields):
            reply = refusal
            self._keep(*self._stored_error(request, refusal, now))
        else:
            reply = self._accept(request, fields or {}, now, fault)
        return replace(reply, headers=[*reply.headers, *rate_headers])

    def _read(self, request: Request) -> Reply:
        if not _api_key(request):
            return self._error(401, "missing_api_key", "Missing API Key")
        if _api_key(request) in self.behaviour.refused_keys:
            return self._error(
                400 if self.name == "resend" else 401, "validation_error", "API key is invalid"
            )
        if self.name == "resend" and request.path == "/domains":
            return Reply.json(200, {"object": "list", "has_more": False, "data": []})
        return self._error(404, "not_found", "The requested endpoint does not exist.")

    def _refuse_request(self, request: Request) -> Reply | None:
        if self.name == "resend" and not request.headers.get("user-agent"):
            return Reply(403, b"error code: 1010", [("Content-Type", "text/plain")])
        if request.path != "/emails":
            return self._error(404, "not_found", "The requested endpoint does not exist.")
        if request.method != "POST":
            return self._error(405, "method_not_allowed", "Method is not allowed for the requested path.")
        if not _api_key(request):
            return self._error(401, "missing_api_key", "Missing API Key")
        if self.name == "resend" and not 1 <= len(request.headers.get("idempotency-key", "absent")) <= 256:
            return self._error(400, "invalid_idempotency_key", "The key must be between 1-256 chars.")
        return None

    def _refuse_email(self, fields: dict[str, Any] | None) -> Reply | None:
        if fields is None:
            return self._error(400, "validation_error", "The body must be a JSON object.")
        if self.name == "arawa" and self.behaviour.unknown_fields_refused and fields.keys() - ARAWA_FIELDS:
            return self._error(422, "validation_error", f"Unknown: {sorted(fields.keys() - ARAWA_FIELDS)}")
        if problem := problem_with(fields, self.behaviour.max_header_bytes):
            return self._error(422, *problem)
        domain = fields["from"].rpartition("@")[2].rstrip("> ").lower()
        if domain in self.behaviour.unverified_domains:
            return self._error(403, "validation_error", f"The {domain} domain is not verified.")
        return None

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
            owner = self.behaviour.teams.get(owner, owner)
        return f"{owner} {request.headers['idempotency-key']}"

    def _forget_old_keys(self, now: int) -> None:
        while (oldest := next(iter(self._keys.values()), None)) and oldest.at + KEY_LIFETIME_MS <= now:
            self._drop(self._keys.pop(oldest.id))

    def _count_against_rate(self, api_key: str, now: int) -> tuple[bool, list[tuple[str, str]]]:
        if (rate := self.behaviour.rates.get(api_key, self.behaviour.rate_per_second)) is None:
            return True, []
        team = self.behaviour.teams.get(api_key, api_key)
        second, used = self._windows.get(team, (0, 0))
        used = used + 1 if second == now // 1000 else 1
        self._windows[team] = now // 1000, used
        headers = {"ratelimit-limit": rate, "ratelimit-remaining": max(0, rate - used), "ratelimit-reset": 1}
        if used > rate:
            headers["retry-after"] = 1
        return used <= rate, [(name, str(value)) for name, value in headers.items()]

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
