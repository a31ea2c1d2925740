"""What callers were told, and what the API tells them afterwards."""

from collections import Counter, defaultdict
from itertools import pairwise

from sendonce_core.rules.durations import MINUTE, SECOND
from tests.simulation.judge.causes import is_granted
from tests.simulation.judge.evidence import LIFETIME, SKEW, identity

INTENT_STATUS = {"sent": "sent", "not_sent": "failed", "maybe_sent": "maybe_sent"}


def open_mail_shows_what_it_waits_for(ev):
    """For when AWS has been in good order for a while."""
    now = ev.world.loop.now
    shops = {shop.id: shop for shop in ev.callers.shops}
    for id, email in ev.emails.items():
        if not email.row.is_open:
            continue
        shown = ev.callers.admin(shops[email.row.store_id], "GET", f"outgoing-emails/{id}")
        status = shown["status"]
        moving = max(status.get("next_at", 0), shown["updated_at"], shown["send_at"] or 0) > now - 5 * MINUTE
        ev.require(moving or shown["waiting_for"], "P2", f"{id} is {status} with no cause", *email.names)
        over = (shown["send_before"] or now) < now - 5 * MINUTE
        stores = ev.states("store", email.row.store_id, now - 5 * MINUTE, now)
        closed = email.row.parked and all(store.closing or not store.plan_access for store in stores)
        ev.require(moving or not (over or closed), "deadline", f"{id} should have ended", *email.names)


def what_was_answered_exists(ev):
    for ask in ev.callers.asks.values():
        if not ask.answers:
            continue
        if not ask.name.startswith("send"):
            for to in ask.addressees:
                made = ev.emails_by_identity[identity(ask.name, to)]
                ev.require(made, "P2", f"{ask.name} has no email to {to}", ask.name)
            continue
        ids = {answer["id"] for _, answer in ask.answers}
        own = {email.row.id for email in ev.emails_by_identity[ask.name, ""]}
        ev.require(
            len(ids | own) == 1, "idempotency", f"{ask.name} has {len(ids | own)} ids", ask.name, *ids, *own
        )
        for status, answer in ask.answers:
            id = answer["id"]
            ev.require(id in ev.emails, "P2", f"{ask.name} was answered with an email that is not there", id)
            true = (status == 202) == (id in own) != answer["content_differs"] and (
                id in own or "intent" in ask.body
            )
            ev.require(
                true, "answers", f"{ask.name} was told {status} and {answer['content_differs']}", ask.name, id
            )


def refused_senders_were_not_granted(ev):
    for ask in ev.callers.asks.values():
        if ask.refused_at:
            stores = ev.states("store", ask.shop.id, ask.at, ask.refused_at)
            lacked = any(not is_granted(store, to) for store in stores for to in ask.shop.addresses.values())
            ev.require(lacked and ask.shop.borrows("first"), "grants", f"{ask.name} was refused", ask.name)


def history_lists_every_record(ev):
    for shop in ev.callers.shops:
        for path, messages in (("outgoing-emails", ev.emails), ("outgoing-webhooks", ev.posts)):
            shown = sorted((item["id"], item["status"]["type"]) for item in ev.listed(shop, path))
            stored = sorted(
                (id, each.row.status) for id, each in messages.items() if each.row.store_id == shop.id
            )
            ev.require(
                shown == stored, "history", f"{shop.name}'s {path} differ in {set(shown) ^ set(stored)}"
            )
        own = [email.row for email in ev.emails.values() if email.row.store_id == shop.id]
        for address in sorted({address for row in own for address in row.cc})[:4]:
            shown = {item["id"] for item in ev.listed(shop, "outgoing-emails", to=address)}
            wrong = shown ^ {row.id for row in own if address in row.recipients}
            ev.require(not wrong, "history", f"the emails to {address} differ in {wrong}", *wrong)


def an_intent_is_taken_only_when_free(ev):
    shops, takers = {shop.id: shop for shop in ev.callers.shops}, defaultdict(list)
    for email in ev.emails.values():
        if email.row.intent:
            takers[email.row.store_id, email.row.intent].append(email)
    taken_at = {}
    for revisions in ev.world.revisions["intent"].values():
        for at, row in revisions:
            taken_at.setdefault(row.email_id, (at, row.free_at))
    for (_, name), emails in takers.items():
        emails.sort(key=lambda email: taken_at[email.row.id][0])
        lifetime = (
            ev.callers.asks[emails[0].row.order_id].body["intent"].get("expires_in", float("inf")) * SECOND
        )
        for earlier, later in pairwise(emails):
            (first_at, free_at), (second_at, _) = taken_at[earlier.row.id], taken_at[later.row.id]
            expired = free_at and second_at + SKEW >= free_at >= first_at + lifetime - LIFETIME
            failed = (earlier.first("not_sent")[0] or float("inf")) <= second_at
            ev.require(expired or failed, "intents", f"{name} has two emails", earlier.row.id, later.row.id)
    for revisions in ev.world.revisions["intent"].values():
        row = revisions[-1][1]
        if email := ev.emails.get(row.email_id):
            intent_agrees(ev, shops[row.store_id], email.row)


def intent_agrees(ev, shop, email):
    query = {"event_type": email.intent.event_type, "entity_id": email.intent.entity_id}
    status, shown = ev.world.request("GET", f"/v1/stores/{shop.id}/intents", query=query)
    told = status == 200 and (shown["outgoing_email_id"], shown["status"], shown["provider_message_id"])
    true = (email.id, INTENT_STATUS.get(email.status, "pending"), email.provider_email_id)
    ev.require(told == true, "intents", f"{query} shows {shown}", email.id)


def support_history_agrees(ev):
    shops, sends = {shop.id: shop for shop in ev.callers.shops}, defaultdict(set)
    for id, email in ev.emails.items():
        if email.row.support_message_id:
            sends[email.row.store_id, email.row.support_message_id].add(
                (id, email.row.status, bool(email.row.evidence))
            )
    for (store_id, message_id), true in sends.items():
        items = ev.listed(shops[store_id], f"support-messages/{message_id}/sends")
        wrong = true ^ {
            (each["outgoing_email_id"], each["status"]["type"], bool(each["delivery_report"]))
            for each in items
        }
        ev.require(
            not wrong, "support", f"{message_id}'s sends differ in {wrong}", *(each[0] for each in wrong)
        )


def broadcasts_count_truly(ev):
    for ask in ev.callers.asks.values():
        if ask.broadcast_id:
            shown = ev.callers.admin(ask.shop, "GET", f"broadcasts/{ask.broadcast_id}")
            counts = Counter(
                each.row.status for each in ev.emails.values() if each.row.broadcast_id == ask.broadcast_id
            )
            told = shown["status"], shown["recipients"], +Counter(shown["counts"])
            true = "halted" if ask.halted_at < float("inf") else "finished", len(set(ask.body["to"])), counts
            ev.require(told == true, "broadcasts", f"{ask.name} shows {told}, not {true}", ask.broadcast_id)


CHECKS = (
    what_was_answered_exists,
    refused_senders_were_not_granted,
    history_lists_every_record,
    an_intent_is_taken_only_when_free,
    support_history_agrees,
    broadcasts_count_truly,
)
