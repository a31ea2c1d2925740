"""Reading a table that DynamoDB restored, and readying the live table for its rows."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from sendonce.operator.deployed import Deployed
from sendonce.operator.restoring import restore
from sendonce_core.aws import layout
from sendonce_core.aws.item import INDEXES, Item
from sendonce_core.rules.durations import MINUTE, SECOND
from sendonce_core.rules.errors import SendonceError
from sendonce_core.rules.records.stores import PLATFORM, Store
from sendonce_core.runtime import Runtime


def restore_from_table(deployed: Deployed, backup: str, with_keys: bool) -> Counter[str]:
    rt, dynamodb = deployed.rt, deployed.aws.client("dynamodb")

    def scan() -> Iterator[layout.RawItem]:
        for page in dynamodb.get_paginator("scan").paginate(TableName=backup):
            yield from page["Items"]

    platform = _platform_in(dynamodb, backup)
    _require_same_kms_key(deployed, platform)
    try:
        dynamodb.describe_table(TableName=rt.settings.table)
    except dynamodb.exceptions.ResourceNotFoundException:
        _recreate(dynamodb, rt.settings.table)
        _turn_on_backups(rt, dynamodb)
    _require_same_platform(rt, platform)
    return restore(rt, scan, with_keys)


def _platform_in(dynamodb: Any, backup: str) -> Store:
    partition, member = layout.primary_key(Store.key_for(PLATFORM))
    item = dynamodb.get_item(TableName=backup, Key={"pk": {"S": partition}, "sk": {"S": member}}).get("Item")
    store = layout.from_item(item) if item else None
    if not isinstance(store, Store):
        raise SendonceError(f"{backup} is not a backup of Sendonce's table: it has no platform store.")
    return store


def _require_same_kms_key(deployed: Deployed, platform: Store) -> None:
    kms = deployed.aws.client("kms")
    opened = kms.decrypt(CiphertextBlob=platform.data_keys[0], EncryptionContext={"store": PLATFORM})
    if opened["KeyId"] != deployed.rt.settings.kms_key:
        raise SendonceError(
            f"That backup is another stack's: its content needs the KMS key {opened['KeyId']}."
        )


def _require_same_platform(rt: Runtime, theirs: Store) -> None:
    live = rt.table.get(theirs.key)
    if live and live.seed != theirs.seed:
        raise SendonceError(
            "The live table has another platform store than the backup. If the backup is this stack's, that "
            f"store was made after the loss: delete its item, whose pk is {theirs.key}, and run this again."
        )


def _recreate(dynamodb: Any, name: str) -> None:
    """An empty table in place of a deleted one. The stack refers to it by name, so it needs no change."""

    def keys(partition: str, sort: str) -> list[dict[str, str]]:
        return [{"AttributeName": partition, "KeyType": "HASH"}, {"AttributeName": sort, "KeyType": "RANGE"}]

    # PynamoDB's `create_table` cannot protect the table from deletion.
    dynamodb.create_table(
        TableName=name,
        KeySchema=keys("pk", "sk"),
        AttributeDefinitions=[
            {"AttributeName": key, "AttributeType": Item.get_attributes()[key].attr_type}
            for key in sorted({"pk", "sk"}.union(*INDEXES.values()))
        ],
        GlobalSecondaryIndexes=[
            {"IndexName": index, "KeySchema": keys(*pair), "Projection": {"ProjectionType": "KEYS_ONLY"}}
            for index, pair in INDEXES.items()
        ],
        BillingMode="PAY_PER_REQUEST",
        DeletionProtectionEnabled=True,
    )
    dynamodb.get_waiter("table_exists").wait(TableName=name)
    dynamodb.update_time_to_live(
        TableName=name, TimeToLiveSpecification={"Enabled": True, "AttributeName": "ttl"}
    )


def _turn_on_backups(rt: Runtime, dynamodb: Any) -> None:
    give_up_at = rt.clock.now() + 2 * MINUTE
    while True:
        try:
            dynamodb.update_continuous_backups(
                TableName=rt.settings.table,
                PointInTimeRecoverySpecification={"PointInTimeRecoveryEnabled": True},
            )
            return
        # A new table refuses for a little while after it becomes active.
        except dynamodb.exceptions.ContinuousBackupsUnavailableException:
            if rt.clock.now() > give_up_at:
                raise
            rt.clock.sleep_until(rt.clock.now() + 2 * SECOND)
