"""Emails, as the providers saw them. The rules' numbers are written out again here, not taken from the core."""

from collections import defaultdict
from itertools import pairwise

import msgspec

from sendonce.local.simulators.inbox import recipients_of
from sendonce_core.rules.durations import HOUR, MINUTE, SECOND
from tests.simulation.judge.evidence import LIFETIME, SKEW

WAITS = (MINUTE, 5 * MINUTE, 30 * MINUTE, 2 * HOUR, 6 * HOUR, 12 * HOUR)
EXEMPT = ("arky_sign_in", "team_invite")
# The longest that a simulated request travels.
TRAVEL = 7 * SECOND
RANKS = {
    "email.delivery_delayed": 1,
    "email.delivered": 2,
    "email.failed": 3,
    "email.suppressed": 3,
    "email.bounced": 4,
}
REPORT_TYPES = (None, "delayed", "delivered", "failed", "bounced")


def accepted_at_most_once(ev):
    for (name, to), tries in ev.provider_tries.items():
        count = sum(each.accepted_id is not None for each in tries)
        ids = [email.row.id for email in ev.emails_by_identity[name, to]]
        ev.require(count <= 1, "P1", f"{name} {to} was accepted {count} times", f"{name} {to}", *ids)
        ev.require(ids, "P3", f"{name} {to} went out with no record", f"{name} {to}")
    for (name, to), emails in ev.emails_by_identity.items():
        ids = [email.row.id for email in emails]
        ev.require(len(ids) <= 1, "uniqueness", f"{name} {to} has {len(ids)} records", name, *ids)


def all_finish(ev):
    for message in (*ev.emails.values(), *ev.posts.values()):
        row = message.row
        ev.require(not row.is_open, "P2", f"{row.key} is still {row.status}", *message.names)
        ev.require(
            not row.follow_ups, "P2", f"{row.key} still has the follow-ups {row.follow_ups}", *message.names
        )


def statuses_are_true(ev):
    """Every status that was ever stored, and not just the last."""
    for email in ev.emails.values():
        accepted = {each.accepted_id: each.at for each in email.tries if each.accepted_id}
        for at, row in email.revisions:
            if row.status == "sent":
                true = accepted.get(row.provider_email_id, at + 1) <= at
            elif row.status == "not_sent":
                true = not accepted
            elif row.status == "maybe_sent":
                died = any(attempt.outcome == "lease_ran_out" for attempt in row.attempts)
                true = died or any(map(_leaves_doubt, email.tries))
            else:
                true = at <= (email.first("sent", "not_sent", "maybe_sent")[0] or at)
            ev.require(true, "P3", f"{row.key} was untruly {row.status}", *email.names)
            ev.require(row.is_open or row.content is None, "P4", f"{row.key} kept its content", *email.names)
        heard = ev.punctual and any(each.accepted_id and not _leaves_doubt(each) for each in email.tries)
        ev.require(
            not heard or email.row.status == "sent", "P3", f"{email.row.key} ignored a 2xx", *email.names
        )


def repeats_are_safe(ev):
    owners = {}
    for identity, tries in ev.provider_tries.items():
        name = " ".join(identity)
        for each in tries:
            key = each.request.headers.get("idempotency-key")
            ev.require((key is None) == (each.host == "arawa"), "send key", f"{name} had the key {key}", name)
            ev.require(
                not key or owners.setdefault(key, name) == name, "send key", f"{name} shares its key", name
            )
        first = next(
            (n for n, each in enumerate(tries) if each.accepted_id or _leaves_doubt(each)), len(tries)
        )
        for earlier, later in pairwise(tries[first:]):
            same = later.host == "resend" and later.request == earlier.request
            ev.require(same, "repeat", f"{name} was repeated unprotected after an uncertain try", name)


def tries_obey_the_checks(ev):
    """A check counts as failed if it failed for all the time that the sender had been running."""
    for email in ev.emails.values():
        row, finished_at = email.row, email.first("sent", "not_sent", "maybe_sent")[0] or float("inf")
        counted = [each for each in email.tries if each.status != 429]
        for each in email.tries:
            stores = ev.states("store", row.store_id, each.since, each.at)
            api_key_owner = each.request.headers["authorization"].split("_")[2]
            stopped = {
                "had finished": finished_at < each.since,
                "was not due": each.at < (row.send_at or 0) - SKEW,
                "was past send_before": each.at > (row.send_before or each.at) + TRAVEL,
                "was past its window": counted and each.at > counted[0].at + 23 * HOUR + TRAVEL,
                "had another store's key": api_key_owner != stores[0].name.lower(),
                "had a store that could not send": all(_store_stops(row, store) for store in stores),
                "had a suppressed recipient": any(
                    _suppressed(ev, row, to, each.since, each.at, all) for to in recipients_of(each.fields)
                ),
            }
            for why, holds in stopped.items():
                ev.require(not holds, "checks", f"{row.key} was tried when it {why}", *email.names)
        tries_are_recorded(ev, email, len(counted), WAITS)


def tries_are_recorded(ev, message, calls, waits):
    row, left = message.row, iter(waits)
    ev.require(calls <= len(row.attempts) <= 8, "tries", f"{row.key}: {calls} calls", *message.names)
    parked = any(getattr(each, "parked", False) for _, each in message.revisions)
    for earlier, later in pairwise(row.attempts):
        # A late answer rewrites the outcome of a try whose lease had run out.
        if earlier.outcome not in ("lease_ran_out", "accepted"):
            wait, gap = next(left, float("inf")), later.at - earlier.at
            in_time = parked or not ev.punctual or gap <= wait + MINUTE + 15 * SECOND
            ev.require(
                gap >= wait - SKEW and in_time,
                "waits",
                f"{row.key} waited {gap} ms, not {wait}",
                *message.names,
            )


def endings_have_their_reason(ev):
    for email in ev.emails.values():
        at, row = email.first("not_sent", "maybe_sent")
        if row is None:
            continue
        stores = ev.states("store", row.store_id, at - LIFETIME, at)
        reasons = {
            "send_before_passed": row.send_before and at > row.send_before - TRAVEL,
            "retry_window_passed": row.attempts and at > row.attempts[0].at + 23 * HOUR - TRAVEL,
            "tries_exhausted": len(row.attempts) >= 7,
            "store_closing": row.type not in EXEMPT and any(store.closing for store in stores),
            "store_unavailable": row.type not in EXEMPT and any(not store.plan_access for store in stores),
            "sender_cannot_send": any(not s.provider or s.address("main").archived for s in stores),
            "recipient_suppressed": any(
                _suppressed(ev, row, to, at - LIFETIME, at, any) for to in row.recipients
            ),
            "provider_refused": any(f"refused: {each.status} " in row.reason for each in email.tries),
            "provider_key_changed": row.status == "maybe_sent"
            and any(
                s.provider and s.provider.key_fingerprint != row.account_used.key_fingerprint for s in stores
            ),
            "no_text_in_language": row.order_id
            and ev.callers.asks[row.order_id].body.get("language") == "xx",
        }
        doubt_is_final = row.status == "maybe_sent" and row.account_used.provider == "arawa"
        just = reasons.get(row.reason.partition(":")[0], doubt_is_final)
        ev.require(just, "reasons", f"{row.key} ended with {row.reason} for no cause", *email.names)


def reports_are_kept(ev):
    """A report that was answered with an error may or may not have had its effect."""
    reports = defaultdict(list)
    for report, taken in ev.world.providers.reports:
        reports[report.origin[2]].append((msgspec.json.decode(report.body), taken))
    for id, email in ev.emails.items():
        row, taken = email.row, [body for body, taken in reports[id] if taken]
        ev.require(not taken or row.status == "sent", "reports", f"{row.key} was reported", *email.names)
        ranks = [
            max((RANKS.get(b["type"], 0) for b in some), default=0)
            for some in (taken, [b for b, _ in reports[id]])
        ]
        rank = max((REPORT_TYPES.index(each.type) for each in row.evidence), default=0)
        ev.require(ranks[0] <= rank <= ranks[1], "reports", f"{row.key} shows {row.evidence}", *email.names)
        for body in taken:
            complaint = body["type"] == "email.complained"
            if complaint or body["data"].get("bounce", {}).get("type") == "Permanent":
                key = (row.store_id, body["data"]["to"][0], "complaint" if complaint else "hard_bounce")
                kept = key in ev.suppression_ids and (row.complained_at or not complaint)
                ev.require(kept, "reports", f"a bounce or complaint of {row.key} was lost", *email.names)
    for revisions in ev.world.revisions["suppression"].values():
        row = revisions[-1][1]
        cause = {"hard_bounce": "bounced+", "complaint": "complained+"}.get(row.type, "")
        ev.require(
            row.email.startswith(cause), "reports", f"{row.email} has a {row.type} for no cause", row.id
        )


def _leaves_doubt(each):
    refused = 400 <= (each.status or 0) < 500 and each.status not in (408, 409, 424, 425)
    return not (refused or each.plainly_accepted)


def _store_stops(email, store):
    if email.type in EXEMPT:
        return store.provider is None
    return (
        store.closing
        or not store.plan_access
        or store.pause
        or not store.provider
        or store.address("main").archived
    )


def _suppressed(ev, email, address, start, end, when):
    """`when` is `all` or `any`: of the moments from `start` to `end`."""
    types = () if email.type in (*EXEMPT, "customer_sign_in") else ("block", "hard_bounce", "complaint")
    types += ("unsubscribe",) if email.broadcast_id else ()
    ids = [id for type in types if (id := ev.suppression_ids.get((email.store_id, address.lower(), type)))]
    return any(
        when(row and row.active for row in ev.states("suppression", email.store_id, start, end, id))
        for id in ids
    )


CHECKS = (
    accepted_at_most_once,
    all_finish,
    statuses_are_true,
    repeats_are_safe,
    tries_obey_the_checks,
    endings_have_their_reason,
    reports_are_kept,
)
