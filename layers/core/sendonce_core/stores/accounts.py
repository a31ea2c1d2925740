"""Connecting a store's provider account."""

from collections.abc import Callable
from typing import Any, cast

from sendonce_core.credentials import PROVIDER_KEY, REPORT_SECRET, report_secrets
from sendonce_core.pacing import probes
from sendonce_core.pacing.backlog import dispatcher_watching
from sendonce_core.presentation import choices, wire
from sendonce_core.providers import PROVIDERS
from sendonce_core.rules import ids
from sendonce_core.rules.errors import invalid, not_found
from sendonce_core.rules.records.outgoing import RETENTION, Outcome
from sendonce_core.rules.records.pacing import Pace
from sendonce_core.rules.records.stores import FormerAccount, ProviderAccount, ReportsSeen, Store
from sendonce_core.runtime import Runtime
from sendonce_core.stores import problems

# Reports come for days after a send, and history keeps an email this long.
FORMER_ACCOUNT_KEPT = RETENTION
MAX_FORMER_ACCOUNTS = 20


def connect(
    rt: Runtime, store: Store, id: str | None, type: str, api_key: str, secret: str | None, rate: float | None
) -> Store:
    """An account of the same type as before keeps its rate and report secret, unless new ones are given."""
    now = rt.clock.now()
    fields = {
        "id": id or ids.new_id(),
        "created_at": now,
        "updated_at": now,
        **_credentials(rt, store, type, api_key),
    }

    def connected_anew(current: Store) -> Store:
        known = _retiring(current, now).former_accounts
        earlier = next((account for account in known if account.type == type), None)
        account = ProviderAccount(
            **fields,
            rate_per_second=rate or (earlier.rate_per_second if earlier else PROVIDERS[type].default_rate),
            sealed_report_secret=_sealed_secret(rt, store, secret)
            or (earlier.sealed_report_secret if earlier else None),
        )
        return current.but(provider=account, former_accounts=known)

    return _change(rt, store, connected_anew)


def update(rt: Runtime, store: Store, changes: dict[str, Any]) -> Store:
    """`changes` has any of `type`, `api_key`, `report_secret` and `rate_per_second`."""
    fields = {name: changes[name] for name in ("rate_per_second",) if name in changes}
    if "report_secret" in changes:
        fields["sealed_report_secret"] = _sealed_secret(rt, store, changes["report_secret"])

    def updated(current: Store) -> Store:
        account, now = connected(current), rt.clock.now()
        type = changes.get("type", account.type)
        if "api_key" in changes:
            # The new key may be another account's.
            current, account = (
                _retiring(current, now),
                account.but(**_credentials(rt, store, type, changes["api_key"])),
            )
        elif type != account.type:
            raise invalid("api_key", "is required when the type changes")
        if changes.get("report_secret", "") is None:
            # The way to shut out a secret that has leaked.
            current = current.but(former_accounts=())
        return current.but(provider=account.but(**fields, updated_at=now))

    updated(store)
    return _change(rt, store, updated)


def disconnect(rt: Runtime, store: Store) -> None:
    now = rt.clock.now()
    _change(rt, store, lambda current: _retiring(current, now).but(provider=None, sender_stopped_at=now))


def check(rt: Runtime, store: Store) -> wire.ProviderCheck:
    """Ask the provider without sending an email, and have its holds probed now. This never starts a hold."""
    answer = probes.check(rt, store, connected(store))
    ok = answer.outcome is Outcome.ACCEPTED
    probes.probe_now(rt, store, check_passed=ok)
    return {"ok": ok, "problem": None if ok else problems.of_check(answer)}


def connected(store: Store) -> ProviderAccount:
    if store.provider is None:
        raise not_found("email provider; none is connected")
    return store.provider


def report_secret(rt: Runtime, store_id: str) -> str | None:
    store = rt.table.get(Store.key_for(store_id))
    return next(report_secrets(rt, store), None) if store else None


def shown(rt: Runtime, store: Store, base_url: str) -> wire.EmailProvider:
    account, keys = connected(store), (Pace.key_for(store.store_id), ReportsSeen.key_for(store.store_id))
    found = rt.table.get_many(keys)
    return {
        "id": account.id,
        "type": cast(choices.ProviderType, account.type),
        "rate_per_second": account.rate_per_second,
        "report_url": f"{base_url}/reports/{store.store_id}",
        "last_report_at": found.or_blank(keys[1]).last_at,
        "problems": problems.of_account(store, account, found.or_blank(keys[0]), rt.clock.now()),
        "created_at": account.created_at,
        "updated_at": account.updated_at,
    }


def _change(rt: Runtime, store: Store, how: Callable[[Store], Store]) -> Store:
    with dispatcher_watching(rt, store.store_id):
        return rt.table.change(store, how)


def _retiring(store: Store, now: int) -> Store:
    """The store with its account listed first among the former ones."""
    account = store.provider
    former = [each for each in store.former_accounts if now < each.until]
    if account:
        latest = FormerAccount(
            type=account.type,
            sealed_report_secret=account.sealed_report_secret,
            rate_per_second=account.rate_per_second,
            until=now + FORMER_ACCOUNT_KEPT,
        )
        # However often the key is changed, each secret is listed once.
        same = (latest.type, latest.sealed_report_secret)
        former = [latest, *(each for each in former if (each.type, each.sealed_report_secret) != same)]
    return store.but(former_accounts=tuple(former[:MAX_FORMER_ACCOUNTS]))


def _credentials(rt: Runtime, store: Store, type: str, api_key: str) -> dict[str, Any]:
    return {
        "type": type,
        "connection": ids.new_token(),
        "sealed_key": rt.vault.seal(store, PROVIDER_KEY, api_key.encode()),
        "key_fingerprint": rt.vault.fingerprint(store, f"{type} {api_key}".encode()),
    }


def _sealed_secret(rt: Runtime, store: Store, secret: str | None) -> bytes | None:
    return rt.vault.seal(store, REPORT_SECRET, secret.encode()) if secret else None
