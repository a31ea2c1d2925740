"""A function that repeats recorded calls with no logic: the least that a handler making them could cost."""

from functools import cache
from typing import Any

import requests
from botocore import xform_name
from requests.adapters import HTTPAdapter

from sendonce_core.aws.clients import Clients


@cache
def _client(service: str) -> Any:
    # Set up as the handlers' clients are, so that no tuning counts on one side only.
    return Clients()[service]


_http = HTTPAdapter()


def handler(calls: list[tuple[str, str, dict[str, Any]]], _: object) -> None:
    for service, operation, params in calls:
        if service == "http":
            _http.send(requests.Request(operation, **params).prepare(), timeout=15).content  # noqa: B018
        else:
            getattr(_client(service), xform_name(operation))(**params)
