"""A record's sealed content: in the row, or in the bucket when it is large."""

from sendonce_core.aws.layout import parse_key
from sendonce_core.rules import ids
from sendonce_core.rules.durations import MINUTE
from sendonce_core.rules.errors import SendonceError
from sendonce_core.rules.records.outgoing import Outgoing, Upload
from sendonce_core.rules.records.stores import Store
from sendonce_core.rules.transitions import Record
from sendonce_core.runtime import Runtime

# Each of a record's three writes is billed by its size, so beyond this the bucket is cheaper.
INLINE_BYTES = 8 * 1024
UPLOAD_ABANDONED_AFTER = 2 * MINUTE


def create_with(rt: Runtime, store: Store, record: Record, plain: bytes) -> Record | None:
    """Store a new record with its content. Gives None, and keeps nothing, if its id is taken."""
    sealed = rt.vault.seal(store, str(record.key), plain)
    if len(sealed) <= INLINE_BYTES:
        return rt.table.put_if_unchanged(record.but(content=sealed))
    upload = Upload(store_id=record.store_id, id=ids.new_id(), owner=str(record.key))
    rt.table.put_if_unchanged(upload.scheduled(rt.clock.now() + UPLOAD_ABANDONED_AFTER))
    rt.bucket.put(record.store_id, upload.id, sealed)
    created = rt.table.put_if_unchanged(record.but(blob=upload.id))
    if created:
        rt.table.overwrite(delete=[upload.key])
    else:
        close_upload(rt, upload)
    return created


def read(rt: Runtime, store: Store, record: Outgoing) -> bytes:
    sealed = rt.bucket.get(record.store_id, record.blob) if record.blob else record.content
    if sealed is None:
        raise SendonceError(f"{record.key} has no content")
    return rt.vault.open(store, str(record.key), sealed)


def close_upload(rt: Runtime, upload: Upload) -> None:
    owner = rt.table.get(parse_key(upload.owner))
    if not (isinstance(owner, Outgoing) and owner.blob == upload.id):
        rt.bucket.delete(upload.store_id, upload.id)
    rt.table.overwrite(delete=[upload.key])
