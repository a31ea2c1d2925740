"""Replaying a webhook's unacknowledged posts after an outage: one new post for each, however often asked."""

from sendonce_core.attempts import contents
from sendonce_core.attempts.creating import CreateResult
from sendonce_core.aws import layout
from sendonce_core.clock import spread
from sendonce_core.rules import ids
from sendonce_core.rules.errors import conflict
from sendonce_core.rules.records.outgoing import Post
from sendonce_core.rules.records.stores import Store
from sendonce_core.rules.records.webhooks import Replay, Webhook, Webhooks
from sendonce_core.rules.rows import age
from sendonce_core.rules.states import Status
from sendonce_core.runtime import Runtime
from sendonce_core.webhooks.create_posts import create_post, new_post

PAGE = 100


def request_replay(rt: Runtime, store: Store, webhook: Webhook, since: int) -> None:
    if webhook.disabled:
        raise conflict("This webhook is disabled; set its status to active first")
    now = rt.clock.now()

    def requested(job: Replay) -> Replay:
        start = min(since, job.since) if job.due is not None else since
        return job.but(since=start, before=age(now + 1, "")).scheduled(now)

    job = rt.table.change(rt.table.get_or_blank(Replay.key_for(store.store_id, webhook.id)), requested)
    rt.wakeups.wake(job.key)


def take_turn(rt: Runtime, job: Replay) -> None:
    """Replay one page, and wake the job again if there may be another."""
    store_key, webhooks_key = Store.key_for(job.store_id), Webhooks.key_for(job.store_id)
    facts = rt.table.get_many([store_key, webhooks_key])
    webhook = facts.or_blank(webhooks_key).get(job.id)
    reached = _replay_page(rt, facts[store_key], webhook, job) if webhook else None
    after = job.but(due=None) if reached is None else job.but(before=reached).scheduled(rt.clock.now())
    # A lost write means a new request or a second runner, and either goes on from there.
    if rt.table.put_if_unchanged(after) and reached is not None:
        rt.wakeups.wake(job.key)


def _replay_page(rt: Runtime, store: Store, webhook: Webhook, job: Replay) -> str | None:
    """Gives the position reached, or None after the last page."""
    failed = layout.posts_to(store.store_id, webhook.id, Status.UNACKNOWLEDGED)
    entries = rt.table.entries(failed, age(job.since, ""), job.before, PAGE, newest_first=True)
    found, now = rt.table.get_many(entry.key for entry in entries), rt.clock.now()
    posts = [
        post
        for entry in reversed(entries)
        if isinstance(post := found.get(entry.key), Post)
        and post.status is Status.UNACKNOWLEDGED
        and not post.is_cleaned_up(now)
    ]
    replays = spread(rt.clock, lambda post: _replay(rt, store, webhook, post), posts)
    rt.wakeups.send(made.wakeup for made in replays if made.is_new)
    return entries[-1].position if len(entries) == PAGE else None


def _replay(rt: Runtime, store: Store, webhook: Webhook, failed: Post) -> CreateResult[Post]:
    key = Post.key_for(store.store_id, ids.derived_id("replay", failed.id))
    post = new_post(key, webhook, failed.event_id, failed.event_type, rt.clock.now())
    post = post.but(replay_of=failed.id, first_post_id=failed.first_post_id or failed.id)
    return create_post(rt, store, webhook, post, contents.read(rt, store, failed))
