"""What follows an email's finish: Sendonce's own events, and a support message's history."""

import pytest

from tests.support.harness import DAY, MINUTE

REPLY = {"type": "support_reply", "support_message_id": "msg_1"}


def heard(stack, path="/hook"):
    return [call.json() for call in stack.receiver.calls if call.path == path]


def test_own_events_go_only_to_webhooks_that_name_them(stack, store):
    for path, events in {"/hook": ["email.*"], "/named": ["email.sent"], "/star": ["*"]}.items():
        stack.make_webhook(store, path, events=events)
    email = store.send(subject="MARKER", text="MARKER")
    stack.settle()
    [event] = heard(stack)
    assert (event["type"], event["data"]) == ("email.sent", store.email(email))
    assert (heard(stack, "/named"), heard(stack, "/star")) == ([event], [])
    assert "MARKER" not in str(event)


def test_each_ending_is_announced(stack, arawa_store):
    store = arawa_store
    stack.make_webhook(store, events=["email.*"])
    store.post("email-templates", {"key": "t", "content": {"en": {"subject": "{{ a }}", "text": "b"}}})
    store.script("drop", to="lost@buyer.example")
    store.script(status=422, to="refused@buyer.example")
    expected = {
        (store.send(to="lost@buyer.example")["id"], "email.maybe_sent"),
        (store.send(to="refused@buyer.example")["id"], "email.not_sent"),
        (store.send(template="t")["id"], "email.not_sent"),
    }
    stack.settle()
    assert sorted((event["data"]["id"], event["type"]) for event in heard(stack)) == sorted(expected)


def test_reports_are_announced_once_however_often_they_come(stack, store):
    stack.make_webhook(store, events=["email.*"])
    email = store.send()
    stack.settle()
    for type in ("email.delivered", "email.bounced", "email.complained") * 2:
        report = {"provider_email_id": store.email(email)["status"]["provider_email_id"], "type": type}
        stack.platform.post("/_sandbox/resend/reports", report)
        stack.settle()
    assert [event["type"] for event in heard(stack)] == [
        f"email.{fact}" for fact in ("sent", "delivered", "bounced", "complained")
    ]
    assert heard(stack)[2]["data"]["delivery_report"]["type"] == "bounced"


# The finish, the support entry, the post, and the note that all is done.
@pytest.mark.parametrize("writes", range(4))
def test_a_crash_after_the_finish_loses_neither_event_nor_history(stack, store, writes):
    stack.make_webhook(store, events=["email.sent"])
    with stack.aws.kill(
        "PutItem", function="SendEmailFunction", moment="after", when=lambda _: bool(store.calls), skip=writes
    ) as killed:
        email = store.send(**REPLY)
        stack.settle()
    assert killed
    assert store.email(email)["status"]["type"] == "sent"
    stack.lose_wakeups()
    stack.advance(5 * MINUTE)
    assert [event["data"]["id"] for event in heard(stack)] == [email["id"]]

    stack.advance(31 * DAY)
    store.get(f"outgoing-emails/{email['id']}", 404)
    [send] = store.all("support-messages/msg_1/sends")
    assert (send["outgoing_email_id"], send["status"]["type"]) == (email["id"], "sent")
    assert (len(store.calls), len(heard(stack))) == (1, 1)


def test_a_support_messages_history_shows_every_send_and_outlives_cleanup(stack, store):
    stack.resend.configure(reports=True)
    store.script(status=422)
    refused = store.send(**REPLY)
    stack.advance(MINUTE)
    stack.hold_queues()
    bounced = store.send(to="bounced@buyer.example", **REPLY)
    store.send(type="support_reply", support_message_id="msg_2")

    def history():
        sends = store.with_permissions("email").all("support-messages/msg_1/sends")
        return [
            (s["outgoing_email_id"], s["status"]["type"], (s["delivery_report"] or {}).get("type"))
            for s in sends
        ]

    assert history() == [(bounced["id"], "waiting", None), (refused["id"], "not_sent", None)]
    stack.hold_queues(False)
    stack.advance(32 * DAY)
    assert store.all("outgoing-emails") == []
    assert history() == [(bounced["id"], "sent", "bounced"), (refused["id"], "not_sent", None)]
    assert stack.make_store().all("support-messages/msg_1/sends") == []
