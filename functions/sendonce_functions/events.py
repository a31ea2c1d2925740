"""Woken by the events queue. A message that keeps failing goes to the dead-letter queue."""

from aws_lambda_powertools.utilities.data_classes import SQSEvent
from aws_lambda_powertools.utilities.typing import LambdaContext

from sendonce_core.aws.wakeups import Wakeup
from sendonce_core.clock import spread
from sendonce_core.rules.errors import Rejected, invalid
from sendonce_core.rules.records.stores import Store
from sendonce_core.rules.records.webhooks import Webhooks
from sendonce_core.rules.rows import Found
from sendonce_core.runtime import Runtime
from sendonce_core.telemetry import log, log_fault, logs_lambda_context
from sendonce_functions.batches import Event, failures
from sendonce_functions.inputs.events import MAX_EMAILS, QueuedEvent
from sendonce_functions.inputs.parsing import parse_json, validated
from sendonce_functions.wiring import runtime


@logs_lambda_context
def handler(event: Event, context: LambdaContext) -> Event:
    rt = runtime()
    bodies = {message.message_id: message.body.encode() for message in SQSEvent(event).records}
    readable = {id: parsed for id, body in bodies.items() if (parsed := _read(id, body))}
    store_ids = {parsed.store_id for parsed in readable.values()}
    facts = rt.table.get_many([*map(Store.key_for, store_ids), *map(Webhooks.key_for, store_ids)])
    done: set[str] = set()
    for group in _groups(readable):
        results = spread(rt.clock, lambda id: _handle(rt, facts, id, readable[id], bodies[id]), group)
        done.update(id for id, wakeups in zip(group, results, strict=True) if wakeups is not None)
        rt.wakeups.send(wakeup for wakeups in results for wakeup in wakeups or ())
    return failures(id for id in bodies if id not in done)


def _groups(events: dict[str, QueuedEvent]) -> list[list[str]]:
    """Events to handle at once, small ones first. The memory holds one full event's rendered emails, not ten."""
    groups: list[list[str]] = []
    emails = 0
    for id in sorted(events, key=lambda id: events[id].email_count):
        emails += events[id].email_count
        if not groups or emails > MAX_EMAILS:
            groups.append([])
            emails = events[id].email_count
        groups[-1].append(id)
    return groups


def _read(message_id: str, body: bytes) -> QueuedEvent | None:
    try:
        return validated(QueuedEvent, parse_json(body))
    except Rejected as error:
        _log_failure(message_id, error)
        return None


def _handle(
    rt: Runtime, facts: Found, message_id: str, event: QueuedEvent, body: bytes
) -> list[Wakeup] | None:
    try:
        store = facts.get(Store.key_for(event.store_id))
        if store is None:
            raise invalid("store_id", "no store has that id")
        return event.handle(rt, store, facts.or_blank(Webhooks.key_for(store.store_id)), body).wakeups
    except Exception as error:  # noqa: BLE001  One event's failure must not be its neighbours'.
        _log_failure(message_id, error)
        return None


def _log_failure(message_id: str, error: Exception) -> None:
    if isinstance(error, Rejected):
        log.error("event refused", extra={"message_id": message_id, "cause": error.message})
    else:
        log_fault("event left for its next delivery", error, message_id=message_id)
