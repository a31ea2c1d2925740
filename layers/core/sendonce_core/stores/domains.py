"""The domains and addresses from which a store may send through the platform's account."""

from sendonce_core.presentation import wire
from sendonce_core.rules import ids
from sendonce_core.rules.mailboxes import parse_mailbox
from sendonce_core.rules.records.stores import SendingDomain, Store
from sendonce_core.runtime import Runtime
from sendonce_core.setup_rows import adding, change, find, without


def read_name(text: str) -> str:
    """A domain or one address, in the form in which senders are compared. Raises ValueError."""
    if "@" in text:
        return parse_mailbox(text).address.lower()
    try:
        return parse_mailbox(f"a@{text.strip()}").address.removeprefix("a@").lower()
    except ValueError:
        raise ValueError("must be a domain such as fern.example, or one address") from None


def grant(rt: Runtime, store: Store, id: str | None, name: str) -> SendingDomain:
    """Safe to repeat: a store has one grant for each name."""
    now = rt.clock.now()
    new = SendingDomain(id=id or ids.new_id(), name=name, created_at=now, updated_at=now)

    def granted(current: Store) -> Store:
        if any(domain.name == name for domain in current.sending_domains):
            return current
        return current.but(sending_domains=adding(current.sending_domains, new, "a sending domain"))

    return next(domain for domain in change(rt, store, granted).sending_domains if domain.name == name)


def get(store: Store, id: str) -> SendingDomain:
    return find(store.sending_domains, id, "sending domain")


def withdraw(rt: Runtime, store: Store, id: str) -> None:
    get(store, id)
    rt.table.change(store, lambda current: current.but(sending_domains=without(current.sending_domains, id)))


def shown(domain: SendingDomain) -> wire.SendingDomain:
    return {
        "id": domain.id,
        "name": domain.name,
        "created_at": domain.created_at,
        "updated_at": domain.updated_at,
    }
