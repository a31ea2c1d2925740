"""Time and peak memory of every route and handler."""

from collections import defaultdict
from statistics import median
from typing import Any

from benchmarks import tour
from benchmarks.harness.cluster import Cluster
from benchmarks.harness.functions import Size
from benchmarks.harness.records import Invocation
from benchmarks.harness.section import Run, Section
from sendonce_functions.api import app

FUNCTIONS = ("Reports", "Events", "SendEmail", "PostWebhook", "Jobs", "Sweep")


def measure(run: Run) -> Section:
    with Cluster(run.emulator, {f"{name}Function": Size() for name in FUNCTIONS}) as cluster:
        small = _small(cluster, 1 if run.quick else 7)
        store, large = cluster.make_store(), {}
        for name, work in tour.large_inputs(cluster, store).items():
            cluster.take_invocations()
            work()
            cluster.drain()
            # Any job is left over from the small inputs' broadcasts.
            large[name] = _totals(
                [each for each in cluster.take_invocations() if each.function != "JobsFunction"]
            )
        peaks = {name: round(function.peak_mb()) for name, function in cluster.functions.items()}
    missed = sorted({_name(route.method, route.openapi_path) for route in app.routes} - small.keys())
    return Section(details={"small": small, "large": large, "peak_mb": peaks, "routes_not_timed": missed})


def _small(cluster: Cluster, rounds: int) -> dict[str, dict[str, float]]:
    seen: dict[str, list[Invocation]] = defaultdict(list)
    for number in range(rounds + 1):
        tour.small_inputs(cluster, cluster.make_store())
        invocations = cluster.take_invocations()
        # The first round warms the functions.
        for invocation in invocations if number else ():
            seen[_route_of(invocation.request) or invocation.function].append(invocation)
    return {
        name: {
            "cpu_ms": round(median(each.cpu_ms for each in invocations), 1),
            "wall_ms": round(median(each.wall_ms for each in invocations), 1),
        }
        for name, invocations in seen.items()
    }


def _totals(invocations: list[Invocation]) -> dict[str, Any]:
    totals = {}
    for function in dict.fromkeys(invocation.function for invocation in invocations):
        own = [invocation for invocation in invocations if invocation.function == function]
        totals[function] = {
            "cpu_ms": round(sum(each.cpu_ms for each in own), 1),
            "wall_ms": round(sum(each.wall_ms for each in own), 1),
        }
    return totals


def _route_of(request: tuple[str, str] | None) -> str | None:
    if request is None:
        return None
    method, path = request
    matching = (r for r in app.routes if r.method == method and r.rule.match(path))
    return next((_name(route.method, route.openapi_path) for route in matching), None)


def _name(method: str, path: str) -> str:
    return f"{method} {path.removeprefix('/v1/stores/{store_id}/')}"
