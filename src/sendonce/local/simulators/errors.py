"""The errors that a setting can choose: https://resend.com/docs/api-reference/errors

Arawa Mail documents none, so its simulator gives the same.
"""

from typing import Literal, NamedTuple


class Error(NamedTuple):
    status: int
    name: str
    message: str


KeyRefusal = Literal["unknown", "malformed", "invalid", "suspended", "inactive", "no_permission"]
KEY_REFUSALS: dict[KeyRefusal, Error] = {
    "unknown": Error(401, "validation_error", "API key is invalid"),
    "malformed": Error(400, "validation_error", "API key is invalid"),
    "invalid": Error(403, "invalid_api_key", "API key is invalid"),
    "suspended": Error(403, "suspended_api_key", "This API key is suspended."),
    "inactive": Error(403, "restricted_api_key", "This API key is not active."),
    "no_permission": Error(403, "invalid_permission", "This API key lacks the permission."),
}

ErrorName = Literal[
    "email_above_quota",
    "not_found",
    "method_not_allowed",
    "resource_locked",
    "missing_required_parameter",
    "invalid_parameter",
    "invalid_from_address",
    "invalid_access",
    "invalid_region",
    "security_error",
    "application_error",
    "internal_server_error",
    "service_unavailable",
]
_NAMED: dict[ErrorName, tuple[int, str]] = {
    "email_above_quota": (403, "This email was above the quota."),
    "not_found": (404, "The requested endpoint does not exist."),
    "method_not_allowed": (405, "Method is not allowed for the requested path."),
    "resource_locked": (409, "The resource is locked. Try again later."),
    "missing_required_parameter": (422, "A required parameter is missing."),
    "invalid_parameter": (422, "A parameter is not valid."),
    "invalid_from_address": (422, "Invalid `from` field."),
    "invalid_access": (422, "The access level is not valid."),
    "invalid_region": (422, "The region is not valid."),
    "security_error": (451, "The request was stopped for a reason of security."),
    "application_error": (500, "An unexpected error occurred."),
    "internal_server_error": (500, "An unexpected error occurred."),
    "service_unavailable": (503, "The service is unavailable."),
}
ERRORS = {name: Error(status, name, message) for name, (status, message) in _NAMED.items()}

MISSING_KEY = Error(401, "missing_api_key", "Missing API Key")
SEND_ONLY_KEY = Error(401, "restricted_api_key", "This API key is restricted to only send emails.")
SENDING_DISABLED = Error(403, "validation_error", "Sending is not enabled for this account.")
TEST_SENDER = Error(403, "validation_error", "You can only send testing emails to your own email address.")
RATE_LIMIT = Error(429, "rate_limit_exceeded", "Too many requests.")
QUOTAS = {
    period: Error(429, f"{period}_quota_exceeded", f"You have reached your {period} email quota.")
    for period in ("daily", "monthly")
}
