"""Where a simulated account posts its reports. At a real provider, the account's owner has entered that."""

from typing import NamedTuple

from sendonce.local.simulators.reports import Report
from sendonce_core.connections import REPORT_SECRET, open_credentials
from sendonce_core.rules.records.stores import PLATFORM, Store
from sendonce_core.runtime import Runtime


class Endpoint(NamedTuple):
    store_id: str
    secret: str


def report_endpoint(rt: Runtime, store_id: str, report: Report) -> Endpoint | None:
    """That of the account which sent the email: the store's first, its backup, or the platform's."""
    # If no account has the key any more, its secret stayed with its successor or is kept for late reports.
    successors: list[tuple[Store, bytes | None]] = []
    for owner in filter(None, (rt.table.get(Store.key_for(id)) for id in (store_id, PLATFORM))):
        for account in (owner.provider, owner.backup):
            if account and account.type == report.provider:
                if open_credentials(rt, owner, account).get("api_key") == report.api_key:
                    return _endpoint(rt, owner, account.sealed_report_secret)
                successors.append((owner, account.sealed_report_secret))
        successors += [
            (owner, former.sealed_report_secret)
            for former in owner.former_accounts
            if former.type == report.provider
        ]
    return next(filter(None, (_endpoint(rt, *each) for each in successors)), None)


def _endpoint(rt: Runtime, owner: Store, sealed: bytes | None) -> Endpoint | None:
    return Endpoint(owner.store_id, rt.vault.open(owner, REPORT_SECRET, sealed).decode()) if sealed else None
