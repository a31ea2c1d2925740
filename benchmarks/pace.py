"""Pace and isolation, in real time: three broadcasts at once; then one beside a store whose endpoint hangs."""

import gc
import time
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from benchmarks import pace_scale, samples
from benchmarks.harness.cluster import Cluster, Store
from benchmarks.harness.functions import Size
from benchmarks.harness.processes import wait_until
from benchmarks.harness.remotes import now_ms
from benchmarks.harness.section import Run, Section, percentile
from sendonce.local.simulators.faults import Fault
from sendonce.local.simulators.provider import Behaviour

RATES = (2, 10, 50)
CODES_AT_RATE = 10
WEBHOOKS = 50
PROBE_GAP_SECONDS = 0.15
PROBES_PER_CODE = 5
SIZES = {
    "SendEmailFunction": Size(processes=8, slots=4),
    "JobsFunction": Size(slots=6, niceness=15),
    "PostWebhookFunction": Size(slots=40, niceness=15),
}


def measure(run: Run) -> Section:
    """One after the other: the emulator is a single thread, which would be all that was measured."""
    with _without_collection(), Cluster(run.emulator, SIZES, remote_latency_ms=100) as cluster:
        stores = {rate: cluster.make_store(rate) for rate in RATES}
        bystander, signing_in = cluster.make_store(), cluster.make_store(CODES_AT_RATE)
        limits = {store.provider_key: rate for rate, store in stores.items()}
        limits[signing_in.provider_key] = CODES_AT_RATE
        cluster.resend.simulator.behaviour = Behaviour(rates=limits, reports=False)
        seconds, hanging_posts = (30, 1000) if run.quick else (60, 5000)
        with cluster.polling():
            # A process's first calls make its clients, which is a cold start and no part of pace.
            _probe(cluster, bystander, None, 6)
            idle, _ = _probe(cluster, bystander, None, seconds / 6)
            with _broadcasts(cluster, {store: rate * seconds for rate, store in stores.items()}):
                pass
        _queue_hanging_posts(cluster, hanging_posts)
        with cluster.polling(), _broadcasts(cluster, {signing_in: CODES_AT_RATE * seconds // 3}):
            busy, codes = _probe(cluster, bystander, signing_in, seconds / 3)
        rates = {str(rate): _use_of(cluster, store, rate) for rate, store in stores.items()}
        details = {
            "seconds": seconds,
            "rates": rates,
            "hanging_posts": hanging_posts,
            "hanging_calls_made": len(cluster.receiver.simulator.calls),
            "other_store_idle_ms": _spread(_latencies(cluster, idle)),
            "other_store_busy_ms": _spread(_latencies(cluster, busy)),
            "sign_in_code_ms": _spread(_latencies(cluster, codes)),
        }
    # The slot that is kept for sign-in codes takes a larger share of a lower rate.
    used = rates[str(max(RATES))]["used"]
    return Section({"pace_used": used}, details | pace_scale.measure(run))


@contextmanager
def _without_collection() -> Iterator[None]:
    """This process is the provider, and a pause for its garbage would look like calls that bunch up."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@contextmanager
def _broadcasts(cluster: Cluster, sizes: dict[Store, int]) -> Iterator[None]:
    """They are running inside, and have all gone afterwards."""
    expected = len(_broadcast_emails(cluster)) + sum(sizes.values())
    drafts = {store: _draft(cluster, store, size) for store, size in sizes.items()}
    for store, path in drafts.items():
        cluster.call(store, "POST", f"{path}/send", {})
    yield
    wait_until(lambda: len(_broadcast_emails(cluster)) >= expected, every=0.5)


def _broadcast_emails(cluster: Cluster) -> list[Any]:
    return [email for email in _inbox(cluster) if "List-Unsubscribe" in email.fields.get("headers", ())]


def _inbox(cluster: Cluster) -> list[Any]:
    return list(cluster.resend.simulator.inbox)


def _draft(cluster: Cluster, store: Store, recipients: int) -> str:
    cluster.call(store, "POST", "email-templates", pace_scale.newsletter())
    path = f"broadcasts/{cluster.call(store, 'POST', 'broadcasts', {'template': 'news'})['id']}"
    cluster.call(
        store, "POST", f"{path}/recipients", pace_scale.readers(0, recipients), content_type="text/csv"
    )
    return path


def _queue_hanging_posts(cluster: Cluster, count: int) -> None:
    """Over many webhooks, which is the harder case: each must be found slow by itself."""
    store = cluster.make_store()
    cluster.receiver.simulator.script.add(Fault(type="hang", times=None))
    for _ in range(WEBHOOKS):
        cluster.make_webhook(store)
    for _ in range(count // WEBHOOKS):
        cluster.call(store, "POST", "events", samples.event())


def _probe(
    cluster: Cluster, store: Store, signing_in: Store | None, seconds: float
) -> tuple[dict[str, int], dict[str, int]]:
    """When each single email, and each sign-in code, was asked for."""
    emails: dict[str, int] = {}
    codes: dict[str, int] = {}

    def send(asked: dict[str, int], to_store: Store, **fields: str) -> None:
        at = now_ms()
        asked[cluster.call(to_store, "POST", "outgoing-emails", samples.receipt() | fields)["id"]] = at

    end = time.monotonic() + seconds
    while time.monotonic() < end:
        send(emails, store)
        if signing_in and len(emails) % PROBES_PER_CODE == 0:
            send(codes, signing_in, type="customer_sign_in")
        time.sleep(PROBE_GAP_SECONDS)
    wait_until(lambda: {*emails, *codes} <= {email.idempotency_key for email in _inbox(cluster)}, every=0.2)
    return emails, codes


def _latencies(cluster: Cluster, asked: dict[str, int]) -> list[int]:
    return [
        email.at - asked[email.idempotency_key] for email in _inbox(cluster) if email.idempotency_key in asked
    ]


def _spread(latencies: Sequence[int]) -> dict[str, float]:
    return {"count": len(latencies), "p50": percentile(latencies, 0.5), "p99": percentile(latencies, 0.99)}


def _use_of(cluster: Cluster, store: Store, rate: int) -> dict[str, float]:
    """From the broadcast's first email to its last."""
    accepted = [email for email in _inbox(cluster) if email.api_key == store.provider_key]
    broadcast = [email.at for email in _broadcast_emails(cluster) if email.api_key == store.provider_key]
    times = sorted(email.at for email in accepted if min(broadcast) <= email.at <= max(broadcast))
    calls = [
        c for c in cluster.resend.simulator.calls if c.headers["authorization"].endswith(store.provider_key)
    ]
    # The simulator counts by whole seconds of the clock; a provider may count any second.
    over_in_any_second = sum(index - bisect_left(times, at - 999) >= rate for index, at in enumerate(times))
    return {
        "emails": len(times),
        "used": round((len(times) - 1) * 1000 / (times[-1] - times[0]) / rate, 3),
        "answered_429": round(sum(call.status == 429 for call in calls) / len(calls), 4),
        "over_a_sliding_second": round(over_in_any_second / len(times), 4),
    }
