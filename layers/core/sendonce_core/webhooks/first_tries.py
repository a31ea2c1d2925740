"""Trying new posts in the function that makes them, which saves each a queue and three of its seven write units.

Such a post is stored already claimed, and with no entry in the `due` index. One `ClaimedPosts` row is there in
place of them all. It is written before them, and deleted once each has finished or is due by itself. If the
function dies in between, the sweep finds that row. The events' messages could not do this job: their next
delivery passes over a webhook that has been disabled since, and a purged queue has none.
"""

from collections.abc import Sequence

from sendonce_core.attempts.runner import Runner
from sendonce_core.aws.layout import parse_key
from sendonce_core.aws.wakeups import Wakeup
from sendonce_core.clock import spread
from sendonce_core.rules import ids
from sendonce_core.rules.records.outgoing import Post
from sendonce_core.rules.records.stores import PLATFORM, Store
from sendonce_core.rules.records.webhooks import ClaimedPosts, Webhook
from sendonce_core.rules.rows import Found, Key, Row
from sendonce_core.rules.transitions import LEASE
from sendonce_core.runtime import Runtime
from sendonce_core.webhooks.send import PostChannel, with_own_due

# For one event. Every further endpoint is one more that could hang, and hold the function from other events.
MOST_TRIED_AT_ONCE = 3


def to_try_at_once(store: Store, webhooks: Sequence[Webhook]) -> list[Webhook]:
    """Which of the webhooks of one event's new posts. The other posts take the queue."""
    if store.closing or len(webhooks) > MOST_TRIED_AT_ONCE:
        return []
    return [webhook for webhook in webhooks if not webhook.slow and webhook.failing_since is None]


def store_and_try(
    rt: Runtime, posts: Sequence[tuple[Post, bytes]], facts: Found, until: int
) -> set[Key[Row]]:
    """Takes each new post with its body. Gives those that met a failure of our own, and so may not exist."""
    runner, now = Runner(rt, PostChannel(rt, on_slow_queue=False), until), rt.clock.now()
    if len(posts) == 1:
        # The row costs four write units, and one post's own entry in the index two.
        return runner.run_new(posts, facts)
    claimed = ClaimedPosts(
        store_id=PLATFORM,
        id=ids.new_id(),
        keys=tuple(str(post.key) for post, _ in posts),
        # Until then this function may be alive, and have posts still to store.
        next_at=now + LEASE,
        due=now,
    )
    rt.table.put_if_unchanged(claimed)
    failed = runner.run_new([(post.but(due=None), body) for post, body in posts], facts)
    # A write that failed may still land, so only the sweep, which comes much later, can tell what is left.
    if not failed:
        rt.table.overwrite(delete=[claimed.key])
    return failed


def recover(rt: Runtime, claimed: ClaimedPosts) -> None:
    """Hand the posts that a function left open to the webhook queue."""
    keys = [parse_key(key) for key in claimed.keys]
    found = rt.table.get_many(keys)
    posts = [post for key in keys if isinstance(post := found.get(key), Post) and post.is_open]
    due = spread(rt.clock, lambda post: rt.table.change(post, with_own_due), posts)
    rt.wakeups.send(Wakeup(post.key, post.due) for post in due if post.due is not None)
    rt.table.overwrite(delete=[claimed.key])
