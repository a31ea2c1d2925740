"""From a new interpreter to the first email at the provider: the sender as `sam build` makes it, and DBOS."""

import json
import platform
import subprocess
import tempfile
import uuid
from pathlib import Path
from statistics import median

from benchmarks import samples
from benchmarks.harness.cluster import Cluster, Store
from benchmarks.harness.processes import ROOT, running
from benchmarks.harness.remotes import now_ms
from benchmarks.harness.section import Run, Section
from benchmarks.rival.driver import interpreter, outbox
from benchmarks.rival.postgres import postgres

FUNCTION = "SendEmailFunction"
# Lambda's runtime client does no more than this before the handler runs.
BOOTSTRAP = """
import json, sys, types
from sendonce_functions.send_email import handler
context = types.SimpleNamespace(get_remaining_time_in_millis=lambda: 45_000, aws_request_id="cold")
handler(json.loads(sys.argv[1]), context)
"""


def measure(run: Run) -> Section:
    with tempfile.TemporaryDirectory() as project, Cluster(run.emulator) as cluster, postgres() as database:
        built, store = _built(Path(project)), cluster.make_store()
        url = database.url("cold")
        with outbox(url, cluster.resend.url) as migrating:
            migrating.ask("is_idle")

        def rival_ms() -> int:
            email, started = samples.in_resend_format(samples.receipt()), now_ms()
            # Its quickest way: the schema is ready, and the workflow runs at once, with no queue.
            with outbox(url, cluster.resend.url, migrated=True) as rival:
                rival.ask("send", str(uuid.uuid4()), email)
            return cluster.resend.simulator.inbox[-1].at - started

        _warming, *pairs = [
            (_sender_ms(cluster, store, built), rival_ms()) for _ in range(6 if run.quick else 26)
        ]
    ours, theirs = zip(*pairs, strict=True)
    ratio = round(median(one / other for one, other in pairs), 2)
    details = {"sendonce_ms": median(ours), "dbos_ms": median(theirs), "vs_dbos": ratio}
    return Section({"cold_start_vs_dbos": ratio}, details)


def _built(directory: Path) -> Path:
    """By the two Makefiles that `sam build` runs, for this machine's processor."""
    for source, target in (("layers/core", "CoreLayer"), ("functions", FUNCTION)):
        (directory / target).mkdir()
        settings = [f"ARTIFACTS_DIR={directory / target}", f"LAMBDA_MACHINE={platform.machine()}"]
        subprocess.run(["make", "--silent", f"build-{target}", *settings], cwd=ROOT / source, check=True)
    return directory


def _sender_ms(cluster: Cluster, store: Store, built: Path) -> int:
    id = cluster.call(store, "POST", "outgoing-emails", samples.with_intent(samples.receipt()))["id"]
    event = json.dumps({"Records": [{"messageId": "1", "body": f"email/{store.id}/{id}"}]})
    variables = {**cluster.environment, "PYTHONPATH": str(built / "CoreLayer" / "python")}
    # The rival's interpreter, without its packages.
    command = [interpreter(), "-B", "-S", "-c", BOOTSTRAP, event]
    inbox = cluster.resend.simulator.inbox
    before, started = len(inbox), now_ms()
    with running(command, variables, cwd=built / FUNCTION, stdout=subprocess.DEVNULL) as sender:
        sender.wait(60)
    [sent] = inbox[before:]
    return sent.at - started
