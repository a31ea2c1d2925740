"""Holds and lanes that nothing has touched for a while."""

import pytest

from tests.emails.steps import outcome
from tests.pacing.steps import problems
from tests.support.harness import DAY, MINUTE


@pytest.mark.parametrize(("repaired", "later"), [(False, []), (True, ["sendonce.account_resumed"])])
def test_a_senders_hold_that_nothing_probes_is_hidden_and_still_told_once(stack, store, repaired, later):
    stack.make_webhook(store, events=["sendonce.*"])
    store.script(status=403, times=1 if repaired else None)
    store.send(type="customer_sign_in")
    stack.settle()
    store.post("email-sending/pause")
    stack.advance(2 * DAY)
    assert problems(store) == []

    store.post("email-sending/allow")
    store.send()
    stack.advance(5)
    assert [call.json()["type"] for call in stack.receiver.calls] == ["sendonce.account_held", *later]
    assert bool(problems(store)) != repaired


def test_mail_that_the_index_shows_five_minutes_late_does_not_wait_a_day(stack, store, monkeypatch):
    store.script(status=429)
    with monkeypatch.context() as lagging:
        # The local stack's indexes never lag.
        lagging.setattr("sendonce_core.pacing.dispatcher._read_lane", lambda *_: [])
        email = store.send()
        stack.advance(5 * MINUTE)
    assert store.email(email)["status"]["type"] == "waiting"
    stack.advance(6 * MINUTE)
    assert outcome(store, email) == ("sent", None)
