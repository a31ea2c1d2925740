"""What the MIME builder writes, read back by the standard library's parser."""

import base64
import email
from dataclasses import replace
from email import policy
from email.header import decode_header, make_header

import pytest

from sendonce_core.providers import mail_fields, mime
from sendonce_core.providers.base import Submission
from sendonce_core.rules.message import Attachment, Mailbox, Message

EVERY_BYTE = bytes(range(256)) * 9
PLAIN = Submission(
    message=Message(
        sender="hello@fern.example", to=(Mailbox(address="mo@buyer.example"),), subject="Hi", text="Hello"
    ),
    left_out=(),
    send_key="key",
    tag="deployment_store_email",
    created_at=1_800_000_000_000,
)


def built(left_out=(), **fields):
    submission = replace(PLAIN, message=PLAIN.message.but(**fields), left_out=left_out)
    raw = mime.build(submission)
    assert raw == mime.build(submission)
    assert raw.isascii()
    assert raw.endswith(b"\r\n")
    assert all(len(line) <= 998 and not set(line) & set(b"\r\n\0") for line in raw.split(b"\r\n"))
    return raw


def parsed(**fields):
    message = email.message_from_bytes(built(**fields), policy=policy.default)
    assert not [defect for part in message.walk() for defect in part.defects]
    return message


def file(filename="a.pdf", **fields):
    return Attachment(filename=filename, content=base64.b64encode(EVERY_BYTE).decode(), **fields)


def test_the_date_and_the_id_come_from_the_submission():
    message = parsed()

    assert message["Date"].datetime.timestamp() == 1_800_000_000
    assert message["Message-ID"] == "<deployment_store_email@fern.example>"


@pytest.mark.parametrize(
    "name",
    [
        "Müller, Zoë",
        "Diallo, Mo",
        'The "A" \\ Team <x>',
        "Müller-Lüdenscheidt, Zoë " * 5 + "俊",
        "=?utf-8?q?x?=",
    ],
)
def test_a_name_stays_one_name(name):
    mailbox = Mailbox(name=name, address="zoe@buyer.example")

    message = parsed(sender=str(mailbox), to=(mailbox, mailbox), cc=(mailbox,), reply_to=(str(mailbox),))

    for header, count in (("From", 1), ("To", 2), ("Cc", 1), ("Reply-To", 1)):
        found = [(each.display_name, each.addr_spec) for each in message[header].addresses]
        assert found == [(name, mailbox.address)] * count


def test_the_longest_name_is_folded():
    raw = built(to=(Mailbox(name="🌿" * 570, address="zoe@buyer.example"),))

    header = email.message_from_bytes(raw)["To"]
    assert str(make_header(decode_header(header))).split() == ["🌿" * 570, "<zoe@buyer.example>"]


@pytest.mark.parametrize(
    "subject",
    ["Quittung für Zoë 🌿" * 50, "x" * 998, "two  spaces " * 80 + "end", " lead", "=?utf-8?q?a=0D=0Ab?="],
)
def test_a_subject_arrives_as_typed(subject):
    assert parsed(subject=subject)["Subject"] == subject


@pytest.mark.parametrize(
    "text", ["", "ends ", ".\n.\nFrom Zoë\n", "é" * 3000, "x" * 76, "--=_alternative--\n\0"]
)
def test_a_body_arrives_as_typed(text):
    both = parsed(text=text or "x", html=f"<p>{text}")

    assert parsed(text=text).get_content().replace("\r\n", "\n") == text
    assert both.get_body(["html"]).get_content().replace("\r\n", "\n") == f"<p>{text}"


def test_blind_copies_and_those_left_out_are_named_nowhere():
    kim, books = Mailbox(address="kim@fern.example"), Mailbox(address="books@fern.example")

    raw = built(cc=(kim,), bcc=(books,), left_out=[kim.address])

    assert not [word for word in (b"kim@", b"books@", b"Cc:", b"Bcc:") if word in raw]


def test_a_long_link_stays_a_link():
    link = f"<https://mail.fern.example/u/{'t' * 400}>"

    raw = built(headers={"List-Unsubscribe": link, "List-Help": "<https://fern.example/ü>"})

    assert f"\r\nList-Unsubscribe: {link}\r\nList-Help: <https://fern.example/%C3%BC>\r\n".encode() in raw


@pytest.mark.parametrize("filename", ["a.pdf", 'Q"uittung; für\\Zoë.pdf', "🌿" * 252 + ".pdf", "a.eml"])
def test_files_arrive_whole(filename):
    logo = file("logo.png", content_id="logo")

    message = parsed(html='<img src="cid:logo">', attachments=(file(filename), logo))

    assert [part.get_content_type() for part in message.walk()][:-1] == [
        *("multipart/mixed", "multipart/alternative", "text/plain"),
        *("multipart/related", "text/html", "image/png"),
    ]
    image, attached = list(message.walk())[-2:]
    assert (image["Content-ID"], image.get_content_disposition()) == ("<logo>", "inline")
    assert (attached.get_filename(), attached.get_content_disposition()) == (filename, "attachment")
    assert image.get_content() == attached.get_content() == EVERY_BYTE


def test_no_value_can_add_a_header():
    hostile = "a\r\nX-Added: 1"

    message = parsed(
        subject=hostile,
        to=(Mailbox(name="=?utf-8?q?a=0D=0AX-Added:_1?=", address="mo@buyer.example"),),
        headers={"X-Note": hostile, hostile: "b", "List-Help": hostile},
        attachments=(file(hostile, content_type=f"text/plain;{hostile}", content_id=hostile),),
    )

    assert not [part for part in message.walk() if "X-Added" in part]


def test_a_callers_headers_cannot_change_the_structure_or_give_orders():
    dropped = [
        "Content-Type",
        "content-transfer-encoding",
        "MIME-Version",
        "X-SES-SOURCE-ARN",
        "x-pm-Tag",
        "Bcc",
    ]
    kept = {
        "X-Note": "für Zoë",
        "Reply-To": "Zoë <zoe@fern.example>",
        "References": "<a@b.example> " * 99 + "<c@d>",
    }

    message = parsed(headers=dict.fromkeys(dropped, "mine") | kept)

    assert "mine" not in message.values()
    assert {name: message[name] for name in kept} == kept


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("headers", {"X-SES-CONFIGURATION-SET": "other"}),
        ("headers", {"List-Unsubscribe": f"<https://fern.example/{'t' * 990}>"}),
        ("attachments", (Attachment(filename="a.pdf", path="https://fern.example/a.pdf"),)),
        ("attachments", (file(content_type="pdf"),)),
        ("attachments", (file(content_id="größe"),)),
    ],
)
def test_what_cannot_be_honoured_is_named(field, value):
    assert mail_fields.unsupported(PLAIN.message) is None
    assert mail_fields.unsupported(PLAIN.message.but(**{field: value}))[0] == field
