"""Broadcasts."""

from typing import Annotated, Any

import msgspec
from aws_lambda_powertools.event_handler.openapi.params import Query
from pydantic import SkipValidation

from sendonce_core.broadcasts import manage
from sendonce_core.broadcasts.dry_run import dry_run
from sendonce_core.broadcasts.plan import shared_data
from sendonce_core.broadcasts.recipients import add_recipients
from sendonce_core.clock import spread
from sendonce_core.presentation import wire
from sendonce_core.rules.errors import invalid
from sendonce_core.rules.mailboxes import parse_mailbox
from sendonce_core.rules.records.broadcasts import Recipient
from sendonce_core.spreadsheets.cells import language_code, template_value, variable_name
from sendonce_core.spreadsheets.consent import Consent, Skip
from sendonce_core.spreadsheets.reading import Sheet, read_sheet
from sendonce_functions.api.calls import (
    ALSO_200,
    Call,
    IdempotencyKey,
    OwnBody,
    Paging,
    deleted,
    needs,
)
from sendonce_functions.api.resolver import HttpEvent, Resource
from sendonce_functions.inputs.fields import (
    EXAMPLE_DATA,
    Data,
    Id,
    Language,
    OneMailbox,
    Time,
    check_data_size,
    data_size,
)
from sendonce_functions.inputs.parsing import Input, validated
from sendonce_functions.inputs.uploads import (
    FirstRow,
    More,
    Sifted,
    sheet_rows,
    sift,
    sift_sheet,
    within_limit,
)

router = Resource(id="8f4b2d60-e913-47ac-a5d8-0c7e1b3f9a24")
_EXAMPLE_CSV = "email,language,name\nmo@buyer.example,de,Mo\nli@buyer.example,en,Li\n"
MAX_RECIPIENT_DATA_BYTES = 32 * 1024
# Each recipient's data repeats the headings, so a small file of many columns can grow a thousandfold.
MAX_SHEET_DATA_BYTES = 48 * 1024 * 1024


class NewBroadcast(Input):
    template: Id
    sending_address_id: Id | None = None
    data: Data | None = None

    examples = {"A draft": {"template": "receipt", "sending_address_id": "hello", "data": EXAMPLE_DATA}}


class RecipientInput(Input):
    to: OneMailbox
    language: Language | None = None
    data: Data | None = None


class Recipients(Input):
    # Checked one by one, so that a bad one does not keep the others out.
    recipients: list[Annotated[RecipientInput, SkipValidation]]

    examples = {
        "One recipient": {
            "recipients": [{"to": "mo@buyer.example", "language": "de", "data": {"name": "Mo"}}]
        }
    }


class Sending(Input):
    send_at: Time | None = None
    dry_run: bool = False

    examples = {"Try it out": {"dry_run": True}, "Send now": {}}


@router.post("broadcasts", security=needs("compose"), status_code=201)
def create_broadcast(
    call: Call, body: NewBroadcast, idempotency_key: IdempotencyKey = None
) -> wire.Broadcast:
    """Create a draft."""
    check_data_size("data", data_size(body.data or {}))
    broadcast = manage.create(
        call.rt,
        call.store,
        body.template,
        body.sending_address_id,
        body.data or {},
        call.idempotency(idempotency_key),
    )
    return manage.shown(call.rt, call.store, broadcast)


@router.get("broadcasts", security=needs("compose"))
def list_broadcasts(call: Call, paging: Paging) -> wire.Page[wire.Broadcast]:
    """List broadcasts."""
    page = manage.page(call.rt, call.store, call.page_request(paging))
    items = spread(
        call.rt.clock, lambda broadcast: manage.shown(call.rt, call.store, broadcast), page.items, width=4
    )
    return {"items": items, "cursor": page.cursor}


@router.get("broadcasts/<id>", security=needs("compose"))
def get_broadcast(call: Call, id: str) -> wire.Broadcast:
    """Get a broadcast, with counts by status that are at most a minute old."""
    return manage.shown(call.rt, call.store, manage.get(call.rt, call.store, id))


@router.delete("broadcasts/<id>", security=needs("compose"))
def delete_broadcast(call: Call, id: str) -> wire.Deleted:
    """Delete a broadcast that has not started, with its recipients."""
    manage.delete(call.rt, manage.get(call.rt, call.store, id))
    return deleted(id)


@router.post("broadcasts/<id>/recipients", security=needs("compose"))
def add_broadcast_recipients(
    call: Call,
    id: str,
    upload: Annotated[HttpEvent, OwnBody(Recipients, csv=_EXAMPLE_CSV)],
    replace: Annotated[
        bool, Query(description="A recipient who is there already takes the new data")
    ] = False,
    more: More = False,
    first_row: FirstRow = None,
) -> wire.Import:
    """Add recipients, as JSON or as CSV with an email column. Safe to repeat."""
    broadcast = manage.get(call.rt, call.store, id)
    opted_out: set[str] = set()
    if upload.is_csv:
        sheet = read_sheet(upload.raw_body, first_row=first_row, more=more)
        sifted, opted_out = _from_sheet(sheet, shared_data(call.rt, call.store, broadcast))
    else:
        rows = within_limit("recipients", validated(Recipients, upload.json_body).recipients)
        sifted = sift(enumerate(rows, start=1), _recipient)
    good = sifted.good.values()
    return sifted.answer(
        add_recipients(call.rt, call.store, broadcast, good, replace=replace, opted_out=opted_out)
    )


@router.post("broadcasts/<id>/send", security=needs("compose"), status_code=202, responses=ALSO_200)
def send_broadcast(call: Call, id: str, body: Sending) -> tuple[wire.Broadcast | wire.DryRun, int]:
    """Send now or later, or have a held broadcast tried now. Safe to repeat.

    One that is scheduled takes the template's current text. A `dry_run` answers 200 and sends nothing."""
    broadcast = manage.get(call.rt, call.store, id)
    if body.dry_run:
        return dry_run(call.rt, call.store, broadcast, call.base_url), 200
    sent = manage.send(call.rt, call.store, broadcast, body.send_at, call.base_url)
    return manage.shown(call.rt, call.store, sent), 202


@router.post("broadcasts/<id>/halt", security=needs("compose"))
def halt_broadcast(call: Call, id: str) -> wire.Broadcast:
    """Halt a broadcast for good. Its unsent emails end, and no other mail is touched. Safe to repeat."""
    return manage.shown(call.rt, call.store, manage.halt(call.rt, manage.get(call.rt, call.store, id)))


def _recipient(value: object) -> Recipient:
    row = validated(RecipientInput, value)
    data = msgspec.json.encode(row.data or {})
    if len(data) > MAX_RECIPIENT_DATA_BYTES:
        raise invalid("data", "a recipient's data may have at most 32 KB")
    return Recipient(address=row.to.address, name=row.to.name, language=row.language, data=msgspec.Raw(data))


def _from_sheet(sheet: Sheet, shared: dict[str, Any]) -> tuple[Sifted[Recipient], set[str]]:
    """Gives also the addresses that the file says must not be mailed."""
    language = sheet.column("language", "lang", "locale", "preferred_language", "language_code")
    # A template may spell a column as its heading does, or as a variable name.
    columns = {
        name: (index, variable_name(heading))
        for index, heading in enumerate(sheet.headings)
        for name in (heading, variable_name(heading))
        if name and index != sheet.email_column
    }
    rows = sheet_rows(sheet, MAX_SHEET_DATA_BYTES // data_size(dict.fromkeys(columns, "")))
    consent = Consent(sheet, rows)
    opted_out: set[str] = set()

    def read(address: str, cells: list[str]) -> Recipient:
        try:
            consent.require_mailable(cells)
        except Skip:
            opted_out.add(parse_mailbox(address).address.lower())
            raise
        # A blank cell is left out where the broadcast has a value for everyone, which then shows through.
        data = {
            name: template_value(cells[index], variable)
            for name, (index, variable) in columns.items()
            if cells[index] or name not in shared
        }
        code = language_code(cells[language]) if language is not None and cells[language] else None
        return _recipient({"to": address, "data": data, "language": code})

    sifted = sift_sheet(sheet, rows, read)
    for number, recipient in list(sifted.good.items()):
        if recipient.address.lower() in opted_out:
            del sifted.good[number]
            sifted.skipped.append({"row": number, "reason": "another row says not to mail this address"})
    return sifted, opted_out
