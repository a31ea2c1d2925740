"""An `Idempotency-Key` makes every repeat of a request give the same emails."""

from dataclasses import dataclass
from typing import Self

from sendonce_core.rules import ids
from sendonce_core.rules.errors import Rejected
from sendonce_core.rules.records.outgoing import Email
from sendonce_core.rules.records.stores import Store
from sendonce_core.rules.records.uniqueness import REQUEST_KEY_LIFETIME, RequestKey
from sendonce_core.runtime import Runtime

KEY_REUSED = "idempotency_key_reused"


@dataclass(frozen=True, slots=True)
class Idempotency:
    key: str
    # The request, in a form that is the same for every repeat of it.
    request: bytes


def note_request(rt: Runtime, store: Store, idempotency: Idempotency) -> tuple[RequestKey, bool]:
    """The request's row, and whether another request had stored it first."""
    for _ in rt.table.rounds():
        new = RequestKey(
            store_id=store.store_id,
            id=ids.digest(idempotency.key),
            expires_at=rt.clock.now() + REQUEST_KEY_LIFETIME,
            fingerprint=rt.vault.fingerprint(store, idempotency.request),
            seed=ids.new_id(),
        )
        if stored := rt.table.put_if_unchanged(new):
            return stored, False
        if earlier := earlier_request(rt, store, idempotency):
            return earlier, True
    raise AssertionError


def earlier_request(rt: Runtime, store: Store, idempotency: Idempotency | None) -> RequestKey | None:
    if idempotency is None:
        return None
    request = rt.table.get(RequestKey.key_for(store.store_id, ids.digest(idempotency.key)))
    if request and request.fingerprint != rt.vault.fingerprint(store, idempotency.request):
        error = "was used in the last 24 hours with another request"
        raise Rejected(409, KEY_REUSED, f"This Idempotency-Key {error}", [("Idempotency-Key", error)])
    return request


@dataclass
class Agreement:
    """The row in which the repeats of one send agree on the email that answers it.

    It is needed when the send meets an intent that another email has taken. One repeat may find that intent
    taken and the next find it free, and both must give the same answer."""

    rt: Runtime
    row: RequestKey

    @classmethod
    def on(cls, rt: Runtime, request: RequestKey, index: int) -> Self:
        """For the send at `index` of the request. Its row has the id that the send's own email would have."""
        return cls(rt, request.but(id=ids.derived_id(request.seed, str(index)), rev=""))

    def read(self) -> Self:
        self.row = self.rt.table.get(self.row.key) or self.row
        return self

    def email(self) -> Email | None:
        """The send's own email, or else the one agreed on, if either is stored."""
        keys = [Email.key_for(self.row.store_id, id) for id in (self.row.id, self.row.email_id) if id]
        return next(filter(None, map(self.rt.table.get_many(keys).get, keys)), None)

    def propose(self, email_id: str) -> bool:
        """Store this email as the agreed answer. Gives False if another repeat wrote the row first."""
        # Written even if nothing differs: a repeat that read the intent before this one did must look again.
        stored = self.rt.table.put_if_unchanged(self.row.but(email_id=email_id))
        self.row = stored or self.read().row
        return stored is not None
