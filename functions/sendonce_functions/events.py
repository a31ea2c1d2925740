"""Woken by the events queue. A message that keeps failing goes to the dead-letter queue.

A batch mixes stores, and each store's events have threads of their own, so that slow ones delay no other store.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from aws_lambda_powertools.utilities.data_classes import SQSEvent
from aws_lambda_powertools.utilities.typing import LambdaContext

from sendonce_core.attempts.creating import wakeups_of
from sendonce_core.aws.wakeups import Wakeup
from sendonce_core.events.accept import EventRequest
from sendonce_core.events.handle import STORED_AT_ONCE, handle_in_part, handle_posts
from sendonce_core.rules.durations import SECOND
from sendonce_core.rules.errors import Rejected, invalid
from sendonce_core.rules.records.stores import Store
from sendonce_core.rules.records.webhooks import Webhooks
from sendonce_core.rules.rows import Found
from sendonce_core.runtime import Runtime
from sendonce_core.telemetry import log, log_fault, logs_lambda_context
from sendonce_functions.batches import Event, failures, stopped_at
from sendonce_functions.inputs.events import QueuedEvent, with_only_emails
from sendonce_functions.inputs.parsing import parse_json, validated
from sendonce_functions.wiring import runtime

# For the renders under way, storing their emails, and putting the rest back on the queue.
TIME_TO_FINISH = 30 * SECOND


@dataclass(frozen=True, slots=True)
class _Message:
    id: str
    queue_arn: str
    body: bytes
    event: QueuedEvent


@logs_lambda_context
def handler(event: Event, context: LambdaContext) -> Event:
    rt = runtime()
    batch = _Batch(rt, stopped_at(rt, context) - TIME_TO_FINISH)
    messages = []
    for record in SQSEvent(event).records:
        with batch.handling(record.message_id):
            body = record.body.encode()
            parsed = validated(QueuedEvent, parse_json(body))
            messages.append(_Message(record.message_id, record.event_source_arn, body, parsed))
    batch.run(messages)
    return failures(batch.failed)


@dataclass
class _Batch:
    rt: Runtime
    # No render starts after this.
    until: int
    failed: list[str] = field(default_factory=list)

    def run(self, messages: Sequence[_Message]) -> None:
        store_ids = {message.event.store_id for message in messages}
        facts = self.rt.table.get_many([*map(Store.key_for, store_ids), *map(Webhooks.key_for, store_ids)])
        with_emails: dict[str, list[_Message]] = defaultdict(list)
        without_emails: dict[str, list[_Message]] = defaultdict(list)
        for message in sorted(messages, key=lambda message: message.event.email_count):
            (with_emails if message.event.emails else without_emails)[message.event.store_id].append(message)
        # The stores share the function's memory.
        at_once = max(1, STORED_AT_ONCE // max(1, len(with_emails)))
        steps: list[Callable[[], None]] = [
            *(partial(self._post_together, own, facts) for own in without_emails.values()),
            *(partial(self._mail_in_turn, own, facts, at_once) for own in with_emails.values()),
        ]
        self.rt.clock.each(lambda step: step(), steps)

    @contextmanager
    def handling(self, message_id: str) -> Iterator[None]:
        try:
            yield
        except Rejected as error:
            log.error("event refused", extra={"message_id": message_id, "cause": error.message})
            self.failed.append(message_id)
        except Exception as error:  # noqa: BLE001  One event's failure must not be its neighbours'.
            log_fault("event left for its next delivery", error, message_id=message_id)
            self.failed.append(message_id)

    def _post_together(self, messages: Sequence[_Message], facts: Found) -> None:
        wakeups: list[Wakeup] = []

        def post(message: _Message) -> None:
            with self.handling(message.id):
                wakeups.extend(wakeups_of(handle_posts(self.rt, self._request(message, facts))))

        self.rt.clock.each(post, messages)
        self.rt.wakeups.send(wakeups)

    def _mail_in_turn(self, messages: Sequence[_Message], facts: Found, stored_at_once: int) -> None:
        """One at a time, since a store with nine threads rendering would take nine tenths of the CPU."""
        for message in messages:
            with self.handling(message.id):
                if self.rt.clock.now() >= self.until:
                    left = set(range(len(message.event.emails or ())))
                else:
                    left = handle_in_part(self.rt, self._request(message, facts), self.until, stored_at_once)
                if left:
                    body = with_only_emails(message.body, left)
                    self.rt.wakeups.requeue_event(message.queue_arn, message.event.store_id, body)

    def _request(self, message: _Message, facts: Found) -> EventRequest:
        store = facts.get(Store.key_for(message.event.store_id))
        if store is None:
            raise invalid("store_id", "no store has that id")
        webhooks = facts.or_blank(Webhooks.key_for(store.store_id))
        return message.event.request(store, webhooks, message.body, self.rt.clock.now())
