"""Stores, and pausing their email."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from sendonce_core.presentation import wire
from sendonce_core.rules.errors import forbidden
from sendonce_core.stores import manage
from sendonce_functions.api.routing import ANY_KEY, STORE_PATH, Call, PageQuery, listed, route
from sendonce_functions.inputs.fields import Language, Line, Name
from sendonce_functions.inputs.parsing import Input, shaped

_UUID_4 = r"[0-9a-fA-F]{8}-[0-9a-fA-F]{4}-4[0-9a-fA-F]{3}-[89abAB][0-9a-fA-F]{3}-[0-9a-fA-F]{12}"


class NewStore(Input):
    id: (
        Annotated[
            str,
            shaped(_UUID_4, "must be a UUID v4"),
            AfterValidator(str.lower),
            Field(description="A UUID v4"),
        ]
        | None
    ) = None
    name: Name
    default_language: Language = "en"


class StoreChanges(Input):
    # The defaults are never used: only the fields that a request names are changed.
    name: Name = ""
    default_language: Language = ""
    status: Literal["active", "closing"] = "active"
    plan_access: bool = True


class Reason(Input):
    reason: Line | None = None


@route("POST", "/v1/stores", "platform", status=201)
def create_store(call: Call, body: NewStore) -> wire.Store:
    """Create a store."""
    return manage.shown(manage.create(call.rt, body.id, body.name, body.default_language))


@route("GET", "/v1/stores", "platform")
def list_stores(call: Call, query: PageQuery) -> wire.Page[wire.Store]:
    """List stores."""
    return listed(manage.page(call.rt, call.page_request(query)), manage.shown)


@route("GET", STORE_PATH, *ANY_KEY)
def get_store(call: Call) -> wire.Store:
    """Get a store."""
    return manage.shown(call.store)


@route("PATCH", STORE_PATH, "admin")
def update_store(call: Call, body: StoreChanges) -> wire.Store:
    """Change a store. Only a platform key may set `status` or `plan_access`."""
    if body.model_fields_set & {"status", "plan_access"} and not call.key.is_platform:
        raise forbidden("Only a platform key can close a store or set its plan access")
    changes = body.given("status")
    if "status" in body.model_fields_set:
        changes["closing"] = body.status == "closing"
    return manage.shown(manage.update(call.rt, call.store, **changes))


@route("POST", "email-sending/pause", "admin")
def pause_email(call: Call, body: Reason) -> wire.Store:
    """Make the store's email wait. Webhook posts go on."""
    return manage.shown(manage.pause(call.rt, call.store, body.reason or "", call.key.is_platform))


@route("POST", "email-sending/allow", "admin")
def allow_email(call: Call, body: Reason) -> wire.Store:
    """Lift a pause. Only a platform key can lift one that the platform set."""
    return manage.shown(manage.allow(call.rt, call.store, call.key.is_platform))
