"""Setting up a store, and pausing its email."""

import sys
from contextlib import suppress
from typing import Annotated, Any, cast

import typer

from sendonce.cli import options, provider
from sendonce.cli.terminal import AsJson, Columns, Exit, StoreId, connect, fail, say, show, show_list
from sendonce.client import Sendonce
from sendonce.errors import Conflict, InvalidRequest, SendonceError
from sendonce_core.presentation import wire

commands = typer.Typer(help="List stores, with a platform key.", no_args_is_help=True)

# Where `setup` takes each field of its requests from.
_SOURCES = {
    "name": "--name",
    "default_language": "--language",
    "email": "--from",
    "type": "--provider",
    "rate_per_second": "--rate",
    "api_key": "SENDONCE_PROVIDER_KEY",
    "report_secret": "SENDONCE_REPORT_SECRET",
}


def setup(
    sender: Annotated[
        str, typer.Option("--from", metavar="ADDRESS", help="Such as 'Fern Shop <hello@fern.example>'.")
    ],
    name: Annotated[
        str | None, typer.Option(help="Create a store of this name. Needs a platform key.")
    ] = None,
    language: Annotated[str, typer.Option(metavar="CODE", help="A new store's default language.")] = "en",
    type: provider.Type = "resend",
    rate: provider.Rate = None,
    store: StoreId = None,
    as_json: AsJson = False,
) -> None:
    """Make a store ready to send: its address, its provider and a key.

    The provider's key is asked for, or read from SENDONCE_PROVIDER_KEY.
    """
    client = connect(store)
    caller = client.me()
    if name is not None and store is not None:
        fail("--name creates a store, and --store or SENDONCE_STORE_ID names one that exists. Give only one")
    if name is None and store is None and caller["store_id"] == "platform":
        fail(
            "Give --name to create a store, or --store for one that exists. The platform's own is `platform`"
        )
    own = f"/v1/stores/{caller['store_id']}"
    if name is not None:
        _refuse_twin(client, name)
        _check(client, "/v1/stores", name=name, default_language=language)
    else:
        client.stores.get(client.store_id)
    _check(client, f"{own}/email-addresses", email=sender)
    provider_key, secret = provider.ask_for_key(), provider.given_report_secret()
    _check(
        client,
        f"{own}/email-provider",
        type=type,
        api_key=provider_key,
        report_secret=secret,
        rate_per_second=rate,
    )
    if name is not None:
        client = client.for_store(client.stores.create(name, default_language=language)["id"])
    try:
        # An earlier run may have added it.
        with suppress(Conflict):
            client.addresses.create(sender)
        account = client.provider.connect(
            cast(Any, type), provider_key, report_secret=secret, rate_per_second=rate
        )
        key = None if caller["store_id"] == client.store_id else client.keys.create("Admin", ["admin"])["key"]
    except SendonceError:
        # No route deletes a store, so the next try must finish this one.
        if name is not None:
            say(
                f"The store was created. To finish it, repeat with --store {client.store_id} for --name.",
                err=True,
            )
        raise
    check = client.provider.check()
    problem = check["problem"]
    show(
        {"store_id": client.store_id, "key": key, "provider": account, "check": check},
        as_json,
        f"The store {client.store_id} is "
        + (f"set up, but cannot send yet. {problem['message']}" if problem else "ready to send."),
        *provider.describe(account),
        *(["", "Its admin key, shown only now:", f"  export SENDONCE_API_KEY={key}"] if key else []),
    )
    if problem:
        sys.exit(Exit.BAD_OUTCOME)


def _refuse_twin(client: Sendonce, name: str) -> None:
    for store in client.stores.list():
        if store["status"] == "active" and store["name"].casefold().split() == name.casefold().split():
            fail(
                f"The store {store['name']} exists already, so nothing was changed. "
                f"To set it up again, repeat with --store {store['id']} for --name",
                Exit.CONFLICT,
            )


def _check(client: Sendonce, path: str, **fields: object) -> None:
    """Have the API judge the fields without acting on them, so that its rules are not written twice.

    It refuses any request with an unknown field, and that refusal lists the other fields' faults too.
    """
    try:
        client.request("POST", path, {**fields, "only_checking": True})
    except InvalidRequest as error:
        faults = [f"{_SOURCES[field]}: {cause}" for field, cause in error.fields.items() if field in _SOURCES]
        if faults:
            fail(f"{'; '.join(faults).rstrip('.')}. Nothing was changed")


def whoami(as_json: AsJson = False) -> None:
    """Show whose key this is, and what it may do."""
    client = connect()
    caller = client.me()
    show(
        caller,
        as_json,
        f"URL    {client.url}",
        f"Store  {caller['store_name']} ({caller['store_id']})",
        f"Key    {caller['key_name']} ({', '.join(caller['permissions'])})",
    )


def pause(
    reason: Annotated[str, typer.Option(help="Shown with the store.")] = "",
    store: StoreId = None,
    as_json: AsJson = False,
) -> None:
    """Make the store's email wait. Webhook posts go on."""
    paused = connect(store).sending.pause(reason)
    show(paused, as_json, f"Email from {paused['name']} waits until `sendonce allow`.")


def allow(store: StoreId = None, as_json: AsJson = False) -> None:
    """Lift a pause."""
    allowed = connect(store).sending.allow()
    show(allowed, as_json, f"Email from {allowed['name']} is allowed.")


@commands.command("list")
def list_stores(limit: options.Limit = 20, as_json: AsJson = False) -> None:
    """List stores, newest first."""
    columns: Columns = {"id": "id", "created": "created_at", "status": _status, "name": "name"}
    show_list(connect().stores.list(), columns, as_json, limit)


def _status(store: wire.Store) -> str:
    notes = (store["status"], store["pause"] and "paused", not store["plan_access"] and "no plan access")
    return ", ".join(note for note in notes if isinstance(note, str))
