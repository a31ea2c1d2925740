"""Requests as the SDKs and JSON libraries of PHP, Ruby, Go, Node and Python write them."""

import base64
import json

import pytest

from tests.broadcasts.steps import draft
from tests.contract.test_bad_input import named_fields
from tests.support.harness import MINUTE

EMAIL = {"from": "hello@fern.example", "to": ["mo@buyer.example"], "subject": "Hi", "html": "<p>Hi</p>"}
INVITE = "BEGIN:VCALENDAR\r\nSUMMARY:Grüße\r\nEND:VCALENDAR\r\n"


def delivered(stack, store, **fields):
    store.post("/emails", {**EMAIL, **fields})
    stack.settle()
    return store.inbox[-1].fields


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ({"headers": [], "cc": [], "reply_to": [], "text": None, "attachments": []}, {"headers": None}),
        ({"to": {"1": "li@buyer.example"}}, {"to": ["li@buyer.example"]}),
        ({"cc": "", "bcc": None, "scheduled_at": "", "topic_id": "", "tags": None}, {"cc": None}),
        ({"text": ""}, {"text": ""}),
        ({"replyTo": "a@x.example", "reply_to": None}, {"reply_to": ["a@x.example"]}),
        ({"cc": '"Li, Al" <a@x.example>, b@x.example'}, {"cc": ['"Li, Al" <a@x.example>', "b@x.example"]}),
        ({"cc": "Li, Al <a@x.example>"}, {"cc": ['"Li, Al" <a@x.example>']}),
        ({"headers": {"X-A": 1, "X-B": None, "X-C": "a\r\n b"}}, {"headers": {"X-A": "1", "X-C": "a b"}}),
    ],
)
def test_email_arrives_however_its_client_spells_it(stack, store, given, sent):
    fields = delivered(stack, store, **given)
    assert {name: fields.get(name) for name in sent} == sent


def test_tags_may_be_numbers_or_as_symfony_writes_them(stack, store):
    tags = delivered(stack, store, tags=[{"name": "order", "value": 9912}, {"X-Tag": "receipt"}])["tags"]
    assert tags[:2] == [{"name": "order", "value": "9912"}, {"name": "X-Tag", "value": "receipt"}]


@pytest.mark.parametrize(
    ("attachment", "content"),
    [
        (
            {"filename": "invite", "content_type": "text/calendar; method=REQUEST", "content": INVITE},
            INVITE.encode(),
        ),
        (
            {"filename": "a.ics", "content": base64.encodebytes(INVITE.encode() * 3).decode()},
            INVITE.encode() * 3,
        ),
        ({"filename": "a.txt", "content": "Test data"}, b"Test data"),
        ({"filename": "a.csv", "content": "a,b\n1,2\n"}, b"a,b\n1,2\n"),
        ({"filename": "a.csv", "content": "R3L832U="}, "Grüße".encode("latin-1")),
        ({"filename": "a.csv", "content": "Wm/r"}, "Zoë".encode("latin-1")),
        ({"filename": "a.csv", "content": "//5hACwAYgAKADEA"}, b"\xff\xfe" + "a,b\n1".encode("utf-16-le")),
        ({"filename": "a.csv", "content": "Wm_r" * 20 + "Cg"}, ("Zoë" * 20 + "\n").encode("latin-1")),
        ({"filename": "a.txt", "content": "aGk"}, b"hi"),
        ({"filename": "a.txt", "content": ""}, b""),
        ({"filename": "a.bin", "content": "_wA"}, b"\xff\0"),
        ({"filename": "a.bin", "content": "data:application/octet-stream;base64,/wA="}, b"\xff\0"),
        ({"filename": "a.bin", "content": {"0": 255, "1": 0}}, b"\xff\0"),
        (
            {"filename": "a.bin", "content": [255, 0], "path": "", "content_type": "", "content_id": ""},
            b"\xff\0",
        ),
    ],
)
def test_attachment_arrives_with_its_own_bytes(stack, store, attachment, content):
    [sent] = delivered(stack, store, attachments=[attachment])["attachments"]
    assert base64.b64decode(sent["content"], validate=True) == content


@pytest.mark.parametrize(
    ("filename", "content"),
    [
        ("a.txt", "name\nanna"),
        ("a.txt", "hello"),
        ("a.txt", "order-41"),
        ("a.pdf", "Test data"),
        ("a.bin", "hi"),
    ],
)
def test_content_that_could_be_text_or_base64_is_refused(store, filename, content):
    response = store.request(
        "POST", "/emails", {**EMAIL, "attachments": [{"filename": filename, "content": content}]}
    )
    assert named_fields(response) == ["attachments.0.content"]


def test_remote_attachment_is_named_by_its_url_and_takes_either_name_for_its_id(stack, store):
    logo = {"path": "https://fern.example/img/our%20logo.png?v=2", "content": None}
    attachments = [{**logo, "inline_content_id": "a"}, {**logo, "contentId": "a", "inline_content_id": "a"}]
    sent = delivered(stack, store, attachments=attachments)["attachments"]
    assert sent == [{"filename": "our logo.png", "path": logo["path"], "content_id": "a"}] * 2
    differing = {**EMAIL, "attachments": [{**logo, "content_id": "a", "inline_content_id": "b"}]}
    assert named_fields(store.request("POST", "/emails", differing)) == ["attachments.0.content_id"]


def test_our_routes_take_empty_lists_and_zero_values(stack, store):
    path = draft(
        store, [{"to": "li@buyer.example", "data": [], "language": ""}], data=[], sending_address_id=""
    )
    unset = dict.fromkeys(("subject", "html", "text", "type", "language", "order_id", "cc"), "")
    store.send(template="news-0", data=[], headers=[], send_at="0001-01-01T00:00:00Z", send_before=0, **unset)
    store.post(
        "events", {"id": 1, "type": "a", "data": [], "emails": [{"template": "news-0", "to": "al@x.example"}]}
    )
    store.post("email-addresses", {"id": "", "email": "help@fern.example", "type": None})
    assert stack.make_webhook(store, headers=[])["status"] == "active"
    for body in ([], {"content": [], "data": []}, {"content": None}):
        assert store.post("email-templates/news-0/preview", body)["subject"] == "News"
    store.post(f"{path}/send", [])
    stack.advance(MINUTE)
    assert sorted(email.recipients[0][:2] for email in store.inbox) == ["al", "li", "mo"]


def test_blank_is_refused_where_ignoring_it_would_do_harm(store):
    assert named_fields(store.request("POST", f"{draft(store, 1)}/send", {"dry_run": ""})) == ["dry_run"]
    assert named_fields(store.request("PATCH", "email-provider", {"report_secret": ""})) == ["report_secret"]


def test_body_may_be_chunked_and_name_its_charset(store):
    body, headers = json.dumps(EMAIL).encode(), {"Content-Type": "application/json; charset=UTF-8"}
    assert (
        store.email(store.post("/emails", data=iter([body[:9], body[9:]]), headers=headers))["to"]
        == EMAIL["to"][0]
    )


def test_numbers_reach_templates_digit_for_digit(stack, store):
    path = draft(
        store, content={"en": {"subject": "{{ a }} {{ a | plus: 0.01 }} {{ b }} {{ c }}", "text": "x"}}
    )
    data = '"data": {"a": 12345678901234567.89, "b": 1.2345678901234567891e-7, "c": 19.90}'
    store.post("outgoing-emails", data=f'{{"to": "mo@buyer.example", "template": "news-0", {data}}}')
    store.post(f"{path}/recipients", data=f'{{"recipients": [{{"to": "li@buyer.example", {data}}}]}}')
    store.post(f"{path}/send")
    stack.advance(MINUTE)
    expected = "12345678901234567.89 12345678901234567.9 0.00000012345678901234567891 19.9"
    assert [email["subject"] for email in store.inbox] == [expected] * 2


def test_local_part_may_have_64_characters(store):
    for character in "a'":
        store.send(202, to=f"{character * 64}@buyer.example")
        assert "at most 64" in store.send(400, to=f"{character * 65}@buyer.example")["message"]


def test_short_secret_is_refused_on_every_route_that_takes_one(stack, store):
    hook = f"webhooks/{stack.make_webhook(store)['id']}"
    for secret in ("whsec_AA==", "whsec_" + base64.b64encode(bytes(23)).decode()):
        for method, path, field, rest in (
            ("POST", "webhooks", "secret", {"url": stack.receiver.url, "events": ["*"]}),
            ("PATCH", hook, "secret", {}),
            ("POST", f"{hook}/rotate-secret", "secret", {}),
            ("POST", "email-provider", "report_secret", {"type": "resend", "api_key": "re_a"}),
            ("PATCH", "email-provider", "report_secret", {}),
        ):
            assert named_fields(store.request(method, path, {field: secret, **rest})) == [field]
