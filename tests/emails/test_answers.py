from itertools import pairwise

import pytest

from tests.emails.steps import dying_after_its_call, outcome
from tests.support.harness import DAY, HOUR, MINUTE

UNCLEAR = [
    *({"status": status} for status in (302, 408, 409, 424, 425, 500, 503)),
    {"type": "garbage"},
    {"type": "drop"},
    {"status": 200, "body": {"id": ""}},
]


@pytest.mark.parametrize("fault", UNCLEAR, ids=str)
def test_an_unclear_answer_from_resend_is_asked_again_with_the_same_bytes(stack, store, fault):
    store.script(**fault, accept=True)
    email = store.send()
    stack.settle()
    assert store.email(email)["status"]["recovery"]["acceptance_uncertain"]
    store.patch(f"email-addresses/{store.address_id}", {"from_name": "Another name"})
    stack.advance(2 * MINUTE)

    assert (outcome(store, email), len(store.calls), len(store.inbox)) == (("sent", None), 2, 1)
    assert len({(call.headers["idempotency-key"], call.body) for call in store.calls}) == 1


@pytest.mark.parametrize("fault", UNCLEAR, ids=str)
def test_an_unclear_answer_from_arawa_is_maybe_sent_at_once(stack, arawa_store, fault):
    arawa_store.script(**fault)
    email = arawa_store.send()
    stack.settle()
    assert outcome(arawa_store, email)[0] == "maybe_sent"
    stack.advance(2 * DAY)
    assert len(arawa_store.calls) == 1


@pytest.mark.parametrize(("provider", "status", "calls"), [("resend", "sent", 2), ("arawa", "maybe_sent", 1)])
def test_the_provider_accepts_and_then_hangs(stack, shorten_calls, provider, status, calls):
    store = stack.make_store(provider=provider)
    shorten_calls(1)
    store.script("hang", accept=True)
    email = store.send()
    stack.advance(HOUR)
    assert (outcome(store, email)[0], len(store.calls), len(store.inbox)) == (status, calls, 1)


@pytest.mark.parametrize(("provider", "status", "calls"), [("resend", "sent", 2), ("arawa", "maybe_sent", 1)])
def test_the_sender_dies_after_its_call(stack, provider, status, calls):
    store = stack.make_store(provider=provider)
    with dying_after_its_call(stack):
        email = store.send()
        stack.settle()
    assert store.email(email)["status"]["type"] == "sending"
    stack.advance(5 * MINUTE)
    assert (outcome(store, email)[0], len(store.calls), len(store.inbox)) == (status, calls, 1)
    assert store.email(email)["attempts"][0]["outcome"] == "lease_ran_out"


@pytest.mark.parametrize("provider", ["resend", "arawa"])
def test_a_request_that_never_left_is_tried_again_and_is_not_uncertain(stack, provider):
    store = stack.make_store(provider=provider)
    store.provider.refuse_connections()
    recovers, expires = store.send(), store.send(send_before=stack.clock.now() + 5000)
    stack.settle()
    assert (store.email(recovers)["status"], store.email(recovers)["attempts"]) == ({"type": "waiting"}, [])
    stack.advance(6)
    store.provider.recover()
    stack.advance(2 * MINUTE)
    assert outcome(store, recovers) == ("sent", None)
    assert outcome(store, expires) == ("not_sent", "send_before_passed")


@pytest.mark.parametrize("provider", ["resend", "arawa"])
def test_a_refusal_ends_the_email_and_names_the_field(stack, provider):
    store = stack.make_store(provider=provider)
    store.script(status=422, name="validation_error", message="Invalid `to` field. Check your address.")
    email = store.send()
    stack.advance(DAY)
    reason = "provider_refused: 422 validation_error: The provider does not accept this email. It names the field `to`."
    assert (outcome(store, email), len(store.calls)) == (("not_sent", reason), 1)


def test_refusal_after_an_unclear_try_ends_maybe_sent(stack, store):
    store.script(status=500)
    store.script(status=422)
    email = store.send()
    stack.advance(HOUR)
    status, reason = outcome(store, email)
    assert (status, reason[:21]) == ("maybe_sent", "provider_refused: 422")


def test_seven_tries_follow_the_waits(stack, store):
    store.script(status=500, times=None)
    email = store.send()
    stack.advance(2 * DAY)

    gaps = [(later.at - earlier.at) / 1000 for earlier, later in pairwise(store.calls)]
    waits = [MINUTE, 5 * MINUTE, 30 * MINUTE, 2 * HOUR, 6 * HOUR, 12 * HOUR]
    assert all(wait <= gap <= wait + MINUTE for wait, gap in zip(waits, gaps, strict=True))
    assert outcome(store, email) == ("maybe_sent", "tries_exhausted")


def test_a_429_uses_no_try_and_waits_as_long_as_it_asks(stack, arawa_store):
    arawa_store.script(status=429, retry_after=90, times=3)
    email = arawa_store.send()
    stack.settle()
    record = arawa_store.email(email)
    assert (record["status"], record["attempts"], record["waiting_for"]) == (
        {"type": "waiting"},
        [],
        "rate_limit",
    )
    stack.advance(10 * MINUTE)

    assert all(90_000 <= b.at - a.at < 120_000 for a, b in pairwise(arawa_store.calls))
    assert [attempt["outcome"] for attempt in arawa_store.email(email)["attempts"]] == ["accepted"]


def test_an_uncertain_try_then_429s_for_a_day(stack, store):
    store.script("drop")
    store.script(status=429, retry_after=1800, times=None)
    email = store.send()
    seen = set()
    for _ in range(26):
        stack.advance(HOUR)
        seen.add(outcome(store, email)[0])

    assert seen <= {"retrying", "sending", "maybe_sent"}
    assert outcome(store, email) == ("maybe_sent", "retry_window_passed")
    assert 22 * HOUR < (store.calls[-1].at - store.calls[0].at) / 1000 < 23 * HOUR
