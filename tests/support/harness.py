"""The local stack, with what tests need to set it up, steer it and look inside."""

import base64
import json
import secrets
from collections.abc import Sequence
from typing import Any, Self

import requests

from sendonce.local.aws.queue import Message
from sendonce.local.payloads import failed_ids, sqs_event
from sendonce.local.stack import Stack
from sendonce_core.providers import PROVIDERS
from tests.support.api import Api, Store
from tests.support.interference import Interference

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR


class Harness(Stack):
    def __enter__(self) -> Self:
        super().__enter__()
        http = self._undo.enter_context(requests.Session())
        http.trust_env = False
        self.platform = Api(http, self.url, self.platform_key)
        self.anonymous = self.platform.with_key(None)
        self.aws = Interference(self.cloud.switchboard)
        # They would come a real second after each send, in the middle of whatever a test does next.
        for provider in self.providers.values():
            provider.configure(reports=False)
        self.settle()
        return self

    def settle(self) -> int:
        """Wait until all that is due now has run."""
        return self.advance(0)

    def advance_to(self, at: int) -> int:
        return self.advance(max(0, at - self.clock.now()) / 1000)

    def make_store(
        self,
        *,
        provider: str | None = "resend",
        address: str | None = "hello@fern.example",
        rate_per_second: float | None = 1000,
        store_id: str | None = None,
        **fields: object,
    ) -> Store:
        """The rate is high, so that pace shows only when asked for. `store_id` sets up an existing store."""
        store_id = store_id or self.platform.post("stores", {"name": "Fern Shop", **fields})["id"]
        api = Api(self.platform.http, self.url, self.platform_key, f"/v1/stores/{store_id}")
        provider_key = f"re_{secrets.token_hex(12)}"
        simulator = self.providers.get(provider or "", self.resend)
        has_secret = provider in PROVIDERS and PROVIDERS[provider].traits.report_secret
        secret = f"whsec_{base64.b64encode(secrets.token_bytes(24)).decode()}" if has_secret else None
        if provider:
            optional = {"report_secret": secret, "rate_per_second": rate_per_second}
            account = simulator.credentials(provider_key) | {k: v for k, v in optional.items() if v}
            api.post("email-provider", account | {"type": provider})
        return Store(
            api.http,
            api.url,
            api.post("api-keys", {"name": "Test", "permissions": ["admin"]})["key"],
            api.prefix,
            id=store_id,
            provider=simulator,
            provider_key=provider_key,
            report_secret=secret,
            address_id=api.post("email-addresses", {"email": address})["id"] if address else None,
        )

    def make_webhook(self, store: Store, path: str = "/hook", **fields: object) -> Any:
        """One that posts every event to the receiver, at `path`."""
        return store.post("webhooks", {"url": self.receiver.url + path, "events": ["*"], **fields})

    def queued(self, queue: str) -> list[Message]:
        """Queues go by their logical ids in the template."""
        return self.cloud.queues[queue].messages()

    def enqueue(self, queue: str, body: object) -> None:
        target = self.cloud.queues[queue]
        target.send([target.message(body if isinstance(body, str) else json.dumps(body))])

    def take(self, queue: str) -> list[str]:
        """Empty a queue, delayed messages too, and return the bodies. Hold the queues first."""
        return [message.body for message in self.cloud.queues[queue].purge()]

    def deliver(self, queue: str, bodies: Sequence[str]) -> list[str]:
        """Give one batch to the queue's function, in this thread. Returns the bodies that it failed."""
        [mapping] = (each for each in self.cloud.deployment.mappings if each.queue.name == queue)
        messages = [self.cloud.queues[queue].message(body) for body in bodies]
        failed = failed_ids(
            self.functions.invoke(mapping.function, sqs_event(mapping.queue.arn, messages)), messages
        )
        return [message.body for message in messages if message.id in failed]

    def lose_wakeups(self) -> None:
        """Purge every queue and stop every long wait."""
        for queue in self.cloud.queues.values():
            queue.purge()
        self.cloud.step_functions.stop_all()

    def logs(self) -> list[Any]:
        """Log entries and metrics."""
        return [json.loads(line) for line in self.log.lines() if line.startswith("{")]

    def places_holding(self, marker: str | bytes) -> list[str]:
        """Where in the application's data, wake-ups and logs `marker` can be read."""
        raw = marker.encode() if isinstance(marker, str) else marker
        places = {
            "table": self.cloud.items(),
            "bucket": self.cloud.objects(),
            "queues": [message.body for name in self.cloud.queues for message in self.queued(name)],
            "waits": [execution.input for execution in self.cloud.step_functions.running().values()],
            "logs": self.log.lines(),
        }
        return [name for name, held in places.items() if _holds(held, raw)]


def _holds(value: object, marker: bytes) -> bool:
    if isinstance(value, dict):
        return _holds([*value, *value.values()], marker)
    if isinstance(value, list):
        return any(_holds(each, marker) for each in value)
    return marker in (value if isinstance(value, bytes) else str(value).encode())
