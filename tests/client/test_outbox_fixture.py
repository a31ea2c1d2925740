from datetime import UTC, datetime, timedelta

import pytest

from sendonce.local.simulators.provider import PROTOCOLS


def test_inbox_report_and_clock(outbox):
    attachments = [{"filename": "a.bin", "content": b"\xff"}]
    id = outbox.client.emails.send(to="Mo <mo@x.example>", subject="Hi", text="x", attachments=attachments)[
        "id"
    ]
    [message] = outbox.inbox
    assert (message.email_id, message.to, message.attachments) == (id, ["mo@x.example"], {"a.bin": b"\xff"})
    outbox.report(message, "bounced")
    assert [row["type"] for row in outbox.client.suppressions.list()] == ["hard_bounce"]
    outbox.advance(days=2)
    assert outbox.now > datetime.now(UTC) + timedelta(days=1)


@pytest.mark.parametrize("type", PROTOCOLS)
def test_mail_looks_the_same_through_every_provider(outbox, type):
    provider = outbox.connect(type)

    outbox.client.emails.send(
        to="Zoë <zoe@buyer.example>", bcc="kim@fern.example", subject="Hi", text="Hello"
    )

    [message] = outbox.inbox
    assert (message.to, message.bcc, message.text) == (["zoe@buyer.example"], ["kim@fern.example"], "Hello")
    assert provider.inbox == [message.accepted]


def test_ses_is_lent_to_the_store_and_reports(outbox):
    outbox.connect("ses")
    email = outbox.client.emails.send(to="mo@buyer.example", subject="Hi", text="Hello")
    outbox.report(outbox.inbox[0], "bounced")
    record = outbox.client.emails.get(email["id"])
    assert (record["provider"], record["delivery_report"]["type"]) == ("ses", "bounced")
