"""Holds and lanes that nothing has touched for a while."""

import pytest

from tests.pacing.steps import problems
from tests.support.harness import DAY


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
