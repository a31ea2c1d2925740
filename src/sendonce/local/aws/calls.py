"""A botocore session whose calls are answered by functions, once botocore has serialized them."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import botocore.loaders
import botocore.session
from botocore.awsrequest import AWSResponse

from sendonce.local.deployment import REGION
from sendonce.local.functions import current_function
from sendonce.local.template import Document

Service = Callable[[str, Document], Document]
"""Takes an operation's name and parameters, and gives its answer as botocore would have parsed it."""


class AwsError(Exception):
    """The service's refusal. The caller sees it as botocore's `ClientError`."""

    def __init__(self, code: str, message: str = "", status: int = 400) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code
        self.status = status
        self.response: Document = {"Error": {"Code": code, "Message": message}}


def unsupported(service: str, operation: str) -> AwsError:
    return AwsError("UnsupportedOperation", f"The local stack does not implement {service}:{operation}.")


@dataclass(frozen=True)
class AwsCall:
    service: str
    operation: str
    params: Document
    function: str | None


Interceptor = Callable[[AwsCall, Callable[[], Document]], Document]
"""Stands between a call and the service: it may watch, delay, refuse, or call on and lose the answer."""


@cache
def _models() -> botocore.loaders.Loader:
    """Shared, since reading the service models is most of the cost of a session's first clients."""
    return botocore.loaders.create_loader()


def isolated_session() -> botocore.session.Session:
    """A session with dummy credentials, which no profile, configuration file or instance role affects."""
    fixed = {
        "profile": None,
        "config_file": os.devnull,
        "credentials_file": os.devnull,
        "defaults_mode": "legacy",
        "region": REGION,
        "csm_enabled": False,
        "ignore_configured_endpoint_urls": True,
    }
    session = botocore.session.Session({name: (None, None, value, None) for name, value in fixed.items()})
    session.register_component("data_loader", _models())
    session.set_credentials("test", "test")
    return session


class Switchboard:
    def __init__(self, services: Mapping[str, Service]) -> None:
        self._services = services
        self._interceptors: tuple[Interceptor, ...] = ()
        self.session = isolated_session()
        events = self.session.get_component("event_emitter")
        events.register("provide-client-params", self._note_params)
        # Last, so that other hooks on the session see each call before it is answered.
        events.register_last("before-call", self._answer)

    @contextmanager
    def intercept(self, interceptor: Interceptor) -> Iterator[None]:
        """Put `interceptor` around those already there. botocore does not retry the errors that it raises."""
        self._interceptors += (interceptor,)
        try:
            yield
        finally:
            self._interceptors = tuple(each for each in self._interceptors if each is not interceptor)

    def _note_params(self, params: Document, context: Document, **_: Any) -> None:
        context["local_params"] = dict(params)

    def _answer(self, model: Any, context: Document, **_: Any) -> tuple[AWSResponse, Document]:
        service = model.service_model.service_name
        call = AwsCall(service, model.name, context["local_params"], current_function())
        proceed: Callable[[], Document] = partial(self._serve, call)
        for interceptor in self._interceptors:
            proceed = partial(interceptor, call, proceed)
        try:
            status, answer = 200, proceed()
        except AwsError as error:
            status, answer = error.status, error.response
        metadata = {"HTTPStatusCode": status, "HTTPHeaders": {}, "RetryAttempts": 0}
        no_headers: Any = {}
        return AWSResponse("", status, no_headers, None), {**answer, "ResponseMetadata": metadata}

    def _serve(self, call: AwsCall) -> Document:
        if call.service not in self._services:
            raise unsupported(call.service, call.operation)
        return self._services[call.service](call.operation, call.params)
