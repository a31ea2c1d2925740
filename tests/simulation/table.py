"""DynamoDB in memory, with indexes that lag. It knows only the calls that the core makes, and refuses others."""

import operator
import re
from functools import cache
from itertools import islice

from botocore.exceptions import ClientError

from sendonce.local.aws.indexes import Indexes, comparable

MAX_ITEM_BYTES = 400 * 1024
_COMPARE = {"=": operator.eq, "<=": operator.le}
_TERM = re.compile(r"attribute_not_exists +(\S+)|(\S+) (=|<=) (:\w+)")
_KEY_CONDITION = re.compile(r"(\S+) = (:\w+)(?: AND \S+ BETWEEN (:\w+) AND (:\w+))?")


def aws_error(code, operation=""):
    return ClientError({"Error": {"Code": code, "Message": code}}, operation)


class MemoryTable:
    def __init__(self, name, properties):
        self.items = {}
        # Is given an item's key and the change to its index entries. Changes to one item keep their order.
        self.propagate = lambda key, change: change()
        self.on_write = lambda item: None
        self._name = name
        self._indexes = Indexes(properties)

    def __call__(self, operation, params):
        return {
            "GetItem": self._get,
            "PutItem": self._put,
            "DeleteItem": self._delete,
            "BatchGetItem": self._get_batch,
            "BatchWriteItem": self._write_batch,
            "Query": self._query,
        }[operation](params)

    def lowest(self, index):
        return min((entries[0][0] for entries in self._indexes.partitions[index].values()), default=None)

    def delete_expired(self, now):
        for key, item in list(self.items.items()):
            if "ttl" in item and comparable(item["ttl"]) * 1000 <= now:
                self._store(key, None)

    def _get(self, params):
        assert params["ConsistentRead"], "only consistent reads of the table are simulated"
        item = self.items.get(_key(params["Key"]))
        return {"Item": dict(item)} if item else {}

    def _put(self, params):
        self._require(params, self.items.get(_key(params["Item"])))
        self._store(_key(params["Item"]), params["Item"])
        return {}

    def _delete(self, params):
        self._require(params, self.items.get(_key(params["Key"])))
        self._store(_key(params["Key"]), None)
        return {}

    def _get_batch(self, params):
        request = params["RequestItems"][self._name]
        assert request["ConsistentRead"], "only consistent reads of the table are simulated"
        keys = _distinct(request["Keys"], most=100)
        found = [dict(self.items[key]) for key in keys if key in self.items]
        return {"Responses": {self._name: found}, "UnprocessedKeys": {}}

    def _write_batch(self, params):
        writes = [each for write in params["RequestItems"][self._name] for each in write.values()]
        keys = _distinct([write.get("Item") or write["Key"] for write in writes], most=25)
        for key, write in zip(keys, writes, strict=True):
            self._store(key, write.get("Item"))
        return {"UnprocessedItems": {}}

    def _query(self, params):
        index, values = params.get("IndexName"), params["ExpressionAttributeValues"]
        _, *names = _KEY_CONDITION.fullmatch(params["KeyConditionExpression"].strip("()")).groups()
        wanted = [comparable(values[name]) for name in names if name]
        if wanted[1:] and wanted[1] > wanted[2]:
            raise aws_error("ValidationException")
        start, forward = params.get("ExclusiveStartKey"), params.get("ScanIndexForward", True)
        entries = self._indexes.query(index, wanted, "BETWEEN" if wanted[1:] else None, start, forward)
        limit = params.get("Limit")
        page = list(islice(entries, limit))
        hash_name, sort_name = self._indexes.key_names[index]
        keys = [
            {hash_name: values[names[0]], sort_name: _typed(position), "pk": {"S": pk}, "sk": {"S": sk}}
            for position, pk, sk in page
        ]
        answer = {"Count": len(page), "ScannedCount": len(page)}
        if params.get("Select") != "COUNT":
            answer["Items"] = keys if index else [dict(self.items[entry[1:]]) for entry in page]
        if len(page) == limit:
            answer["LastEvaluatedKey"] = keys[-1]
        return answer

    def _require(self, params, item):
        if "ConditionExpression" not in params:
            return
        names, values = params.get("ExpressionAttributeNames", {}), params["ExpressionAttributeValues"]
        for absent, name, comparison, value in _terms(params["ConditionExpression"]):
            stored = (item or {}).get(names.get(absent or name, absent or name))
            if (
                (not stored)
                if absent
                else stored and _COMPARE[comparison](comparable(stored), comparable(values[value]))
            ):
                return
        raise aws_error("ConditionalCheckFailedException")

    def _store(self, key, item):
        if item and sum(len(name) + len(*value.values()) for name, value in item.items()) > MAX_ITEM_BYTES:
            raise aws_error("ValidationException")
        old = self.items.pop(key, None)
        if item:
            self.items[key] = item = dict(item)
            self.on_write(item)
        before, after = self._indexes.places(old), self._indexes.places(item)
        # The first place is in the table itself, which does not lag.
        if bool(old) != bool(item):
            self._indexes.move(before[:1], after[:1])
        if before[1:] != after[1:]:
            self.propagate(key, lambda: self._indexes.move(before[1:], after[1:]))


@cache
def _terms(condition):
    """Simple terms joined by OR."""
    terms = [_TERM.fullmatch(term.strip()) for term in re.sub(r"[()]", " ", condition).split(" OR ")]
    assert all(terms), f"this condition is not simulated: {condition}"
    return [term.groups() for term in terms]


def _distinct(items, most):
    keys = [_key(item) for item in items]
    if not 0 < len(keys) <= most or len(set(keys)) < len(keys):
        raise aws_error("ValidationException")
    return keys


def _key(item):
    return item["pk"]["S"], item["sk"]["S"]


def _typed(value):
    return {"S": value} if isinstance(value, str) else {"N": str(value)}
