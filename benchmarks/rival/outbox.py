"""An email outbox as one would write it on DBOS. It runs in DBOS's own virtual environment.

Each line of its input is a command, and gets one line in answer.
"""

# DBOS is not installed where mypy runs.
# mypy: ignore-errors

import json
import os
import sys
from typing import Any

import requests
from dbos import DBOS, SetWorkflowID

THREADS = 64
POLL_SECONDS = 0.01
# As many tries as Sendonce makes. The waits stand for a minute and then doubling, two hours in all.
TRIES = 8
MINUTE_SECONDS = 0.1

http = requests.Session()
http.trust_env = False
http.headers["Authorization"] = "Bearer re_rival"
http.mount("http://", requests.adapters.HTTPAdapter(pool_maxsize=THREADS))


@DBOS.step(retries_allowed=True, max_attempts=TRIES, interval_seconds=MINUTE_SECONDS, backoff_rate=2)
def call_provider(email: dict[str, Any]) -> str:
    headers = {"Idempotency-Key": DBOS.workflow_id}
    response = http.post(f"{os.environ['PROVIDER_URL']}/emails", json=email, headers=headers, timeout=15)
    response.raise_for_status()
    return str(response.json()["id"])


@DBOS.workflow()
def send(email: dict[str, Any]) -> str:
    return call_provider(email)


def main() -> None:
    DBOS(
        config={
            "name": "outbox",
            "application_version": "1",
            "system_database_url": os.environ["DATABASE_URL"],
            "run_migrations": "MIGRATED" not in os.environ,
            "max_executor_threads": THREADS,
            "log_level": "CRITICAL",
        }
    )
    DBOS.launch()
    queue = None
    for line in sys.stdin:
        answer: object = None
        match json.loads(line):
            case ["listen"]:
                queue = DBOS.register_queue(
                    "mail", worker_concurrency=THREADS, polling_interval_sec=POLL_SECONDS
                )
            case ["enqueue", emails] if queue:
                for id, email in emails.items():
                    with SetWorkflowID(id):
                        queue.enqueue(send, email)
            case ["send", id, email]:
                with SetWorkflowID(id):
                    send(email)
            case ["is_idle"]:
                answer = not DBOS.list_workflows(status=["ENQUEUED", "PENDING"], limit=1, load_input=False)
            case ["statuses"]:
                workflows = DBOS.list_workflows(load_input=False, load_output=False)
                answer = {workflow.workflow_id: workflow.status for workflow in workflows}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
