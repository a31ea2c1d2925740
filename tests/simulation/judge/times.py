"""The rules about time, which can be kept only while AWS is in good order."""

from collections import Counter
from itertools import pairwise

from sendonce_core.rules.durations import MINUTE, SECOND
from tests.simulation.judge.causes import EXEMPT
from tests.simulation.outside import WELL


def held_mail_ends_within_five_minutes(ev):
    for email in ev.emails.values():
        row = email.row
        late = (row.finished_at or 0) - max(row.send_before or float("inf"), row.created_at)
        ev.require(late <= 5 * MINUTE, "deadline", f"{row.key} ended {late} ms late", *email.names)
        changes = [at for at, _ in ev.world.revisions["store"][row.store_id, ""]]
        for (since, revision), (until, _) in pairwise(email.revisions):
            for start in (max(since, at) for at in changes if revision.parked and row.type not in EXEMPT):
                stores = ev.states("store", row.store_id, start + 1, start + 5 * MINUTE)
                kept = until > start + 5 * MINUTE and all(s.closing or not s.plan_access for s in stores)
                ev.require(not kept, "deadline", f"{row.key} outlasted its store", *email.names)


def no_store_delays_another(ev):
    bystanders = [shop.id for shop in ev.callers.shops if shop.name == WELL]
    for message in (*ev.emails.values(), *ev.posts.values()):
        row = message.row
        if row.store_id in bystanders:
            asked_at = (message.ask or ev.callers.asks[row.event_id]).at
            prompt = message.tries and message.tries[0].at < asked_at + SECOND
            ev.require(prompt, "P5", f"{row.key} was delayed", *message.names)


def accounts_keep_their_rate(ev):
    """A lent account has one rate for all who use it."""
    tries = [call for call in ev.world.providers.dials if call.reached]
    seconds = Counter((each.account, each.api_key, each.at // SECOND) for each in tries)
    for (name, _, second), count in seconds.items():
        text = f"{name} made {count} calls in the second {second}"
        ev.require(count <= ev.accounts[name].rate, "pace", text)


CHECKS = (held_mail_ends_within_five_minutes, no_store_delays_another, accounts_keep_their_rate)
