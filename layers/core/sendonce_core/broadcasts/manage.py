"""Creating, trying out, sending and deleting a broadcast."""

import math
from typing import Any

from sendonce_core.aws import layout
from sendonce_core.broadcasts.counts import counted
from sendonce_core.broadcasts.fan_out import PER_SECOND
from sendonce_core.broadcasts.plan import content_key, current_plan, draft_for, opened, sealing
from sendonce_core.broadcasts.recipients import require_no_upload, shard_key
from sendonce_core.emails.compose import check_send_at, sending_address
from sendonce_core.emails.idempotency import Idempotency, note_request
from sendonce_core.listing import indexed_page
from sendonce_core.pacing import holds
from sendonce_core.pacing.probes import probe_now
from sendonce_core.pacing.slots import interval
from sendonce_core.presentation import wire
from sendonce_core.rules import ids
from sendonce_core.rules.checks import why_store_cannot_send
from sendonce_core.rules.durations import MINUTE, SECOND
from sendonce_core.rules.errors import conflict, not_found
from sendonce_core.rules.paging import Page, PageRequest
from sendonce_core.rules.records.broadcasts import RECIPIENT_SHARDS, Broadcast, Recipient
from sendonce_core.rules.records.pacing import Pace
from sendonce_core.rules.records.stores import Store
from sendonce_core.rules.rows import blank
from sendonce_core.rules.transitions import LEASE
from sendonce_core.runtime import Runtime
from sendonce_core.templates.rendering import NotRendered
from sendonce_core.templates.stored_texts import find_template

SAMPLE = 100
_CLEARED_AFTER = 10 * MINUTE
_SAMPLING_TIME = 10 * SECOND


def create(
    rt: Runtime,
    store: Store,
    template_name: str,
    address_id: str | None,
    data: dict[str, Any],
    idempotency: Idempotency | None,
) -> Broadcast:
    template, address = find_template(store, template_name), sending_address(store, address_id)
    id = note_request(rt, store, idempotency)[0].seed if idempotency else ids.new_id()
    now = rt.clock.now()
    # It counts as deleted until its data is stored, so that after a crash in between the job clears both away.
    unfinished = Broadcast(
        store_id=store.store_id,
        id=id,
        template_id=template.id,
        template_key=template.key,
        sending_address_id=address.id,
        deleted=True,
        created_at=now,
        updated_at=now,
    ).scheduled(now + _CLEARED_AFTER)
    broadcast = rt.table.put_if_unchanged(unfinished) or rt.table.get(unfinished.key) or unfinished
    if not broadcast.deleted:
        return broadcast
    if broadcast.next_at <= now + LEASE:
        raise conflict(
            "The draft of this Idempotency-Key is being deleted; use another key", "Idempotency-Key"
        )
    rt.table.overwrite([sealing(rt, store, blank(content_key(broadcast, "data")), data)])
    return rt.table.change(broadcast, lambda b: b.but(deleted=False, due=None, next_at=0) if b.deleted else b)


def get(rt: Runtime, store: Store, id: str) -> Broadcast:
    broadcast = rt.table.get(Broadcast.key_for(store.store_id, id))
    if broadcast is None or broadcast.deleted:
        raise not_found("broadcast")
    return broadcast


def page(rt: Runtime, store: Store, request: PageRequest) -> Page[Broadcast]:
    return indexed_page(
        rt, Broadcast, [layout.all_of(Broadcast, store.store_id)], lambda b: not b.deleted, request
    )


def shown(rt: Runtime, store: Store, broadcast: Broadcast) -> wire.Broadcast:
    broadcast, held_for = counted(rt, broadcast), _held_for(rt, store, broadcast)
    return {
        "id": broadcast.id,
        "email_template_id": broadcast.template_id,
        "template_key": broadcast.template_key,
        "sending_address_id": broadcast.sending_address_id,
        "status": broadcast.status(held_for is not None, rt.clock.now()),
        "send_at": broadcast.send_at,
        "recipients": broadcast.recipients,
        "counts": broadcast.counts,
        "created_at": broadcast.created_at,
        "updated_at": broadcast.updated_at,
    }


def send(rt: Runtime, store: Store, broadcast: Broadcast, send_at: int | None, base_url: str) -> Broadcast:
    """Start a draft, move one that is scheduled to a time given, and probe at once the hold of one that has started."""
    now = rt.clock.now()
    check_send_at(send_at, now)
    if broadcast.send_at is None:
        require_no_upload(broadcast, now)
        if not broadcast.recipients:
            raise conflict("This broadcast has no recipients yet", "recipients")
        plan = current_plan(rt, store, broadcast, base_url)
        rt.table.overwrite([sealing(rt, store, blank(content_key(broadcast, "plan")), plan)])

    def started(current: Broadcast) -> Broadcast:
        if current.deleted:
            raise not_found("broadcast")
        if current.send_at is not None and (send_at is None or _has_started(current, rt.clock.now())):
            return current
        require_no_upload(current, now)
        at = max(send_at or now, now)
        return current.but(send_at=at, uploads={}, updated_at=now).scheduled(at)

    sent = rt.table.change(broadcast, started)
    if sent.due is not None and sent.rev != broadcast.rev:
        rt.wakeups.wake(sent.key, sent.due)
    if _has_started(broadcast, now):
        probe_now(rt, store)
    return sent


def delete(rt: Runtime, broadcast: Broadcast) -> None:
    def deleted(current: Broadcast) -> Broadcast:
        now = rt.clock.now()
        if _has_started(current, now):
            raise conflict(
                "A broadcast that has started cannot be deleted; archive its sending address to halt it"
            )
        require_no_upload(current, now)
        return current if current.deleted else current.but(deleted=True, send_at=None).scheduled(now)

    rt.wakeups.wake(rt.table.change(broadcast, deleted).key)


def dry_run(rt: Runtime, store: Store, broadcast: Broadcast, base_url: str) -> wire.DryRun:
    started = rt.clock.now()
    if _has_started(broadcast, started):
        raise conflict("This broadcast has started, so there is nothing to try out")
    plan = current_plan(rt, store, broadcast, base_url)
    data = opened(rt, store, rt.table.get(content_key(broadcast, "data")), dict[str, Any])
    failures: list[wire.RenderFailure] = []
    sampled = 0
    # Recipients are stored in the order of a hash, so the first ones are a fair sample.
    for shard in RECIPIENT_SHARDS:
        for row in rt.table.group(shard_key(broadcast, shard), SAMPLE - sampled):
            if rt.clock.now() - started > _SAMPLING_TIME:
                break
            recipient, sampled = opened(rt, store, row, Recipient), sampled + 1
            content = draft_for(rt, store, broadcast, plan, data, recipient).content
            if isinstance(content, NotRendered):
                failures.append({"to": recipient.address, "reason": content.reason})
    each = max(interval(store.provider), SECOND / PER_SECOND) if store.provider else None
    return {
        "dry_run": True,
        "recipients": broadcast.recipients,
        "estimated_seconds": None if each is None else math.ceil(broadcast.recipients * each / SECOND),
        "sampled": sampled,
        "render_failures": failures,
        "problems": _problems(rt, store, broadcast),
    }


def _problems(rt: Runtime, store: Store, broadcast: Broadcast) -> list[str]:
    can_send = store.provider and sending_address(store, broadcast.sending_address_id).can_send
    problems = (
        why_store_cannot_send(store),
        "store_paused" if store.pause else None,
        None if can_send else "sender_cannot_send",
        "upload_unfinished" if broadcast.uploads else None,
        _held_for(rt, store, broadcast),
    )
    return [problem for problem in problems if problem]


def _held_for(rt: Runtime, store: Store, broadcast: Broadcast) -> str | None:
    pace = rt.table.get_or_blank(Pace.key_for(store.store_id))
    return holds.reason_for(broadcast.sending_address_id, pace, store.provider, rt.clock.now())


def _has_started(broadcast: Broadcast, now: int) -> bool:
    # The job's lease moves `next_at`, which shows a start even to a clock that is behind.
    return broadcast.send_at is not None and (
        now >= broadcast.send_at or broadcast.next_at != broadcast.send_at
    )
