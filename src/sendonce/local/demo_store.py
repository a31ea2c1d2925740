"""A store that is ready to send, set up through the API as a user would."""

import base64
import secrets
from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec

from sendonce.local.errors import StackError
from sendonce.local.server import Reply, Request


class DemoStore(msgspec.Struct, frozen=True):
    id: str
    key: str


Gateway = Callable[[Request], Reply]


def make_demo_store(gateway: Gateway, platform_key: str, name: str = "Fern Shop") -> DemoStore:
    create = partial(_create, gateway, platform_key)
    store_id = create("/v1/stores", name=name)["id"]
    store = f"/v1/stores/{store_id}"
    account = {"type": "resend", "api_key": f"re_demo_{secrets.token_hex(8)}"}
    connect_simulator(gateway, platform_key, store_id, account)
    create(f"{store}/email-addresses", email="hello@fern.example", from_name=name)
    return DemoStore(store_id, create(f"{store}/api-keys", name="Demo", permissions=["admin"])["key"])


def connect_simulator(
    gateway: Gateway, platform_key: str, store_id: str, account: dict[str, Any], *, backup: bool = False
) -> None:
    """With a new report secret, which a provider without reports ignores."""
    secret = f"whsec_{base64.b64encode(secrets.token_bytes(24)).decode()}"
    path = f"/v1/stores/{store_id}/email-provider{'/backup' if backup else ''}"
    _create(gateway, platform_key, path, **account, report_secret=secret)


def _create(gateway: Gateway, platform_key: str, path: str, /, **body: object) -> Any:
    headers = {"authorization": f"Bearer {platform_key}", "content-type": "application/json"}
    reply = gateway(Request("POST", path, "", headers, msgspec.json.encode(body)))
    if reply.status not in (200, 201):
        raise StackError(f"Cannot set up the demo store: POST {path} gave {reply.status} {reply.body!r}")
    return msgspec.json.decode(reply.body)
