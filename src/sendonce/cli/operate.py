"""Commands that need the operator's AWS credentials."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

import typer

from sendonce.cli.terminal import AsJson, Exit, fail, say, show

if TYPE_CHECKING:
    from sendonce.operator.deployed import Deployed

commands = typer.Typer()

Stack = Annotated[str, typer.Option(metavar="NAME", help="The CloudFormation stack.")]
Region = Annotated[str | None, typer.Option(help="Its region. The default is your AWS profile's.")]


@contextmanager
def on_aws(stack: str, region: str | None) -> Iterator["Deployed"]:
    """Ends the command with one line if AWS refuses."""
    if not find_spec("pynamodb"):
        fail("This needs the aws extra. In a checkout, run: pip install '.[aws]'")
    from botocore.exceptions import BotoCoreError, ClientError
    from pynamodb.exceptions import PynamoDBException

    from sendonce.operator.deployed import find
    from sendonce_core.rules.errors import SendonceError

    try:
        yield find(stack, region)
    except (BotoCoreError, ClientError, PynamoDBException) as error:
        fail(f"AWS: {error}", Exit.UNAVAILABLE)
    except SendonceError as error:
        fail(str(error))


@commands.command("platform-key")
def platform_key(
    stack: Stack = "sendonce",
    region: Region = None,
    revoke_others: Annotated[
        bool, typer.Option("--revoke-others", help="Revoke every other platform key.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Make a platform key with your AWS credentials: the first one, or one in place of a lost one."""
    with on_aws(stack, region) as deployed:
        from sendonce.operator.platform_keys import new_platform_key

        key, revoked = new_platform_key(deployed.rt, revoke_others)
    answer = {"url": deployed.url, "platform_key": key, "revoked": revoked}
    show(answer, as_json, f"export SENDONCE_URL={deployed.url}", f"export SENDONCE_API_KEY={key}")
    say(f"Keep the key: it is stored only as a hash. Other platform keys revoked: {revoked}.", err=True)


@commands.command()
def restore(
    backup: Annotated[
        str, typer.Argument(metavar="TABLE", help="A table that DynamoDB restored from a backup.")
    ],
    stack: Stack = "sendonce",
    region: Region = None,
    with_keys: Annotated[
        bool,
        typer.Option("--with-keys", help="Bring back API keys too, even those revoked since the backup."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Copy what the live table has lost from a restored backup, without sending anything twice."""
    with on_aws(stack, region) as deployed:
        from sendonce.operator.backups import restore_from_table

        restored = restore_from_table(deployed, backup, with_keys)
    lines = [f"{count:>9,}  {kind}" for kind, count in sorted(restored.items())]
    show(restored, as_json, *(lines or ["The live table lacks nothing that can be restored."]))
