"""Many stores on the platform's account, on the simulation's virtual clock, so a busy machine changes nothing."""

from tests.simulation.lending import share_an_account

from benchmarks.harness.section import Run, Section

STORES = 300
BACKLOGS = 20
# How many emails a second the other stores send between them.
QUIET_RATES = (1, 5, 10)
QUICK_QUIET_RATES = (5,)


def measure(run: Run) -> Section:
    seconds, rates = (60, QUICK_QUIET_RATES) if run.quick else (120, QUIET_RATES)
    cases = {str(rate): share_an_account(STORES, BACKLOGS, rate, seconds) for rate in rates}
    return Section(details={"seconds": seconds, "by_quiet_rate": cases})
