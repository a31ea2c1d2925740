"""Connecting a store's provider account."""

from collections.abc import Callable
from typing import Any

from sendonce_core.emails.credentials import PROVIDER_KEY, REPORT_SECRET, open_report_secret
from sendonce_core.pacing.backlog import dispatcher_watching
from sendonce_core.presentation import wire
from sendonce_core.providers import PROVIDERS
from sendonce_core.rules import ids
from sendonce_core.rules.errors import invalid, not_found
from sendonce_core.rules.records.pacing import Pace
from sendonce_core.rules.records.stores import ProviderAccount, ReportsSeen, Store
from sendonce_core.runtime import Runtime

_HOLD_MESSAGES = {
    "rate_limit": "The provider answered 429, so mail waits as long as it asked.",
    "daily_quota_exceeded": "The provider's daily quota is used up. One email is tried every 15 minutes.",
    "monthly_quota_exceeded": "The provider's monthly quota is used up. One email is tried every 15 minutes.",
    "provider_key_refused": "The provider refused the API key. Mail waits until a working key is connected.",
}


def connect(
    rt: Runtime,
    store: Store,
    id: str | None,
    type: str,
    api_key: str,
    secret: str | None,
    rate: float | None,
) -> Store:
    now = rt.clock.now()
    account = ProviderAccount(
        id=id or ids.new_id(),
        rate_per_second=rate or PROVIDERS[type].default_rate,
        created_at=now,
        updated_at=now,
        **_credentials(rt, store, type, api_key),
        **_report_secret(rt, store, secret),
    )
    return _set(rt, store, lambda _: account)


def update(rt: Runtime, store: Store, changes: dict[str, Any]) -> Store:
    """`changes` has any of `type`, `api_key`, `report_secret` and `rate_per_second`."""
    fields = {name: changes[name] for name in ("rate_per_second",) if name in changes}
    if "report_secret" in changes:
        fields |= _report_secret(rt, store, changes["report_secret"])

    def updated(current: Store) -> ProviderAccount:
        account = connected(current)
        type = changes.get("type", account.type)
        if type != account.type and "api_key" not in changes:
            raise invalid("api_key", "is required when the type changes")
        credentials = _credentials(rt, store, type, changes["api_key"]) if "api_key" in changes else {}
        return account.but(**fields, **credentials, updated_at=rt.clock.now())

    updated(store)
    return _set(rt, store, updated)


def disconnect(rt: Runtime, store: Store) -> None:
    _set(rt, store, lambda _: None)


def connected(store: Store) -> ProviderAccount:
    if store.provider is None:
        raise not_found("email provider; none is connected")
    return store.provider


def report_secret(rt: Runtime, store_id: str) -> str | None:
    return open_report_secret(rt, rt.table.get(Store.key_for(store_id)))


def shown(rt: Runtime, store: Store, base_url: str) -> wire.EmailProvider:
    account, keys = connected(store), (Pace.key_for(store.store_id), ReportsSeen.key_for(store.store_id))
    found = rt.table.get_many(keys)
    problems: list[wire.Problem] = []
    if PROVIDERS[account.type].sends_reports and account.sealed_report_secret is None:
        message = (
            "Bounces are not recorded. Add report_url as a webhook at the provider, and set report_secret."
        )
        problems.append({"type": "no_report_secret", "message": message})
    if hold := found.or_blank(keys[0]).hold_on(account, rt.clock.now()):
        problems.append(
            {
                "type": "key_refused" if hold.reason == "provider_key_refused" else "held",
                "message": _HOLD_MESSAGES[hold.reason],
                "reason": hold.reason,
                "until": hold.until,
            }
        )
    return {
        "id": account.id,
        "type": account.type,
        "rate_per_second": account.rate_per_second,
        "report_url": f"{base_url}/reports/{store.store_id}",
        "last_report_at": found.or_blank(keys[1]).last_at,
        "problems": problems,
        "created_at": account.created_at,
        "updated_at": account.updated_at,
    }


def _set(rt: Runtime, store: Store, account: Callable[[Store], ProviderAccount | None]) -> Store:
    with dispatcher_watching(rt, store.store_id):
        return rt.table.change(store, lambda current: current.but(provider=account(current)))


def _credentials(rt: Runtime, store: Store, type: str, api_key: str) -> dict[str, Any]:
    return {
        "type": type,
        "connection": ids.new_token(),
        "sealed_key": rt.vault.seal(store, PROVIDER_KEY, api_key.encode()),
        "key_fingerprint": rt.vault.fingerprint(store, f"{type} {api_key}".encode()),
    }


def _report_secret(rt: Runtime, store: Store, secret: str | None) -> dict[str, Any]:
    return {"sealed_report_secret": rt.vault.seal(store, REPORT_SECRET, secret.encode()) if secret else None}
