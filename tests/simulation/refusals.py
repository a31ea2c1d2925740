"""The ways in which each provider refuses an account."""

from sendonce.local.simulators.errors import ERRORS, KEY_REFUSALS, QUOTAS
from sendonce.local.simulators.faults import Fault


def fault_of(error):
    """In JSON whatever the simulator's settings, since some errors are known only by their name or message."""
    body = {"statusCode": error.status, "name": error.name, "message": error.message}
    return Fault(status=error.status, body=body)


def key_refusals(type):
    if type == "postmark":
        return [Fault(status=401), Fault(status=404), Fault(status=422, name="413")]
    if type == "smtp":
        return [Fault(status=401)]
    if type == "ses":
        return [Fault(status=403), Fault(status=404), Fault(status=400, message="Sending paused.")]
    return [*map(fault_of, (*KEY_REFUSALS.values(), ERRORS["not_found"], ERRORS["method_not_allowed"]))]


def quota_refusals(type):
    if type == "postmark":
        return [Fault(status=422, name="405")]
    if type in ("ses", "smtp"):
        return [Fault(status=429, message="Daily message quota exceeded.")]
    return [*map(fault_of, QUOTAS.values())]
