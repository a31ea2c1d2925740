"""Calls the API over HTTP, as a user would."""

from dataclasses import dataclass, replace
from typing import Any, Self

import requests

from sendonce.local.simulators.faults import Call
from sendonce.local.simulators.inbox import Accepted
from sendonce.local.simulators.serving import ServedProvider


@dataclass(frozen=True)
class Api:
    """A path without a leading slash is under `prefix`."""

    http: requests.Session
    url: str
    key: str | None
    prefix: str = "/v1"

    def with_key(self, key: str | None) -> Self:
        return replace(self, key=key)

    def request(self, method: str, path: str, json: object = None, **options: Any) -> requests.Response:
        """Takes the options of `requests`, and asserts nothing."""
        url = self.url + (path if path.startswith("/") else f"{self.prefix}/{path}".rstrip("/"))
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        headers.update(options.pop("headers", {}))
        return self.http.request(method, url, json=json, headers=headers, timeout=60, **options)

    def call(
        self, method: str, path: str, json: object = None, expect: int | None = None, **options: Any
    ) -> Any:
        """The answer's JSON. Its status must be `expect`, or without that any 2xx."""
        response = self.request(method, path, json, **options)
        as_expected = response.status_code == expect if expect else response.status_code < 300
        assert as_expected, f"{method} {path} gave {response.status_code}: {response.text[:2000]}"
        return response.json() if response.content else None

    def get(self, path: str, expect: int | None = None, **params: object) -> Any:
        return self.call("GET", path, None, expect, params=params)

    def post(self, path: str, json: object = None, expect: int | None = None, **options: Any) -> Any:
        return self.call("POST", path, json, expect, **options)

    def patch(self, path: str, json: object, expect: int | None = None) -> Any:
        return self.call("PATCH", path, json, expect)

    def delete(self, path: str, expect: int | None = None) -> Any:
        return self.call("DELETE", path, None, expect)

    def all(self, path: str, **filters: Any) -> list[Any]:
        """The items of every page."""
        page = self.get(path, **{"limit": 100, **filters})
        items: list[Any] = page["items"]
        while page["cursor"]:
            page = self.get(path, **{"limit": 100, **filters, "cursor": page["cursor"]})
            items += page["items"]
        return items


@dataclass(frozen=True, kw_only=True)
class Store(Api):
    id: str
    provider: ServedProvider
    provider_key: str
    report_secret: str | None
    address_id: str | None

    @property
    def inbox(self) -> list[Accepted]:
        """What the provider accepted with `provider_key`, oldest first."""
        return [email for email in self.provider.inbox if email.api_key == self.provider_key]

    @property
    def calls(self) -> list[Call]:
        return [call for call in self.provider.calls if call.api_key == self.provider_key]

    def script(self, type: str = "answer", **fields: Any) -> None:
        """Script a fault for this store's calls only."""
        self.provider.script(type, api_key=self.provider_key, **fields)

    def send(self, expect: int | None = None, **fields: object) -> Any:
        """Queue an email, with a recipient and content unless they are given."""
        content = {} if "template" in fields else {"subject": "Your receipt", "text": "Thank you."}
        return self.post("outgoing-emails", {"to": "mo@buyer.example", **content, **fields}, expect)

    def email(self, email: Any) -> Any:
        """The current record of an email, given its id or an earlier record."""
        return self.get(f"outgoing-emails/{_id(email)}")

    def webhook_post(self, post: Any) -> Any:
        return self.get(f"outgoing-webhooks/{_id(post)}")

    def with_permissions(self, *permissions: str) -> Self:
        return self.with_key(self.post("api-keys", {"name": "Test", "permissions": permissions})["key"])


def _id(record: Any) -> str:
    return record if isinstance(record, str) else str(record["id"])
