"""`sendonce doctor`."""

import sys
from dataclasses import asdict
from typing import Annotated

import typer

from sendonce.cli.operate import Region, on_aws
from sendonce.cli.terminal import AsJson, Exit, StoreId, connect, say, say_json

commands = typer.Typer()


@commands.command()
def doctor(
    store: StoreId = None,
    stack: Annotated[
        str | None, typer.Option(metavar="NAME", help="Also check this stack, with your AWS credentials.")
    ] = None,
    region: Region = None,
    as_json: AsJson = False,
) -> None:
    """Check a deployment (with a platform key) and a store's set-up (with its admin key, or --store)."""
    from sendonce.operator import findings

    client = connect(store)
    is_platform = "platform" in client.me()["permissions"]
    found = [findings.Finding(True, "The API answers, and takes the key.")]
    if is_platform:
        found += findings.of_deployment(client)
    if store or not is_platform:
        found += findings.of_store(client)
    else:
        # Other stores may borrow the platform's account, but it need not have one.
        found += findings.of_accounts(client, needs_one=False)
    if stack:
        with on_aws(stack, region) as deployed:
            from sendonce.operator.aws_findings import of_account

            found += of_account(deployed)
    if as_json:
        say_json([asdict(finding) for finding in found])
    else:
        for finding in found:
            say(f"{'ok ' if finding.ok else 'FIX'}  {finding.message}", None if finding.ok else "red")
    if not all(finding.ok for finding in found):
        sys.exit(Exit.BAD_OUTCOME)
