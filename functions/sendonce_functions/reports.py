"""`POST /reports/{store_id}`. A function of its own, so that a flood of reports cannot crowd out sends."""

from typing import Any

import msgspec
from aws_lambda_powertools.utilities.typing import LambdaContext

from sendonce_core.emails.reports import receive_report
from sendonce_core.telemetry import logs_lambda_context
from sendonce_functions.http import DEFAULT_HEADERS, as_rejection, error_body, error_headers, request_body
from sendonce_functions.wiring import runtime


@logs_lambda_context
def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    try:
        receive_report(runtime(), event["pathParameters"]["store_id"], event["headers"], request_body(event))
    except Exception as error:  # noqa: BLE001  Lambda would log the error's message, which may quote data.
        rejection = as_rejection(error)
        return _answer(rejection.status, error_body(rejection), error_headers(rejection))
    return _answer(200, {"received": True}, {})


def _answer(status: int, body: object, headers: dict[str, str]) -> dict[str, Any]:
    text = msgspec.json.encode(body).decode()
    return {
        "statusCode": status,
        "headers": DEFAULT_HEADERS | headers,
        "body": text,
        "isBase64Encoded": False,
    }
