"""What the table adds to PynamoDB: one shared client, and pauses before the rest of a batch is tried."""

from types import SimpleNamespace

import pytest
from botocore.exceptions import ReadTimeoutError
from pynamodb.exceptions import PutError

from sendonce_core.aws.table import MAX_ROUNDS, Contended, Table
from sendonce_core.clock import SystemClock
from sendonce_core.rules.records.stores import Store

STORE = Store(store_id="s", name="Fern", seed="", data_keys=(), created_at=0, updated_at=0)


@pytest.fixture
def table_on(monkeypatch):
    monkeypatch.setattr(
        "pynamodb.connection.base.get_session", lambda: pytest.fail("It made its own session.")
    )

    def make(answer):
        clock, pauses = SystemClock(), []
        clock.sleep_until = pauses.append
        clients = {
            "dynamodb": SimpleNamespace(batch_get_item=answer, batch_write_item=answer, put_item=answer)
        }
        return Table(clients, SimpleNamespace(table="outbox", due_shards=1), clock), pauses

    return make


@pytest.mark.parametrize(
    ("left", "call"),
    [
        ("UnprocessedKeys", lambda table: table.get_many([STORE.key])),
        ("UnprocessedItems", lambda table: table.overwrite([STORE])),
    ],
)
def test_a_batch_that_is_never_done_is_tried_with_pauses_and_given_up(table_on, left, call):
    requests = []

    def do_nothing(**request):
        requests.append(request)
        return {left: request["RequestItems"]}

    table, pauses = table_on(do_nothing)

    with pytest.raises(Contended):
        call(table)

    assert requests == [requests[0]] * MAX_ROUNDS
    assert len(pauses) == MAX_ROUNDS - 2


def test_a_write_that_times_out_is_a_failure_and_not_a_lost_race(table_on):
    def time_out(**_):
        raise ReadTimeoutError(endpoint_url="dynamodb")

    table, _ = table_on(time_out)

    with pytest.raises(PutError):
        table.put_if_unchanged(STORE)
