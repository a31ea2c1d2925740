"""Calls to the API, repeated only where a repeat cannot do anything twice."""

import json
import random
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import requests

from sendonce.client.values import plain, text
from sendonce.errors import ConfigurationError, Unavailable, invalid, refusal

FIRST_WAIT_SECONDS = 0.25
LONGEST_WAIT_SECONDS = 20.0
# API Gateway's answer to too many requests, given before any of our code runs.
THROTTLED = 429


class Csv(bytes):
    """A body that is not JSON."""


@dataclass(frozen=True)
class Answer:
    status: int
    body: Any
    # An earlier try of the same request may have taken effect.
    after_unclear_try: bool

    def result(self) -> Any:
        if self.status < 300:
            return self.body
        fields = {each["field"]: each["error"] for each in self.body.get("validationErrors", ())}
        raise refusal(self.status, self.body["error"], self.body["message"], fields)


class Connection:
    def __init__(self, url: str, api_key: str, timeout_seconds: float, retries: int) -> None:
        self.url = _checked_url(url)
        self._authorization = f"Bearer {_checked_key(api_key)}"
        self._timeout_seconds = timeout_seconds
        self._retries = max(0, retries)
        self.http = requests.Session()
        # As a plain header, the key would be replaced by any entry in ~/.netrc.
        self.http.auth = self._authorize

    def call(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        query: Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
        repeatable: bool = True,
    ) -> Answer:
        """A `body` of bytes goes as it is."""
        headers = {"Content-Type": "text/csv" if isinstance(body, Csv) else "application/json"}
        if idempotency_key is not None:
            idempotency_key = text(idempotency_key, "idempotency_key")
            if not re.fullmatch(r"[!-~]([ -~]*[!-~])?", idempotency_key):
                raise invalid("idempotency_key", "must be printable ASCII, with no space at either end")
            headers["Idempotency-Key"] = idempotency_key
        data = body if body is None or isinstance(body, bytes) else as_json(body)
        parameters: Any = plain(query)
        in_doubt, tries = False, 0
        while True:
            tries += 1
            wait_seconds = FIRST_WAIT_SECONDS * 2 ** min(tries - 1, 10) * random.uniform(1, 2)
            try:
                response = self.http.request(
                    method,
                    self.url + path,
                    params=parameters,
                    data=data,
                    headers=headers,
                    timeout=self._timeout_seconds,
                    allow_redirects=False,
                )
            except requests.RequestException as error:
                in_doubt, problem = True, f"gave no answer ({_root_cause(error)})"
            else:
                if response.status_code < 500 and response.status_code not in (408, THROTTLED):
                    return Answer(response.status_code, self._read(response), in_doubt)
                in_doubt |= response.status_code != THROTTLED
                problem = f"answered {response.status_code}"
                if (asked := response.headers.get("Retry-After", "")).isdecimal():
                    wait_seconds = max(wait_seconds, int(asked))
            if tries > self._retries or (in_doubt and not repeatable):
                count = "1 try" if tries == 1 else f"{tries} tries"
                raise Unavailable(f"Sendonce at {self.url} {problem}, after {count}", idempotency_key)
            time.sleep(min(wait_seconds, LONGEST_WAIT_SECONDS))

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = self._authorization
        return request

    def _read(self, response: requests.Response) -> Any:
        status = response.status_code
        with suppress(ValueError):
            body = response.json()
            if isinstance(body, dict) and (status < 300 or {"error", "message"} <= body.keys()):
                return body
        if status == 413:
            # A gateway refuses the largest requests itself, in words of its own.
            return {"error": "too_large", "message": "A request may have at most 4 MB"}
        raise ConfigurationError(f"{self.url} answered {status}, but not as Sendonce does. Check the URL")


def _checked_url(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        is_plain = not (parts.query or parts.fragment or parts.username) and parts.port != 0
        if parts.scheme in ("http", "https") and parts.hostname and is_plain:
            return parts.geturl().rstrip("/")
    problem = "is not like https://mail.example.com" if url else "is missing"
    raise ConfigurationError(f"Sendonce's URL {problem}. Set SENDONCE_URL")


def _checked_key(key: str) -> str:
    if not re.fullmatch(r"[!-~]+", key.strip()):
        problem = "holds a space or a character that no key has" if key else "is missing"
        raise ConfigurationError(f"The API key {problem}. Set SENDONCE_API_KEY")
    return key.strip()


def as_json(body: object) -> bytes:
    return json.dumps(plain(body), ensure_ascii=False).encode()


def _root_cause(error: BaseException) -> str:
    while error.__context__:
        error = error.__context__
    return getattr(error, "strerror", None) or str(error)
