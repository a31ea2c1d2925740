"""Providers' reports. A function of its own takes them, so that a flood cannot crowd out sends."""

from typing import Annotated, Any

from aws_lambda_powertools.event_handler.openapi.params import Header

from sendonce_functions.api.calls import PUBLIC, OwnBody
from sendonce_functions.api.emails import EXAMPLE_EMAIL_ID
from sendonce_functions.api.resolver import HttpEvent, Resource
from sendonce_functions.api.stores import EXAMPLE_STORE_ID

# Only the OpenAPI document includes this router.
router = Resource()
Signed = Annotated[str | None, Header(description="Set by Resend, which signs with `report_secret`")]
Basic = Annotated[
    str | None,
    Header(description="Set by Postmark: Basic authentication, with `report_secret` as the password"),
]
_DELIVERY = {
    "type": "email.delivered",
    "created_at": "2026-03-01T08:00:02.000Z",
    "data": {
        "email_id": "49a3999c-0ce1-4ea6-ab68-afcd6dc2e794",
        "to": ["mo@buyer.example"],
        "tags": {"sendonce": f"deployment_{EXAMPLE_STORE_ID}_{EXAMPLE_EMAIL_ID}"},
    },
}
Report = Annotated[HttpEvent, OwnBody(dict[str, Any], {"A delivery": _DELIVERY})]


@router.post("/reports/<store_id>", security=PUBLIC)
def take_report(
    report: Report,
    svix_id: Signed = None,
    svix_timestamp: Signed = None,
    svix_signature: Signed = None,
    authorization: Basic = None,
) -> dict[str, bool]:
    """Take a report from Resend or Postmark. One that is not about this store's mail changes nothing."""
    raise AssertionError("the reports function serves this route")
