"""The addresses that a store sends from."""

from typing import Annotated

import typer

from sendonce.cli.options import address_id
from sendonce.cli.terminal import AsJson, Columns, StoreId, connect, show, show_list

commands = typer.Typer(help="Manage the addresses that the store sends from.", no_args_is_help=True)

_AddressOrId = Annotated[str, typer.Argument(metavar="ADDRESS", help="The address, or its id.")]


@commands.command("list")
def list_addresses(store: StoreId = None, as_json: AsJson = False) -> None:
    """List addresses."""
    columns: Columns = {"id": "id", "email": "email", "type": "type", "status": "status", "name": "from_name"}
    show_list(connect(store).addresses.list(), columns, as_json)


@commands.command()
def add(
    address: Annotated[str, typer.Argument(help="Such as 'Fern Shop <hello@fern.example>'.")],
    reply_to: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Where replies go.")] = None,
    store: StoreId = None,
    as_json: AsJson = False,
) -> None:
    """Add a sending address. The store's first is its default."""
    made = connect(store).addresses.create(address, reply_to=reply_to)
    show(made, as_json, f"Added {made['email']} as {made['id']}")


@commands.command()
def archive(address: _AddressOrId, store: StoreId = None, as_json: AsJson = False) -> None:
    """Stop an address from sending. Its open emails end, a broadcast's too."""
    client = connect(store)
    show(client.addresses.archive(address_id(client, address)), as_json, f"Archived {address}")


@commands.command()
def activate(address: _AddressOrId, store: StoreId = None, as_json: AsJson = False) -> None:
    """Let an archived address send again."""
    client = connect(store)
    show(client.addresses.activate(address_id(client, address)), as_json, f"Activated {address}")
