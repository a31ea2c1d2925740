"""When mail may take the backup. That it does so in time is judged in `delays`."""

from bisect import bisect_right

from sendonce_core.rules.durations import MINUTE
from tests.simulation.judge.calls import KEY, QUOTA, RATE, SENDER, UNREACHED
from tests.simulation.judge.delays import SLACK
from tests.simulation.judge.evidence import LIFETIME
from tests.simulation.judge.spells import DOWN, LONGEST_SILENCE


def only_trouble_leads_to_the_backup(ev):
    """Never the rate: the first account has given some other bad answer, and no good one since, or is missing."""
    for email in ev.emails.values():
        if call := next(filter(email.went_by_backup, email.dials), None):
            shop, made_at = email.ask.shop, email.revisions[0][0]
            spells = ev.spells(shop.first)
            has_cause = (
                any(
                    s.kind != RATE
                    and s.sender in (None, email.sender)
                    and s.start <= call.at
                    and s.end >= made_at - SLACK
                    for s in spells
                )
                or any(
                    each.about in (UNREACHED, KEY, QUOTA, SENDER)
                    for each in email.dials
                    if each.at <= call.at and each is not call
                )
                or any(
                    not store.provider
                    for store in ev.states("store", shop.id, email.ask.at - LIFETIME, call.at)
                )
            )
            ev.require(has_cause, "failover", f"{email.row.key} left a working account", *email.names)


def mail_returns_from_the_backup(ev):
    """Even with no mail waiting, the first account is asked again: a new email tries it once a probe is due."""
    for email in ev.emails.values() if ev.punctual else ():
        shop, made_at = email.ask.shop, email.revisions[0][0]
        if not email.dials or not email.went_by_backup(call := email.dials[0]):
            continue
        signs = ev.signs_of_life(shop.first)
        asked_at = max(signs[: bisect_right(signs, call.at + SLACK)], default=0)
        standing = [s for s in ev.spells(shop.first) if s.start <= call.at <= s.end + SLACK]
        # An outage's probes become rarer only when they fail.
        waits = [5 * MINUTE * 2 ** s.answers.total() for s in standing if s.kind == DOWN]
        longest = max([LONGEST_SILENCE[KEY], *(min(wait, LONGEST_SILENCE[DOWN]) for wait in waits)])
        is_missing = any(
            not store.provider for store in ev.states("store", shop.id, made_at - LIFETIME, call.at)
        )
        text = f"{email.row.key} took the backup when a probe was overdue"
        ev.require(is_missing or call.at - asked_at <= longest + SLACK, "failover", text, *email.names)


CHECKS = (only_trouble_leads_to_the_backup, mail_returns_from_the_backup)
