"""No word of a provider's or a mail server's is kept."""

import pytest

QUOTE = "Invalid `attachments` path https://files.example/r%C3%A9sum%C3%A9-zq7.pdf for Wilhelmina, code 550"


@pytest.mark.parametrize("provider", ["resend", "arawa"])
@pytest.mark.parametrize(
    ("name", "shown"), [("validation_error", "validation_error"), ("zq7_wilhelmina", "error")]
)
def test_a_refusal_gives_its_status_a_documented_name_and_a_field(stack, provider, name, shown):
    store = stack.make_store(provider=provider)
    store.script(status=422, name=name, message=QUOTE)
    email = store.send()
    stack.settle()

    assert store.email(email)["status"]["reason"] == (
        f"provider_refused: 422 {shown}: The provider does not accept this email. It names the field `attachments`."
    )
    assert [stack.places_holding(word) for word in ("zq7", "Wilhelmina")] == [[], []]


def test_a_hold_quotes_nobody(stack, store):
    store.script(status=403, message=QUOTE, times=None)
    store.send()
    stack.advance(120)
    assert store.get("email-provider")["problems"]
    assert stack.places_holding("zq7") == []


@pytest.mark.parametrize(
    ("bounce", "reason"),
    [
        (
            {
                "type": "Permanent",
                "subType": "General",
                "message": "It bounced, but didn't specify the reason.",
            },
            "Their mail server refused the email for good.",
        ),
        (
            {"type": "Permanent", "diagnosticCode": ["smtp; 550-5.1.1 Wilhelmina zq7 is unknown"]},
            "The address does not exist. SMTP 550 5.1.1",
        ),
        (
            {"type": "Transient", "subType": "MailboxFull", "diagnosticCode": "smtp; 452 zq7"},
            "The mailbox is full. SMTP 452",
        ),
        (
            {"type": "zq7", "message": "Your code 482 913 for 5.1.1"},
            "The email bounced, and their mail server did not say why.",
        ),
    ],
)
def test_a_bounce_gives_a_sentence_of_ours_and_its_smtp_codes(stack, store, bounce, reason):
    email = store.send()
    stack.settle()
    stack.resend.report(store.inbox[0], "email.bounced", details={"bounce": bounce})

    assert store.email(email)["delivery_report"]["reason"] == reason
    assert stack.places_holding("zq7") == []
