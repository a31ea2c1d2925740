import pytest

from sendonce.operator.restoring import REASON, restore
from sendonce_core.aws import layout
from sendonce_core.rules.records.stores import Store
from tests.broadcasts.steps import draft
from tests.emails.steps import RECEIPT, intent_of, outcome
from tests.support.harness import DAY, HOUR, MINUTE

EVENT = {"id": "paid-1", "type": "order.paid", "emails": [{"template": "news-0", "to": "ann@buyer.example"}]}


def lose_everything(stack):
    stack.runtime.table.overwrite(delete=[layout.key_of(item) for item in stack.cloud.items()])


@pytest.mark.parametrize("provider", ["resend", "arawa"])
def test_what_went_after_the_backup_does_not_go_again(stack, provider):
    store = stack.make_store(provider=provider)
    stack.make_webhook(store)
    broadcast = draft(store, 5)
    finished = store.send()
    stack.settle()
    stack.hold_queues()
    open_at_backup = store.send(intent=RECEIPT)
    scheduled = store.send(send_at=stack.clock.now() + 5 * DAY * 1000)
    [post] = store.post("events", EVENT)["outgoing_webhooks"]
    store.post(f"{broadcast}/send")
    backup = stack.cloud.items()
    stack.hold_queues(False)
    # Resend has forgotten its keys by then.
    stack.advance(2 * DAY)
    assert (len(store.calls), len(stack.receiver.calls)) == (8, 1)

    lose_everything(stack)
    restored = restore(stack.runtime, lambda: backup, with_keys=True)
    assert (restored["email, maybe_sent"], restored["post, unacknowledged"]) == (2, 1)
    store.send(200, intent=RECEIPT)
    store.post("events", EVENT, 200)
    store.post(f"{broadcast}/send")
    stack.advance(4 * DAY)

    assert (len(store.calls), len(stack.receiver.calls)) == (9, 1)
    assert [outcome(store, email)[0] for email in (finished, scheduled)] == ["sent", "sent"]
    assert outcome(store, open_at_backup) == ("maybe_sent", REASON)
    assert store.webhook_post(post)["status"]["reason"] == REASON
    stack.advance(40 * DAY)
    assert intent_of(store)["status"] == "maybe_sent"


def test_rows_that_the_live_table_still_has_are_newer_and_stay(stack, store):
    stack.hold_queues()
    email = store.send(intent=RECEIPT)
    revoked = store.with_permissions("send")
    backup = stack.cloud.items()
    stack.hold_queues(False)
    stack.advance(MINUTE)
    store.delete(f"api-keys/{store.all('api-keys')[0]['id']}")
    [intent] = [item for item in stack.cloud.items() if item["pk"]["S"].startswith("intent/")]
    stack.runtime.table.overwrite(delete=[layout.key_of(intent)])

    assert restore(stack.runtime, lambda: backup, with_keys=False) == {"intent": 1}
    assert restore(stack.runtime, lambda: backup, with_keys=False) == {}
    stack.advance(HOUR)
    assert (outcome(store, email), intent_of(store)["status"], len(store.calls)) == (
        ("sent", None),
        "sent",
        1,
    )
    revoked.send(401)


def test_a_restored_store_keeps_the_template_text_that_it_names(stack, store):
    draft(store)
    backup = stack.cloud.items()
    store.delete("email-templates/news-0")
    stack.runtime.table.overwrite(delete=[Store.key_for(store.id)])
    restore(stack.runtime, lambda: backup, with_keys=False)
    stack.advance(DAY)
    assert [item for item in stack.cloud.items() if item["pk"]["S"].startswith("template/")]
