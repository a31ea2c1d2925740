"""`POST /reports/{store_id}`. A function of its own, so that a flood of reports cannot crowd out sends."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from sendonce_core.emails.reports import receive_report
from sendonce_functions.http import as_rejection, error_response, json_response, request_body
from sendonce_functions.wiring import runtime

PATH = "/reports/{store_id}"


def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    try:
        return json_response(take_report(event, event["pathParameters"]["store_id"])).payload()
    except Exception as error:  # noqa: BLE001  Lambda would log the error's message, which may quote data.
        return error_response(as_rejection(error)).payload()


def take_report(event: dict[str, Any], store_id: str) -> dict[str, bool]:
    """Take a signed report from Resend. One that is not about this store's mail changes nothing."""
    receive_report(runtime(), store_id, event["headers"], request_body(event))
    return {"received": True}
