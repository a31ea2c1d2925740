"""A mistake in a broadcast can be seen, mended before it starts, and halted after."""

import pytest

from tests.broadcasts.steps import counts, draft, started
from tests.emails.steps import outcome
from tests.support.harness import DAY, HOUR, MINUTE

TYPO = {"en": {"subject": "News", "text": "Hello {{ nmae }}"}}
MENDED = {"en": {"subject": "News", "text": "Hello {{ name }}"}}
MO = [{"to": "mo@buyer.example", "data": {"name": "Mo"}}]


def test_halting_ends_only_the_broadcast(stack):
    store = stack.make_store(rate_per_second=2)
    path, other = started(store, 60), started(store, 10)
    stack.advance(5)
    receipt, code = store.send(), store.send(type="customer_sign_in")
    composer = store.with_permissions("compose")
    assert [composer.post(f"{path}/halt", expect=200)["status"] for _ in range(2)] == ["halted"] * 2
    stack.advance(MINUTE)

    halted = composer.get(path)
    sent = halted["counts"]["sent"]
    assert sent <= 8
    assert (halted["status"], halted["reasons"]) == ("halted", {"broadcast_halted": 60 - sent})
    assert (counts(store, other), len(store.inbox)) == ({"sent": 10}, sent + 12)
    assert {outcome(store, email) for email in (receipt, code)} == {("sent", None)}
    store.post(f"{path}/send", expect=409)


def test_halting_works_in_a_paused_store(stack, store):
    store.post("email-sending/pause")
    path, receipt = started(store, 5), store.send()
    stack.advance(HOUR)
    assert store.get(path)["waiting_for"] == "store_paused"
    store.post(f"{path}/halt")
    stack.advance(5)
    assert counts(store, path) == {"not_sent": 5}
    store.post("email-sending/allow")
    stack.advance(5)
    assert (outcome(store, receipt), len(store.inbox)) == (("sent", None), 1)


def test_a_scheduled_broadcast_can_be_halted_and_a_draft_or_finished_one_is_left(stack, store):
    path, done = draft(store, 3), started(store, 1)
    store.post(f"{path}/halt", expect=409)
    store.post(f"{path}/send", {"send_at": stack.clock.now() + HOUR * 1000})
    store.post(f"{path}/halt")
    stack.advance(2 * HOUR)

    assert (store.get(path)["reasons"], len(store.inbox)) == ({"broadcast_halted": 3}, 1)
    assert store.get(done)["status"] == store.post(f"{done}/halt")["status"] == "finished"
    assert [
        item for item in stack.cloud.items() if "sealed" in item and "template/" not in str(item["pk"])
    ] == []


def test_reasons_are_counted_listed_and_kept_after_cleanup(stack, store):
    store.post("email-suppressions", {"email": "gone@buyer.example"})
    store.script(status=422, to="bad@buyer.example")
    named = [{"to": f"{name}@buyer.example", "data": {"name": name}} for name in ("gone", "bad", "mo")]
    path = started(store, [*named, {"to": "a@buyer.example"}, {"to": "b@buyer.example"}], content=MENDED)
    stack.advance(MINUTE)
    reasons = {"recipient_suppressed": 1, "provider_refused": 1, "render_failed": 2}
    assert (store.get(path)["reasons"], counts(store, path)) == (reasons, {"not_sent": 4, "sent": 1})

    listed = store.all("outgoing-emails", broadcast_id=path.partition("/")[2], status="not_sent", limit=1)
    assert listed == store.all("outgoing-emails", status="not_sent")
    assert len(listed) == 4
    stack.advance(40 * DAY)
    assert (store.get(path)["reasons"], counts(store, path)) == (reasons, {"not_sent": 4, "sent": 1})


@pytest.mark.parametrize("sent_again", [False, True])
def test_a_scheduled_broadcast_tries_and_sends_its_own_copy_until_it_is_sent_again(stack, store, sent_again):
    path, send_at = draft(store, MO, TYPO), stack.clock.now() + HOUR * 1000
    assert store.post(f"{path}/send", {"send_at": send_at})["template_changed"] is False
    store.patch(f"email-templates/{store.get(path)['template_key']}", {"content": MENDED})
    assert store.get(path)["template_changed"] is True
    assert len(store.post(f"{path}/send", {"dry_run": True})["render_failures"]) == 1

    if sent_again:
        again = store.post(f"{path}/send")
        assert (again["status"], again["send_at"], again["template_changed"]) == ("scheduled", send_at, False)
    stack.advance(2 * HOUR)
    assert counts(store, path) == ({"sent": 1} if sent_again else {"not_sent": 1})


def test_a_dry_run_shows_one_filled_email(store):
    sample = store.post(f"{draft(store, MO, MENDED)}/send", {"dry_run": True})["sample"]
    assert (sample["to"], sample["sender"], sample["subject"]) == (
        "mo@buyer.example",
        "hello@fern.example",
        "News",
    )
    assert sample["text"].startswith("Hello Mo\n")
