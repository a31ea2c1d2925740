"""The checks can fail: with any one safeguard taken away, they find the breach that it prevents."""

import pytest

from tests.simulation.crash_points import every_plan
from tests.simulation.safeguards import SAFEGUARDS
from tests.simulation.verdicts import verdict
from tests.simulation.workload import simulate


@pytest.mark.parametrize("name", SAFEGUARDS)
def test_removing_a_safeguard_is_caught(name):
    safeguard = SAFEGUARDS[name]
    with safeguard.removed:
        plans = every_plan(safeguard.story, idle_ticks=False, most=20_000)
        assert any(breach.rule == safeguard.rule for _, world in plans for breach in world.violations)


def test_a_seed_that_fails_shows_its_number_and_a_short_trace():
    with SAFEGUARDS["claim condition"].removed:
        reports = (verdict(f"Seed {seed}", simulate(seed)) for seed in range(20))
        heading, *trace = next(report for report in reports if " breaks P1: " in report).splitlines()

    assert heading.startswith("Seed ")
    assert sum("'sending'" in line for line in trace) >= 2
    assert len(trace) < 50
