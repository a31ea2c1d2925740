"""Disconnecting, reconnecting and archiving can be undone."""

import base64

import pytest

from sendonce.local.simulators.reports import report
from tests.emails.steps import outcome
from tests.pacing.steps import problems, send_many
from tests.support.harness import DAY, HOUR, MINUTE

OTHER_SECRET = "whsec_" + base64.b64encode(b"the next account's secret").decode()


def disconnect(store):
    store.delete("email-provider")
    return lambda: store.post("email-provider", {"type": "resend", "api_key": store.provider_key})


def archive(store):
    store.post(f"email-addresses/{store.address_id}/archive")
    return lambda: store.post(f"email-addresses/{store.address_id}/activate")


def delete_address(store):
    store.delete(f"email-addresses/{store.address_id}")
    return lambda: store.post("email-addresses", {"id": store.address_id, "email": "hello@fern.example"})


def held_emails(stack, store):
    store.script(status=429, name="daily_quota_exceeded", times=None)
    emails = send_many(store, 6)
    stack.advance(10)
    stack.resend.recover()
    return emails


@pytest.mark.parametrize("slip", [disconnect, archive, delete_address])
@pytest.mark.parametrize("seconds", [2, 59 * MINUTE])
def test_parked_mail_goes_when_a_slip_is_undone_within_the_hour(stack, store, slip, seconds):
    emails = held_emails(stack, store)
    undo = slip(store)
    stack.advance(seconds)
    assert {store.email(email)["waiting_for"] for email in emails} == {"sender_stopped"}
    undo()
    stack.advance(2 * MINUTE)
    assert ({outcome(store, email) for email in emails}, len(store.inbox)) == ({("sent", None)}, 6)


@pytest.mark.parametrize("slip", [disconnect, archive])
def test_new_mail_ends_at_once_and_parked_mail_after_the_hour(stack, store, slip):
    emails = held_emails(stack, store)
    slip(store)
    new = store.send()
    stack.settle()
    assert outcome(store, new) == ("not_sent", "sender_cannot_send")
    stack.advance(HOUR + 2 * MINUTE)
    assert {outcome(store, email) for email in emails} == {("not_sent", "sender_cannot_send")}


def test_mail_that_waits_for_its_archived_address_is_in_nobodys_way(stack):
    store = stack.make_store(rate_per_second=1)
    other = store.post("email-addresses", {"email": "help@fern.example"})["id"]
    store.post("email-sending/pause")
    send_many(store, 12)
    stack.advance(1)
    email = store.send(sending_address_id=other)
    stack.advance(1)
    archive(store)
    store.post("email-sending/allow")
    stack.advance(20)
    assert outcome(store, email) == ("sent", None)


def test_problems_say_when_no_address_can_send(store):
    archive(store)
    assert problems(store) == [("no_sending_address", None)]


@pytest.mark.parametrize("by_way_of_disconnecting", [False, True])
def test_connecting_only_a_key_keeps_the_rate_and_the_report_secret(stack, by_way_of_disconnecting):
    store = stack.make_store(rate_per_second=2)
    if by_way_of_disconnecting:
        store.delete("email-provider")
    account = store.post("email-provider", {"type": "resend", "api_key": "re_next"})
    assert (account["rate_per_second"], account["problems"]) == (2, [])
    assert store.post("email-provider", {"type": "arawa", "api_key": "k"})["rate_per_second"] == 10


def bounce_signed_as_before(stack, store):
    bounce = report(store.inbox[0], "email.bounced", stack.clock.now(), "mo@buyer.example")
    headers = bounce.headers(store.report_secret, stack.clock.now())
    return stack.anonymous.request(
        "POST", f"/reports/{store.id}", data=bounce.body, headers=headers
    ).status_code


@pytest.mark.parametrize(
    "replace",
    [
        lambda store: store.post("email-provider", {"type": "arawa", "api_key": "k"}),
        lambda store: store.post(
            "email-provider", {"type": "resend", "api_key": "k", "report_secret": OTHER_SECRET}
        ),
        lambda store: [
            store.patch("email-provider", c) for c in ({"api_key": "k"}, {"report_secret": OTHER_SECRET})
        ],
        disconnect,
    ],
)
def test_an_earlier_accounts_reports_count_for_30_days(stack, store, replace):
    email = store.send()
    stack.settle()
    replace(store)
    stack.advance(29 * DAY)
    assert bounce_signed_as_before(stack, store) == 200
    assert store.email(email)["delivery_report"]["type"] == "bounced"
    stack.advance(2 * DAY)
    assert bounce_signed_as_before(stack, store) == 401


def test_a_report_secret_that_is_taken_away_stops_counting_at_once(stack, store):
    store.send()
    stack.settle()
    store.patch("email-provider", {"api_key": "re_next"})
    store.patch("email-provider", {"report_secret": None})
    assert bounce_signed_as_before(stack, store) == 401
