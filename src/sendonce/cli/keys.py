"""API keys."""

from typing import Annotated, Any, cast

import typer

from sendonce.cli import options
from sendonce.cli.terminal import AsJson, Columns, StoreId, connect, show, show_list
from sendonce_core.presentation import choices

commands = typer.Typer(help="Create and revoke API keys.", no_args_is_help=True)


@commands.command("list")
def list_keys(store: StoreId = None, as_json: AsJson = False) -> None:
    """List keys."""
    columns: Columns = {"id": "id", "created": "created_at", "permissions": "permissions", "name": "name"}
    show_list(connect(store).keys.list(), columns, as_json)


@commands.command()
def create(
    name: str,
    permission: Annotated[list[str], options.choice(choices.Permission, "One or more of")],
    store: StoreId = None,
    as_json: AsJson = False,
) -> None:
    """Create a key, and print it. It is never shown again."""
    made = connect(store).keys.create(name, cast(Any, permission))
    show(made, as_json, made["key"])


@commands.command()
def revoke(id: options.Id, store: StoreId = None, as_json: AsJson = False) -> None:
    """Revoke a key. It stops working at once."""
    connect(store).keys.delete(id)
    show({"id": id, "deleted": True}, as_json, f"Revoked {id}")
