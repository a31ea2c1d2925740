"""What is particular to Postmark, through the real handlers."""

import pytest

from tests.broadcasts.steps import started
from tests.emails.steps import outcome


@pytest.fixture
def store(stack):
    return stack.make_store(provider="postmark")


def suppressions(store):
    return [(each["email"], each["type"]) for each in store.all("email-suppressions")]


def test_the_token_that_sends_nothing_is_refused(store):
    refusal = store.post("email-provider", {"type": "postmark", "api_key": "POSTMARK_API_TEST"}, 400)

    assert "sends nothing" in refusal["message"]


def test_a_broadcast_takes_its_stream_and_either_unsubscribe_link_counts(stack, store):
    store.provider.configure(broadcast_streams=["news"])
    store.patch("email-provider", {"broadcast_stream": "news"})
    store.send()
    stack.settle()
    started(store, 1)
    stack.advance(10)

    single, news = store.inbox
    assert (single["stream"], news["stream"]) == ("outbound", "news")
    assert news["headers"]["List-Unsubscribe"].startswith(f"<{stack.url}/")
    store.provider.report(news, "email.unsubscribed")
    assert suppressions(store) == [("reader0@buyer.example", "unsubscribe")]


def test_a_missing_stream_holds_a_broadcast_and_not_single_mail(stack, store):
    store.provider.configure(broadcast_streams=[])
    broadcast = started(store, 1)
    stack.advance(10)
    assert store.get(broadcast)["waiting_for"] == "sender_refused"

    email = store.send()
    stack.advance(10)
    assert outcome(store, email)[0] == "sent"


def test_inactive_recipients_are_marked_and_the_others_get_it(stack, store):
    some, none = store.send(cc="Suppressed@buyer.example"), store.send(to="suppressed@buyer.example")
    stack.settle()

    mo, copy = store.email(some)["recipients"]
    assert (mo["delivery_report"], copy["delivery_report"]["type"]) == (None, "failed")
    assert [email.recipients for email in store.inbox] == [["mo@buyer.example"]]
    assert outcome(store, some)[0] == "sent"
    assert outcome(store, none)[1].startswith("provider_refused: 422 error_406: Every recipient")


def test_an_email_that_is_only_queued_is_accepted(stack, store):
    store.script(
        status=200, body={"MessageID": "m-1", "Message": "Message accepted, but delivery may be delayed."}
    )
    email = store.send()
    stack.settle()

    assert outcome(store, email)[0] == "sent"


@pytest.mark.parametrize(
    ("code", "message", "waiting_for"),
    [
        *((code, "", "provider_key_refused") for code in (10, 405, 412, 413)),
        *((code, "", "sender_refused") for code in (400, 401)),
        (300, "The 'From' address you supplied (a@b) is not a Sender Signature.", "sender_refused"),
        *((code, "", None) for code in (300, 403, 411, 99_999)),
    ],
)
def test_an_error_code_ends_only_an_email_that_it_is_about(stack, store, code, message, waiting_for):
    store.script(status=422, name=str(code), message=f"{message} Their words.")
    email = store.send()
    stack.settle()

    found = store.email(email)
    assert (found["status"]["type"], found["waiting_for"]) == (
        "waiting" if waiting_for else "not_sent",
        waiting_for,
    )
    assert stack.places_holding("Their words") == []


def test_tags_go_as_metadata_or_are_refused_by_name(stack, store):
    store.send(tags=[{"name": f"tag{n}", "value": "v" * 80} for n in range(8)])
    stack.settle()
    assert store.inbox[0].tags["tag7"] == "v" * 80

    for tags in (
        [{"name": f"tag{n}", "value": "v"} for n in range(9)],
        [{"name": "long", "value": "v" * 81}],
        [{"name": "Sendonce_2", "value": "v"}],
    ):
        assert store.send(400, tags=tags)["validationErrors"][0]["field"] == "tags"


def test_a_report_settles_a_lost_answer(stack, store):
    store.provider.configure(reports=True, report_delay_seconds=30)
    store.script("drop", accept=True)
    email = store.send()
    stack.settle()
    assert outcome(store, email)[0] == "maybe_sent"

    stack.advance(31)
    assert (outcome(store, email)[0], len(store.inbox)) == ("sent", 1)


def test_only_a_bounce_that_deactivates_and_a_complaint_suppress(stack, store):
    store.provider.configure(reports=True)
    for name in ("bounced", "soft-bounced", "complained", "delayed"):
        store.send(to=f"{name}@buyer.example")
    stack.advance(5)

    assert sorted(suppressions(store)) == [
        ("bounced@buyer.example", "hard_bounce"),
        ("complained@buyer.example", "complaint"),
    ]


def test_a_report_needs_the_password_with_any_user_name(stack, store):
    def status(**options):
        return stack.anonymous.request("POST", f"/reports/{store.id}", {"Metadata": 1}, **options).status_code

    assert status(auth=("", store.report_secret)) == status(auth=("Zoë", store.report_secret)) == 200
    # After a 403 Postmark would give up, and the report would be lost to a slip in the password.
    assert status(auth=(store.report_secret, "")) == status(auth=("a", "wrong")) == status() == 401
    assert status(headers={"Authorization": "Basic é"}) == 401


def test_a_backup_reports_with_its_own_secret(stack):
    store, postmark = stack.make_store(), stack.providers["postmark"]
    store.post("email-provider/backup", postmark.credentials("token") | {"report_secret": "another-secret"})
    postmark.configure(reports=True)
    stack.resend.refuse_connections()
    email = store.send()
    stack.advance(5)

    assert store.email(email)["recipients"][0]["delivery_report"]["type"] == "delivered"
