"""Run each minute."""

from aws_lambda_powertools.utilities.typing import LambdaContext

from sendonce_core.attempts.sweep import sweep
from sendonce_core.telemetry import logs_lambda_context
from sendonce_functions.batches import Event, stopped_at
from sendonce_functions.wiring import runtime


@logs_lambda_context
def handler(event: Event, context: LambdaContext) -> None:
    rt = runtime()
    sweep(rt, stopped_at(rt, context))
