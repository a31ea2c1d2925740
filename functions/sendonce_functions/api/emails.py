"""Sending emails, and their history."""

from typing import Annotated, Literal

from pydantic import Field

from sendonce_core.emails import history
from sendonce_core.emails.compose import Send
from sendonce_core.emails.enqueue import queue_email
from sendonce_core.listing import get_record
from sendonce_core.pacing.holds import waiting_for
from sendonce_core.presentation import views, wire
from sendonce_core.rules.records.outgoing import Email, EmailType, IntentName
from sendonce_core.rules.records.pacing import Pace
from sendonce_core.rules.rows import blank
from sendonce_core.rules.states import Status
from sendonce_core.rules.transitions import as_queued
from sendonce_functions.api.routing import Call, PageQuery, route
from sendonce_functions.inputs.emails import SendInput
from sendonce_functions.inputs.fields import Name, OneMailbox
from sendonce_functions.inputs.parsing import Query


class EmailQuery(PageQuery):
    to: Annotated[OneMailbox | None, Field(description="Any recipient: to, cc or bcc")] = None
    type: EmailType | None = None
    order_id: Name | None = None
    broadcast_id: Name | None = None
    status: Literal["waiting", "sending", "retrying", "sent", "not_sent", "maybe_sent"] | None = None


class IntentQuery(Query):
    event_type: Name
    entity_id: Name


@route("POST", "outgoing-emails", "send", status=202, also=(200,))
def send_email(call: Call, body: SendInput) -> wire.QueuedEmail | wire.CleanedUpEmail:
    """Queue an email. Answers 200, and sends nothing new, if another email holds its intent."""
    return queued(call, body.send())


def queued(call: Call, send: Send) -> wire.QueuedEmail | wire.CleanedUpEmail:
    answer = queue_email(call.rt, call.store, send, call.idempotency)
    holder = answer.holder
    if answer.is_own and isinstance(holder, Email):
        email = as_queued(holder)
        waits_for = waiting_for(email, call.store, blank(Pace.key_for(email.store_id)), email.created_at)
        return {**views.email(email, waits_for), "content_differs": False}
    call.status = 200
    if not isinstance(holder, Email):
        return {
            "id": holder.email_id,
            "status": views.kept_status(holder),
            "content_differs": answer.content_differs,
        }
    [shown] = history.shown_emails(call.rt, call.store, [holder])
    return {**shown, "content_differs": answer.content_differs}


@route("GET", "outgoing-emails", "email")
def list_emails(call: Call, query: EmailQuery) -> wire.Page[wire.OutgoingEmail]:
    """List emails. Filters combine; a page examines at most 500 records, so a short one may have a cursor."""
    wanted = history.EmailFilter(
        to=query.to.address if query.to else None,
        type=query.type,
        order_id=query.order_id,
        broadcast_id=query.broadcast_id,
        status=Status(query.status) if query.status else None,
    )
    page = history.list_emails(call.rt, call.store, wanted, call.page_request(query))
    return {"items": page.items, "cursor": page.cursor}


@route("GET", "outgoing-emails/{id}", "email")
def get_email(call: Call, id: str) -> wire.OutgoingEmail:
    """Get an email."""
    email = get_record(call.rt, Email.key_for(call.store.store_id, id))
    return history.shown_emails(call.rt, call.store, [email])[0]


@route("GET", "intents", "send", "email")
def get_intent(call: Call, query: IntentQuery) -> wire.Intent:
    """Get an intent's outcome, which outlives its email."""
    name = IntentName(event_type=query.event_type, entity_id=query.entity_id)
    return history.get_intent(call.rt, call.store.store_id, name)


@route("GET", "support-messages/{support_message_id}/sends", "email")
def list_support_sends(call: Call, support_message_id: str, query: PageQuery) -> wire.Page[wire.SupportSend]:
    """List a support message's sends, which outlive their emails."""
    page = history.list_support_sends(
        call.rt, call.store.store_id, support_message_id, call.page_request(query)
    )
    return {"items": page.items, "cursor": page.cursor}
