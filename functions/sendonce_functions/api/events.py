"""Events, and the history of their posts."""

from typing import Literal

from sendonce_core.emails import history
from sendonce_core.listing import get_record
from sendonce_core.presentation import views, wire
from sendonce_core.rules.records.outgoing import Post
from sendonce_core.rules.records.webhooks import Webhooks
from sendonce_core.rules.states import Status
from sendonce_core.webhooks import history as post_history
from sendonce_functions.api.routing import Call, PageQuery, route
from sendonce_functions.inputs.events import EventInput
from sendonce_functions.inputs.fields import Name


class PostQuery(PageQuery):
    webhook_id: Name | None = None
    status: Literal["waiting", "sending", "retrying", "acknowledged", "unacknowledged"] | None = None


@route("POST", "events", "send", status=202, also=(200,), reads=(Webhooks,))
def post_event(call: Call, body: EventInput) -> wire.Event:
    """Make an event's emails and posts. Answers 200 if nothing was new."""
    handled = body.handle(
        call.rt, call.store, call.facts.or_blank(Webhooks.key_for(call.store.store_id)), call.body
    )
    call.rt.wakeups.send(handled.wakeups)
    if not handled.is_new:
        call.status = 200
    return {
        "id": body.id,
        "outgoing_emails": history.shown_emails(
            call.rt, call.store, [made.record for made in handled.emails]
        ),
        "outgoing_webhooks": [views.post(made.record) for made in handled.posts],
    }


@route("GET", "outgoing-webhooks", "admin")
def list_posts(call: Call, query: PostQuery) -> wire.Page[wire.OutgoingWebhook]:
    """List webhook posts. Filters combine."""
    status = Status(query.status) if query.status else None
    page = post_history.list_posts(
        call.rt, call.store.store_id, query.webhook_id, status, call.page_request(query)
    )
    return {"items": page.items, "cursor": page.cursor}


@route("GET", "outgoing-webhooks/{id}", "admin")
def get_post(call: Call, id: str) -> wire.OutgoingWebhook:
    """Get a webhook post."""
    return views.post(get_record(call.rt, Post.key_for(call.store.store_id, id)))
