"""The HTTP API. Each module holds the routes of one resource, and adds them to the table as it is imported."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from sendonce_core.rules.errors import Rejected
from sendonce_functions.api import (  # noqa: F401
    addresses,
    broadcasts,
    console,
    emails,
    events,
    keys,
    provider,
    resend,
    service,
    stores,
    suppressions,
    templates,
    unsubscribe,
    webhooks,
)
from sendonce_functions.api.routing import ROUTES
from sendonce_functions.http import Response, error_response
from sendonce_functions.wiring import runtime


def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    return _respond(event).payload()


def _respond(event: dict[str, Any]) -> Response:
    # Not Powertools' resolver: it keeps the request in class attributes, which concurrent calls would share.
    method, path = event["requestContext"]["http"]["method"], event["rawPath"].removesuffix("/") or "/"
    allowed = []
    for route in ROUTES:
        if (parameters := route.match(path)) is not None:
            if route.method == ("GET" if method == "HEAD" else method):
                return route.serve(runtime(), event, parameters)
            allowed.append(route.method)
    errors = resend.resend_error if f"{path}/".startswith("/emails/") else error_response
    if not allowed:
        return errors(Rejected(404, "not_found", "No such route; /openapi.json lists them"))
    response = errors(Rejected(405, "method_not_allowed", f"This path takes {', '.join(allowed)}"))
    response.headers["Allow"] = ", ".join(allowed)
    return response
