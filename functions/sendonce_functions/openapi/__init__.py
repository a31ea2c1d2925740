"""The OpenAPI document, made from the table of routes."""

import inspect
from collections.abc import Iterable
from functools import cache
from http import HTTPStatus
from itertools import pairwise
from typing import Any

from sendonce_core.presentation import wire
from sendonce_functions import reports
from sendonce_functions.api import resend
from sendonce_functions.api.routing import ROUTES, Route
from sendonce_functions.http import Response, error_response
from sendonce_functions.openapi import examples
from sendonce_functions.openapi.schemas import Schema, Schemas, query_fields

JSON = "application/json"
REPORTS = Route("POST", reports.PATH, "public", reports.take_report, json_body=dict[str, Any])

_INTRODUCTION = """\
A self-hosted, serverless outbox for transactional email and webhooks.

Times are epoch milliseconds; input also takes RFC 3339. Lists are newest first. Unknown fields are refused by \
name. `PATCH` changes only the fields that it names. `admin` includes `send`, `email` and `compose`, and a \
platform key may do anything."""
_ERROR_FORMS: dict[object, object] = {error_response: wire.Error, resend.resend_error: resend.ResendError}


def _header(name: str, description: str, required: bool = False, **schema: object) -> Schema:
    return {
        "name": name,
        "in": "header",
        "description": description,
        "required": required,
        "schema": {"type": "string", **schema},
    }


_IDEMPOTENCY_KEY = _header(
    "Idempotency-Key",
    "For 24 hours, the same request gets the first answer and another gets 409",
    minLength=1,
    maxLength=256,
)
_HEADERS = {
    "send_email": [_IDEMPOTENCY_KEY],
    "test_template": [_IDEMPOTENCY_KEY],
    "resend_send": [_IDEMPOTENCY_KEY],
    "resend_send_batch": [
        _IDEMPOTENCY_KEY,
        _header("x-batch-validation", "Whether one bad email refuses all", enum=["strict", "permissive"]),
    ],
    "take_report": [
        _header(f"svix-{part}", "Set by Resend", required=True) for part in ("id", "timestamp", "signature")
    ],
}


def described_routes() -> list[Route]:
    return [*ROUTES, REPORTS]


@cache
def document() -> dict[str, Any]:
    routes = described_routes()
    schemas = Schemas(
        inputs=[kind for route in routes if (kind := _body(route))],
        outputs=[*_ERROR_FORMS.values(), *(kind for route in routes if (kind := _answer(route)))],
    )
    paths: dict[str, Schema] = {}
    for route in routes:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Sendonce", "version": "1", "description": _INTRODUCTION},
        "tags": _tags(routes),
        "paths": paths,
        "components": {
            "schemas": schemas.named,
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: Route, schemas: Schemas) -> Schema:
    description = " ".join((inspect.getdoc(route.function) or "").split())
    permissions = [] if route.access == "public" else route.access
    needs = f"Needs the {' or '.join(f'`{name}`' for name in permissions)} permission." if permissions else ""
    operation = {
        "operationId": route.name,
        "tags": [_tag(route)],
        "summary": description.partition(". ")[0].removesuffix("."),
        "description": f"{description}\n\n{needs or 'Needs no key.'}",
        # OpenAPI 3.1 lets a requirement name roles; any one requirement is enough.
        "security": [{"key": [name]} for name in permissions],
        "parameters": [*_in_path(route), *_in_query(route), *_HEADERS.get(route.name, ())],
        "responses": _responses(route, schemas),
    }
    return {**operation, "requestBody": _request_body(route, schemas)} if _body(route) else operation


def _in_path(route: Route) -> list[Schema]:
    return [
        {"name": segment.strip("{}"), "in": "path", "required": True, "schema": {"type": "string"}}
        | ({"example": examples.IDS[before]} if before in examples.IDS else {})
        for before, segment in pairwise(route.path.split("/"))
        if segment.startswith("{")
    ]


def _in_query(route: Route) -> list[Schema]:
    if route.query_model is None:
        return []
    given = examples.QUERIES.get(route.name, {})
    return [
        {"name": name, "in": "query", "required": required, "schema": schema}
        | ({"example": given[name]} if name in given else {})
        for name, required, schema in query_fields(route.query_model)
    ]


def _request_body(route: Route, schemas: Schemas) -> Schema:
    if route.method == "PATCH":
        schemas.drop_defaults(_body(route))
    shown = examples.BODIES.get(route.name, {})
    content: Schema = {
        JSON: {
            "schema": schemas.of_input(_body(route)),
            "examples": {title: {"value": value} for title, value in shown.items()},
        }
    }
    if route.takes_csv:
        content["text/csv"] = {"schema": {"type": "string"}, "example": examples.CSV[route.name]}
    model = route.body_model
    required = model is None or any(field.is_required() for field in model.model_fields.values())
    return {"required": required, "content": content}


def _responses(route: Route, schemas: Schemas) -> Schema:
    text = {"text/*": {"schema": {"type": "string"}}}
    answer, error = _answer(route), _ERROR_FORMS.get(route.errors)
    failure = {JSON: {"schema": schemas.of_output(error)}} if error else text
    success = {JSON: {"schema": schemas.of_output(answer)}} if answer else text
    # A route that answers with its error's form is one that always refuses.
    statuses = () if error and answer is error else (route.status, *route.also)
    return {
        **{str(code): {"description": HTTPStatus(code).phrase, "content": success} for code in statuses},
        "4XX": {"description": "Refused. The error says what to change", "content": failure},
        "503": {"description": "Sendonce could not finish. Repeat the request", "content": failure},
    }


def _body(route: Route) -> Any:
    return route.body_model or route.json_body


def _answer(route: Route) -> Any:
    """The type of the route's JSON, unless it answers with a page."""
    kind = route.function.__annotations__["return"]
    return None if kind is Response else kind


def _tag(route: Route) -> str:
    return route.function.__module__.rpartition(".")[2]


def _tags(routes: Iterable[Route]) -> list[Schema]:
    modules = {_tag(route): inspect.getmodule(route.function) for route in routes}
    return [{"name": name, "description": inspect.getdoc(module)} for name, module in modules.items()]
