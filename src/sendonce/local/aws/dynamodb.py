"""DynamoDB on moto, called directly: no HTTP, no signing and no parsing."""

from collections.abc import Iterator

from moto.core.exceptions import JsonRESTError, ServiceException
from moto.dynamodb.models import DynamoDBBackend
from moto.dynamodb.models.dynamo_type import Item
from moto.dynamodb.responses import DynamoHandler

from sendonce.local.aws.calls import AwsError, unsupported
from sendonce.local.aws.indexed_table import IndexedTable
from sendonce.local.deployment import ACCOUNT, REGION
from sendonce.local.state import StateFile
from sendonce.local.template import Document
from sendonce.local.turns import TurnLock

# Updates and transactions are left out: moto changes items in place for them, unseen by `IndexedTable`.
OPERATIONS = {
    "BatchGetItem": "batch_get_item",
    "BatchWriteItem": "batch_write_item",
    "DeleteItem": "delete_item",
    "DescribeTable": "describe_table",
    "GetItem": "get_item",
    "PutItem": "put_item",
    "Query": "query",
    "Scan": "scan",
}
MAX_BATCH_WRITES = 25


class _Handler(DynamoHandler):
    """Has a backend of its own, so that it shares nothing with other users of moto in this process."""

    def __init__(self) -> None:
        super().__init__()
        self._backend = DynamoDBBackend(REGION, ACCOUNT)

    @property
    def dynamodb_backend(self) -> DynamoDBBackend:
        return self._backend


class DynamoDb:
    def __init__(self, state: StateFile) -> None:
        self._state = state
        self._handler = _Handler()
        self._tables: dict[str, IndexedTable] = {}
        # moto's conditional writes are not atomic under threads.
        self._lock = TurnLock()

    def create_table(self, name: str, properties: Document) -> None:
        shelf = self._state.shelf(f"table {name}", Document)
        table = IndexedTable(name, properties, shelf)  # type: ignore[abstract]
        self._tables[name] = self._handler.dynamodb_backend.tables[name] = table
        # moto remembers every object that it ever made, which would keep old values in memory.
        IndexedTable.instances_tracked.clear()  # type: ignore[attr-defined]

    def items(self, table: str) -> Iterator[Document]:
        with self._lock:
            return map(dict, list(self._tables[table].stored.values()))

    def __call__(self, operation: str, params: Document) -> Document:
        if operation not in OPERATIONS:
            raise unsupported("dynamodb", operation)
        if operation == "BatchWriteItem":
            self._check_batch(params["RequestItems"])
        with self._lock:
            self._handler.body = params
            try:
                return dict(getattr(self._handler, OPERATIONS[operation])().result or {})
            except JsonRESTError as error:
                raise AwsError(error.error_type.rpartition("#")[2], error.message) from None
            except ServiceException as error:
                raise AwsError(error.code, error.message) from None
            finally:
                self._handler.body = None
                Item.instances_tracked.clear()  # type: ignore[attr-defined]

    def _check_batch(self, requests: Document) -> None:
        if not 1 <= sum(map(len, requests.values())) <= MAX_BATCH_WRITES:
            raise AwsError("ValidationException", f"A batch holds 1 to {MAX_BATCH_WRITES} writes")
        for table, writes in requests.items():
            names = self._tables[table].table_key_attrs if table in self._tables else []
            items = [each.get("Item") or each["Key"] for write in writes for each in write.values()]
            if names and len({repr([item.get(name) for name in names]) for item in items}) < len(items):
                raise AwsError("ValidationException", "Provided list of item keys contains duplicates")
