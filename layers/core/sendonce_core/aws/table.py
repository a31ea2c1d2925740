"""The table: consistent reads, and writes that state what they expect."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Generic, TypeVar

import msgspec
from botocore.exceptions import ClientError
from pynamodb.connection import Connection
from pynamodb.connection.base import MetaTable
from pynamodb.expressions.operand import Path

from sendonce_core.aws import layout
from sendonce_core.aws.clients import Clients
from sendonce_core.aws.layout import INDEXES, Item, Partition
from sendonce_core.clock import Clock, spread
from sendonce_core.rules import ids
from sendonce_core.rules.errors import SendonceError
from sendonce_core.rules.rows import Found, Key, R, Row, blank
from sendonce_core.settings import Settings
from sendonce_core.telemetry import aws_error_code

T = TypeVar("T")
Position = TypeVar("Position", str, int)

MAX_ROUNDS = 12
_LOST = "ConditionalCheckFailedException"
# Written out, since building these anew for each write was a twentieth of a send's CPU.
# botocore repeats a write whose answer was lost, and that repeat must not fail against itself.
_ALREADY_OURS = "rev = :ours"
_UNCHANGED: dict[str, Any] = {"ConditionExpression": f"rev = :read OR {_ALREADY_OURS}"}
_ABSENT: dict[str, Any] = {
    "ConditionExpression": f"attribute_not_exists (pk) OR #ttl <= :now OR {_ALREADY_OURS}",
    "ExpressionAttributeNames": {"#ttl": "ttl"},
}


class Contended(SendonceError):
    """Other writers kept winning, or the table kept leaving part of a batch undone."""


class Entry(msgspec.Struct, Generic[Position], frozen=True):
    key: Key[Row]
    position: Position


class Table:
    def __init__(self, clients: Clients, settings: Settings, clock: Clock) -> None:
        self._clients, self._name, self._shards, self._clock = (
            clients,
            settings.table,
            settings.due_shards,
            clock,
        )

    def get(self, key: Key[R]) -> R | None:
        answer = self._connection.get_item(self._name, *layout.primary_key(key), consistent_read=True)
        return Found(self._live([answer["Item"]] if "Item" in answer else [])).get(key)

    def get_or_blank(self, key: Key[R]) -> R:
        return self.get(key) or blank(key)

    def get_many(self, keys: Iterable[Key[Row]]) -> Found:
        def read(batch: list[Item]) -> tuple[list[Item], list[Item]]:
            request = {self._name: {"Keys": batch, "ConsistentRead": True}}
            answer = self._connection.dispatch("BatchGetItem", {"RequestItems": request})
            left = answer.get("UnprocessedKeys", {}).get(self._name, {}).get("Keys", [])
            return answer["Responses"].get(self._name, []), left

        return Found(self._live(self._in_batches(read, [_key_item(key) for key in dict.fromkeys(keys)], 100)))

    def put_if_unchanged(self, row: R) -> R | None:
        """Store `row` if the stored one is still the revision that it was made from; for a new row, if there
        is none. Gives None if another writer came first."""
        stored = row.but(rev=ids.new_token())
        if row.rev:
            expected, values = _UNCHANGED, {":read": {"S": row.rev}}
        else:
            expected, values = _ABSENT, {":now": {"N": str(self._clock.now() // 1000)}}
        request = {
            "TableName": self._name,
            "Item": layout.to_item(stored, self._shards),
            **expected,
            "ExpressionAttributeValues": {**values, ":ours": {"S": stored.rev}},
        }
        try:
            self._connection.dispatch("PutItem", request)
        except ClientError as error:
            if aws_error_code(error) != _LOST:
                raise
            return None
        return stored

    def change(self, row: R, how: Callable[[R], R]) -> R:
        """Apply `how` to `row` and store the result; after a lost race, apply it to what the winner stored."""
        for _ in self.rounds():
            changed = how(row)
            if changed == row:
                return row
            if stored := self.put_if_unchanged(changed):
                return stored
            current = self.get(row.key)
            if current is None:
                raise SendonceError(f"{row.key} was deleted while it was being changed")
            row = current
        raise AssertionError

    def overwrite(self, rows: Iterable[Row] = (), delete: Iterable[Key[Row]] = ()) -> None:
        """Write without conditions: only for rows where any writer's version will do."""

        def write(batch: list[Any]) -> tuple[list[Item], list[Any]]:
            answer = self._connection.dispatch("BatchWriteItem", {"RequestItems": {self._name: batch}})
            return [], answer.get("UnprocessedItems", {}).get(self._name, [])

        puts = [
            {"PutRequest": {"Item": layout.to_item(r.but(rev=ids.new_token()), self._shards)}} for r in rows
        ]
        self._in_batches(write, [*puts, *({"DeleteRequest": {"Key": _key_item(key)}} for key in delete)], 25)

    def group(self, member: Key[R], limit: int | None = None) -> list[R]:
        """The rows that share a partition with `member`, read consistently."""
        pages = self._pages(layout.primary_key(member)[0], limit, consistent_read=True)
        rows = self._live([item for page in pages for item in page["Items"]])
        return [row for row in rows if isinstance(row, member.type)]

    def entries(
        self,
        partition: Partition,
        low: Position,
        high: Position,
        limit: int | None = None,
        *,
        newest_first: bool = False,
    ) -> list[Entry[Position]]:
        """Keys from an index, at positions from `low` to `high`. An index lags behind the table."""
        sort_name = INDEXES[partition.index][1]
        pages = self._index_pages(partition, low, high, limit, scan_index_forward=not newest_first)
        return [
            Entry(layout.key_of(item), type(low)(*item[sort_name].values()))
            for page in pages
            for item in page["Items"]
        ]

    def count(self, partition: Partition, low: str, high: str) -> int:
        return sum(page["Count"] for page in self._index_pages(partition, low, high, None, select="COUNT"))

    def rounds(self) -> Iterator[int]:
        """For a loop that starts again when it loses a race. Pauses between rounds, and gives up in the end."""
        for number in range(MAX_ROUNDS):
            if number > 1:
                longest = min(5 << number, 500)
                self._clock.sleep_until(self._clock.now() + longest * ids.random_bytes(1)[0] // 255)
            yield number
        raise Contended("the table stayed busy")

    def _index_pages(
        self, partition: Partition, low: Position, high: Position, limit: int | None, **options: Any
    ) -> Iterator[dict[str, Any]]:
        if low > high:
            return iter(())
        within = Path(INDEXES[partition.index][1]).between(low, high)
        name = str(partition.name)
        return self._pages(name, limit, index_name=partition.index, range_key_condition=within, **options)

    def _pages(self, name: str, limit: int | None, **options: Any) -> Iterator[dict[str, Any]]:
        start = None
        while limit is None or limit > 0:
            page = self._connection.query(self._name, name, limit=limit, exclusive_start_key=start, **options)
            yield page
            limit = None if limit is None else limit - page["Count"]
            if not (start := page.get("LastEvaluatedKey")):
                return

    def _in_batches(
        self, call: Callable[[list[T]], tuple[list[Item], list[T]]], requests: Sequence[T], size: int
    ) -> list[Item]:
        def whole(start: int) -> list[Item]:
            items: list[Item] = []
            left = list(requests[start : start + size])
            while left:
                # Any progress starts the count of rounds again.
                before = len(left)
                for _ in self.rounds():
                    found, left = call(left)
                    items += found
                    if len(left) < before:
                        break
            return items

        return [item for items in spread(self._clock, whole, range(0, len(requests), size)) for item in items]

    def _live(self, items: list[Item]) -> list[Row]:
        """DynamoDB may take days to delete an expired item, and serves it until then."""
        now = self._clock.now()
        return [row for row in map(layout.from_item, items) if row.expires_at is None or now < row.expires_at]

    @cached_property
    def _connection(self) -> Connection:
        connection = self._clients.dynamodb()
        # Told, so that pynamodb need not ask DynamoDB. Two threads may both get here first.
        connection._tables[self._name] = MetaTable(layout.table_schema(self._name))
        return connection


def _key_item(key: Key[Row]) -> Item:
    partition, member = layout.primary_key(key)
    return {"pk": {"S": partition}, "sk": {"S": member}}
