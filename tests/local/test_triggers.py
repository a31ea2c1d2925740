"""Queue mappings and the schedule, with handlers that only do what each test tells them."""

from collections.abc import Callable
from typing import Any

import pytest

from sendonce.local.aws.queue import Queue
from sendonce.local.aws.sqs import Sqs
from sendonce.local.clock import MovableClock
from sendonce.local.deployment import FunctionSpec, QueueMapping, QueueSpec, Schedule
from sendonce.local.functions import Functions
from sendonce.local.poller import Poller
from sendonce.local.state import StateFile
from sendonce.local.ticker import Ticker

MINUTE = 60_000
DAY = 1440 * MINUTE

handler: Any = None


@pytest.fixture
def functions(clock: MovableClock, monkeypatch: pytest.MonkeyPatch) -> Callable[[Any], Functions]:
    def make(handle: Any) -> Functions:
        monkeypatch.setattr(f"{__name__}.handler", lambda event, _: handle(event))
        return Functions({"Work": FunctionSpec("Work", f"{__name__}.handler", 10**6, 128, {})}, clock, list)

    return make


@pytest.fixture
def mapped(clock: MovableClock, state: StateFile, functions: Any) -> Callable[..., Queue]:
    def make(handle: Any, max_concurrency: int = 200) -> Queue:
        work = QueueSpec(
            "work", "w", "arn:w", visibility_seconds=270, dead_letter_arn="arn:d", max_receives=3
        )
        queue = Sqs([work, QueueSpec("dead", "d", "arn:d")], clock, state).queues["work"]
        Poller(QueueMapping("Work", work, 10, max_concurrency, True), queue, functions(handle), clock).hold(
            False
        )
        return queue

    return make


def test_reported_failure_returns_after_visibility_then_is_a_dead_letter(
    clock: MovableClock, mapped: Any
) -> None:
    start = clock.now()
    seen: list[tuple[str, int]] = []

    def handle(event: Any) -> Any:
        seen.extend((record["body"], (clock.now() - start) // 270_000) for record in event["Records"])
        bad = [record["messageId"] for record in event["Records"] if record["body"] == "bad"]
        return {"batchItemFailures": [{"itemIdentifier": each} for each in bad]}

    queue = mapped(handle)
    queue.send([queue.message("good"), queue.message("bad")])
    clock.advance(DAY)
    assert seen == [("good", 0), ("bad", 0), ("bad", 1), ("bad", 2)]
    assert queue.messages() == []
    assert [message.body for message in queue.dead_letters.messages()] == ["bad"]
    clock.advance(3 * DAY)
    assert queue.dead_letters.messages() == []


@pytest.mark.parametrize(
    "handle", [lambda _: 1 / 0, lambda _: {"batchItemFailures": [{"itemIdentifier": "?"}]}]
)
def test_error_or_unknown_id_fails_the_whole_batch(clock: MovableClock, mapped: Any, handle: Any) -> None:
    queue = mapped(handle)
    queue.send([queue.message("a"), queue.message("b")])
    clock.advance(0)
    assert queue.counts()["in_flight"] == 2


def test_noisy_group_ramps_to_the_maximum_and_does_not_hold_up_another(
    clock: MovableClock, mapped: Any
) -> None:
    seen: list[str] = []

    def handle(event: Any) -> None:
        seen.append(event["Records"][0]["body"])
        if seen[-1] == "hangs":
            clock.sleep_until(clock.now() + DAY)

    queue = mapped(handle, max_concurrency=40)
    queue.send([queue.message("hangs", "noisy") for _ in range(1000)])
    clock.advance(2000)
    assert 10 <= seen.count("hangs") < 30
    queue.send([queue.message("quick", "quiet")])
    clock.advance(0)
    assert "quick" in seen
    clock.advance(MINUTE)
    assert seen.count("hangs") == 40


def test_a_batch_mixes_the_groups_that_are_ready(clock: MovableClock, mapped: Any) -> None:
    batches: list[list[str]] = []
    queue = mapped(lambda event: batches.append([record["body"] for record in event["Records"]]))
    queue.send([queue.message(group, group) for group in "aaaaaaaaab"])
    clock.advance(0)
    assert [sorted(batch) for batch in batches] == [list("aaaaaaaaab")]


def test_month_runs_only_the_ticks_with_work_and_the_last(clock: MovableClock, functions: Any) -> None:
    start = clock.now()
    minutes: list[int] = []

    def needed_from() -> int | None:
        return start + 100 * MINUTE + 30_000 if len(minutes) < 3 else None

    ticker = Ticker(
        Schedule("Work", 60),
        functions(lambda _: minutes.append((clock.now() - start) // MINUTE)),
        clock,
        needed_from,
    )
    ticker.start()
    clock.advance(30 * DAY)
    assert minutes == [0, 101, 102, 30 * 1440]
