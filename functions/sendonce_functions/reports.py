"""`POST /reports/{store_id}`, and SES's events. A function of its own, so that a flood cannot crowd out sends."""

from typing import Any

import msgspec
from aws_lambda_powertools.utilities.typing import LambdaContext

from sendonce_core.emails.reports import apply_from, receive_report
from sendonce_core.providers import PROVIDERS
from sendonce_core.rules.records.stores import PLATFORM
from sendonce_core.telemetry import log_fault, logs_lambda_context
from sendonce_functions.batches import failures
from sendonce_functions.http import DEFAULT_HEADERS, as_rejection, error_body, error_headers, request_body
from sendonce_functions.wiring import runtime

# A message does not name its provider, so only one can report through the queue.
[_read_queued_reports] = filter(None, (each.traits.read_queued_reports for each in PROVIDERS.values()))


@logs_lambda_context
def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    if "Records" in event:
        # One after another: the events of one email come together, and would contend for its row.
        return failures(message["messageId"] for message in event["Records"] if not _is_applied(message))
    try:
        receive_report(runtime(), event["pathParameters"]["store_id"], event["headers"], request_body(event))
    except Exception as error:  # noqa: BLE001  Lambda would log the error's message, which may quote data.
        rejection = as_rejection(error)
        return _answer(rejection.status, error_body(rejection), error_headers(rejection))
    return _answer(200, {"received": True}, {})


def _is_applied(message: dict[str, Any]) -> bool:
    try:
        rt = runtime()
        for report in _read_queued_reports(message["body"], rt.clock.now()):
            apply_from(rt, PLATFORM, report)
    except Exception as error:  # noqa: BLE001  Lambda would log the error's message, which may quote data.
        log_fault("the event is left for its next delivery", error, message_id=message["messageId"])
        return False
    return True


def _answer(status: int, body: object, headers: dict[str, str]) -> dict[str, Any]:
    text = msgspec.json.encode(body).decode()
    return {
        "statusCode": status,
        "headers": DEFAULT_HEADERS | headers,
        "body": text,
        "isBase64Encoded": False,
    }
