import threading
from concurrent.futures import ThreadPoolExecutor

import requests

from tests.emails.steps import RECEIPT, dying_after_its_call, intent_of, outcome
from tests.support.harness import DAY, HOUR, MINUTE

BODY = {"to": "mo@buyer.example", "subject": "Your receipt", "text": "Thank you."}


def at_once(store, bodies, headers=None):
    def post(body):
        with requests.Session() as http:
            http.trust_env = False
            all_headers = {"Authorization": f"Bearer {store.key}", **(headers or {})}
            return http.post(f"{store.url}{store.prefix}/outgoing-emails", json=body, headers=all_headers)

    with ThreadPoolExecutor(len(bodies)) as pool:
        return list(pool.map(post, bodies))


def test_of_concurrent_requests_one_wins_and_the_rest_learn_whose_code_went(stack, store):
    answers = at_once(store, [{**BODY, "text": f"code {n}", "intent": RECEIPT} for n in range(20)])
    stack.settle()

    assert len({answer.json()["id"] for answer in answers}) == 1
    [winner] = [n for n, answer in enumerate(answers) if answer.status_code == 202]
    assert [email["text"] for email in store.inbox] == [f"code {winner}"]
    assert [answer.json()["content_differs"] for answer in answers] == [n != winner for n in range(20)]


def test_the_same_content_to_the_same_address_does_not_differ(store):
    store.send(202, intent=RECEIPT)
    assert store.send(200, intent=RECEIPT, to=" MO@buyer.example")["content_differs"] is False
    assert store.send(200, intent=RECEIPT, to="ann@buyer.example")["content_differs"] is True


def test_an_intent_is_its_two_parts_within_one_store(stack, store):
    store.send(202, intent={"event_type": "a/b", "entity_id": "c"})
    store.send(202, intent={"event_type": "a", "entity_id": "b/c"})
    store.send(202, intent=RECEIPT)
    store.send(200, intent={**RECEIPT, "entity_id": 9912})
    store.send(202, intent={**RECEIPT, "event_type": "order.shipped"})
    stack.make_store().send(202, intent=RECEIPT)


def test_an_intent_outlives_its_email(stack, store):
    email = store.send(intent=RECEIPT)
    stack.settle()
    status = store.email(email)["status"]
    stack.advance(800 * DAY)

    store.get(f"outgoing-emails/{email['id']}", 404)
    assert store.send(200, intent=RECEIPT) == {"id": email["id"], "status": status, "content_differs": False}
    assert intent_of(store) == {
        **RECEIPT,
        "outgoing_email_id": email["id"],
        "provider_message_id": store.inbox[0].id,
        "status": "sent",
    }
    assert len(store.calls) == 1


def test_not_sent_frees_the_intent_for_a_new_email(stack, store):
    store.script(status=422)
    first = store.send(intent=RECEIPT)
    stack.settle()
    assert intent_of(store)["status"] == "failed"
    second = store.send(202, intent=RECEIPT)
    stack.settle()
    assert [call.headers["idempotency-key"] for call in store.calls] == [first["id"], second["id"]]
    assert first["id"] != second["id"]


def test_a_short_lived_intent_is_free_once_it_expires(stack, store):
    reset = {**RECEIPT, "expires_in": 10 * MINUTE}
    store.send(202, intent=reset)
    stack.advance(9 * MINUTE)
    store.send(200, intent=reset)
    stack.advance(MINUTE + 1)
    store.send(202, intent=reset)
    stack.settle()
    assert len(store.inbox) == 2


def test_an_old_email_that_ends_does_not_free_the_intent_of_a_newer(stack, store):
    later = stack.clock.now() + 10 * MINUTE * 1000
    old = store.send(to="old@buyer.example", intent={**RECEIPT, "expires_in": 60}, send_at=later)
    stack.advance(2 * MINUTE)
    new = store.send(202, intent=RECEIPT)
    store.script(status=422, to="old@buyer.example")
    stack.advance(HOUR)

    assert outcome(store, old)[0] == "not_sent"
    assert len({call.headers["idempotency-key"] for call in store.calls}) == 2
    assert (intent_of(store)["outgoing_email_id"], intent_of(store)["status"]) == (new["id"], "sent")
    store.send(200, intent=RECEIPT)


def test_arawa_accepts_the_sender_dies_and_the_deadline_passes(stack, arawa_store):
    with dying_after_its_call(stack):
        email = arawa_store.send(intent=RECEIPT, send_before=stack.clock.now() + 30_000)
        stack.settle()
    stack.advance(10 * MINUTE)

    assert outcome(arawa_store, email)[0] == intent_of(arawa_store)["status"] == "maybe_sent"
    arawa_store.send(200, intent=RECEIPT)
    assert len(arawa_store.calls) == 1


def test_a_repeat_completes_a_request_that_died_after_taking_the_intent(stack, store):
    with stack.aws.fail("PutItem", skip=1):
        store.send(503, intent=RECEIPT)
    store.get("intents", 404, **RECEIPT)
    store.send(202, intent=RECEIPT)
    stack.settle()
    assert (len(store.inbox), intent_of(store)["status"]) == (1, "sent")


def test_a_repeat_gets_the_first_email_though_its_template_is_gone(store):
    store.post("email-templates", {"key": "receipt", "content": {"en": {"subject": "s", "text": "t"}}})
    first = store.send(202, template="receipt", intent=RECEIPT)
    store.delete("email-templates/receipt")
    assert store.send(200, template="receipt", intent=RECEIPT)["id"] == first["id"]


def test_an_idempotency_key_gives_the_first_answer_for_24_hours(stack, store):
    def send(expect, **changes):
        return store.post("outgoing-emails", {**BODY, **changes}, expect, headers={"Idempotency-Key": "k"})

    first = send(202)
    stack.advance(23 * HOUR)
    assert send(202) == first
    assert send(409, text="Other")["error"] == "idempotency_key_reused"
    stack.advance(HOUR + 1)
    assert send(202, text="Other")["id"] != first["id"]
    stack.settle()
    assert len(store.inbox) == 2


def test_concurrent_repeats_with_one_key_make_one_email(stack, store):
    answers = at_once(store, [BODY] * 12, {"Idempotency-Key": "k"})
    stack.settle()
    assert len({(answer.status_code, answer.json()["id"]) for answer in answers}) == len(store.inbox) == 1


def test_a_repeat_sends_nothing_even_if_the_intent_has_come_free(stack, store):
    first = store.send(intent={**RECEIPT, "expires_in": 60})
    request = ("outgoing-emails", {**BODY, "intent": RECEIPT}, 200)
    store.post(*request, headers={"Idempotency-Key": "k"})
    stack.advance(HOUR)
    assert store.post(*request, headers={"Idempotency-Key": "k"})["id"] == first["id"]
    assert len(store.inbox) == 1


def test_a_slow_request_gets_the_email_stored_for_it_though_its_intent_has_passed_on(stack, store):
    intent, is_stalled = {**RECEIPT, "expires_in": 60}, threading.Event()

    def stall(_):
        is_stalled.set()
        stack.clock.sleep_until(stack.clock.now() + HOUR * 1000)

    with stack.aws.on(stall, "PutItem", skip=1), ThreadPoolExecutor(1) as thread:
        slow = thread.submit(at_once, store, [{**BODY, "intent": intent}])
        assert is_stalled.wait(30)
        first = store.send(202, intent=intent)
        stack.advance(2 * MINUTE)
        second = store.send(202, intent=intent)
        stack.advance(HOUR)
        [answer] = slow.result()
    assert (answer.status_code, answer.json()["id"]) == (200, first["id"])
    assert intent_of(store)["outgoing_email_id"] == second["id"]
