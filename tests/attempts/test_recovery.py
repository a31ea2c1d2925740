"""Wake-ups that are doubled, early or lost; writes that fail; senders that stall."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.emails.steps import SENDER, dying_after_its_call, outcome, writes
from tests.support.harness import HOUR, MINUTE


def stall(stack, seconds):
    return lambda _: stack.clock.sleep_until(stack.clock.now() + seconds * 1000)


def wakeup(store, email):
    return f"email/{store.id}/{email['id']}"


def test_twenty_senders_with_the_same_wakeup_make_one_call(stack, arawa_store):
    stack.hold_queues()
    email = arawa_store.send()
    [body] = stack.take("EmailQueue")
    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(lambda _: stack.deliver("EmailQueue", [body]), range(20))) == [[]] * 20
    stack.hold_queues(False)
    stack.advance(HOUR)
    assert (outcome(arawa_store, email), len(arawa_store.calls)) == (("sent", None), 1)


def test_early_wakeups_do_nothing(stack, store):
    store.script(status=500, times=4)
    email = store.send()
    stack.advance(HOUR)
    next_at = store.email(email)["status"]["next_at"]
    assert next_at - store.calls[-1].at >= 2 * HOUR * 1000

    stack.deliver("EmailQueue", [wakeup(store, email)] * 2)
    stack.advance_to(next_at - 20_000)
    stack.deliver("EmailQueue", [wakeup(store, email)])
    assert len(store.calls) == 4
    stack.advance(HOUR)
    assert (outcome(store, email), len(store.calls)) == (("sent", None), 5)


def test_the_first_of_a_batch_hangs_and_the_others_do_not_wait(stack, store, shorten_calls):
    shorten_calls(3)
    stack.hold_queues()
    store.script("hang", to="0@buyer.example")
    emails = [store.send(to=f"{number}@buyer.example") for number in range(10)]
    assert stack.deliver("EmailQueue", stack.take("EmailQueue")) == []

    hung, *others = map(store.email, emails)
    assert hung["status"]["reason"] == "timeout"
    assert all(other["status"]["sent_at"] < hung["updated_at"] for other in others)
    assert len(store.calls) == 10


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_write_that_fails_after_a_2xx_is_repeated_and_the_call_is_not(stack, arawa_store, moment):
    with stack.aws.fail("PutItem", when=writes("sent"), times=3, moment=moment) as failed:
        email = arawa_store.send()
        stack.advance(10)
    assert failed
    assert (outcome(arawa_store, email), len(arawa_store.calls)) == (("sent", None), 1)


def test_a_claim_whose_answer_is_lost_still_leads_to_its_call(stack, arawa_store):
    with stack.aws.fail("PutItem", when=writes("sending"), moment="after") as failed:
        email = arawa_store.send()
        stack.advance(10)
    assert failed
    assert (outcome(arawa_store, email), len(arawa_store.calls)) == (("sent", None), 1)


def test_with_every_wakeup_lost_everything_still_goes(stack, store):
    store.script(status=500)
    retrying = store.send()
    stack.settle()
    stack.hold_queues()
    emails = [retrying, store.send(), store.send(send_at=stack.clock.now() + HOUR * 1000)]
    stack.lose_wakeups()
    stack.hold_queues(False)
    stack.advance(HOUR + 5 * MINUTE)
    assert [outcome(store, email) for email in emails] == [("sent", None)] * 3
    assert len(store.inbox) == 3


def test_a_send_is_accepted_when_its_wakeup_cannot_be_queued(stack, store):
    with stack.aws.fail("SendMessageBatch"):
        email = store.send(202)
    stack.advance(4 * MINUTE)
    assert outcome(store, email) == ("sent", None)


def test_only_the_unreadable_messages_of_a_batch_fail(stack, store):
    stack.hold_queues()
    email = store.send()
    unreadable = ["{not a key", f"store/{store.id}/"]
    assert stack.deliver("EmailQueue", [*unreadable, *stack.take("EmailQueue")]) == unreadable
    assert outcome(store, email) == ("sent", None)


def test_a_key_replaced_between_the_read_and_the_claim_is_not_used_for_the_repeat(stack, store):
    def replace_key(_):
        store.patch("email-provider", {"api_key": "re_other"})

    stack.hold_queues()
    email = store.send()
    with stack.aws.on(replace_key, "PutItem", when=writes("sending")), dying_after_its_call(stack):
        stack.hold_queues(False)
        stack.settle()
    stack.advance(HOUR)
    assert outcome(store, email) == ("maybe_sent", "provider_key_changed")
    assert stack.resend.calls == store.calls
    assert len(store.calls) == 1


def test_a_stalled_not_sent_cannot_overwrite_a_later_uncertain_try(stack, store):
    suppression = store.post("email-suppressions", {"email": "mo@buyer.example", "type": "block"})
    store.script("drop", accept=True)
    stack.hold_queues()
    email = store.send()

    def another_sender_tries(_):
        store.post(f"email-suppressions/{suppression['id']}/release")
        stack.deliver("EmailQueue", [wakeup(store, email)])

    with stack.aws.on(another_sender_tries, "PutItem", when=writes("not_sent")) as stalled:
        stack.deliver("EmailQueue", stack.take("EmailQueue"))
    assert stalled
    assert outcome(store, email) == ("retrying", "connection_lost")


def test_a_sender_that_outlasts_its_lease_still_records_sent(stack, arawa_store):
    with stack.aws.on(stall(stack, 10 * MINUTE), "PutItem", function=SENDER, when=writes("sent")):
        email = arawa_store.send()
        stack.advance(8 * MINUTE)
        assert outcome(arawa_store, email)[0] == "maybe_sent"
        stack.advance(3 * MINUTE)
    assert (outcome(arawa_store, email), len(arawa_store.calls)) == (("sent", None), 1)


def test_crashes_use_up_the_eight_tries(stack, store):
    with stack.aws.kill("PutItem", when=writes("sent"), times=None):
        email = store.send()
        stack.advance(2 * HOUR)
    assert (outcome(store, email), len(store.calls), len(store.inbox)) == (
        ("maybe_sent", "tries_exhausted"),
        8,
        1,
    )
