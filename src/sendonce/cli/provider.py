"""A store's provider account. Its secrets are never options, which other users and shell history can read."""

import os
import sys
from typing import Annotated, Any, cast

import typer

from sendonce.cli import options
from sendonce.cli.terminal import AsJson, Exit, StoreId, connect, fail, show, when
from sendonce.client import types
from sendonce_core.presentation import choices, wire

commands = typer.Typer(help="Connect the store's email provider, and see its problems.", no_args_is_help=True)

Type = Annotated[str, options.choice(choices.ProviderType, "The provider", "--provider")]
Rate = Annotated[float | None, typer.Option(metavar="N", help="The account's limit, in requests a second.")]
_REPORT_SECRET = "SENDONCE_REPORT_SECRET"


def ask_for_key() -> str:
    return _ask("The provider's API key", "SENDONCE_PROVIDER_KEY")


def given_report_secret() -> str | None:
    return os.environ.get(_REPORT_SECRET) or None


def _ask(what: str, variable: str) -> str:
    if given := os.environ.get(variable):
        return given
    if not sys.stdin.isatty():
        fail(f"{what} is needed. Set {variable}")
    return str(typer.prompt(what, hide_input=True, err=True))


def describe(account: wire.EmailProvider) -> list[str]:
    last_report = account["last_report_at"]
    return [
        f"Provider     {account['type']}, at {account['rate_per_second']:g} a second",
        f"Report URL   {account['report_url']}",
        f"Last report  {when(last_report) if last_report else 'none yet'}",
        *(f"Problem      {problem['message']}" for problem in account["problems"]),
        *(
            "             Set it with: sendonce provider update --report-secret"
            for problem in account["problems"]
            if problem["type"] == "no_report_secret"
        ),
    ]


@commands.command("show")
def show_provider(store: StoreId = None, as_json: AsJson = False) -> None:
    """Show the provider and its problems."""
    account = connect(store).provider.get()
    show(account, as_json, *describe(account))


@commands.command()
def check(store: StoreId = None, as_json: AsJson = False) -> None:
    """Ask the provider without sending an email, and have held mail tried now."""
    result = connect(store).provider.check()
    problem = result["problem"]
    show(
        result,
        as_json,
        problem["message"] if problem else "The provider answers, and has not refused the key.",
    )
    if problem:
        sys.exit(Exit.BAD_OUTCOME)


@commands.command("connect")
def connect_provider(
    type: Type = "resend", rate: Rate = None, store: StoreId = None, as_json: AsJson = False
) -> None:
    """Connect an account in place of any other. Its key is asked for, or read from SENDONCE_PROVIDER_KEY."""
    account = connect(store).provider.connect(
        cast(Any, type), ask_for_key(), report_secret=given_report_secret(), rate_per_second=rate
    )
    show(account, as_json, *describe(account))


@commands.command()
def update(
    key: Annotated[
        bool, typer.Option("--key", help="Ask for a new key, or read SENDONCE_PROVIDER_KEY.")
    ] = False,
    report_secret: Annotated[
        bool, typer.Option("--report-secret", help=f"Ask for a new secret, or read {_REPORT_SECRET}.")
    ] = False,
    rate: Rate = None,
    store: StoreId = None,
    as_json: AsJson = False,
) -> None:
    """Change the key, the report secret or the rate, and keep the rest. A new key is tried at once on held mail."""
    client = connect(store)
    changes: types.ProviderChanges = {}
    if key:
        changes["api_key"] = ask_for_key()
    if report_secret:
        changes["report_secret"] = _ask("The signing secret of the provider's webhook", _REPORT_SECRET)
    if rate is not None:
        changes["rate_per_second"] = rate
    if not changes:
        fail("Say what to change: --key, --report-secret or --rate")
    account = client.provider.update(**changes)
    show(account, as_json, *describe(account))
