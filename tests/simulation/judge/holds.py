"""Holds begin and end for a cause, are kept while they stand, and are each told once."""

from collections import Counter, defaultdict
from itertools import groupby

from sendonce_core.rules.durations import DAY, MINUTE, SECOND
from tests.simulation.judge.calls import ACCEPTED, KEY, QUOTA, SENDER, UNCLEAR, UNREACHED, bare, has_send_key
from tests.simulation.judge.evidence import LIFETIME

HELD, RESUMED = "sendonce.account_held", "sendonce.account_resumed"
# The answers that start each hold.
CAUSES = {
    "provider_key_refused": (KEY,),
    "daily_quota_exceeded": (QUOTA,),
    "monthly_quota_exceeded": (QUOTA,),
    "sender_refused": (SENDER,),
    "provider_down": (UNCLEAR, UNREACHED),
}
# Calls that had their slots when a hold began still leave.
UNDER_WAY = 5 * SECOND


def each_change_has_a_cause_and_one_event(ev):
    posts = defaultdict(list)
    for post in ev.posts.values():
        if post.row.event_type in (HELD, RESUMED):
            ev.require(post.row.webhook_id == "holds", "notices", "`*` took a notice", post.row.id)
            posts[post.row.store_id].append(post)
    for shop in ev.callers.shops:
        changes = [(at, role, *rest) for role in shop.accounts for at, *rest in _changes(ev, shop, role)]
        pace = f"pace/{shop.id}"
        for at, role, *change in changes:
            text = f"{shop.name}'s {role} had {change} at {at} for no cause"
            ev.require(_has_cause(ev, shop.accounts[role], at, *change), "holds", text, pace)
        if "holds" not in shop.secrets:
            continue
        wanted = Counter(tuple(change) for _, *change in changes)
        bodies = [post.dials[0].fields for post in posts[shop.id] if post.dials]
        told = Counter(
            (b["data"]["account"], b["type"], b["data"]["reason"], b["data"]["sender"]) for b in bodies
        )
        # Some posts end before any try, so those are compared by number.
        made = Counter(post.row.event_type for post in posts[shop.id])
        once = told <= wanted and made == Counter(type for _, _, type, *_ in changes)
        ev.require(once, "notices", f"{shop.name} was not told {wanted - told}, but {told - wanted}", pace)


def _changes(ev, shop, role):
    before = {}
    for at, pace in ev.world.revisions["pace"].get((shop.id, "" if role == "first" else role), ()):
        holds = {None: pace.hold} | {shop.addresses[id]: hold for id, hold in pace.sender_holds.items()}
        after = {sender: hold.reason for sender, hold in holds.items() if hold and hold.reason in CAUSES}
        yield from ((at, RESUMED, why, sender) for sender, why in before.items() if sender not in after)
        yield from ((at, HELD, why, sender) for sender, why in after.items() if before.get(sender) != why)
        before = after


def _has_cause(ev, account, at, type, reason, sender):
    calls = [
        c
        for c in ev.dials_by_account[account.name]
        if c.at <= at and sender in (None, bare(c.fields["from"]))
    ]
    recent = [call for call in calls if call.answered_at >= at - LIFETIME]
    if type == RESUMED:
        # A refused sender shows that the key and the quota were in order.
        good = {ACCEPTED} if sender else {ACCEPTED, SENDER}
        if reason == "provider_down":
            return any(call.about not in CAUSES[reason] for call in recent)
        is_out_of_use = sender and not any(
            call.about == SENDER
            and at - DAY + LIFETIME < call.at < at - LIFETIME
            and call.at < call.email_in_doubt_since
            for call in calls
        )
        return is_out_of_use or any(call.about in good for call in recent)
    if reason == "provider_down":
        counts = Counter(c.about for c in calls if c.about == UNREACHED or not c.repeats_doubt)
        enough = counts[UNREACHED] >= 2 or counts[UNCLEAR] >= 5
        return enough and any(call.about in CAUSES[reason] for call in recent)
    # After doubt, a refusal may be one that the provider stored under the send key.
    return any(call.about in CAUSES[reason] and not call.repeats_doubt for call in recent)


def trouble_holds_the_account(ev):
    """Once it has had enough bad answers in a row, an account makes only probes, at most one a minute."""
    if not ev.punctual:
        return
    for account in ev.accounts.values():
        kind = lambda call: (call.api_key, UNCLEAR if call.about == UNREACHED else call.about)  # noqa: E731
        heard_at = 0
        for (_, about), run in groupby(ev.dials_by_account[account.name], kind):
            calls = list(run)
            if about in (UNCLEAR, KEY, QUOTA):
                # A good answer that was still on its way starts the count again.
                _require_only_probes(ev, account, [call for call in calls if call.at > heard_at])
            heard_at = max(heard_at, *(call.answered_at + SECOND for call in calls))


def _require_only_probes(ev, account, calls):
    counts, enough, held_at = Counter(), {UNREACHED: 2, UNCLEAR: 5, KEY: 1, QUOTA: 1}, None
    for call in sorted(calls, key=lambda call: call.answered_at):
        counts[call.about] += call.about == UNREACHED or call.at <= call.email_in_doubt_since
        if counts[call.about] >= enough[call.about]:
            held_at = call.answered_at + UNDER_WAY
            break
    later = [call for call in calls if held_at and call.at > held_at]
    if later:
        asked = sum(calls[0].at - MINUTE <= at <= later[-1].at for at in account.probes_asked_at)
        allowed = 2 + asked + (later[-1].at - held_at) // MINUTE
        for call in later[allowed:]:
            # With no send key, each needless call into an outage costs an email.
            rule = (
                "P7"
                if not has_send_key(call.host) and call.about == UNCLEAR and not call.accepted_id
                else "holds"
            )
            text = f"{call.name} went at {call.at}, when {account.name} should have been held"
            ev.require(False, rule, text, call.name, "pace/")


CHECKS = (each_change_has_a_cause_and_one_event, trouble_holds_the_account)
