"""Suppressions."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from sendonce_core.presentation import wire
from sendonce_core.rules.mailboxes import parse_mailbox
from sendonce_core.rules.records.suppressions import SuppressionType
from sendonce_core.spreadsheets.reading import read_sheet, variable_name
from sendonce_core.stores import suppressions
from sendonce_functions.api.routing import Call, PageQuery, deleted, listed, route
from sendonce_functions.inputs.fields import Id, OneMailbox
from sendonce_functions.inputs.parsing import Input, Query, validated
from sendonce_functions.inputs.uploads import outcome, sift_sheet

SuppressionStatus = Literal["active", "released"]
_TYPES: dict[str, SuppressionType] = {name: name for name in get_args(SuppressionType)}
# As other services' exports spell them.
_SPELLINGS = _TYPES | {
    **dict.fromkeys(["blocked", "manual"], _TYPES["block"]),
    **dict.fromkeys(["bounce", "bounced", "hardbounce"], _TYPES["hard_bounce"]),
    **dict.fromkeys(["complained", "spam"], _TYPES["complaint"]),
    "unsubscribed": _TYPES["unsubscribe"],
}


class NewSuppression(Input):
    id: Id | None = None
    email: OneMailbox
    type: SuppressionType | None = None


class DefaultType(Query):
    type: Annotated[SuppressionType, Field(description="For whatever does not name its own type")] = "block"


class SuppressionChanges(Input):
    status: SuppressionStatus


class SuppressionQuery(PageQuery):
    email: OneMailbox | None = None
    type: SuppressionType | None = None
    status: SuppressionStatus | None = None


@route(
    "POST", "email-suppressions", "compose", status=201, also=(200,), json_body=NewSuppression, takes_csv=True
)
def create_suppression(call: Call, query: DefaultType) -> wire.Suppression | wire.Import:
    """Suppress an address, or import a CSV file with an email column and optionally a `type` column."""
    if call.is_csv:
        call.status = 200
        return _import(call, query.type)
    body = validated(NewSuppression, call.json)
    row = suppressions.suppress(
        call.rt, call.store.store_id, body.email.address, body.type or query.type, body.id
    )
    return suppressions.shown(row)


def _import(call: Call, default: SuppressionType) -> wire.Import:
    sheet = read_sheet(call.body)
    type_column = sheet.column("type")

    def read(cells: list[str]) -> tuple[str, SuppressionType]:
        name = variable_name(cells[type_column]) if type_column is not None else ""
        if name and name not in _SPELLINGS:
            raise ValueError(f"type must be one of {', '.join(_TYPES)}")
        return parse_mailbox(cells[sheet.email_column]).address, _SPELLINGS.get(name, default)

    good, rejected = sift_sheet(sheet, read)
    return outcome(len(good), suppressions.suppress_all(call.rt, call.store.store_id, good), rejected)


@route("GET", "email-suppressions", "email", "compose")
def list_suppressions(call: Call, query: SuppressionQuery) -> wire.Page[wire.Suppression]:
    """List suppressions, released ones too."""
    address = query.email.address if query.email else None
    page = suppressions.page(
        call.rt, call.store.store_id, address, query.type, query.status, call.page_request(query)
    )
    return listed(page, suppressions.shown)


@route("GET", "email-suppressions/{id}", "email", "compose")
def get_suppression(call: Call, id: str) -> wire.Suppression:
    """Get a suppression."""
    return suppressions.shown(suppressions.get(call.rt, call.store.store_id, id))


@route("PATCH", "email-suppressions/{id}", "compose")
def update_suppression(call: Call, id: str, body: SuppressionChanges) -> wire.Suppression:
    """Release a suppression, or make it active again."""
    if body.status == "released":
        return release_suppression(call, id)
    row = suppressions.get(call.rt, call.store.store_id, id)
    return suppressions.shown(suppressions.suppress(call.rt, row.store_id, row.email, row.type))


@route("POST", "email-suppressions/{id}/release", "compose")
def release_suppression(call: Call, id: str) -> wire.Suppression:
    """Let mail go to the address again."""
    return suppressions.shown(
        suppressions.release(call.rt, suppressions.get(call.rt, call.store.store_id, id))
    )


@route("DELETE", "email-suppressions/{id}", "compose")
def delete_suppression(call: Call, id: str) -> wire.Deleted:
    """Release a suppression and take it off the list."""
    suppressions.release(call.rt, suppressions.get(call.rt, call.store.store_id, id), delete=True)
    return deleted(id)
