"""SMTP through the real handlers: what each kind of reply does to an email, and to other mail."""

import pytest

from tests.emails.steps import outcome
from tests.support.harness import MINUTE


@pytest.fixture
def store(stack):
    return stack.make_store(provider="smtp")


def reports(store, email):
    return [(each["delivery_report"] or {}).get("type") for each in store.email(email)["recipients"]]


def test_a_greylisted_recipient_waits_alone_and_is_not_asked_for_again_and_again(stack, store):
    store.script(status=450, name="4.2.0", path="RCPT", to="grey@buyer.example", times=2)
    grey = store.send(to="grey@buyer.example", cc="kim@fern.example")
    stack.advance(30)
    other = store.send()
    stack.settle()
    assert (outcome(store, grey), outcome(store, other)[0]) == (("retrying", "deferred"), "sent")
    assert len(store.calls) == 2

    stack.advance(7 * MINUTE)
    assert store.inbox[1].recipients == ["grey@buyer.example", "kim@fern.example"]
    assert (outcome(store, grey)[0], len(store.inbox)) == ("sent", 2)


def test_a_pause_does_not_use_up_the_wait_for_a_greylisted_copy(stack, store):
    store.script(status=450, name="4.2.0", path="RCPT", to="grey@buyer.example")
    store.post("email-sending/pause")
    store.send(cc="grey@buyer.example")
    stack.advance(60 * MINUTE)
    store.post("email-sending/allow")
    stack.advance(3 * MINUTE)
    assert [each.recipients for each in store.inbox] == [["mo@buyer.example", "grey@buyer.example"]]


def test_a_recipient_who_stays_deferred_is_marked_and_the_others_get_it(stack, store):
    email = store.send(cc="soft-bounced@fern.example", bcc="bounced@fern.example")
    stack.advance(7 * MINUTE)

    assert [each.recipients for each in store.inbox] == [["mo@buyer.example"]]
    assert (outcome(store, email)[0], reports(store, email)) == ("sent", [None, "failed", "failed"])


@pytest.mark.parametrize(("status", "name"), [(450, "4.2.0"), (554, "5.7.1")])
def test_a_copy_does_not_go_in_place_of_an_email_that_may_yet_reach_its_addressee(stack, store, status, name):
    store.script(status=status, name=name, path="RCPT", to="mo@buyer.example", times=3)
    email = store.send(bcc="books@fern.example")
    stack.advance(60 * MINUTE)

    assert [each.recipients for each in store.inbox] == [["mo@buyer.example", "books@fern.example"]]
    assert reports(store, email) == [None, None]


def test_another_host_gets_neither_the_user_name_nor_the_password(store):
    for given, missing in (({}, {"username", "password"}), ({"password": "mine"}, {"username"})):
        refusal = store.patch("email-provider", {"host": "localhost", **given}, 400)
        assert {each["field"] for each in refusal["validationErrors"]} == missing
    store.patch("email-provider", {"host": "localhost", "username": "fern", "password": "mine"})


@pytest.mark.parametrize("step", ["greeting", "AUTH", "MAIL", "RCPT", "DATA", "message"])
def test_a_temporary_refusal_only_delays(stack, store, step):
    store.provider.script(status=451, path=step, times=2)
    email = store.send()
    stack.advance(8 * MINUTE)

    assert (outcome(store, email)[0], len(store.inbox), len(store.provider.simulator.script.left())) == (
        "sent",
        1,
        0,
    )


def test_a_refusal_keeps_the_codes_and_none_of_the_words(stack, store):
    store.script(status=550, name="5.1.1", message="Their words", path="RCPT")
    email = store.send()
    stack.settle()

    assert outcome(store, email) == (
        "not_sent",
        "provider_refused: 550 5.1.1: The address does not exist. SMTP 550 5.1.1",
    )
    assert stack.places_holding("Their words") == []


def test_a_refused_password_holds_mail_until_it_is_mended(stack, store):
    store.provider.configure(refused_keys=[store.provider_key])
    email = store.send()
    stack.settle()
    assert store.email(email)["waiting_for"] == "provider_key_refused"
    assert store.post("email-provider/check")["ok"] is False

    store.patch("email-provider", {"username": "another", "password": "a new password"})
    stack.advance(5)
    assert outcome(store, email)[0] == "sent"
    assert stack.places_holding("a new password") == []


def test_a_lost_answer_to_the_dot_is_never_repeated(stack, store):
    store.script("drop", accept=True)
    email = store.send()
    stack.advance(10 * MINUTE)

    assert (outcome(store, email)[0], len(store.inbox)) == ("maybe_sent", 1)


def test_what_cannot_work_is_refused_by_name(store):
    def refused(path, body):
        return store.post(path, body, 400)["validationErrors"][0]["field"]

    account = {"type": "smtp", "host": "smtp.fern.example", "port": 587}
    for field, changes in (
        ("host", {"host": "smtp.fern.example:587"}),
        ("port", {"port": 65_536}),
        ("security", {"security": "none"}),
        ("password", {"username": "fern"}),
    ):
        assert refused("email-provider", account | changes) == field
    email = {"to": "mo@buyer.example", "subject": "Hi", "text": "Hello"}
    by_url = {"attachments": [{"path": "https://fern.example/a.pdf"}]}
    assert refused("outgoing-emails", email | by_url) == "attachments"
