"""An intent names what an email is for, such as one order's receipt, and admits one email at a time."""

from dataclasses import dataclass

from sendonce_core.rules.records.outgoing import Email
from sendonce_core.rules.records.uniqueness import Intent
from sendonce_core.rules.rows import Key
from sendonce_core.rules.states import Status
from sendonce_core.runtime import Runtime


@dataclass(frozen=True, slots=True)
class TakenIntent:
    intent: Intent
    # None before the email is stored, and after it is cleaned up.
    email: Email | None

    @property
    def awaits_its_email(self) -> bool:
        """Whether the request that took it has not stored the email, because it is slow or has died."""
        return self.email is None and self.intent.status is Status.WAITING

    @property
    def current(self) -> Intent:
        return self.intent.following(self.email)


def read_intent(rt: Runtime, key: Key[Intent]) -> TakenIntent | None:
    intent = rt.table.get(key)
    return with_its_email(rt, intent) if intent else None


def with_its_email(rt: Runtime, intent: Intent) -> TakenIntent:
    return TakenIntent(intent, rt.table.get(Email.key_for(intent.store_id, intent.email_id)))


def take_intent(
    rt: Runtime, key: Key[Intent], old: TakenIntent | None, email_id: str, lifetime: int | None
) -> TakenIntent | None:
    """Make the intent name this email. Gives None if the intent has changed since `old` was read."""
    wanted = Intent(
        store_id=key.store_id,
        id=key.id,
        rev=old.intent.rev if old else "",
        email_id=email_id,
        free_at=None if lifetime is None else rt.clock.now() + lifetime,
    )
    stored = rt.table.put_if_unchanged(wanted)
    return TakenIntent(stored, None) if stored else None
