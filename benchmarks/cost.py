"""What a message costs: every call that the real handlers make for it, metered and priced."""

import json
import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from benchmarks import samples
from benchmarks.harness.cluster import Cluster, Store
from benchmarks.harness.functions import Size
from benchmarks.harness.processes import wait_until
from benchmarks.harness.records import Conditions, Invocation
from benchmarks.harness.section import Run, Section
from benchmarks.meter import Meter, Units, queue_requests
from benchmarks.prices import DATA_OUT_BYTE, MILLION, bill

AWS_LATENCY_MS = 5
REMOTE_LATENCY_MS = 100
# Lambda gives a function one whole core at this memory, and a share of one below it.
MB_FOR_A_CORE = 1769
# Lambda's own START, END and REPORT lines, with the 26 bytes that CloudWatch adds to each.
PLATFORM_LOG_BYTES = 350
MONTH_SECONDS = 730 * 3600
# Lambda keeps this many 20-second long polls open on each queue, even an empty one.
IDLE_POLLS_PER_SECOND = 5 / 20
HEADLINE = ("posts_queue", "posts_http", "emails", "broadcast")
FUNCTIONS = [f"{name}Function" for name in ("SendEmail", "PostWebhook", "Events", "Reports", "Jobs", "Sweep")]
BROADCAST_RATE = 10
# Resend's default.
SLOW_RATE = 2
SLEEPING_SENDERS = 4


class Account:
    """Meters everything that a cluster does."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self._meter = Meter(cluster.template["Resources"]["Table"]["Properties"])
        self._units: Counter[str] = Counter()
        self._bytes_sent = 0

    def per_message(
        self, work: Callable[[int], object], batch: int, repeats: int, first_batch: int | None = None
    ) -> dict[str, Any]:
        """`work` takes in `batch` messages. A first round warms the functions, and is left out."""
        for number in range(repeats + 1):
            work(first_batch if first_batch and number == 0 else batch)
            self.cluster.drain()
            self._collect()
            if number == 0:
                self._units.clear()
        units = {name: total / (batch * repeats) for name, total in sorted(self._units.items())}
        return {
            **_priced(units, MILLION),
            "usd_data_out": round(units["bytes_out"] * DATA_OUT_BYTE * MILLION, 2),
        }

    def enqueue(self, events: Sequence[object]) -> None:
        """The producer's requests are on the same bill."""
        for start in range(0, len(events), 10):
            self.cluster.enqueue_events(some := events[start : start + 10])
            self._units.update(queue_requests(len(json.dumps(some)), fair=False))

    def _collect(self) -> None:
        calls = [*self.cluster.resend.simulator.calls, *self.cluster.receiver.simulator.calls]
        sent = sum(len(call.body) + len(json.dumps(dict(call.headers))) for call in calls)
        self._units["bytes_out"] += sent - self._bytes_sent
        self._bytes_sent = sent
        for invocation in self.cluster.take_invocations():
            self._units.update(self._meter.measure(invocation.calls))
            self._units.update(self._running(invocation))

    def _running(self, invocation: Invocation) -> Units:
        deployment = self.cluster.deployment
        memory_mb = deployment.functions[invocation.function].memory_mb
        # As if no computing overlapped any waiting, which errs on the dear side.
        duration_ms = invocation.wall_ms + invocation.cpu_ms * max(0, MB_FOR_A_CORE / memory_mb - 1)
        # The mapping receives and deletes ten messages at a time. Only wake-ups are on fair queues.
        polls = 2 * math.ceil(invocation.messages / 10)
        is_request = any(route.function == invocation.function for route in deployment.routes)
        return {
            "invocations": 1,
            "gb_seconds": math.ceil(duration_ms) / 1000 * memory_mb / 1024,
            "log_bytes": invocation.log_bytes + PLATFORM_LOG_BYTES,
            "http_requests": is_request,
            "bytes_out": len(invocation.answer["body"] or "") if is_request else 0,
            "queue_requests": polls,
            "fair_queue_requests": 0 if invocation.function == "EventsFunction" else polls,
        }


def measure(run: Run) -> Section:
    with _cluster(run, dict.fromkeys(FUNCTIONS, Size())) as cluster:
        account, store = Account(cluster), cluster.make_store()
        cluster.make_webhook(store)
        full = max(mapping.batch_size for mapping in cluster.mappings.values())
        repeats = 1 if run.quick else 5
        # First, since later the sweep would still find work of the other measures to tidy.
        details: dict[str, Any] = {"idle_month": _idle_month(account)}
        for name, work in _ways_in(account, store).items():
            details[name] = {"full_batches": account.per_message(work, max(full, 20), repeats)}
            if "batch" not in name:
                details[name]["trickle"] = account.per_message(work, 1, 3 * repeats)
        # Here each sender sleeps until its email's slot, and reads its facts again.
        paced = _ways_in(account, cluster.make_store(rate_per_second=10))["emails"]
        details["emails_at_ten_a_second"] = {"full_batches": account.per_message(paced, 20, repeats)}
        sent = iter(cluster.resend.simulator.inbox)
        details["reports"] = account.per_message(lambda _: cluster.report(store, next(sent)), 1, 10 * repeats)
        details["broadcast"] = {"full_batches": _broadcast(account, 200 if run.quick else 1000)}
    details["emails_paced_one_at_a_time"] = {"trickle": _paced_one_at_a_time(run, repeats)}
    headline = {f"usd_per_million_{name}": details[name]["full_batches"]["usd"] for name in HEADLINE}
    headline["usd_per_million_emails_paced"] = details["emails_paced_one_at_a_time"]["trickle"]["usd"]
    return Section({**headline, "usd_idle_month": details["idle_month"]["usd"]}, details)


def _cluster(run: Run, sizes: dict[str, Size]) -> Cluster:
    return Cluster(run.emulator, sizes, Conditions(AWS_LATENCY_MS, keep_calls=True), REMOTE_LATENCY_MS)


def _broadcast(account: Account, recipients: int) -> dict[str, Any]:
    """From the draft and its upload to a look at the counts at the end, with one sender at a time."""
    cluster = account.cluster
    store, inbox = cluster.make_store(BROADCAST_RATE), cluster.resend.simulator.inbox
    template = cluster.call(store, "POST", "email-templates", samples.newsletter())["key"]

    def send(count: int) -> None:
        expected, readers = len(inbox) + count, samples.readers(count)
        path = f"broadcasts/{cluster.call(store, 'POST', 'broadcasts', {'template': template})['id']}"
        cluster.call(store, "POST", f"{path}/recipients", readers, content_type="text/csv")
        cluster.call(store, "POST", f"{path}/send", {})

        def all_have_gone() -> bool:
            cluster.drain()
            return len(inbox) >= expected

        wait_until(all_have_gone, seconds=count)
        cluster.call(store, "GET", path)

    return account.per_message(send, recipients, 1, first_batch=10)


def _paced_one_at_a_time(run: Run, repeats: int) -> dict[str, Any]:
    """Short bursts at twice the account's rate. Each email has a sender to itself, which sleeps until its slot."""
    with _cluster(run, {"SendEmailFunction": Size(SLEEPING_SENDERS), "JobsFunction": Size()}) as cluster:
        account, inbox = Account(cluster), cluster.resend.simulator.inbox
        send = _ways_in(account, cluster.make_store(SLOW_RATE))["emails"]

        def burst(count: int) -> None:
            expected, started = len(inbox) + count, time.monotonic()
            for number in range(count):
                time.sleep(max(0, started + number / (2 * SLOW_RATE) - time.monotonic()))
                send(1)
            wait_until(lambda: len(inbox) >= expected)
            # For the last senders to record their answers, and the account's second to pass.
            time.sleep(1)

        with cluster.polling():
            return account.per_message(burst, 2 * SLEEPING_SENDERS, repeats)


def _ways_in(account: Account, store: Store) -> dict[str, Callable[[int], None]]:
    cluster = account.cluster

    def one_by_one(path: str, make: Callable[[], object]) -> Callable[[int], None]:
        def work(count: int) -> None:
            for _ in range(count):
                cluster.call(store, "POST", path, make())

        return work

    def in_a_batch(count: int) -> None:
        emails = [samples.in_resend_format(samples.with_intent(samples.receipt())) for _ in range(count)]
        cluster.call(store, "POST", "/emails/batch", emails)

    return {
        "posts_queue": lambda count: account.enqueue(
            [{**samples.event(), "store_id": store.id} for _ in range(count)]
        ),
        "posts_http": one_by_one("events", samples.event),
        "emails": one_by_one("outgoing-emails", lambda: samples.with_intent(samples.receipt())),
        "emails_without_intent": one_by_one("outgoing-emails", samples.receipt),
        "short_emails": one_by_one("outgoing-emails", lambda: samples.with_intent(samples.sign_in_code())),
        "emails_by_batch_route": in_a_batch,
    }


def _idle_month(account: Account) -> dict[str, Any]:
    cluster = account.cluster
    [schedule] = cluster.deployment.schedules
    sweep = account.per_message(lambda _: cluster.invoke(schedule.function, {}), 1, 5)["units"]
    units = {name: each * MONTH_SECONDS / schedule.period_seconds for name, each in sweep.items()}
    polls = IDLE_POLLS_PER_SECOND * MONTH_SECONDS
    units["queue_requests"] += len(cluster.deployment.mappings) * polls
    # A metric is billed for the hours in which it is written, and only the sweep's is written when idle.
    units["custom_metrics"] = 1

    def priced(resources: Sequence[dict[str, Any]], with_dashboards: bool = False) -> dict[str, Any]:
        def all_of(kind: str) -> list[dict[str, Any]]:
            return [resource["Properties"] for resource in resources if resource["Type"] == kind]

        standing = {
            "queue_requests": units["queue_requests"]
            + len(all_of("AWS::Lambda::EventSourceMapping")) * polls,
            "kms_keys": len(all_of("AWS::KMS::Key")),
            "alarm_metrics": sum(
                sum("MetricStat" in metric for metric in alarm.get("Metrics", [])) or 1
                for alarm in all_of("AWS::CloudWatch::Alarm")
            ),
        }
        # An account's first three dashboards are free.
        if with_dashboards:
            standing["dashboards"] = len(all_of("AWS::CloudWatch::Dashboard"))
        return _priced(units | standing, 1)

    with_ses = list(cluster.template["Resources"].values())
    by_default = [resource for resource in with_ses if resource.get("Condition") != "HasSes"]
    return {
        **priced(by_default),
        "usd_with_ses": priced(with_ses)["usd"],
        "usd_with_a_paid_dashboard": priced(by_default, with_dashboards=True)["usd"],
    }


def _priced(units: Units, times: float) -> dict[str, Any]:
    lines = bill(units, times)
    return {
        "usd": round(sum(lines.values()), 2),
        "lines": lines,
        "units": {name: round(each, 4) for name, each in units.items()},
    }
