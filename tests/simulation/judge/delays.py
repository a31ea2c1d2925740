"""How long an email may wait: never while its account idles for no cause, and never behind newer mail.

The judge cannot see holds from outside. So it works out, from the providers' answers, every spell in which
one may have stood, and allows the longest wait between its probes.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

from sendonce_core.rules.durations import HOUR, MINUTE, SECOND
from tests.simulation.judge.calls import (
    ACCEPTED,
    KEY,
    QUOTA,
    RATE,
    SENDER,
    UNCLEAR,
    UNREACHED,
    bare,
    key_owner,
)
from tests.simulation.judge.causes import SIGN_IN, store_stops
from tests.simulation.judge.tries import WAITS

# Two ticks of the dispatcher, and the furthest that a slot is booked ahead.
SLACK = 15 * SECOND
# A call that leaves this long after an answer came was made in the knowledge of it.
HEARD = 2 * SECOND
# A wake-up that was lost in a storm may be for a time long after it. The sweep then takes up to this long.
SWEEP = 3 * MINUTE + SLACK
DOWN = "down"
# No simulated provider asks for more than 20 seconds. A probe that hangs takes 15 more.
LONGEST_SILENCE = {RATE: 20 * SECOND, DOWN: HOUR + MINUTE} | dict.fromkeys((KEY, QUOTA, SENDER), 16 * MINUTE)


@dataclass
class Spell:
    kind: str
    sender: str | None
    start: int
    end: float = float("inf")
    last_answer: int = 0
    answers: Counter = field(default_factory=Counter)

    @property
    def may_hold(self):
        return self.kind != DOWN or self.answers[UNREACHED] >= 2 or self.answers[UNCLEAR] >= 5


def spells_in(calls, calm_from):
    spells, standing = [], {}
    for call in calls:
        kind, sender = DOWN if call.about in (UNCLEAR, UNREACHED) else call.about, bare(call.fields["from"])
        for name, spell in list(standing.items()):
            ends_it = (
                kind != DOWN if spell.kind == DOWN else kind == ACCEPTED and spell.sender in (None, sender)
            )
            # In a storm, the sender that got the good answer may have died of it.
            if ends_it and call.at > max(spell.last_answer + HEARD, calm_from) and not call.is_late:
                standing.pop(name).end = call.answered_at
        if kind == RATE:
            spells.append(Spell(RATE, None, call.at, call.answered_at + LONGEST_SILENCE[RATE]))
        elif kind in LONGEST_SILENCE:
            name = kind, sender if kind == SENDER else None
            if name not in standing:
                standing[name] = Spell(*name, call.at)
                spells.append(standing[name])
            standing[name].last_answer = max(standing[name].last_answer, call.answered_at)
            standing[name].answers[call.about] += 1
    return [spell for spell in spells if spell.may_hold]


def no_email_waits_for_nothing(ev):
    by_store = defaultdict(list)
    for email in ev.emails.values():
        by_store[email.row.store_id].append(email)
    for shop in ev.callers.shops:
        waits = [(email, *wait) for email in by_store[shop.id] for wait in _long_waits(ev, email)]
        if not waits:
            continue
        calls = ev.dials_by_store[shop.id]
        spells = spells_in(calls, ev.calm_from)
        moments = [call.at for call in calls] + [at for at, _ in ev.world.revisions["store"][shop.id, ""]]
        moments += [c.at for c in ev.world.providers.checks if key_owner(c) == shop.name and not c.passes]
        moments.sort()
        firsts = sorted((email for email in by_store[shop.id] if email.dials), key=lambda e: e.dials[0].at)
        for email, start, end in waits:
            sender = shop.addresses[email.row.sending_address_id]
            own = [
                s for s in spells if s.sender in (None, sender) and s.start <= end and s.end >= start - SLACK
            ]
            between = moments[bisect_right(moments, start) : bisect_left(moments, end)]
            _require_no_silence(ev, email, [start, *between, end], own)
            if ev.punctual and not email.row.broadcast_id:
                _require_its_turn(ev, email, start, end, firsts, own)


def _long_waits(ev, email):
    """From each moment at which the email was due, until its next call or its end."""
    finished_at = email.first("sent", "not_sent", "maybe_sent")[0] or ev.world.loop.now
    due, waits_used = max(email.revisions[0][0], email.row.send_at or 0), 0
    for call in (*email.dials, None):
        start, end = max(due, ev.calm_from), min(call.at, finished_at) if call else finished_at
        if end - start > SLACK:
            start = max(start, _batch_ended_at(ev, email, end))
        if end - start > SLACK:
            yield start, end
        if call:
            due = call.answered_at + (LONGEST_SILENCE[SENDER] if call.about == SENDER else 0)
            if call.at >= email.in_doubt_since and call.about not in (RATE, UNREACHED):
                due = call.answered_at + WAITS[min(waits_used, len(WAITS) - 1)]
                waits_used += 1


def _batch_ended_at(ev, email, before):
    """A wake-up leaves when its batch ends. Only here can a sender put that off by outliving its lease."""
    return max(
        (
            call.answered_at
            for claim in email.claims
            for call in ev.late_calls.get(claim.who, ())
            if call.since <= claim.at <= call.answered_at <= before
        ),
        default=0,
    )


def _require_no_silence(ev, email, moments, spells):
    for start, end in pairwise(moments):
        if end - start > SLACK and not _is_stopped(ev, email, start + 1, end - 1):
            allowed = max((LONGEST_SILENCE[s.kind] for s in _during(spells, start, end)), default=0)
            allowed += SLACK if ev.punctual else SWEEP
            text = f"{email.row.key} waited while its account idled for {end - start} ms"
            ev.require(end - start <= allowed, "delay", text, *email.names, f"pace/{email.row.store_id}")


def _require_its_turn(ev, email, start, end, firsts, spells):
    low, high = (bisect_left(firsts, at, key=lambda e: e.dials[0].at) for at in (start + HEARD, end - SLACK))
    for other in firsts[low:high]:
        at, rank = other.dials[0].at, (_priority(email.row), start + HEARD)
        if (
            (_priority(other.row), other.revisions[0][0]) > rank
            and not _during(spells, at - SLACK, at + SLACK)
            and not _is_stopped(ev, email, at - SLACK, at + SLACK)
        ):
            text = f"{email.row.key} was overtaken by {other.row.id}"
            ev.require(False, "order", text, *email.names, *other.names)
            return


def _during(spells, start, end):
    return [spell for spell in spells if spell.start <= end and spell.end >= start]


def _is_stopped(ev, email, start, end):
    return any(store_stops(email.row, store) for store in ev.states("store", email.row.store_id, start, end))


def _priority(row):
    return 0 if row.type in SIGN_IN else 2 if row.broadcast_id else 1


CHECKS = (no_email_waits_for_nothing,)
