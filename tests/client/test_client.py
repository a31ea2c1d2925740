import pickle
import subprocess
import sys
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from standardwebhooks import Webhook

import sendonce
from sendonce import Sendonce

EMAIL = {"to": "mo@buyer.example", "subject": "Hi", "text": "Hello"}
TEXTS = {"en": {"subject": "Hi", "text": "{{ total }} {{ name }}"}}


def test_client_and_cli_import_nothing_of_the_server():
    code = "import sys, sendonce.testing.plugin; assert 'requests' not in sys.modules; import sendonce.cli; print(*sys.modules)"  # noqa: E501
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "sendonce.client" in loaded
    assert not loaded & {"boto3", "botocore", "moto", "msgspec", "pydantic"}


def test_send_whose_answers_are_lost_makes_one_email(stack, store, client, lose_answers):
    lose_answers("POST", times=3)
    assert client.emails.send(**EMAIL)["is_new"]
    stack.settle()
    assert len(store.inbox) == 1


def test_send_that_gives_up_names_the_key_that_makes_a_repeat_safe(client, lose_answers):
    lose_answers("POST", times=5)
    with pytest.raises(sendonce.Unavailable, match="after 5 tries") as failed:
        client.emails.send(**EMAIL)
    client.emails.send(**EMAIL, idempotency_key=failed.value.idempotency_key)
    assert len(list(client.emails.list())) == 1


@pytest.mark.parametrize(
    ("group", "arguments"),
    [
        ("addresses", ["news@fern.example"]),
        ("templates", ["other", TEXTS]),
        ("broadcasts", ["news"]),
        ("suppressions", ["mo@buyer.example"]),
        ("keys", ["Shop", ["send"]]),
    ],
)
def test_create_and_delete_happen_once_when_an_answer_is_lost(client, lose_answers, group, arguments):
    client.templates.create("news", TEXTS)
    records = getattr(client, group)
    before = {record["id"] for record in records.list()}
    lose_answers("POST")
    made = records.create(*arguments)
    assert {record["id"] for record in records.list()} - before == {made["id"]}
    lose_answers("DELETE")
    records.delete(made["id"])
    assert {record["id"] for record in records.list()} == before


def test_secrets_shown_once_survive_a_lost_answer(stack, client, lose_answers):
    lose_answers("POST")
    assert Sendonce(client.url, client.keys.create("Shop", ["send"])["key"]).me()["key_name"] == "Shop"
    lose_answers("POST")
    webhook = client.webhooks.create(stack.receiver.url, ["*"])
    lose_answers("POST")
    with pytest.raises(sendonce.Unavailable, match="after 1 try"):
        client.webhooks.test(webhook["id"])
    stack.settle()
    [call] = stack.receiver.calls
    assert Webhook(webhook["secret"]).verify(call.body, dict(call.headers))["type"] == "webhook.test"


def test_lost_answer_does_not_hide_a_real_conflict(client, lose_answers):
    lose_answers("POST")
    with pytest.raises(sendonce.Conflict):
        client.addresses.create("hello@fern.example")


def test_lists_go_through_every_page(client, monkeypatch):
    monkeypatch.setattr("sendonce.client.resource.PAGE_SIZE", 2)
    made = [client.emails.send(**EMAIL)["id"] for _ in range(5)]
    assert sorted(email["id"] for email in client.emails.list()) == sorted(made)


def test_errors_are_typed(store, client):
    with pytest.raises(sendonce.InvalidRequest) as refused:
        client.emails.send(**{**EMAIL, "to": "nobody"})
    assert list(pickle.loads(pickle.dumps(refused.value)).fields) == ["to"]
    with pytest.raises(sendonce.InvalidRequest):
        client.emails.get("..")
    with pytest.raises(sendonce.NotFound):
        client.webhooks.delete("missing")
    with pytest.raises(sendonce.Forbidden):
        client.status()
    with pytest.raises(sendonce.Unauthorized):
        Sendonce(store.url, "wrong").me()
    with pytest.raises(sendonce.ConfigurationError, match="SENDONCE_URL"):
        Sendonce("mail.example", store.key)


def test_python_values_are_sent_as_json(stack, store, client):
    client.templates.create("receipt", TEXTS)
    client.emails.send(
        to="mo@buyer.example",
        template="receipt",
        data={"total": Decimal("19.90"), "name": "Zoë"},
        attachments=[{"filename": "a.bin", "content": b"\xff\0"}],
        send_before=datetime(2100, 1, 1, tzinfo=UTC),
    )
    stack.settle()
    [email] = store.inbox
    assert (email["text"], email["attachments"][0]["content"]) == ("19.90 Zoë", "/wA=")


def test_rejected_rows_keep_the_files_numbers_across_parts(client, monkeypatch):
    monkeypatch.setattr("sendonce.client.uploads.PART_ROWS", 4)
    file = b'Export\n\nName;Email\n"A\nB";a@x.example\nC;c@\n\nD;d@x.example\nE;\nF;f@@x\nA;A@x.example\n'
    result = client.suppressions.import_csv(file)
    assert (result["added"], result["duplicates"]) == (2, 1)
    assert (result["by_type"], result["reactivated"]) == ({"block": 2}, 0)
    assert [row["row"] for row in result["rejected"]] == [5, 8, 9]


def test_upload_past_both_limits_is_split(client):
    client.templates.create("news", TEXTS)
    id = client.broadcasts.create("news")["id"]
    file = b"email,note\n" + b"a@x.example,%b\n" % (b"n" * 430) * 10_001 + b"bad@,\n"
    result = client.broadcasts.import_csv(id, file)
    assert (result["added"], result["duplicates"], result["rejected"][0]["row"]) == (1, 10_000, 10_003)
    result = client.broadcasts.add_recipients(id, [{"to": "b@x.example"}, {"to": "bad"}])
    assert (result["added"], result["rejected"][0]["row"]) == (1, 2)
