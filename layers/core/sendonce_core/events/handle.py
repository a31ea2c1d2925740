"""A business event becomes its emails and its posts, each once, however often it is handled.

The ids of an event's records derive from the event's id, so making one again collides with the first. The
event's own row is stored before them. It says when the event was first handled, and it never expires: once
the records are cleaned up, nothing else would stop a repeat from making them anew.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sendonce_core.attempts.creating import CreateResult, created_or_found
from sendonce_core.aws.wakeups import Wakeup
from sendonce_core.clock import spread
from sendonce_core.emails.compose import Draft, Send, compose, create_email
from sendonce_core.rules import ids
from sendonce_core.rules.errors import Rejected, invalid_fields
from sendonce_core.rules.records.outgoing import Email, Post
from sendonce_core.rules.records.stores import Store
from sendonce_core.rules.records.uniqueness import EVENT_LIFETIME, HandledEvent
from sendonce_core.rules.records.webhooks import Webhooks
from sendonce_core.rules.rows import Key
from sendonce_core.rules.transitions import Record
from sendonce_core.runtime import Runtime
from sendonce_core.templates.liquid.limits import shared_allowance
from sendonce_core.webhooks.create_posts import Event, create_posts, post_key


@dataclass(frozen=True, slots=True)
class EventEmail:
    """One of an event's emails: a send with a template and one recipient."""

    # Where it stands in the request, for an error to name.
    field: str
    send: Send


@dataclass(frozen=True, slots=True)
class Handled:
    is_first: bool
    emails: Sequence[CreateResult[Email]]
    posts: Sequence[CreateResult[Post]]

    @property
    def is_new(self) -> bool:
        return self.is_first or any(made.is_new for made in self._records)

    @property
    def wakeups(self) -> list[Wakeup]:
        return [made.wakeup for made in self._records if made.is_new and made.record.due is not None]

    @property
    def _records(self) -> list[CreateResult[Email] | CreateResult[Post]]:
        return [*self.emails, *self.posts]


def handle_event(
    rt: Runtime, store: Store, webhooks: Webhooks, event: Event, emails: Sequence[EventEmail]
) -> Handled:
    """The caller sends the wake-ups, so that a batch of events can share the calls."""
    key = HandledEvent.key_for(store.store_id, ids.digest(event.id))
    # Most events are new. With no email to render in vain, the first round writes without reading.
    earlier = rt.table.get(key) if emails else None
    for _ in rt.table.rounds():
        row = earlier or HandledEvent(store_id=key.store_id, id=key.id, at=event.at)
        row = row.but(templates=_template_ids(store, emails) | row.templates)
        wanted_emails = _by_key(store, event, emails, row)
        wanted_posts = {post_key(store, event.id, hook): hook for hook in webhooks.subscribed_to(event.type)}

        made_emails = _existing(rt, list(wanted_emails)) if earlier else {}
        made_posts = _existing(rt, list(wanted_posts)) if earlier else {}
        if rt.clock.now() >= row.at + EVENT_LIFETIME:
            return Handled(False, list(made_emails.values()), list(made_posts.values()))

        # Before anything is stored, so that a refused event leaves nothing behind.
        with shared_allowance():
            drafts = {
                k: _draft(rt, store, asked) for k, asked in wanted_emails.items() if k not in made_emails
            }
        if row == earlier or rt.table.put_if_unchanged(row):
            break
        earlier = rt.table.get(key)

    missing = [webhook for k, webhook in wanted_posts.items() if k not in made_posts]
    made_emails |= {made.record.key: made for made in _create_emails(rt, store, drafts)}
    made_posts |= {
        made.record.key: made for made in create_posts(rt, store, missing, replace(event, at=row.at))
    }
    return Handled(
        earlier is None, [made_emails[k] for k in wanted_emails], [made_posts[k] for k in wanted_posts]
    )


def _template_ids(store: Store, emails: Sequence[EventEmail]) -> dict[str, str]:
    names = {asked.send.template or "" for asked in emails}
    return {name: template.id for name in sorted(names) if (template := store.template(name))}


def _by_key(
    store: Store, event: Event, emails: Sequence[EventEmail], row: HandledEvent
) -> dict[Key[Email], EventEmail]:
    """There is one email for each template and address. Where two are asked for, the first stands."""
    by_key: dict[Key[Email], EventEmail] = {}
    for asked in emails:
        name, address = asked.send.template or "", asked.send.to[0].address.lower()
        id = ids.derived_id(store.seed, "email", event.id, row.templates.get(name, name), address)
        by_key.setdefault(Email.key_for(store.store_id, id), asked)
    return by_key


def _existing(rt: Runtime, keys: Sequence[Key[Record]]) -> dict[Key[Record], CreateResult[Record]]:
    found, now = rt.table.get_many(keys), rt.clock.now()
    records = (record for key in keys if (record := found.get(key)) and not record.is_cleaned_up(now))
    return {record.key: CreateResult(record, is_new=False) for record in records}


def _draft(rt: Runtime, store: Store, asked: EventEmail) -> Draft:
    try:
        return compose(rt, store, asked.send)
    except Rejected as rejected:
        fields = [(f"{asked.field}.{field}", error) for field, error in rejected.fields]
        raise invalid_fields(fields) from None


def _create_emails(rt: Runtime, store: Store, drafts: dict[Key[Email], Draft]) -> list[CreateResult[Email]]:
    def create(key: Key[Email]) -> CreateResult[Email]:
        draft = drafts[key]
        return created_or_found(rt, draft.email.but(id=key.id), create_email(rt, store, draft, key.id))

    return spread(rt.clock, create, list(drafts))
