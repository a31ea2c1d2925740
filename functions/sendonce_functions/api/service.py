"""The deployment's health, and the description of its API."""

from typing import Any

from sendonce_core.operations.status import system_status
from sendonce_core.presentation import wire
from sendonce_functions.api.routing import Call, Request, route


@route("GET", "/health", "public")
def health(request: Request) -> dict[str, str]:
    """Answer if the API runs. `/v1/status` says whether mail moves."""
    return {"status": "ok"}


@route("GET", "/v1/status", "platform")
def get_status(call: Call) -> wire.SystemStatus:
    """List overdue work, held and paused stores, and dead letters."""
    return system_status(call.rt)


@route("GET", "/openapi.json", "public")
def get_openapi(request: Request) -> dict[str, Any]:
    """Describe this API in OpenAPI 3.1."""
    # Imported here, so that no other request's cold start pays for it.
    from sendonce_functions.openapi import document

    return {**document(), "servers": [{"url": request.base_url}]}
