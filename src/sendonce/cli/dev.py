"""`sendonce dev`: the local stack, until it is told to stop."""

import gc
import json
import signal
import sys
import time
from contextlib import redirect_stdout, suppress
from functools import partial
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING, Annotated, NoReturn, TextIO

import typer

from sendonce.local.errors import StackError

if TYPE_CHECKING:
    from sendonce.local.stack import Stack

DEFAULT_PORT = 8725
OPEN_FILES = 10_240


def dev(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = DEFAULT_PORT,
    state: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keep data here. Without it, data ends with the process."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print only one line of JSON, when ready.")] = False,
    resend_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Send here, not to the built-in Resend simulator.")
    ] = None,
    arawa_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Send here, not to the built-in Arawa Mail simulator.")
    ] = None,
    postmark_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Send here, not to the built-in Postmark simulator.")
    ] = None,
    ses_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Send here, not to the built-in SES simulator.")
    ] = None,
    aws_endpoint: Annotated[
        str | None, typer.Option(metavar="URL", help="Create the resources in the AWS emulator at this URL.")
    ] = None,
    demo: Annotated[bool, typer.Option("--demo", help="First play a short story of lost answers.")] = False,
) -> None:
    """Run the whole application on 127.0.0.1, with no Docker and no AWS account."""
    if demo and (as_json or resend_url):
        _fail("--demo prints a story played on the built-in simulator. Leave out --json and --resend-url.")
    signal.signal(signal.SIGINT, _stop)
    signal.signal(signal.SIGTERM, _stop)
    _allow_many_sockets()
    # Starting makes many objects that all stay, and collecting among them is much of its time.
    gc.disable()
    out = sys.stdout
    # Whatever else a library prints must not come between a program and the ready line.
    with redirect_stdout(sys.stderr), suppress(KeyboardInterrupt):
        try:
            from sendonce.local.stack import Stack

            stack = Stack(
                port=port,
                state=state,
                resend_url=resend_url,
                arawa_url=arawa_url,
                postmark_url=postmark_url,
                ses_url=ses_url,
                aws_endpoint=aws_endpoint,
            )
            with stack:
                gc.freeze()
                gc.enable()
                _announce(stack, out, as_json, demo)
                while True:
                    # Short, because a signal that the kernel gives to another thread does not end a sleep.
                    time.sleep(0.1)
        except ModuleNotFoundError as error:
            if str(error.name).startswith("sendonce"):
                raise
            _fail(f"The local stack needs {error.name}. Install it with: pip install 'sendonce[local]'")
        except StackError as error:
            _fail(str(error))


def _announce(stack: "Stack", out: TextIO, as_json: bool, demo: bool) -> None:
    say = partial(print, file=out, flush=True)
    store = stack.demo_store()
    if as_json:
        ready = {
            "url": stack.url,
            "platform_key": stack.platform_key,
            "store_id": store.id,
            "store_key": store.key,
        }
        say(json.dumps(ready))
        return
    if demo:
        from sendonce.local.demo import play

        play(stack, say)
    email = json.dumps({"to": "mo@buyer.example", "subject": "Hello", "text": "Sent once."})
    authorization = f"-H 'Authorization: Bearer {store.key}'"
    say(
        f"Sendonce is running at {stack.url}\n\n"
        f"  Platform key  {stack.platform_key}\n"
        f"  Demo store    {store.id}\n"
        f"  Store key     {store.key}\n"
        f"  Log           {stack.log.path}\n\n"
        "Send an email, then see what the provider's simulator got:\n\n"
        f"  curl {stack.url}/v1/stores/{store.id}/outgoing-emails {authorization} "
        f"-H 'Content-Type: application/json' -d '{email}'\n\n"
        f"  curl {stack.url}/_sandbox/inbox {authorization}\n\n"
        "Press Ctrl+C to stop."
    )
    stack.log.on_line = _echo


def _echo(line: str) -> None:
    """Shows a log entry in short. Metrics, which have no level, stay in the file."""
    with suppress(ValueError, OSError):
        entry = json.loads(line)
        if isinstance(entry, dict) and "level" in entry:
            level, message = entry.pop("level"), entry.pop("message", "")
            details = (
                f"{name}={value}" for name, value in entry.items() if name not in ("service", "timestamp")
            )
            sys.stderr.write(f"{level:<7} {message}  {' '.join(details)}\n")


def _allow_many_sockets() -> None:
    if sys.platform != "win32":
        import resource

        # Every call to a hanging endpoint holds a socket, and the usual limit is 256 or 1,024.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _stop(number: int, _: FrameType | None) -> NoReturn:
    # A second signal ends the process at once.
    signal.signal(number, signal.SIG_DFL)
    raise KeyboardInterrupt


def _fail(message: str) -> NoReturn:
    typer.echo(message, err=True)
    raise typer.Exit(1)
