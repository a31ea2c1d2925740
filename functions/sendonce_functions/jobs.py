"""Woken by the job queue: dispatchers, broadcasts, replays and the ends of long waits."""

from aws_lambda_powertools.utilities.typing import LambdaContext

from sendonce_core.operations.jobs import run_job
from sendonce_core.rules.rows import Key, Row, Work
from sendonce_core.telemetry import logs_lambda_context
from sendonce_functions.batches import Event, run_wakeups
from sendonce_functions.wiring import runtime


@logs_lambda_context
def handler(event: Event, context: LambdaContext) -> Event:
    def run(keys: list[Key[Work]]) -> list[Key[Row]]:
        # The mapping gives one message at a time, so that a long job holds up no other.
        for key in keys:
            run_job(runtime(), key)
        return []

    return run_wakeups(event, Work, run)
