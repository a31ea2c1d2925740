"""`redo_not_sent` makes an event's unsent emails again, and no others."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from typer.testing import CliRunner

from sendonce.cli import app
from tests.support.harness import DAY

EVENT = {
    "id": "evt_1",
    "type": "order.paid",
    "data": {"name": "Mo"},
    "emails": [{"template": "note", "to": "mo@buyer.example"}],
}
REDO = {**EVENT, "redo_not_sent": True}


def note(variable):
    return {"content": {"en": {"subject": "Hello", "text": f"Hello {{{{ {variable} }}}}"}}}


def email_of(answer):
    [email] = answer["outgoing_emails"]
    return email


@pytest.fixture
def misspelt(store):
    store.post("email-templates", {"key": "note", **note("nmae")})
    email = email_of(store.post("events", EVENT, 202))
    assert email["status"]["type"] == "not_sent"
    return email


def test_a_corrected_template_is_sent_once_and_nothing_is_posted_again(stack, store, webhook, misspelt):
    store.patch("email-templates/note", note("name"))
    assert email_of(store.post("events", EVENT, 200))["id"] == misspelt["id"]
    with ThreadPoolExecutor(6) as pool:
        redone = list(pool.map(lambda _: email_of(store.post("events", REDO)), range(6)))
    [(id, replay_of)] = {(email["id"], email["replay_of"]) for email in redone}
    assert replay_of == misspelt["id"]
    stack.settle()
    assert [email_of(store.post("events", repeat, 200))["id"] for repeat in (EVENT, REDO)] == [id, id]
    stack.settle()
    assert ([email["text"] for email in store.inbox], len(stack.receiver.calls)) == (["Hello Mo"], 1)


def test_a_redo_that_fails_too_can_be_redone_from_the_queue(stack, store, misspelt):
    second = email_of(store.post("events", REDO, 202))
    store.patch("email-templates/note", note("name"))
    assert stack.deliver("EventQueue", 2 * [json.dumps({**REDO, "store_id": store.id})]) == []
    stack.settle()
    assert email_of(store.post("events", EVENT, 200))["replay_of"] == second["id"]
    assert (len(store.inbox), len(store.all("outgoing-emails"))) == (1, 3)


def test_only_what_certainly_did_not_go_is_redone(stack, arawa_store):
    store = arawa_store
    store.post("email-templates", {"key": "note", **note("name")})
    to = [f"{name}@buyer.example" for name in ("sent", "lost", "refused")]
    store.script("drop", to=to[1])
    store.script(status=422, to=to[2])
    redo = {**REDO, "emails": [{"template": "note", "to": to}]}
    stack.hold_queues()
    store.post("events", redo, 202)
    store.post("events", redo, 200)
    stack.hold_queues(False)
    stack.settle()
    emails = store.post("events", redo, 202)["outgoing_emails"]
    assert [(email["status"]["type"], bool(email["replay_of"])) for email in emails] == [
        ("sent", False),
        ("maybe_sent", False),
        ("waiting", True),
    ]


def test_nothing_is_redone_once_the_records_may_be_cleaned_up(stack, store, misspelt):
    store.patch("email-templates/note", note("name"))
    stack.advance(30 * DAY)
    assert store.post("events", REDO, 200)["outgoing_emails"] == []


def test_the_command_redoes_an_event_from_a_file(stack, store, misspelt, tmp_path):
    store.patch("email-templates/note", note("name"))
    file = tmp_path / "event.json"
    file.write_text(json.dumps(EVENT), encoding="utf-8-sig")
    env = {"SENDONCE_URL": store.url, "SENDONCE_API_KEY": store.key}
    result = CliRunner().invoke(app, ["events", "post", str(file), "--redo-not-sent"], env=env)
    stack.settle()
    assert (result.exit_code, len(store.inbox)) == (0, 1)
    assert email_of(store.post("events", EVENT))["id"] in result.stdout
