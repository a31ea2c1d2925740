"""One HTTP request, made once: no retry, redirect, cookie or proxy, one deadline and a bounded read."""

import http.client
import socket
import time
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import Any, Protocol

import msgspec
import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests.structures import CaseInsensitiveDict
from urllib3.connection import HTTPConnection, HTTPSConnection

from sendonce_core.net.dialling import Call, Dialler, Judge, Network, Resolver, resolve
from sendonce_core.net.tls import trusting
from sendonce_core.rules.records.outgoing import Outcome
from sendonce_core.rules.transitions import Answer

CALL_DEADLINE_SECONDS = 15.0
SLOW_AFTER_SECONDS = 2.0
MAX_REPLY_BYTES = 64 * 1024
# A reply whose body is not needed is read only to keep its connection.
DRAIN_SECONDS = 0.2
# A frozen Lambda does not see its idle connections die, and a dead one would make a try uncertain.
MAX_IDLE_SECONDS = 30.0
USER_AGENT = "Sendonce"


class Reply(msgspec.Struct, frozen=True):
    status: int
    headers: Mapping[str, str]
    # Empty if it could not be read in time.
    body: bytes


class NoReply(msgspec.Struct, frozen=True):
    cause: str
    # False only if no byte of the request can have left.
    may_have_left: bool

    @property
    def answer(self) -> Answer:
        return Answer(Outcome.UNCLEAR if self.may_have_left else Outcome.NOT_REACHED, reason=self.cause)


class Transport(Protocol):
    def post(
        self,
        url: str,
        headers: Mapping[str, str],
        body: bytes,
        *,
        fresh: bool = False,
        wants_body: bool = True,
        on_slow: Callable[[], None] | None = None,
    ) -> Reply | NoReply:
        """`fresh` uses a new connection. `on_slow` is called once if the call is taking long."""

    def get(self, url: str, headers: Mapping[str, str]) -> Reply | NoReply: ...


_call: ContextVar[Call] = ContextVar("call")
_authorities: ContextVar[str] = ContextVar("authorities")


class HttpTransport:
    def __init__(
        self,
        judge: Judge | None = None,
        resolver: Resolver = resolve,
        dial: Dialler = socket.create_connection,
        authorities: str = requests.certs.where(),  # type: ignore[attr-defined]
    ) -> None:
        self._network = Network(judge, resolver, dial)
        self.authorities = authorities
        self._adapter = _Adapter()

    def get(self, url: str, headers: Mapping[str, str]) -> Reply | NoReply:
        return self.post(url, headers, b"", fresh=True, method="GET")

    def post(
        self,
        url: str,
        headers: Mapping[str, str],
        body: bytes,
        *,
        fresh: bool = False,
        wants_body: bool = True,
        on_slow: Callable[[], None] | None = None,
        method: str = "POST",
    ) -> Reply | NoReply:
        # Built by hand and sent through the adapter: a Session would share cookies between stores.
        request = requests.PreparedRequest()
        request.method, request.url, request.body = method, url, body
        request.headers = CaseInsensitiveDict(
            {"User-Agent": USER_AGENT, "Content-Type": "application/json", **headers}
        )
        request.headers["Content-Length"] = str(len(body))
        adapter = _Adapter() if fresh else self._adapter
        with self._network.call(CALL_DEADLINE_SECONDS, SLOW_AFTER_SECONDS, on_slow) as call:
            _call.set(call)
            _authorities.set(self.authorities)
            try:
                response = adapter.send(request, stream=True, timeout=CALL_DEADLINE_SECONDS)
                return Reply(response.status_code, response.headers, self._read(response, call, wants_body))
            except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
                return NoReply(_cause(call, error), call.may_have_left)
            finally:
                if fresh:
                    adapter.close()

    def _read(self, response: requests.Response, call: Call, wants_body: bool) -> bytes:
        if not wants_body:
            call.shorten_to(DRAIN_SECONDS)
        body = bytearray()
        try:
            # Not `read`, which takes a chunk of negative size to mean all that the peer cares to send.
            while len(body) < MAX_REPLY_BYTES and (
                piece := response.raw.read1(MAX_REPLY_BYTES - len(body), decode_content=False)
            ):
                body += piece
        except (OSError, urllib3.exceptions.HTTPError):
            body.clear()
        # A connection with unread bytes is closed, not reused.
        response.close()
        return bytes(body[:MAX_REPLY_BYTES])


def _cause(call: Call, error: Exception) -> str:
    if call.cause:
        return call.cause
    if call.is_late or isinstance(error, requests.Timeout):
        return "timeout"
    if call.may_have_left:
        return "connection_lost"
    return "tls_failed" if isinstance(error, requests.exceptions.SSLError) else "connection_failed"


class _Response(http.client.HTTPResponse):
    def _read_status(self) -> tuple[str, int, str]:
        # Python skips only 100. It would take 103 Early Hints for the answer, and leave the real answer on
        # the connection for the next call to find.
        version, status, reason = super()._read_status()  # type: ignore[misc]
        return version, http.client.CONTINUE if status < 200 else status, reason


class _Connection(HTTPConnection):
    response_class = _Response
    scheme = "http"
    last_used = 0.0

    def _new_conn(self) -> socket.socket:
        return _call.get().open_socket(self.scheme, self._dns_host.strip("[]"), self.port)

    def send(self, data: Any) -> None:
        if self.sock is None:
            self.connect()
        call = _call.get()
        call.sock, call.may_have_left = self.sock, True
        self.last_used = time.monotonic()
        super().send(data)

    @property
    def is_connected(self) -> bool:
        return time.monotonic() - self.last_used < MAX_IDLE_SECONDS and super().is_connected


class _SecureConnection(_Connection, HTTPSConnection):
    scheme = "https"

    def connect(self) -> None:
        self.ssl_context = trusting(_authorities.get())
        super().connect()


class _Pool(urllib3.HTTPConnectionPool):
    ConnectionCls = _Connection

    def _put_conn(self, conn: Any) -> None:
        # From here another call may take the connection, and this call's deadline must not close it.
        if call := _call.get(None):
            call.release()
        super()._put_conn(conn)


class _SecurePool(_Pool, urllib3.HTTPSConnectionPool):
    ConnectionCls = _SecureConnection


class _Adapter(HTTPAdapter):
    def __init__(self) -> None:
        # A batch opens up to ten connections to a host, and a Lambda may have 1,024 files open.
        super().__init__(pool_connections=50, pool_maxsize=50, max_retries=0)
        self.poolmanager.pool_classes_by_scheme = {"http": _Pool, "https": _SecurePool}

    def cert_verify(self, conn: Any, url: Any, verify: Any, cert: Any) -> None:
        """Would have each new connection load the authorities again. `trusting` has them."""
