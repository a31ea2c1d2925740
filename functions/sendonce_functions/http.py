"""The HTTP API's payload 2.0: a request's bytes in, a response out."""

import base64
from dataclasses import dataclass, field
from typing import Any

import msgspec

from sendonce_core.presentation import wire
from sendonce_core.rules.errors import Rejected, too_large
from sendonce_core.telemetry import log_fault

MAX_REQUEST_BYTES = 4 * 1024 * 1024


@dataclass(frozen=True)
class Response:
    body: str
    status: int = 200
    content_type: str = "application/json"
    headers: dict[str, str] = field(default_factory=dict)

    def payload(self) -> dict[str, Any]:
        always = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
        headers = {"Content-Type": self.content_type, **always, **self.headers}
        return {"statusCode": self.status, "headers": headers, "body": self.body, "isBase64Encoded": False}


def json_response(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value).decode(), status)


def request_body(event: dict[str, Any]) -> bytes:
    text: str = event.get("body") or ""
    body = base64.b64decode(text) if event.get("isBase64Encoded") else text.encode()
    if len(body) > MAX_REQUEST_BYTES:
        raise too_large("body", "a request may have at most 4 MB")
    return body


def as_rejection(error: Exception) -> Rejected:
    if isinstance(error, Rejected):
        return error
    log_fault("request failed", error)
    message = (
        "Sendonce could not finish this request. Repeat it, with an intent or Idempotency-Key if it is a send"
    )
    return Rejected(503, "unavailable", message)


def error_response(error: Rejected) -> Response:
    body: wire.Error = {
        "statusCode": error.status,
        "error": error.code,
        "message": error.message,
        "validationErrors": [{"field": name, "error": cause} for name, cause in error.fields],
    }
    response = json_response(body, error.status)
    if error.status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response
