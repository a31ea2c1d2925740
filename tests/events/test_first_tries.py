"""The events function tries a new post itself, and a crash in the middle loses none."""

import json

import pytest

from sendonce.local.clock import Killed
from sendonce.operator.restoring import REASON, restore
from sendonce_core.aws import layout
from sendonce_core.rules.records.webhooks import ClaimedPosts, Webhooks
from sendonce_core.webhooks.first_tries import MOST_TRIED_AT_ONCE
from tests.support.harness import HOUR, MINUTE


def event(store, id="evt_1"):
    return json.dumps({"store_id": store.id, "id": id, "type": "order.paid"})


def two_events(store):
    return [event(store, "a"), event(store, "b")]


def statuses(store):
    return sorted(post["status"]["type"] for post in store.all("outgoing-webhooks"))


def claimed_rows(stack):
    return [item for item in stack.cloud.items() if layout.key_of(item).type is ClaimedPosts]


def deliver_and_die_before_the_call(stack, store, events, monkeypatch):
    """The events' messages never come again, as if the queue had been purged."""

    def die(*_, **__):
        raise Killed

    with monkeypatch.context() as dying:
        dying.setattr(stack.runtime.endpoint_http, "post", die)
        with pytest.raises(Killed):
            stack.deliver("EventQueue", events)
    assert statuses(store) == len(events) * ["sending"]


@pytest.fixture(autouse=True)
def _queues_held(stack):
    stack.hold_queues()


def test_posts_go_with_no_second_queue_and_an_event_that_comes_twice_goes_once(stack, store, webhook):
    assert stack.deliver("EventQueue", [event(store, id) for id in "aab"]) == []

    assert (len(stack.receiver.calls), statuses(store)) == (2, 2 * ["acknowledged"])
    assert stack.queued("WebhookQueue") == claimed_rows(stack) == []


@pytest.mark.parametrize("wakeup_is_lost", [False, True])
def test_a_first_try_that_fails_is_repeated(stack, store, webhook, wakeup_is_lost):
    stack.receiver.script(status=500)
    stack.deliver("EventQueue", two_events(store))
    assert (statuses(store), claimed_rows(stack)) == (["acknowledged", "retrying"], [])

    if wakeup_is_lost:
        stack.lose_wakeups()
    stack.hold_queues(False)
    stack.advance(5 * MINUTE if wakeup_is_lost else MINUTE + 5)
    assert (len(stack.receiver.calls), statuses(store)) == (3, 2 * ["acknowledged"])


def test_a_post_with_no_time_left_for_its_call_is_due_by_itself(stack, store, webhook, monkeypatch):
    with monkeypatch.context() as short_of_time:
        short_of_time.setattr("sendonce_core.attempts.runner.TIME_FOR_A_TRY", HOUR * 1000)
        stack.deliver("EventQueue", two_events(store))
    assert (statuses(store), claimed_rows(stack)) == (2 * ["waiting"], [])

    stack.lose_wakeups()
    stack.hold_queues(False)
    stack.advance(5 * MINUTE)
    assert statuses(store) == 2 * ["acknowledged"]


@pytest.mark.parametrize(
    ("trouble", "queue"), [({"slow": True}, "SlowWebhookQueue"), ({"failing_since": 1}, "WebhookQueue")]
)
def test_a_webhook_in_trouble_takes_the_queue_and_its_neighbour_does_not(
    stack, store, webhook, trouble, queue
):
    stack.make_webhook(store, "/well")
    table = stack.runtime.table
    row = table.get(Webhooks.key_for(store.id))
    table.put_if_unchanged(row.replacing(row.get(webhook["id"]).but(**trouble)))

    stack.deliver("EventQueue", [event(store)])

    assert (statuses(store), len(stack.queued(queue))) == (["acknowledged", "waiting"], 1)


def test_an_event_with_many_posts_takes_the_queue(stack, store):
    for _ in range(MOST_TRIED_AT_ONCE + 1):
        stack.make_webhook(store)

    stack.deliver("EventQueue", [event(store)])

    assert (len(stack.receiver.calls), len(stack.queued("WebhookQueue"))) == (0, MOST_TRIED_AT_ONCE + 1)


def test_a_closing_store_posts_nothing(stack, store, webhook):
    stack.platform.patch(f"stores/{store.id}", {"status": "closing"})

    stack.deliver("EventQueue", [event(store)])
    stack.hold_queues(False)
    stack.advance(MINUTE)

    assert not stack.receiver.calls


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize(
    ("webhook_status", "calls", "ending"), [("active", 1, "acknowledged"), ("disabled", 0, "unacknowledged")]
)
def test_the_sweep_finds_a_post_whose_sender_died(
    stack, store, webhook, monkeypatch, webhook_status, calls, ending, count
):
    deliver_and_die_before_the_call(stack, store, two_events(store)[:count], monkeypatch)
    store.patch(f"webhooks/{webhook['id']}", {"status": webhook_status})

    stack.hold_queues(False)
    stack.advance(4 * MINUTE)

    assert (len(stack.receiver.calls), statuses(store)) == (count * calls, count * [ending])
    assert claimed_rows(stack) == []


def test_a_backup_from_the_middle_of_a_try_is_restored_without_posting(stack, store, webhook, monkeypatch):
    deliver_and_die_before_the_call(stack, store, two_events(store), monkeypatch)
    backup = stack.cloud.items()
    stack.runtime.table.overwrite(delete=[layout.key_of(item) for item in backup])

    assert restore(stack.runtime, lambda: backup, with_keys=True)["claimed_posts"] == 1
    stack.hold_queues(False)
    stack.advance(HOUR)

    assert [post["status"]["reason"] for post in store.all("outgoing-webhooks")] == 2 * [REASON]
    assert stack.receiver.calls == claimed_rows(stack) == []
