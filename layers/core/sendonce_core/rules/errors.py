"""Faults. A provider's or an endpoint's answer is never one: those are values."""

from collections.abc import Sequence


class SendonceError(Exception):
    """Our own failure. Its message never holds content, so it may be logged."""


class Rejected(SendonceError):
    """The caller's fault: the same request will fail again."""

    def __init__(self, status: int, code: str, message: str, fields: Sequence[tuple[str, str]] = ()) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.message = message
        self.fields = fields


def invalid(field: str, error: str) -> Rejected:
    return invalid_fields([(field, error)])


def invalid_fields(fields: Sequence[tuple[str, str]]) -> Rejected:
    message = "; ".join(f"{field}: {error}" for field, error in fields)
    return Rejected(400, "validation_error", message, fields)


def too_large(field: str, error: str) -> Rejected:
    return Rejected(413, "too_large", f"{field}: {error}", [(field, error)])


def forbidden(message: str) -> Rejected:
    return Rejected(403, "forbidden", message)


def not_found(what: str) -> Rejected:
    return Rejected(404, "not_found", f"No such {what}")


def conflict(message: str, field: str | None = None) -> Rejected:
    return Rejected(409, "conflict", message, [(field, message)] if field else [])
