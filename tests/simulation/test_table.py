"""The simulation's table stands in for DynamoDB, so it must answer the core's calls as moto does."""

import copy

import boto3
import pytest
from botocore.exceptions import ClientError
from moto import mock_aws

from tests.simulation.cloud import deployed
from tests.simulation.crash_points import tell
from tests.simulation.table import MemoryTable
from tests.simulation.weather import Mishap

NAME, PROPERTIES = deployed()[1]


def put(pk, **attributes):
    item = {"pk": {"S": pk}, "sk": {"S": "-"}} | {name: {"S": value} for name, value in attributes.items()}
    return "PutItem", {"TableName": NAME, "Item": item}


def answer_of(call, *args, **params):
    try:
        answer = call(*args, **params)
    except ClientError as error:
        return error.response["Error"]["Code"]
    found = answer.get("Responses", {}).get(NAME, [])
    batch = sorted(found, key=lambda item: (item["pk"]["S"], item["sk"]["S"]))
    return batch, *map(answer.get, ("Item", "Items", "Count"))


@pytest.fixture
def compare():
    """Makes each call on both tables, and gives the answers once they agree."""
    with mock_aws():
        client, table = boto3.client("dynamodb"), MemoryTable(NAME, PROPERTIES)
        shape = ("AttributeDefinitions", "KeySchema", "GlobalSecondaryIndexes", "BillingMode")
        client.create_table(TableName=NAME, **{name: PROPERTIES[name] for name in shape})

        def both(operation, params):
            ours = answer_of(table, operation, params)
            assert ours == answer_of(client._make_api_call, operation, params), (operation, params)
            return ours

        yield both


@pytest.mark.parametrize("story", ["intent_asked_for_twice_at_once", "broadcast"])
def test_it_agrees_with_moto_on_the_calls_of_a_story(story, compare, monkeypatch):
    calls, serve = [], MemoryTable.__call__

    def recorded(table, operation, params):
        calls.append((operation, copy.deepcopy(params)))
        return serve(table, operation, params)

    with monkeypatch.context() as patch:
        patch.setattr(MemoryTable, "__call__", recorded)
        tell(story, {2: Mishap.ANSWER_LOST})

    answers = [compare(*call) for call in calls]

    assert {"GetItem", "PutItem", "BatchGetItem", "Query"} <= {operation for operation, _ in calls}
    assert story == "broadcast" or "ConditionalCheckFailedException" in answers


@pytest.mark.parametrize("forward", [True, False])
def test_it_agrees_with_moto_on_bounds_and_pages(compare, forward):
    for age in "abcdef":
        compare(*put(f"row {age}", store="fern", age=age))
    compare(*put("row c", age="c"))
    compare("DeleteItem", {"TableName": NAME, "Key": {"pk": {"S": "row f"}, "sk": {"S": "-"}}})
    query = {
        "TableName": NAME,
        "IndexName": "by_store",
        "KeyConditionExpression": "(#0 = :0 AND #1 BETWEEN :1 AND :2)",
        "ExpressionAttributeNames": {"#0": "store", "#1": "age"},
        "ExpressionAttributeValues": {":0": {"S": "fern"}, ":1": {"S": "b"}, ":2": {"S": "e"}},
        "ScanIndexForward": forward,
        "Limit": 2,
    }

    *_, first, _ = compare("Query", query)
    *_, rest, _ = compare("Query", query | {"ExclusiveStartKey": first[-1]})

    assert [item["age"]["S"] for item in first + rest] == sorted("bde", reverse=not forward)


def test_an_index_shows_a_write_only_once_it_has_propagated():
    table, changes = MemoryTable(NAME, PROPERTIES), []
    table.propagate = lambda key, change: changes.append(change)

    table(*put("row", store="fern", age="a"))
    assert table.lowest("by_store") is None
    changes.pop()()
    assert table.lowest("by_store") == "a"
