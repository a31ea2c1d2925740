"""Lambda's event source mapping: gives a queue's messages to its function, fairly among message groups.

As on SQS, a batch holds messages of any groups that are ready.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

from sendonce.local.aws.queue import Message, Queue
from sendonce.local.clock import Alarm, MovableClock
from sendonce.local.deployment import QueueMapping
from sendonce.local.functions import Functions
from sendonce.local.payloads import failed_ids, sqs_event

# SQS calls a group noisy from 30 messages in flight.
NOISY_FROM = 30
# Beyond that a group grows as Lambda does, by 300 batches a minute.
RAMP_STEP_MS = 200
# More threads do not help a process that is short of CPU, and they slow every other group.
BUSY_SHARE_OF_CPU = 0.6


@dataclass
class _Load:
    in_flight: int = 0
    next_step_at: int = 0


class Poller:
    def __init__(
        self,
        mapping: QueueMapping,
        queue: Queue,
        functions: Functions,
        clock: MovableClock,
        is_congested: Callable[[], bool] = lambda: False,
    ) -> None:
        self._is_congested = is_congested
        self._mapping = mapping
        self._queue = queue
        self._functions = functions
        self._clock = clock
        self._lock = threading.Lock()
        self._loads: dict[str, _Load] = {}
        self._running = 0
        self._held = True
        self._alarm = Alarm(clock, self._dispatch)
        queue.on_ready = self._dispatch

    def hold(self, held: bool = True) -> None:
        """While held, as it is at first, messages stay in the queue."""
        self._held = held
        self._dispatch()

    def _dispatch(self, keeping_their_place: Collection[str] = ()) -> None:
        keeping = set(keeping_their_place)
        with self._lock:
            while not self._held and self._running < self._mapping.max_concurrency:
                groups = self._quietest_first(keeping)
                if not groups:
                    return
                if batch := self._receive(groups):
                    for message in batch:
                        self._loads.setdefault(message.group, _Load()).in_flight += 1
                    taken = {message.group for message in batch}
                    for group in taken - keeping:
                        self._loads[group].next_step_at = self._clock.now() + RAMP_STEP_MS
                    keeping -= taken
                    self._running += 1
                    self._clock.spawn(partial(self._run, batch))

    def _quietest_first(self, keeping_their_place: Collection[str]) -> list[str]:
        """The groups that may have a message taken now."""
        now, allowed = self._clock.now(), {}
        for group in self._queue.ready_groups():
            if (load := self._loads.get(group)) is None:
                allowed[group] = 0
                continue
            if load.next_step_at <= now and self._is_congested():
                # The batches in flight are waiting for the table, and more would only lengthen its line.
                load.next_step_at = now + RAMP_STEP_MS
            if load.in_flight < NOISY_FROM or load.next_step_at <= now or group in keeping_their_place:
                allowed[group] = load.in_flight
            else:
                self._alarm.no_later_than(load.next_step_at)
        return sorted(allowed, key=allowed.__getitem__)

    def _receive(self, groups: list[str]) -> list[Message]:
        """One message from each group in turn, until the batch is full."""
        batch: list[Message] = []
        turns = deque(groups)
        while turns and len(batch) < self._mapping.batch_size:
            group = turns.popleft()
            if received := self._queue.receive(group, 1):
                batch += received
                turns.append(group)
        return batch

    def _run(self, batch: list[Message]) -> None:
        started_at, cpu_seconds = self._clock.now(), time.process_time()
        try:
            returned, answer = self._functions.try_invoke(
                self._mapping.function, sqs_event(self._queue.spec.arn, batch), batch[0].group
            )
            if not returned:
                self._queue.finish(batch, {message.id for message in batch})
            else:
                self._queue.finish(batch, failed_ids(answer, batch) if self._mapping.partial_failures else ())
        finally:
            with self._lock:
                self._running -= 1
                for message in batch:
                    self._loads[message.group].in_flight -= 1
                    if not self._loads[message.group].in_flight:
                        del self._loads[message.group]
        cpu_ms = (time.process_time() - cpu_seconds) * 1000
        mostly_waited = cpu_ms < BUSY_SHARE_OF_CPU * (self._clock.now() - started_at)
        self._dispatch([message.group for message in batch] if mostly_waited else ())
