"""Applying a provider's answer to the account's holds, and telling people when one begins or ends."""

import msgspec

from sendonce_core.pacing import backlog
from sendonce_core.pacing.answers import after_answer
from sendonce_core.pacing.probes import raise_alarm
from sendonce_core.rules import ids
from sendonce_core.rules.records.outgoing import Email
from sendonce_core.rules.records.pacing import Hold, Notice, Pace
from sendonce_core.rules.records.stores import ProviderAccount, Store
from sendonce_core.rules.records.webhooks import Webhooks
from sendonce_core.rules.transitions import Answer
from sendonce_core.runtime import Runtime
from sendonce_core.webhooks.create_posts import Event, create_posts


def apply_to_account(rt: Runtime, account: ProviderAccount, email: Email, answer: Answer) -> Pace:
    """`account` is the one that answered. Gives the pace as it now stands."""
    keys = Store.key_for(email.store_id), Pace.key_for(email.store_id), Webhooks.key_for(email.store_id)
    facts = rt.table.get_many(keys)
    store, before, webhooks = facts[keys[0]], facts.or_blank(keys[1]), facts.or_blank(keys[2])
    if store.provider is None or store.provider.connection != account.connection:
        # A late answer to a key that has been replaced says nothing of the new one.
        return before

    def applied(current: Pace) -> Pace:
        now = rt.clock.now()
        after = after_answer(current, account, email, answer, now)
        changes = _changes(_probed(current, account, now), _probed(after, account, now), now)
        notices = tuple(notice for notice in changes if webhooks.subscribed_to(notice.event_type))
        # In the same write as the change, so that after a crash the sweep finds them.
        return after.but(notices=after.notices + notices).scheduled(now) if notices else after

    pace, now = rt.table.change(before, applied), rt.clock.now()
    was, standing = _probed(before, account, now), _probed(pace, account, now)
    for sender, hold in standing.items():
        if now < hold.until and hold != was.get(sender):
            raise_alarm(rt, store, hold)
    if any(sender not in standing or standing[sender].until < hold.until for sender, hold in was.items()):
        backlog.wake_dispatcher(rt, store.store_id)
    if pace.notices != before.notices:
        rt.wakeups.wake(pace.key)
    return pace


def post_notices(rt: Runtime, pace: Pace) -> None:
    keys = Store.key_for(pace.store_id), Webhooks.key_for(pace.store_id)
    facts = rt.table.get_many(keys)
    store = facts[keys[0]]
    for notice in pace.notices:
        data = {
            "store_id": store.store_id,
            "reason": notice.reason,
            "sender": sender_name(store, notice.sender),
        }
        event = Event(notice.id, notice.event_type, notice.at, msgspec.json.encode(data))
        posts = create_posts(rt, store, facts.or_blank(keys[1]).subscribed_to(event.type), event)
        rt.wakeups.send(post.wakeup for post in posts if post.is_new)

    def posted(current: Pace) -> Pace:
        left = tuple(notice for notice in current.notices if notice not in pace.notices)
        return current.but(notices=left, due=current.due if left else None)

    rt.table.change(pace, posted)


def sender_name(store: Store, sender: str | None) -> str | None:
    """The address that a sender's hold is for, or `@` and a domain."""
    address = store.address(sender)
    return address.email if address else sender


def _probed(pace: Pace, account: ProviderAccount, now: int) -> dict[str | None, Hold]:
    """A rate limit passes by itself within moments, and is no news."""
    return {sender: hold for sender, hold in pace.holds(account, now).items() if hold.needs_probe}


def _changes(before: dict[str | None, Hold], after: dict[str | None, Hold], now: int) -> list[Notice]:
    ended = [("resumed", sender, hold) for sender, hold in before.items() if sender not in after]
    begun = [
        ("held", sender, hold)
        for sender, hold in after.items()
        if sender not in before or before[sender].reason != hold.reason
    ]
    return [
        Notice(
            id=ids.new_id(), event_type=f"sendonce.account_{what}", reason=hold.reason, sender=sender, at=now
        )
        for what, sender, hold in ended + begun
    ]
