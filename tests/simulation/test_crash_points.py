import pytest

from tests.simulation import account_stories
from tests.simulation.crash_points import STORIES, every_plan
from tests.simulation.verdicts import verdict

# For each story. `make soak ARGS=--crash-points` goes much further.
MOST_CALLS = 4000
# These repeat most of the steps of the others.
MOST_CALLS_WITH_ACCOUNTS = 2000


@pytest.mark.parametrize("name", STORIES)
def test_no_mishap_at_any_call_breaks_a_rule(name):
    most = MOST_CALLS_WITH_ACCOUNTS if name in account_stories.STORIES else MOST_CALLS
    for plan, world in every_plan(name, idle_ticks=False, most=most):
        assert not world.violations, verdict(f"{name} with {plan}", world)
        assert all(world.trace.counts[mishap.value] == 1 for mishap in plan.values())
        assert plan or world.messages
