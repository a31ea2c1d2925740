import base64
import os

import pytest

from tests.emails.steps import RECEIPT, intent_of, outcome
from tests.support.harness import DAY, HOUR, MINUTE


def test_receipt_asked_for_twice_whose_answer_is_lost_is_delivered_once(stack, store):
    store.script("drop", accept=True)
    first = store.send(202, intent=RECEIPT, order_id=9912)
    assert store.send(200, intent=RECEIPT, order_id=9912)["id"] == first["id"]
    stack.advance(2 * MINUTE)

    [delivered] = store.inbox
    [record] = store.all("outgoing-emails", order_id="9912")
    assert record["status"]["type"] == "sent"
    assert record["status"]["provider_email_id"] == delivered.id == intent_of(store)["provider_message_id"]
    assert [(a["number"], a["outcome"], a["http_status"]) for a in record["attempts"]] == [
        (1, "unclear", None),
        (2, "accepted", 200),
    ]


def test_resend_gets_every_field_the_send_key_and_our_tag(stack, store):
    store.patch(
        f"email-addresses/{store.address_id}", {"from_name": "Fern, Shop", "reply_to": "help@fern.example"}
    )
    email = store.send(
        to=["Mo <Mo@Buyer.EXAMPLE>", "ann@bücher.example"],
        cc="cc@buyer.example",
        bcc=["bcc@buyer.example", "mo@buyer.example"],
        html="<p>Danke é</p>",
        headers={
            "X-Ref": "41",
            "FROM": "x@evil.example",
            "Message-ID": "<1@x>",
            "Resend-Idempotency-Key": "k",
        },
        tags=[{"name": "kind", "value": "receipt"}],
    )
    stack.settle()

    [sent] = store.inbox
    assert sent.idempotency_key == email["id"]
    assert sent.fields == {
        "from": '"Fern, Shop" <hello@fern.example>',
        "to": ["Mo <Mo@buyer.example>", "ann@xn--bcher-kva.example"],
        "cc": ["cc@buyer.example"],
        "bcc": ["bcc@buyer.example"],
        "reply_to": ["help@fern.example"],
        "subject": "Your receipt",
        "html": "<p>Danke é</p>",
        "text": "Thank you.",
        "headers": {"X-Ref": "41"},
        "tags": [
            {"name": "kind", "value": "receipt"},
            {"name": "sendonce", "value": f"{stack.runtime.settings.deployment_id}_{store.id}_{email['id']}"},
        ],
    }


def test_arawa_gets_no_send_key_nor_a_stand_in(stack, arawa_store):
    email = arawa_store.send(tags=[{"name": "a", "value": "b"}], headers={"Idempotency-Key": "k"})
    stack.settle()

    [call] = arawa_store.calls
    assert call.json().keys() == {"from", "to", "subject", "text"}
    assert email["id"] not in str(call.headers) + call.body.decode()
    assert outcome(arawa_store, email) == ("sent", None)


def test_a_name_with_a_comma_is_one_recipient(stack, store):
    email = store.send(to='"Nguyễn, Thị (Sales)" <t@shop.example>')
    stack.settle()
    assert store.inbox[0]["to"] == ['"Nguyễn, Thị (Sales)" <t@shop.example>']
    assert [recipient["email"] for recipient in email["recipients"]] == ["t@shop.example"]


@pytest.mark.parametrize("content", ["aGk=", [104, 105], {"type": "Buffer", "data": [104, 105]}])
def test_attachment_content_comes_in_three_forms(stack, store, content):
    store.send(attachments=[{"filename": "a.txt", "content": content}])
    stack.settle()
    assert store.inbox[0]["attachments"] == [{"filename": "a.txt", "content": "aGk="}]


def test_large_content_waits_in_the_bucket_and_leaves_at_the_finish(stack, store):
    content = base64.b64encode(os.urandom(2_000_000)).decode()
    store.script(status=500)
    store.send(attachments=[{"filename": "invoice.pdf", "content": content}])
    stack.settle()
    assert len(stack.cloud.objects()) == 1
    assert stack.places_holding(content[:40]) == []

    stack.advance(2 * MINUTE)
    assert store.inbox[0]["attachments"][0]["content"] == content
    assert stack.cloud.objects() == {}


def test_large_content_of_a_request_that_died_is_removed(stack, store):
    attachment = {"filename": "a.pdf", "content": base64.b64encode(os.urandom(50_000)).decode()}
    with stack.aws.fail("PutItem", when=lambda call: call.params["Item"]["pk"]["S"].startswith("email/")):
        store.send(503, attachments=[attachment])
    assert len(stack.cloud.objects()) == 1
    stack.advance(10 * MINUTE)
    assert (stack.cloud.objects(), store.inbox) == ({}, [])


def test_content_is_sealed_while_open_and_gone_at_the_finish(stack, store):
    def sealed_emails():
        return [
            item for item in stack.cloud.items() if item["pk"]["S"].startswith("email/") and "sealed" in item
        ]

    store.script(status=503)
    store.send(subject="Code 738291ZQ", text="738291ZQ")
    stack.settle()
    assert len(sealed_emails()) == 1
    assert stack.places_holding("738291ZQ") == []
    stack.advance(2 * MINUTE)
    assert store.inbox[0]["text"] == "738291ZQ"
    assert sealed_emails() == []


@pytest.mark.parametrize("seconds", [30, 14 * MINUTE, 2 * HOUR + 17, 29 * DAY])
def test_send_at_is_kept_to_the_second(stack, store, seconds):
    at = stack.clock.now() + seconds * 1000
    email = store.send(send_at=at)
    assert email["waiting_for"] == "send_at"
    stack.advance(seconds + MINUTE)
    [call] = store.calls
    assert at <= call.at < at + 30_000


def test_a_sign_in_email_gets_15_minutes(store):
    email = store.send(type="customer_sign_in")
    assert email["send_before"] == email["created_at"] + 15 * MINUTE * 1000


@pytest.mark.parametrize(
    ("fields", "shown"),
    [
        ({}, {"type": "direct_email"}),
        ({"type": "receipt_resend", "order_id": 7}, {"type": "receipt_resend", "order_id": "7"}),
        (
            {"type": "support_reply", "support_message_id": "m"},
            {"type": "support_reply", "support_message_id": "m"},
        ),
    ],
)
def test_the_type_is_what_the_send_names(store, fields, shown):
    assert store.send(**fields)["type"] == {**shown, "sending_address_id": store.address_id}


def test_bad_sends_name_their_field_and_store_nothing(stack, store):
    bad = {
        "to": [{"to": "nobody"}, {"to": []}, {"to": "é@shop.example"}, {"to": "a@x.example, b@x.example"}],
        "type": [{"type": "team_invite"}, {"type": "event_email"}],
        "order_id": [{"type": "receipt_resend"}],
        "support_message_id": [{"type": "support_reply"}],
        "subject": [{"subject": "a\r\nBcc: x@evil.example"}, {"subject": " "}],
        "headers": [{"headers": {"X-A": "b\nBcc: x@evil.example"}}],
        "sending_address_id": [{"sending_address_id": "none"}],
        "send_at": [{"send_at": stack.clock.now() + 31 * DAY * 1000}, {"send_at": "tomorrow"}],
        "tags.0.name": [{"tags": [{"name": "sendonce", "value": "x"}]}],
        "attachments.0.content_type": [
            {"attachments": [{"filename": "a.pdf", "content": "aGk=", "content_type": "image/png"}]}
        ],
        "colour": [{"colour": "red"}],
    }
    bad["to"] += [
        {"to": [f"{n}@x.example" for n in range(50)], "cc": "one-more@x.example"},
        {"type": "customer_sign_in", "cc": "b@x.example"},
    ]
    before = len(stack.cloud.items())
    for field, requests in bad.items():
        for fields in requests:
            body = {"to": "mo@buyer.example", "subject": "s", "text": "t", "intent": RECEIPT, **fields}
            error = store.post("outgoing-emails", body, 400, headers={"Idempotency-Key": "k"})
            assert [each["field"] for each in error["validationErrors"]] == [field], fields
    assert len(stack.cloud.items()) == before


def test_no_2xx_until_the_record_is_stored(stack, store):
    with stack.aws.fail("PutItem"):
        store.send(503)
    stack.advance(10 * MINUTE)
    assert (store.all("outgoing-emails"), store.calls) == ([], [])
