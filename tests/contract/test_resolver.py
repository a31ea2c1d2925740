"""Where Powertools' resolver is fitted to this API. These fail if the library changes underneath."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from sendonce_core.telemetry import log, logs_lambda_context
from sendonce_functions.api.calls import PUBLIC
from sendonce_functions.api.middleware import admit, encode, validate
from sendonce_functions.api.resolver import Resolver, Resource

AT_ONCE = 20
EMAIL = {"to": "mo@buyer.example", "subject": "s", "text": "t"}


def test_requests_that_run_at_once_each_keep_their_own_state():
    router, all_inside = Resource(), threading.Barrier(AT_ONCE, timeout=30)

    def meet(app, next_middleware):
        all_inside.wait()
        return next_middleware(app)

    @router.get("/echo/<id>", security=PUBLIC)
    def echo(id: str):
        all_inside.wait()
        return [id, router.current_event.path, router.lambda_context]

    app = Resolver([router], middlewares=[meet, admit, validate, encode])

    def request(number):
        event = {"rawPath": f"/echo/{number}", "requestContext": {"http": {"method": "GET"}}}
        return json.loads(app.resolve(event, number)["body"])

    with ThreadPoolExecutor(AT_ONCE) as threads:
        answers = list(threads.map(request, range(1000)))
    assert answers == [[str(number), f"/echo/{number}", number] for number in range(1000)]


def test_invocations_that_run_at_once_each_log_their_own_context(stack):
    all_inside = threading.Barrier(AT_ONCE, timeout=30)

    @logs_lambda_context
    def handler(event, context):
        all_inside.wait()
        log.warning(event)

    ids = [f"request-{number}" for number in range(AT_ONCE)]
    with ThreadPoolExecutor(AT_ONCE) as threads:
        list(threads.map(lambda id: handler(id, SimpleNamespace(aws_request_id=id)), ids))
    lines = [line for line in stack.logs() if line.get("message") in ids]
    assert {line["message"]: line["function_request_id"] for line in lines} == {id: id for id in ids}
    assert sorted(line["cold_start"] for line in lines) == [False] * (AT_ONCE - 1) + [True]


@pytest.mark.parametrize("kind", [None, "application/x-www-form-urlencoded", "text/plain"])
def test_json_is_read_whatever_its_content_type(store, kind):
    def status(body):
        data, headers = json.dumps(body).encode(), {"content-type": kind}
        return store.request("POST", "outgoing-emails", data=data, headers=headers).status_code

    assert (status(EMAIL), status([EMAIL])) == (202, 400)


def test_key_is_checked_before_permission_and_permission_before_input(store):
    callers = (store.with_key("nonsense"), store.with_permissions("email"), store)
    answers = [caller.request("POST", "outgoing-emails", data=b"{") for caller in callers]
    assert [answer.status_code for answer in answers] == [401, 403, 400]


def test_callers_own_id_may_hold_commas_and_slashes(store):
    id = 'a,b/"c"'
    store.send(order_id=id, support_message_id=id)
    assert len(store.all("outgoing-emails", order_id=id)) == 1
    assert len(store.all(f"support-messages/{id}/sends")) == 1
