import json
from itertools import permutations

import pytest

from sendonce.local.simulators.reports import Report, report
from tests.emails.steps import RECEIPT, dying_after_its_call, intent_of, outcome
from tests.support.harness import DAY, HOUR, MINUTE


def sent(stack, store, **fields):
    email = store.send(**fields)
    stack.advance(0.1)
    return email, store.inbox[-1]


def active_suppressions(store):
    return [(row["email"], row["type"]) for row in store.all("email-suppressions", status="active")]


def post(stack, store, body, secret=None, signed_at=None):
    signed = Report(id="msg_1", origin=None, body=body, due=0)
    headers = signed.headers(secret or store.report_secret, signed_at or stack.clock.now())
    return stack.anonymous.request("POST", f"/reports/{store.id}", data=body, headers=headers).status_code


def test_a_report_settles_an_email_whose_answer_was_lost(stack, store):
    store.script("drop", accept=True)
    email, accepted = sent(stack, store, intent=RECEIPT)
    assert stack.resend.report(accepted, "email.sent") == 200
    stack.advance(DAY)

    assert store.email(email)["status"]["provider_email_id"] == accepted.id
    assert (intent_of(store)["status"], len(store.calls)) == ("sent", 1)
    assert store.get("email-provider")["last_report_at"] is not None


@pytest.mark.parametrize("fault", [{"type": "normal"}, {"status": 500}, {"status": 429}, {"status": 422}])
def test_an_answer_after_the_report_takes_nothing_back(stack, store, fault):
    store.script(**fault, accept=True, report_first=True)
    email = store.send()
    stack.advance(HOUR)
    record = store.email(email)
    assert (record["status"]["type"], record["delivery_report"]["type"]) == ("sent", "delivered")
    assert len(store.calls) == 1


def test_a_report_turns_maybe_sent_into_sent(stack, store):
    with dying_after_its_call(stack):
        email, accepted = sent(stack, store, intent=RECEIPT, send_before=stack.clock.now() + 30_000)
    stack.advance(HOUR)
    assert outcome(store, email)[0] == "maybe_sent"
    stack.resend.report(accepted, "email.delivered")
    assert outcome(store, email)[0] == intent_of(store)["status"] == "sent"


def test_a_report_for_a_not_sent_email_raises_the_alarm(stack, store):
    store.script(status=422, accept=True)
    email, accepted = sent(stack, store)
    assert outcome(store, email)[0] == "not_sent"
    stack.resend.report(accepted, "email.sent")
    assert outcome(store, email)[0] == "sent"
    assert sum("ReportAfterNotSent" in entry for entry in stack.logs()) == 1


def test_every_order_of_repeated_reports_gives_the_same_record(stack, store):
    start = stack.clock.now()
    reports = [("email.delivered", 1), ("email.bounced", 3), ("email.bounced", 2), ("email.complained", 4)]
    for number, order in enumerate(permutations(reports)):
        email, accepted = sent(stack, store, to=f"{number}@buyer.example")
        for type, offset in order * 2:
            stack.resend.report(accepted, type, at=start + offset)
        record = store.email(email)
        assert record["delivery_report"] == {
            "type": "bounced",
            "at": start + 2,
            "reason": "The address does not exist. SMTP 550 5.1.1",
        }
        assert record["complained_at"] == start + 4
    assert len(active_suppressions(store)) == 2 * 24


def test_only_the_recipient_who_bounced_is_suppressed(stack, store):
    email, accepted = sent(stack, store, to=["a@buyer.example", "B@buyer.example"])
    stack.resend.report(accepted, "email.delivered", to="a@buyer.example")
    stack.resend.report(accepted, "email.bounced", to="Bea <b@Buyer.example>")

    record = store.email(email)
    assert [recipient["delivery_report"]["type"] for recipient in record["recipients"]] == [
        "delivered",
        "bounced",
    ]
    assert record["delivery_report"]["type"] == "bounced"
    assert active_suppressions(store) == [("b@buyer.example", "hard_bounce")]


def test_a_soft_bounce_or_one_that_names_several_suppresses_nobody(stack, store):
    email, accepted = sent(stack, store, to=["a@buyer.example", "b@buyer.example"])
    stack.resend.report(accepted, "email.bounced")
    stack.resend.report(
        accepted, "email.bounced", to="a@buyer.example", details={"bounce": {"type": "Transient"}}
    )
    assert store.email(email)["delivery_report"]["type"] == "bounced"
    assert active_suppressions(store) == []


def test_a_bounce_after_cleanup_still_suppresses(stack, store):
    email, accepted = sent(stack, store)
    stack.advance(31 * DAY)
    assert stack.resend.report(accepted, "email.bounced") == 200
    store.get(f"outgoing-emails/{email['id']}", 404)
    assert active_suppressions(store) == [("mo@buyer.example", "hard_bounce")]


@pytest.mark.parametrize("method", ["release", "delete"])
def test_a_report_from_before_a_release_does_not_undo_it(stack, store, method):
    _, accepted = sent(stack, store)
    bounced_at = stack.clock.now()
    stack.resend.report(accepted, "email.bounced", at=bounced_at)
    stack.advance(MINUTE)
    path = f"email-suppressions/{store.all('email-suppressions')[0]['id']}"
    store.post(f"{path}/release") if method == "release" else store.delete(path)

    stack.resend.report(accepted, "email.bounced", at=bounced_at)
    assert active_suppressions(store) == []
    stack.advance(MINUTE)
    stack.resend.report(accepted, "email.bounced")
    assert active_suppressions(store) == [("mo@buyer.example", "hard_bounce")]


def test_a_report_without_a_valid_signature_is_refused(stack, store):
    email, accepted = sent(stack, store)
    body = report(accepted, "email.bounced", stack.clock.now()).body
    assert stack.anonymous.request("POST", f"/reports/{store.id}", data=body).status_code == 401
    assert post(stack, store, body, secret=stack.make_store().report_secret) == 401
    assert post(stack, store, body, signed_at=stack.clock.now() - 6 * MINUTE * 1000) == 401
    assert store.email(email)["delivery_report"] is None

    assert post(stack, store, json.dumps(json.loads(body), indent=3).encode()) == 200
    assert store.email(email)["delivery_report"]["type"] == "bounced"


def test_a_report_for_another_store_or_deployment_changes_nothing(stack, store):
    _, accepted = sent(stack, store)
    body = report(accepted, "email.bounced", stack.clock.now()).body
    other = stack.make_store()
    stack.settle()

    def rows():
        return [item for item in stack.cloud.items() if not item["pk"]["S"].startswith("sweep/")]

    before = rows()
    assert post(stack, other, body) == 200
    assert (
        post(stack, store, body.replace(stack.runtime.settings.deployment_id.encode(), b"elsewhere")) == 200
    )
    assert post(stack, store, b'{"type": "contact.created", "data": {}}') == 200
    assert rows() == before


def test_a_copy_that_bounces_is_marked_and_the_email_is_still_delivered(stack, store):
    stack.resend.configure(reports=True)
    stack.make_webhook(store, events=["email.bounced"])
    email = store.send(bcc="bounced@fern.example")
    stack.advance(5)

    record = store.email(email)
    assert (record["delivery_report"]["type"], record["explanation"]["label"]) == ("delivered", "Delivered")
    assert [each["delivery_report"]["type"] for each in record["recipients"]] == ["delivered", "bounced"]
    assert store.get(f"/emails/{email['id']}")["last_event"] == "delivered"
    assert stack.receiver.calls == []
