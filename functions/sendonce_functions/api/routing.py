"""The table of routes, and what happens to every request: key, permission, input, in that order."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import unquote

import msgspec
from pydantic import Field

from sendonce_core.emails.idempotency import Idempotency
from sendonce_core.presentation import wire
from sendonce_core.rules.errors import Rejected, forbidden, invalid, not_found
from sendonce_core.rules.paging import Page, PageRequest
from sendonce_core.rules.records.stores import ApiKey, Permission, Store, could_be_store
from sendonce_core.rules.rows import Found, Key, Row
from sendonce_core.runtime import Runtime
from sendonce_core.stores.keys import authenticate
from sendonce_functions.http import Response, as_rejection, error_response, json_response, request_body
from sendonce_functions.inputs.parsing import Input, Query, parse_json, validated

T = TypeVar("T")
V = TypeVar("V")
F = TypeVar("F", bound=Callable[..., object])

STORE_PATH = "/v1/stores/{store_id}"
ANY_KEY: tuple[Permission, ...] = ("send", "email", "compose")
# Whoever may call: one of these permissions, or anyone at all.
Access = tuple[Permission, ...] | Literal["public"]
MAX_PARAMETER_BYTES = 1024
_ID = re.compile(r"[A-Za-z0-9_.:-]{1,100}")
# It is the caller's own id, and API Gateway may have turned its `%2F` back into slashes.
_MAY_HOLD_SLASHES = "{support_message_id}"


class PageQuery(Query):
    limit: Annotated[int, Field(ge=1, le=100)] = 20
    cursor: Annotated[str, Field(max_length=200, description="From the page before")] | None = None


@dataclass
class Request:
    """A request that needs no key."""

    rt: Runtime
    event: dict[str, Any]
    route: "Route"
    # A route sets this to answer with another status than its usual one.
    status: int

    def header(self, name: str) -> str | None:
        value: str | None = self.event.get("headers", {}).get(name)
        return value

    @cached_property
    def body(self) -> bytes:
        return request_body(self.event)

    @cached_property
    def json(self) -> Any:
        return parse_json(self.body)

    @property
    def is_csv(self) -> bool:
        # Browsers on Windows call a .csv file by Excel's type.
        kinds = ("text/csv", "text/tab-separated-values", "application/csv", "application/vnd.ms-excel")
        return (self.header("content-type") or "").lower().startswith(kinds)

    @property
    def base_url(self) -> str:
        return self.rt.settings.public_url or f"https://{self.event['requestContext']['domainName']}"


@dataclass
class Call(Request):
    """A request with a key that may make it."""

    key: ApiKey
    store: Store
    # The store's rows that the route asked for.
    facts: Found

    @property
    def idempotency(self) -> Idempotency | None:
        key = self.header("idempotency-key")
        if key is None:
            return None
        if not 0 < len(key) <= 256:
            raise invalid("Idempotency-Key", "must have 1 to 256 characters")
        return Idempotency(key, msgspec.json.encode([self.event["rawPath"], self.json], order="sorted"))

    def page_request(self, query: PageQuery) -> PageRequest:
        return PageRequest(f"{self.store.store_id} {self.route.path}", query.limit, query.cursor or None)


@dataclass(frozen=True)
class Route:
    """`function` takes the request, then by name the path's parameters, and `body` and `query` if it has them.
    Its annotations and docstring describe the route in the OpenAPI document."""

    method: str
    path: str
    access: Access
    function: Callable[..., object]
    status: int = 200
    # Further statuses of success.
    also: tuple[int, ...] = ()
    # Rows of the store to read together with the key.
    reads: tuple[type[Row], ...] = ()
    # For a route that reads its own body: the model of its JSON form, and whether it takes CSV too.
    json_body: Any = None
    takes_csv: bool = False
    errors: Callable[[Rejected], Response] = error_response

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def body_model(self) -> type[Input] | None:
        return self.function.__annotations__.get("body")

    @property
    def query_model(self) -> type[Query] | None:
        return self.function.__annotations__.get("query")

    def match(self, path: str) -> dict[str, str] | None:
        """The path's parameters, if it is this route's."""
        segments = path.split("/")
        if _MAY_HOLD_SLASHES in self._segments:
            start = self._segments.index(_MAY_HOLD_SLASHES)
            end = start + 1 + max(0, len(segments) - len(self._segments))
            segments[start:end] = ["/".join(segments[start:end])]
        if len(segments) != len(self._segments):
            return None
        parameters = {}
        for ours, given in zip(self._segments, segments, strict=True):
            if given and ours.startswith("{"):
                parameters[ours.strip("{}")] = unquote(given)
            elif given != ours:
                return None
        return parameters

    def serve(self, rt: Runtime, event: dict[str, Any], parameters: dict[str, str]) -> Response:
        try:
            request = Request(rt, event, self, self.status)
            if self.access != "public":
                request = _admitted(request, self.access, parameters.pop("store_id", None))
            _require_possible(parameters)
            answer = self.function(request, **parameters, **self._inputs(request))
            return answer if isinstance(answer, Response) else json_response(answer, request.status)
        except Exception as error:  # noqa: BLE001  Lambda would log the error's message, which may quote data.
            return self.errors(as_rejection(error))

    def _inputs(self, request: Request) -> dict[str, Input]:
        inputs: dict[str, Input] = {}
        query = request.event.get("queryStringParameters") or {}
        if self.query_model:
            inputs["query"] = validated(self.query_model, query)
        elif query and self.access != "public":
            # Refuses them by name. Links are spared, since mail clients and trackers add to them.
            validated(Query, query)
        if self.body_model:
            inputs["body"] = validated(self.body_model, request.json)
        return inputs

    @cached_property
    def _segments(self) -> list[str]:
        return self.path.split("/")


ROUTES: list[Route] = []


def route(
    method: str,
    path: str,
    *access: Permission | Literal["public"],
    status: int = 200,
    also: tuple[int, ...] = (),
    reads: tuple[type[Row], ...] = (),
    json_body: Any = None,
    takes_csv: bool = False,
    errors: Callable[[Rejected], Response] = error_response,
) -> Callable[[F], F]:
    """A path that does not start with a slash is under a store."""
    whole_path = path if path.startswith("/") else f"{STORE_PATH}/{path}"
    allowed: Access = "public" if access == ("public",) else tuple(p for p in access if p != "public")

    def register(function: F) -> F:
        ROUTES.append(
            Route(method, whole_path, allowed, function, status, also, reads, json_body, takes_csv, errors)
        )
        return function

    return register


def listed(page: Page[T], shown: Callable[[T], V]) -> wire.Page[V]:
    return {"items": [shown(item) for item in page.items], "cursor": page.cursor}


def deleted(id: str) -> wire.Deleted:
    return {"id": id, "deleted": True}


def _require_possible(parameters: dict[str, str]) -> None:
    """Keeps from the table what no record can be called, and what DynamoDB would refuse as a key."""
    for name, value in parameters.items():
        if len(value.encode()) > MAX_PARAMETER_BYTES or (name == "id" and not _ID.fullmatch(value)):
            raise not_found("record")


def _bearer(request: Request) -> str:
    scheme, _, secret = (request.header("authorization") or "").strip().partition(" ")
    if scheme.lower() != "bearer" or not secret:
        raise Rejected(401, "missing_api_key", "Send an API key in the header Authorization: Bearer <key>")
    return secret.strip()


def _admitted(request: Request, permissions: tuple[Permission, ...], path_store_id: str | None) -> Call:
    """A path that names no store acts on the key's own."""

    def rows(key_store_id: str) -> list[Key[Row]]:
        store_id = path_store_id or key_store_id
        kinds: list[type[Row]] = [Store, *request.route.reads] if could_be_store(store_id) else []
        return [kind.key_for(store_id) for kind in kinds]

    key, facts = authenticate(request.rt, _bearer(request), rows)
    store_id = path_store_id or key.store_id
    if store_id != key.store_id and not key.is_platform:
        raise forbidden("This key belongs to another store")
    if not any(map(key.allows, permissions)):
        raise forbidden(f"This needs a key with the {' or '.join(permissions)} permission")
    store = facts.get(Store.key_for(store_id))
    if store is None:
        raise not_found("store")
    return Call(request.rt, request.event, request.route, request.status, key, store, facts)
