"""API keys."""

from typing import Annotated

from pydantic import Field

from sendonce_core.presentation import wire
from sendonce_core.rules.records.stores import Permission
from sendonce_core.stores import keys
from sendonce_functions.api.routing import ANY_KEY, Call, PageQuery, deleted, listed, route
from sendonce_functions.inputs.fields import Id, Items, Name
from sendonce_functions.inputs.parsing import Input

Permissions = Annotated[Items[Permission], Field(min_length=1, max_length=10)]


class NewKey(Input):
    id: Id | None = None
    name: Name
    permissions: Permissions


class KeyChanges(Input):
    name: Name = ""
    permissions: Permissions = []


@route("GET", "/v1/me", *ANY_KEY)
def get_caller(call: Call) -> wire.Caller:
    """Say whose key this is, and what it may do."""
    return {
        "store_id": call.store.store_id,
        "store_name": call.store.name,
        "key_name": call.key.name,
        "permissions": list(call.key.permissions),
    }


@route("POST", "api-keys", "admin", status=201)
def create_key(call: Call, body: NewKey) -> wire.ApiKey:
    """Create a key. This answer is the only one that holds it."""
    return keys.create(call.rt, call.key, call.store.store_id, body.id, body.name, body.permissions)


@route("GET", "api-keys", "admin")
def list_keys(call: Call, query: PageQuery) -> wire.Page[wire.ApiKey]:
    """List keys."""
    return listed(keys.page(call.rt, call.store.store_id, call.page_request(query)), keys.shown)


@route("GET", "api-keys/{id}", "admin")
def get_key(call: Call, id: str) -> wire.ApiKey:
    """Get a key's name and permissions."""
    return keys.shown(keys.get(call.rt, call.store.store_id, id))


@route("PATCH", "api-keys/{id}", "admin")
def update_key(call: Call, id: str, body: KeyChanges) -> wire.ApiKey:
    """Change a key's name or permissions."""
    return keys.shown(
        keys.update(call.rt, call.key, keys.get(call.rt, call.store.store_id, id), **body.given())
    )


@route("DELETE", "api-keys/{id}", "admin")
def revoke_key(call: Call, id: str) -> wire.Deleted:
    """Revoke a key. It stops working at once."""
    keys.revoke(call.rt, call.key, keys.get(call.rt, call.store.store_id, id))
    return deleted(id)
