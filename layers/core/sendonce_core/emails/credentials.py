"""A provider account's secrets, which are stored only sealed."""

from sendonce_core.providers.base import Connection
from sendonce_core.rules.records.stores import ProviderAccount, Store
from sendonce_core.runtime import Runtime

# The purposes that they are sealed for.
PROVIDER_KEY = "provider key"
REPORT_SECRET = "report secret"


def connection_to(rt: Runtime, store: Store, account: ProviderAccount) -> Connection:
    api_key = rt.vault.open(store, PROVIDER_KEY, account.sealed_key).decode()
    return Connection(rt.settings, rt.provider_http, {"api_key": api_key})


def open_report_secret(rt: Runtime, store: Store | None) -> str | None:
    if store is None or store.provider is None or store.provider.sealed_report_secret is None:
        return None
    return rt.vault.open(store, REPORT_SECRET, store.provider.sealed_report_secret).decode()
