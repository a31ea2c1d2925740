"""Read units for a page of history, as a store's records grow a hundredfold."""

import json
from collections.abc import Iterator

from benchmarks.harness.cluster import Cluster, Store
from benchmarks.harness.records import Conditions
from benchmarks.harness.remotes import now_ms
from benchmarks.harness.section import Run, Section
from benchmarks.meter import Meter
from sendonce_core.rules import ids
from sendonce_core.rules.records.outgoing import RETENTION, Email, Outgoing, Post
from sendonce_core.rules.states import Status

FEW, MANY = 500, 50_000
# The records that a filter looks for are the oldest, so that a scan would have to pass all the others.
WANTED = 25
WANTED_TO, WANTED_ORDER = "wanted@buyer.example", "wanted"
# These examine up to 500 records for a page, however many there are.
NOT_INDEXED = ("emails by type",)


def measure(run: Run) -> Section:
    with Cluster(run.emulator, conditions=Conditions(keep_calls=True)) as cluster:
        few, many = (_read_units(cluster, count) for count in (FEW, MANY))
    pages = {name: {"few": few[name], "many": many[name]} for name in few}
    growth = max(many[name] / few[name] for name in few if name not in NOT_INDEXED)
    return Section({"history_growth": round(growth, 3)}, {"records": [FEW, MANY], "read_units": pages})


def _read_units(cluster: Cluster, count: int) -> dict[str, float]:
    store, broadcast = cluster.make_store(), ids.new_id()
    usual, rare = (cluster.make_webhook(store)["id"] for _ in range(2))
    cluster.runtime.table.overwrite(_records(store, count, broadcast, usual, rare))
    pages = {
        "emails": "outgoing-emails",
        "emails by recipient": f"outgoing-emails?to={WANTED_TO}",
        "emails by order": f"outgoing-emails?order_id={WANTED_ORDER}",
        "emails by broadcast": f"outgoing-emails?broadcast_id={broadcast}",
        "emails by status": "outgoing-emails?status=maybe_sent",
        "emails by type": "outgoing-emails?type=receipt_resend",
        "posts": "outgoing-webhooks",
        "posts by webhook": f"outgoing-webhooks?webhook_id={rare}",
        "posts by status": "outgoing-webhooks?status=unacknowledged",
    }
    meter = Meter(cluster.template["Resources"]["Table"]["Properties"])
    units = {}
    for name, path in pages.items():
        invocation = cluster.send(cluster.request(store, "GET", path))
        if name not in NOT_INDEXED and len(json.loads(invocation.answer["body"])["items"]) != 20:
            raise RuntimeError(f"the page of {name} is not full")
        units[name] = meter.measure(invocation.calls)["read_units"]
    return units


def _records(store: Store, count: int, broadcast: str, usual: str, rare: str) -> Iterator[Outgoing]:
    """Half are emails and half are posts. They are written directly: sending so many would take minutes."""
    first_at = now_ms() - count
    for number in range(count // 2):
        at = first_at + number
        email = Email(to=(f"mo.{number}@buyer.example",), status=Status.SENT, created_at=at, updated_at=at)
        post = Post(
            webhook_id=usual,
            event_type="order.paid",
            status=Status.ACKNOWLEDGED,
            created_at=at,
            updated_at=at,
        )
        if number < WANTED:
            email = email.but(to=(WANTED_TO,), order_id=WANTED_ORDER, status=Status.MAYBE_SENT)
            post = post.but(webhook_id=rare, status=Status.UNACKNOWLEDGED)
        elif number < 2 * WANTED:
            email = email.but(broadcast_id=broadcast)
        for record in (email, post):
            yield record.but(store_id=store.id, id=ids.new_id(), finished_at=at, expires_at=at + RETENTION)
