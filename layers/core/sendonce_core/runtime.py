"""Everything that a use case needs from outside, in one value."""

from dataclasses import dataclass

import botocore.session

from sendonce_core.aws.bucket import Bucket
from sendonce_core.aws.clients import Clients, Session
from sendonce_core.aws.table import Table
from sendonce_core.aws.vault import Vault
from sendonce_core.aws.wakeups import Wakeups
from sendonce_core.clock import Clock, SystemClock
from sendonce_core.net.guard import AddressGuard
from sendonce_core.net.transport import HttpTransport, Transport
from sendonce_core.settings import Settings


@dataclass(frozen=True)
class Runtime:
    settings: Settings
    clock: Clock
    table: Table
    wakeups: Wakeups
    vault: Vault
    bucket: Bucket
    guard: AddressGuard
    provider_http: Transport
    endpoint_http: Transport


def connect(
    settings: Settings,
    *,
    clock: Clock | None = None,
    session: botocore.session.Session | None = None,
    provider_http: Transport | None = None,
    endpoint_http: Transport | None = None,
) -> Runtime:
    """Every AWS call goes through a client of `session`, made when it is first needed."""
    clock = clock or SystemClock()
    session = session or Session()
    clients = Clients(session)
    guard = AddressGuard(allow_loopback=settings.loopback_webhooks)
    return Runtime(
        settings=settings,
        clock=clock,
        table=Table(clients, settings, clock),
        wakeups=Wakeups(clients, settings, clock),
        vault=Vault(clients, settings.kms_key),
        bucket=Bucket(clients, settings.bucket),
        guard=guard,
        provider_http=provider_http or HttpTransport(),
        endpoint_http=endpoint_http or HttpTransport(judge=guard.judge),
    )
