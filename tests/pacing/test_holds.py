"""Trouble with a provider account only delays mail."""

from collections import Counter
from itertools import pairwise

import pytest

from tests.broadcasts.steps import counts, started
from tests.emails.steps import SENDER, outcome
from tests.pacing.steps import problems, send_many
from tests.support.harness import DAY, HOUR, MINUTE

BAD_KEYS = [
    {"status": 401},
    {"status": 403, "name": "suspended_api_key"},
    {"status": 403, "name": "invalid_api_key"},
    {"status": 403, "name": "restricted_api_key"},
    {"status": 400, "message": "API key is invalid"},
    {"status": 400, "body": "API key is invalid"},
    {"status": 404},
    {"status": 405},
]
UNVERIFIED = {"status": 403, "message": "The fern.example domain is not verified."}


def sends(store):
    return [call for call in store.calls if call.method == "POST"]


def gaps_in_minutes(calls):
    return [round((later.at - earlier.at) / 60_000) for earlier, later in pairwise(calls)]


def statuses(store):
    return Counter(email["status"]["type"] for email in store.all("outgoing-emails"))


def alarms(stack):
    return [entry for entry in stack.logs() if "AccountHeld" in entry]


@pytest.mark.parametrize("errors_are_stored", [False, True])
@pytest.mark.parametrize("refusal", [UNVERIFIED, *BAD_KEYS], ids=str)
def test_receipts_wait_out_a_refused_sender_or_key_and_then_go_once(stack, store, refusal, errors_are_stored):
    reason = "sender_refused" if refusal is UNVERIFIED else "provider_key_refused"
    stack.resend.configure(errors_are_stored=errors_are_stored)
    store.script(**refusal, times=None)
    emails = send_many(store, 4)
    stack.advance(5 * MINUTE)

    assert {(e["waiting_for"], len(e["attempts"])) for e in map(store.email, emails)} == {(reason, 0)}
    assert [why for _, why in problems(store)] == [reason]
    assert [held["reason"] for held in stack.platform.get("status")["held_stores"]] == [reason]
    assert alarms(stack)

    stack.resend.recover()
    stack.advance(15 * MINUTE)
    assert (statuses(store), len(store.inbox), problems(store)) == ({"sent": 4}, 4, [])


def test_probes_double_to_15_minutes_take_turns_and_lose_nothing_to_a_second_wrong_key(stack, store):
    stack.resend.configure(refused_keys=[store.provider_key, "re_also_wrong"])
    for number in range(3):
        store.send(to=f"{number}@buyer.example")
        stack.advance(1)
    stack.advance(HOUR + MINUTE)
    assert gaps_in_minutes(store.calls) == [1, 2, 4, 8, 15, 15, 15]
    assert "".join(call.json()["to"][0][0] for call in store.calls) == "00120120"

    store.patch("email-provider", {"api_key": "re_also_wrong"})
    stack.advance(30)
    assert (len(stack.resend.calls), problems(store)) == (9, [("key_refused", "provider_key_refused")])

    assert store.patch("email-provider", {"api_key": "re_working"})["problems"] == []
    stack.advance(3)
    assert statuses(store) == {"sent": 3}


@pytest.mark.parametrize("refusal", [UNVERIFIED, BAD_KEYS[0]], ids=str)
def test_a_check_has_held_mail_tried_at_once(stack, store, refusal):
    store.script(**refusal, times=None, path="/emails")
    send_many(store, 2)
    stack.advance(HOUR + 2 * MINUTE)
    stack.resend.recover()

    assert store.post("email-provider/check") == {"ok": True, "problem": None}
    stack.advance(3)
    assert (statuses(store), problems(store)) == ({"sent": 2}, [])


def test_a_check_names_its_problem_sends_nothing_and_starts_no_hold(stack, store):
    store.script(status=503)
    store.script(status=401, name="restricted_api_key")
    stack.resend.configure(refused_keys=[store.provider_key])
    answers = [store.post("email-provider/check", expect=200) for _ in range(3)]

    assert [(each["ok"], (each["problem"] or {}).get("type")) for each in answers] == [
        (False, "provider_down"),
        (True, None),
        (False, "key_refused"),
    ]
    assert (sends(store), problems(store)) == ([], [])


def test_with_no_mail_to_probe_with_a_check_that_passes_clears_the_problem(stack, store):
    store.script(status=401, times=None)
    store.send(type="customer_sign_in")
    stack.advance(HOUR)
    stack.resend.recover()
    assert problems(store) == [("key_refused", "provider_key_refused")]
    store.post("email-provider/check")
    assert problems(store) == []


def test_a_refused_address_holds_no_other_addresses_mail(stack):
    store = stack.make_store(rate_per_second=2)
    good = store.post("email-addresses", {"email": "codes@moss.example"})["id"]
    stack.resend.configure(unverified_domains=["fern.example"])
    send_many(store, 100)
    stack.advance(2 * MINUTE)
    others = [store.send(sending_address_id=good, type=type) for type in ("customer_sign_in", "direct_email")]
    stack.advance(2)

    assert {outcome(store, email) for email in others} == {("sent", None)}
    [problem] = store.get("email-provider")["problems"]
    assert "hello@fern.example" in problem["message"]


def test_one_email_that_is_always_refused_for_its_sender_holds_no_other_and_waits_longer_each_time(
    stack, store
):
    store.script(**UNVERIFIED, to="odd@buyer.example", times=None)
    odd = store.send(to="odd@buyer.example")
    for _ in range(16):
        stack.advance(MINUTE + 1)
        email = store.send()
        stack.settle()
        assert outcome(store, email) == ("sent", None)

    assert gaps_in_minutes([call for call in store.calls if call.status == 403]) == [1, 2, 4, 8]
    assert store.email(odd)["waiting_for"] == "sender_refused"


def test_a_refused_sender_at_a_strange_domain_ends_at_once_and_one_at_the_stores_waits(stack, store):
    stack.resend.configure(unverified_domains=["fern.example", "fren.example"])
    intent = {"X-Sendonce-Intent": "order.receipt/1"}
    [slip] = send_many(store, 1, headers=intent, **{"from": "hello@fren.example"})
    stack.settle()
    assert outcome(store, slip)[1].startswith("provider_refused: 403")
    assert problems(store) == []

    [again] = send_many(store, 1, headers=intent, **{"from": "Fern <orders@Fern.example>"})
    stack.advance(5)
    assert store.email(again)["waiting_for"] == "sender_refused"
    stack.resend.configure(unverified_domains=[])
    stack.advance(MINUTE)
    assert outcome(store, again) == ("sent", None)


@pytest.mark.parametrize("refusal", [UNVERIFIED, BAD_KEYS[0]], ids=str)
def test_mail_that_was_held_for_seven_days_ends_with_the_refusal(stack, store, refusal, monkeypatch):
    # A week of probes at their real pace would take the test half a minute.
    for module in ("rules.records.outgoing", "pacing.answers"):
        monkeypatch.setattr(f"sendonce_core.{module}.probe_wait", lambda _: 6 * HOUR * 1000)
    store.script(**refusal, times=None)
    old, path = send_many(store, 3), started(store, 3)
    stack.advance(7 * DAY - HOUR)
    young = store.send()
    assert {outcome(store, email)[0] for email in old} == {"waiting"}
    stack.advance(8 * HOUR)

    ended = {(status, reason[:21]) for status, reason in (outcome(store, email) for email in old)}
    assert ended == {("not_sent", f"provider_refused: {refusal['status']}")}
    assert (counts(store, path), outcome(store, young)) == ({"not_sent": 3}, ("waiting", None))


@pytest.mark.parametrize("refusal", [UNVERIFIED, BAD_KEYS[0]], ids=str)
def test_a_held_broadcast_loses_nothing_and_sending_it_again_probes_at_once(stack, store, refusal):
    store.script(**refusal, times=None)
    path = started(store, 30)
    stack.advance(20 * MINUTE)
    assert (store.get(path)["status"], counts(store, path)) == ("held", {"waiting": 30})

    stack.resend.recover()
    store.post(f"{path}/send")
    stack.advance(10)
    assert (store.get(path)["status"], counts(store, path), len(store.inbox)) == (
        "finished",
        {"sent": 30},
        30,
    )


@pytest.mark.parametrize("as_broadcast", [False, True])
def test_a_ten_minute_outage_without_send_keys_leaves_few_in_doubt(stack, as_broadcast):
    store = stack.make_store(provider="arawa", rate_per_second=10)
    store.script(status=503, times=None)
    started(store, 100) if as_broadcast else send_many(store, 100)
    stack.advance(10 * MINUTE)
    assert problems(store) == [("provider_down", "provider_down")]
    checks = [call for call in store.calls if call.method == "GET"]
    assert [round((b.at - a.at) / 10_000) for a, b in pairwise(checks)] == [2, 4, 8, 16]

    stack.arawa.recover()
    stack.advance(6 * MINUTE)
    ended = statuses(store)
    assert 5 <= ended["maybe_sent"] <= 7
    assert len(store.inbox) == ended["sent"] == 100 - ended["maybe_sent"]


def test_while_checks_pass_and_sends_fail_each_probe_waits_twice_as_long(stack):
    store = stack.make_store(provider="arawa", rate_per_second=1)
    store.script(status=503, times=None, path="/emails")
    send_many(store, 20)
    stack.advance(3 * HOUR + 5 * MINUTE)
    assert gaps_in_minutes(sends(store)[5:]) == [1, 2, 4, 8, 16, 32, 60, 60]


def test_a_clear_answer_between_unclear_ones_keeps_the_account_open(stack, arawa_store):
    for _ in range(3):
        arawa_store.script(status=500, times=4)
        for _ in range(5):
            arawa_store.send()
            stack.settle()
    assert (statuses(arawa_store), alarms(stack)) == ({"maybe_sent": 12, "sent": 3}, [])


@pytest.mark.parametrize("provider", ["resend", "arawa"])
def test_a_provider_that_cannot_be_reached_for_a_day_costs_no_try(stack, provider):
    store = stack.make_store(provider=provider)
    store.provider.refuse_connections()
    email = store.send()
    stack.advance(25 * HOUR)
    assert (store.email(email)["waiting_for"], store.email(email)["attempts"]) == ("provider_down", [])
    store.provider.recover()
    stack.advance(6 * MINUTE)
    assert (outcome(store, email), store.email(email)["provider"]) == (("sent", None), provider)


def test_one_refused_connection_and_a_days_pause_lose_nothing(stack, store):
    stack.resend.refuse_connections()
    email = store.send()
    stack.settle()
    store.post("email-sending/pause")
    stack.resend.recover()
    stack.advance(DAY)
    store.post("email-sending/allow")
    stack.advance(2)
    assert outcome(store, email) == ("sent", None)


def test_after_doubt_a_refusal_of_the_key_starts_no_hold_and_changes_no_send_key(stack, store):
    store.script(status=401)
    store.script("drop", accept=True)
    store.script(status=401, times=2)
    email = store.send()
    stack.advance(3 * MINUTE)
    store.send()
    stack.advance(HOUR)

    keys = [
        call.headers["idempotency-key"]
        for call in store.calls
        if email["id"] in call.headers["idempotency-key"]
    ]
    assert keys[0] == email["id"]
    assert set(keys[1:]) == {f"{email['id']}.1"}
    assert (statuses(store), len(store.inbox)) == ({"sent": 2}, 2)
    assert [attempt["outcome"] for attempt in store.email(email)["attempts"]] == ["unclear", "accepted"]


def test_emails_with_a_stored_500_are_not_the_only_probes(stack):
    store = stack.make_store(rate_per_second=1)
    stack.resend.configure(errors_are_stored=True)
    store.script(status=500, times=5)
    send_many(store, 12)
    stack.advance(MINUTE)
    assert (len(store.inbox), problems(store)) == (7, [])


@pytest.mark.parametrize("dies", [False, True])
def test_webhooks_hear_once_of_a_hold_and_once_of_its_end(stack, store, dies):
    stack.make_webhook(store, events=["sendonce.*"])
    stack.make_webhook(store, "/everything")
    stack.resend.configure(unverified_domains=["fern.example"])
    with stack.aws.kill(
        "SendMessageBatch", function=SENDER, when=lambda call: dies and "pace/" in str(call.params)
    ) as killed:
        send_many(store, 5)
        stack.advance(10 * MINUTE)
    stack.resend.configure(unverified_domains=[])
    stack.advance(20 * MINUTE)

    data = {
        "store_id": store.id,
        "account": "first",
        "reason": "sender_refused",
        "sender": "hello@fern.example",
    }
    assert [(call.path, call.json()["type"], call.json()["data"]) for call in stack.receiver.calls] == [
        ("/hook", "sendonce.account_held", data),
        ("/hook", "sendonce.account_resumed", data),
    ]
    assert (bool(killed), len(store.inbox)) == (dies, 5)
