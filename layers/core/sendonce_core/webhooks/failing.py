"""Noting that a webhook has begun to fail or works again, and telling people when it begins.

The notice is stored in the same write as the change. If the sender dies before it has made the notice's posts,
the post that failed brings another sender: by its next try, or by a follow-up when it finishes.
"""

import msgspec

from sendonce_core.attempts.creating import wakeups_of
from sendonce_core.rules import ids
from sendonce_core.rules.durations import MINUTE
from sendonce_core.rules.records.outgoing import Outcome, Post
from sendonce_core.rules.records.stores import Store
from sendonce_core.rules.records.webhooks import WEBHOOK_FAILING, FailureNotice, Webhooks
from sendonce_core.rules.transitions import Answer
from sendonce_core.runtime import Runtime
from sendonce_core.webhooks.create_posts import Event, create_posts

# An endpoint that fails one post in ten would otherwise change with every few posts. This is no longer than
# a post's first wait, so the retry of the post that failed can end it.
FAILING_FOR_AT_LEAST = MINUTE


def apply_to_webhook(rt: Runtime, webhooks: Webhooks, post: Post, answer: Answer) -> Webhooks:
    """`webhooks` is the row that the try used. It is written only if the answer changes the webhook."""
    tried, tried_at = webhooks.get(post.webhook_id), post.attempts[-1].at

    def applied(current: Webhooks) -> Webhooks:
        webhook = current.get(post.webhook_id)
        if webhook is None or tried is None or webhook.url != tried.url:
            return current
        since = webhook.failing_since
        if answer.outcome is Outcome.ACCEPTED:
            has_recovered = since is not None and tried_at >= since + FAILING_FOR_AT_LEAST
            return current.replacing(webhook.but(failing_since=None)) if has_recovered else current
        # If a notice's own post counted, two webhooks that refuse notices would set each other off for ever.
        if since is not None or post.event_type == WEBHOOK_FAILING:
            return current
        current = current.replacing(webhook.but(failing_since=tried_at))
        if not current.subscribed_to(WEBHOOK_FAILING):
            return current
        notice = FailureNotice(id=ids.new_id(), webhook_id=webhook.id, reason=answer.reason, at=tried_at)
        return current.but(notices=(*current.notices, notice))

    return rt.table.change(webhooks, applied)


def post_notices(rt: Runtime, store: Store, webhooks: Webhooks) -> None:
    for notice in webhooks.notices:
        data = {"store_id": store.store_id, "webhook_id": notice.webhook_id, "reason": notice.reason}
        event = Event(notice.id, WEBHOOK_FAILING, notice.at, msgspec.json.encode(data))
        posts = create_posts(rt, store, webhooks.subscribed_to(WEBHOOK_FAILING), event)
        rt.wakeups.send(wakeups_of(posts))

    def posted(current: Webhooks) -> Webhooks:
        return current.but(notices=tuple(each for each in current.notices if each not in webhooks.notices))

    rt.table.change(webhooks, posted)
