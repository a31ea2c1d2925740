"""Resend's own routes and format, so that an application moves over by changing its base URL and key."""

from datetime import UTC, datetime
from typing import Any, NoReturn, NotRequired

from typing_extensions import TypedDict

from sendonce_core.emails.compose import Send
from sendonce_core.emails.enqueue import SendRejected, queue_email, queue_emails
from sendonce_core.emails.idempotency import KEY_REUSED
from sendonce_core.listing import get_record
from sendonce_core.presentation import views, wire
from sendonce_core.rules.errors import Rejected, invalid, invalid_fields
from sendonce_core.rules.records.outgoing import Email
from sendonce_core.rules.reports import strongest
from sendonce_core.rules.states import Status
from sendonce_functions.api.routing import Call, route
from sendonce_functions.http import Response, json_response
from sendonce_functions.inputs.parsing import validated
from sendonce_functions.inputs.resend import ResendEmail, in_resend_terms

MAX_BATCH = 100
_NAMES = {
    KEY_REUSED: "invalid_idempotent_request",
    "unauthorized": "validation_error",
    "forbidden": "invalid_permission",
    "too_large": "validation_error",
    "unavailable": "application_error",
}


class ResendError(TypedDict):
    statusCode: int
    name: str
    message: str


class Accepted(TypedDict):
    id: str


class BatchError(TypedDict):
    index: int
    message: str


class BatchAnswer(TypedDict):
    data: list[Accepted]
    errors: NotRequired[list[BatchError]]


ResendRecord = TypedDict(
    "ResendRecord",
    {
        "object": str,
        "id": str,
        "from": str | None,
        "to": list[str],
        "cc": list[str],
        "bcc": list[str],
        "reply_to": None,
        "subject": None,
        "html": None,
        "text": None,
        "tags": None,
        "message_id": None,
        "created_at": str,
        "scheduled_at": str | None,
        "last_event": str,
        "sendonce_status": wire.Status,
    },
)


def resend_error(error: Rejected) -> Response:
    status, name = error.status, _NAMES.get(error.code, error.code)
    if status == 400 and error.fields[0][0] == "Idempotency-Key":
        name = "invalid_idempotency_key"
    elif status == 400:
        error, status = in_resend_terms(error), 422
        name = "missing_required_field" if error.fields[0][1].endswith("is required") else name
    return json_response(ResendError(statusCode=status, name=name, message=error.message), status)


@route("POST", "/emails", "send", errors=resend_error)
def resend_send(call: Call, body: ResendEmail) -> Accepted:
    """Queue an email. If another email holds its intent, the id is that one's."""
    return {"id": queue_email(call.rt, call.store, body.send(), call.idempotency).email_id}


@route("POST", "/emails/batch", "send", json_body=list[ResendEmail], errors=resend_error)
def resend_send_batch(call: Call) -> BatchAnswer:
    """Queue up to 100 emails. One bad email refuses all, unless `x-batch-validation` is `permissive`."""
    mode = (call.header("x-batch-validation") or "strict").lower()
    if mode not in ("strict", "permissive"):
        raise invalid("x-batch-validation", "must be strict or permissive")
    strict = mode == "strict"
    sends, errors = _read_batch(call.json)
    if strict and errors:
        _refuse_batch(*next(iter(errors.items())))
    try:
        answers = queue_emails(
            call.rt, call.store, list(sends.values()), call.idempotency, all_or_none=strict
        )
    except SendRejected as rejected:
        _refuse_batch(rejected.index, rejected)
    accepted: list[Accepted] = []
    for index, answer in zip(sends, answers, strict=True):
        if isinstance(answer, Rejected):
            errors[index] = answer
        else:
            accepted.append({"id": answer.email_id})
    if strict:
        return {"data": accepted}
    return {
        "data": accepted,
        "errors": [{"index": i, "message": in_resend_terms(errors[i]).message} for i in sorted(errors)],
    }


def _read_batch(emails: Any) -> tuple[dict[int, Send], dict[int, Rejected]]:
    if not isinstance(emails, list) or not 0 < len(emails) <= MAX_BATCH:
        raise invalid("body", f"must be a list of 1 to {MAX_BATCH} emails")
    sends: dict[int, Send] = {}
    errors: dict[int, Rejected] = {}
    for index, email in enumerate(emails):
        try:
            send = validated(ResendEmail, email).send()
            if send.intent and any(send.intent == earlier.intent for earlier in sends.values()):
                raise invalid("intent", "an earlier email of this batch has the same intent")
            sends[index] = send
        except Rejected as error:
            errors[index] = error
    return sends, errors


def _refuse_batch(index: int, error: Rejected) -> NoReturn:
    raise invalid_fields(
        [(f"emails[{index}].{field}", cause) for field, cause in in_resend_terms(error).fields]
    )


@route("GET", "/emails/{id}", "send", "email", errors=resend_error)
def resend_get(call: Call, id: str) -> ResendRecord:
    """Get an email's status. Its addresses are shown only to a key that may read history."""
    email = get_record(call.rt, Email.key_for(call.store.store_id, id))
    shown = email if call.key.allows("email") else email.but(to=(), cc=(), bcc=(), sending_address_id=None)
    address = call.store.address(shown.sending_address_id)
    return {
        "object": "email",
        "id": email.id,
        "from": address.email if address else None,
        "to": list(shown.to),
        "cc": list(shown.cc),
        "bcc": list(shown.bcc),
        "reply_to": None,
        "subject": None,
        "html": None,
        "text": None,
        "tags": None,
        "message_id": None,
        "created_at": _time(email.created_at),
        "scheduled_at": _time(email.send_at) if email.send_at else None,
        "last_event": _last_event(email, call.rt.clock.now()),
        "sendonce_status": views.status(email),
    }


@route("POST", "/emails/{id}/cancel", "send", errors=resend_error)
def resend_cancel(call: Call, id: str) -> ResendError:
    """Always refused: nothing cancels an email."""
    raise invalid("cancel", "Sendonce does not cancel an email once it is queued")


@route("PATCH", "/emails/{id}", "send", errors=resend_error)
def resend_update(call: Call, id: str) -> ResendError:
    """Always refused: nothing edits an email."""
    raise invalid("update", "Sendonce does not change or reschedule an email once it is queued")


def _last_event(email: Email, now: int) -> str:
    if email.is_open:
        return "scheduled" if now < (email.send_at or 0) else "queued"
    if email.status is Status.NOT_SENT:
        return "suppressed" if email.reason == "recipient_suppressed" else "failed"
    evidence = strongest(email)
    if email.complained_at is not None and (evidence is None or evidence.type in ("delivered", "delayed")):
        return "complained"
    if evidence:
        return "delivery_delayed" if evidence.type == "delayed" else evidence.type
    # Resend has no word for `maybe_sent`, and either of its neighbours would be untrue.
    return email.status


def _time(at: int) -> str:
    return datetime.fromtimestamp(at / 1000, UTC).strftime("%Y-%m-%d %H:%M:%S.%f+00")
