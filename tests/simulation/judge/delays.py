"""How long an email may wait: never while its account idles for no cause, and never behind newer mail."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from itertools import pairwise

from sendonce_core.rules.durations import MINUTE, SECOND
from tests.simulation.judge.calls import (
    DEFERRED,
    RATE,
    SENDER,
    UNCLEAR,
    UNREACHED,
)
from tests.simulation.judge.causes import SIGN_IN, may_be_stopped, may_need_first, store_stops
from tests.simulation.judge.spells import HEARD, LONGEST_SILENCE, Spell
from tests.simulation.judge.tries import WAITS, wait_after_doubt

# Two ticks of the dispatcher, and the furthest that a slot is booked ahead.
SLACK = 15 * SECOND
# A wake-up that was lost in a storm may be for a time long after it. The sweep then takes up to this long.
SWEEP = 3 * MINUTE + SLACK


def no_email_waits_for_nothing(ev):
    by_store = defaultdict(list)
    for email in ev.emails.values():
        by_store[email.row.store_id].append(email)
    for shop in ev.callers.shops:
        waits = [(email, *wait) for email in by_store[shop.id] for wait in _long_waits(ev, email)]
        if not waits:
            continue
        firsts = sorted((email for email in by_store[shop.id] if email.dials), key=lambda e: e.dials[0].at)
        for email, start, end in waits:
            accounts, takes_any = _accounts_for(ev, email, end)
            spells = [_during(_spells_for(ev, email, account), start - SLACK, end) for account in accounts]
            moments = [at for at, _ in ev.stores[shop.id] if start < at < end]
            for signs in (ev.signs_of_life(account) for account in accounts):
                moments += signs[bisect_right(signs, start) : bisect_left(signs, end)]
            _require_no_silence(ev, email, [start, *sorted(moments), end], spells, takes_any)
            own = [spell for some in spells for spell in some]
            if ev.punctual and not email.row.broadcast_id:
                _require_its_turn(ev, email, start, end, firsts, own)


def _spells_for(ev, email, account):
    """After a refusal of its sender, an email also waits by itself before it asks that account again."""
    refusals = [call for call in email.tries if call.about == SENDER and call.account == account.name]
    own = [
        Spell(SENDER, email.sender, call.at, call.answered_at + LONGEST_SILENCE[SENDER]) for call in refusals
    ]
    return [spell for spell in ev.spells(account) if spell.sender in (None, email.sender)] + own


def _accounts_for(ev, email, at):
    """The accounts that it may be waiting for, and whether it is sure to take whichever of them works."""
    shop = email.ask.shop
    unclear = [call for call in email.tries if call.about == UNCLEAR and call.at < at]
    if unclear or email.row.broadcast_id:
        return [ev.accounts[unclear[0].account] if unclear else shop.first], True
    stores = ev.states("store", shop.id, email.revisions[0][0], at)
    has_both = all(store.provider and store.backup for store in stores)
    return list(shop.accounts.values()), has_both and not may_need_first(ev, email, at)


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
            # With a backup to go to, it need not wait out a refusal of its sender.
            waits_by_itself = call.about == SENDER and may_need_first(ev, email, call.at)
            due = call.answered_at + (LONGEST_SILENCE[SENDER] if waits_by_itself else 0)
            if call.about == DEFERRED or (
                call.at >= email.in_doubt_since and call.about not in (RATE, UNREACHED)
            ):
                wait = max(WAITS[min(waits_used, len(WAITS) - 1)], wait_after_doubt(call.host))
                due = call.answered_at + wait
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


def _require_no_silence(ev, email, moments, spells_by_account, takes_any):
    for start, end in pairwise(moments):
        if end - start > SLACK and not _is_stopped(ev, email, start + 1, end - 1):
            longest = [_longest_silence(spells, start, end) for spells in spells_by_account]
            # The rate is no reason to change accounts.
            limits = [spell for spells in spells_by_account for spell in spells if spell.kind == RATE]
            allowed = max(min(longest) if takes_any else max(longest), _longest_silence(limits, start, end))
            allowed += SLACK if ev.punctual else SWEEP
            text = f"{email.row.key} waited while its account idled for {end - start} ms"
            ev.require(end - start <= allowed, "delay", text, *email.names, f"pace/{email.row.store_id}")


def _longest_silence(spells, start, end):
    """A spell excuses none of the silence that comes after its end."""
    return max((min(LONGEST_SILENCE[s.kind], s.end - start) for s in _during(spells, start, end)), default=0)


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
    stores = ev.states("store", email.row.store_id, start, end)
    return any(store_stops(email.row, store) or may_be_stopped(ev, email, store, end) for store in stores)


def _priority(row):
    return 0 if row.type in SIGN_IN else 2 if row.broadcast_id else 1


CHECKS = (no_email_waits_for_nothing,)
