"""`if_unsure: send_again`, for mail where a duplicate is the lesser harm."""

import pytest

from tests.emails.steps import dying_after_its_call, outcome
from tests.support.harness import DAY, HOUR, MINUTE


@pytest.mark.parametrize(
    ("if_unsure", "ending"), [("send_again", "sent"), ("stop", "maybe_sent"), (None, "maybe_sent")]
)
def test_only_on_request_is_doubt_followed_by_another_try_where_there_is_no_send_key(
    stack, arawa_store, if_unsure, ending
):
    arawa_store.script(status=503)
    email = arawa_store.send(if_unsure=if_unsure)
    stack.advance(HOUR)
    record = arawa_store.email(email)
    assert (record["status"]["type"], record["if_unsure"]) == (ending, if_unsure or "stop")
    assert len(arawa_store.inbox) == (ending == "sent")


def test_a_crash_takes_the_first_wait_too(stack, arawa_store):
    with dying_after_its_call(stack):
        email = arawa_store.send(if_unsure="send_again")
        stack.settle()
    arawa_store.script(status=500)
    stack.advance(2 * MINUTE - 5)
    assert len(arawa_store.calls) == 1
    stack.advance(2 * MINUTE)
    stack.advance(HOUR)
    assert [attempt["outcome"] for attempt in arawa_store.email(email)["attempts"]] == [
        "lease_ran_out",
        "unclear",
        "accepted",
    ]


def test_an_events_email_may_ask_for_it_and_still_ends_after_its_tries(stack, arawa_store):
    arawa_store.post("email-templates", {"key": "code", "content": {"en": {"subject": "s", "text": "t"}}})
    arawa_store.script(status=500, times=None)
    asked = {"template": "code", "to": "mo@buyer.example", "if_unsure": "send_again"}
    [email] = arawa_store.post("events", {"id": "1", "type": "t", "emails": [asked]})["outgoing_emails"]
    stack.settle()
    assert "could arrive twice" in arawa_store.email(email)["explanation"]["advice"]
    stack.advance(DAY)
    assert (outcome(arawa_store, email), len(arawa_store.calls)) == (("maybe_sent", "tries_exhausted"), 7)
