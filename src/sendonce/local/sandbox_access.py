"""Who is calling the sandbox, and which of the simulators' emails are a store's."""

from functools import cache

from sendonce.local.server import Refused, Reply, Request
from sendonce.local.simulators.inbox import Accepted
from sendonce_core.rules.errors import Rejected
from sendonce_core.rules.records.stores import ApiKey, Store
from sendonce_core.runtime import Runtime
from sendonce_core.stores.keys import authenticate


def identify(runtime: Runtime, request: Request) -> ApiKey:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    try:
        return authenticate(runtime, secret.strip() if scheme.lower() == "bearer" else "", lambda _: ())[0]
    except Rejected as error:
        raise Refused(Reply.error(error.status, error.code, error.message)) from None


def sent_by(runtime: Runtime, store_id: str, emails: list[Accepted]) -> list[Accepted]:
    """An email to Arawa Mail has no tag, so the store's are those that came with one of its keys."""
    store = runtime.table.get(Store.key_for(store_id))

    @cache
    def is_its_account(provider: str, api_key: str) -> bool:
        if store is None:
            return False
        fingerprint = runtime.vault.fingerprint(store, f"{provider} {api_key}".encode())
        return any(each and each.key_fingerprint == fingerprint for each in (store.provider, store.backup))

    return [
        email
        for email in emails
        if (email.origin[1] == store_id if email.origin else is_its_account(email.provider, email.api_key))
    ]
