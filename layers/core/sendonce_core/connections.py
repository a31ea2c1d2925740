"""Reaching a store's provider accounts: finding them, and opening their sealed secrets."""

from collections.abc import Iterator, Mapping

import msgspec

from sendonce_core.providers import PROVIDERS
from sendonce_core.providers.base import Connection
from sendonce_core.rules.links import Link, Links, further_rows, pace_key
from sendonce_core.rules.records.stores import PLATFORM, ProviderAccount, Store
from sendonce_core.rules.rows import Found
from sendonce_core.runtime import Runtime

# The purposes that they are sealed for.
PROVIDER_KEY = "provider key"
CREDENTIALS = "provider credentials"
REPORT_SECRET = "report secret"


def links_of(rt: Runtime, store: Store) -> Links:
    return Links(store, rt.table.get(Store.key_for(PLATFORM)) if store.borrows else None)


def links_and_paces(rt: Runtime, store: Store) -> tuple[Links, Found]:
    facts = Found([store]) | rt.table.get_many([pace_key(store.store_id, "first"), *further_rows(store)])
    return Links.among(facts, store.store_id), facts


def connection_to(rt: Runtime, link: Link) -> Connection:
    return connection_with(rt, open_credentials(rt, link.owner, link.account))


def connection_with(rt: Runtime, credentials: Mapping[str, str]) -> Connection:
    return Connection(rt.settings, rt.provider_http, rt.guard, rt.aws, credentials, rt.smtp, rt.clock)


def open_credentials(rt: Runtime, owner: Store, account: ProviderAccount) -> dict[str, str]:
    credentials = (
        {"api_key": rt.vault.open(owner, PROVIDER_KEY, account.sealed_key).decode()}
        if account.sealed_key
        else {}
    )
    if account.sealed_credentials:
        credentials |= msgspec.json.decode(rt.vault.open(owner, CREDENTIALS, account.sealed_credentials))
    return credentials


def has_reports(account: ProviderAccount) -> bool:
    traits = PROVIDERS[account.type].traits
    return traits.is_deployments_own or bool(traits.report_secret and account.sealed_report_secret)


def report_secrets(rt: Runtime, store: Store) -> Iterator[str]:
    """Those of the connected accounts, and then those of earlier ones whose reports still count."""
    former = [account for account in store.former_accounts if rt.clock.now() < account.until]
    for account in (store.provider, store.backup, *former):
        if account and account.sealed_report_secret:
            yield rt.vault.open(store, REPORT_SECRET, account.sealed_report_secret).decode()
