"""A provider account's secrets, which are stored only sealed."""

from collections.abc import Iterator

from sendonce_core.providers.base import Connection
from sendonce_core.rules.records.stores import ProviderAccount, Store
from sendonce_core.runtime import Runtime

# The purposes that they are sealed for.
PROVIDER_KEY = "provider key"
REPORT_SECRET = "report secret"


def connection_to(rt: Runtime, store: Store, account: ProviderAccount) -> Connection:
    api_key = rt.vault.open(store, PROVIDER_KEY, account.sealed_key).decode()
    return Connection(rt.settings, rt.provider_http, {"api_key": api_key})


def report_secrets(rt: Runtime, store: Store) -> Iterator[str]:
    """That of the connected account, and then those of earlier ones whose reports still count."""
    former = [account for account in store.former_accounts if rt.clock.now() < account.until]
    for account in (store.provider, *former):
        if account and account.sealed_report_secret:
            yield rt.vault.open(store, REPORT_SECRET, account.sealed_report_secret).decode()
