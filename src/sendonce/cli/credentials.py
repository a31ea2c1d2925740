"""What connects a provider account. Its secrets are never options, which other users and shell history can read."""

import os
import sys
from typing import Annotated, Any

import typer

from sendonce.cli import options
from sendonce.cli.terminal import fail
from sendonce_core.presentation import choices

Type = Annotated[
    str,
    options.choice(choices.ProviderType, "`platform` to borrow its account, or the provider", "--provider"),
]
Rate = Annotated[float | None, typer.Option(metavar="N", help="The account's limit, in requests a second.")]
BroadcastStream = Annotated[
    str | None, typer.Option(metavar="ID", help="Postmark: the message stream for broadcasts.")
]
Host = Annotated[str | None, typer.Option(metavar="NAME", help="SMTP: the server.")]
Port = Annotated[int | None, typer.Option(metavar="N", help="SMTP: usually 587, or 465 with tls.")]
Username = Annotated[str | None, typer.Option(metavar="NAME", help="SMTP: its password is then asked for.")]
Security = Annotated[str | None, typer.Option(metavar="NAME", help="SMTP: starttls, the default, or tls.")]

# Where each field of an account comes from.
SOURCES = {
    "type": "--provider",
    "rate_per_second": "--rate",
    "broadcast_stream": "--broadcast-stream",
    "host": "--host",
    "port": "--port",
    "username": "--username",
    "security": "--security",
    "api_key": "SENDONCE_PROVIDER_KEY",
    "password": "SENDONCE_SMTP_PASSWORD",
    "report_secret": "SENDONCE_REPORT_SECRET",
}
_SECRETS = {
    "api_key": "The provider's API key",
    "password": "The SMTP password",
    "report_secret": "The secret of the provider's webhook",
}
_TAKE_A_KEY = ("resend", "arawa", "postmark")


def given(
    rate: float | None,
    broadcast_stream: str | None,
    host: str | None,
    port: int | None,
    username: str | None,
    security: str | None,
) -> dict[str, Any]:
    fields = {
        "rate_per_second": rate,
        "broadcast_stream": broadcast_stream,
        "host": host,
        "port": port,
        "username": username,
        "security": security,
    }
    return {name: value for name, value in fields.items() if value is not None}


def with_secrets(type: str, fields: dict[str, Any]) -> dict[str, Any]:
    """All that connects an account of this type."""
    fields = {"type": type, **fields}
    if type == "smtp":
        if not {"host", "port"} <= fields.keys():
            fail("--provider smtp needs --host and --port")
        if "username" in fields:
            fields["password"] = ask("password")
    elif type == "platform" and "rate_per_second" in fields:
        fail("--rate is the platform's to set, on its own account")
    elif type in _TAKE_A_KEY:
        fields["api_key"] = ask("api_key")
        fields["report_secret"] = os.environ.get(SOURCES["report_secret"]) or None
    return fields


def ask(secret: str) -> str:
    if value := os.environ.get(SOURCES[secret]):
        return value
    if not sys.stdin.isatty():
        fail(f"{_SECRETS[secret]} is needed. Set {SOURCES[secret]}")
    return str(typer.prompt(_SECRETS[secret], hide_input=True, err=True))
