"""The bad calls and kills of `faults`, on SES with its reports: by default, and with `send_again`.

It runs on the simulation's virtual clock, where the provider's events can reach the deployment's queue.
"""

from tests.simulation.faulty_ses import send_through_faults

from benchmarks.faults import CALLS_CUT_OFF, EMAILS, KILLS, counts, fault_for, recipients
from benchmarks.harness.section import Run, Section

CASES = {"default": {}, "send_again": {"if_unsure": "send_again"}}


def measure(run: Run) -> Section:
    addresses = recipients(EMAILS)
    details = {}
    for case, fields in CASES.items():
        provider, statuses = send_through_faults(addresses, fields, fault_for, KILLS, CALLS_CUT_OFF)
        details[case] = counts(provider, addresses, statuses)
    return Section(details=details)
