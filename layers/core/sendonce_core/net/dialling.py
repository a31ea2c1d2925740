"""What HTTP and SMTP share: dialling only an address that was judged, and one deadline for a whole call."""

import ipaddress
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass

Resolver = Callable[[str, int], Sequence[str]]
Dialler = Callable[[tuple[str, int], float], socket.socket]
# Given a scheme and every address of a host, says why it must not be dialled, if so.
Judge = Callable[[str, Sequence[str]], str | None]


def resolve(host: str, port: int) -> list[str]:
    found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(address[4][0]) for address in found))


class Network:
    def __init__(
        self,
        judge: Judge | None = None,
        resolver: Resolver = resolve,
        dial: Dialler = socket.create_connection,
    ) -> None:
        self.judge, self.resolver, self.dial = judge, resolver, dial
        self.helpers = ThreadPoolExecutor(max_workers=256, thread_name_prefix="sendonce-net")
        self.lock = threading.Lock()
        self._calls: set[Call] = set()
        self._watching = False

    @contextmanager
    def call(
        self, seconds: float, slow_after: float = 0, on_slow: Callable[[], None] | None = None
    ) -> Iterator["Call"]:
        """After `seconds`, the call's `sock` is shut."""
        started = time.monotonic()
        call = Call(self, started + seconds, started + slow_after, on_slow)
        with self.lock:
            self._calls.add(call)
            if not self._watching:
                self._watching = True
                threading.Thread(target=self._enforce_deadlines, daemon=True).start()
        try:
            yield call
        finally:
            with self.lock:
                self._calls.discard(call)

    def _enforce_deadlines(self) -> None:
        """A socket's timeout starts again with each byte, so only closing it stops an answer that drips."""
        while self._watching:
            time.sleep(0.1)
            now = time.monotonic()
            with self.lock:
                for call in self._calls:
                    if call.on_slow and now >= call.slow_at:
                        self.helpers.submit(call.on_slow)
                        call.on_slow = None
                    if call.sock and now >= call.deadline:
                        with suppress(OSError):
                            socket.socket.shutdown(call.sock, socket.SHUT_RDWR)
                if not self._calls:
                    self._watching = False
                    return


@dataclass(eq=False)
class Call:
    network: Network
    deadline: float
    slow_at: float
    on_slow: Callable[[], None] | None
    sock: socket.socket | None = None
    may_have_left: bool = False
    cause: str = ""

    @property
    def seconds_left(self) -> float:
        return max(self.deadline - time.monotonic(), 0.001)

    @property
    def is_late(self) -> bool:
        return time.monotonic() >= self.deadline

    def shorten_to(self, seconds: float) -> None:
        self.deadline = min(self.deadline, time.monotonic() + seconds)

    def release(self) -> None:
        """From here the deadline leaves the socket alone."""
        with self.network.lock:
            self.sock = None

    def open_socket(self, scheme: str, host: str, port: int) -> socket.socket:
        """Resolve once, judge every address, and dial only those: a second look-up could answer otherwise."""
        self.cause = "name_not_resolved"
        try:
            addresses: Sequence[str] = [str(ipaddress.ip_address(host))]
        except ValueError:
            # In a thread, because a look-up cannot be given a timeout.
            addresses = self.network.helpers.submit(self.network.resolver, host, port).result(
                self.seconds_left
            )
        if self.network.judge and (refusal := self.network.judge(scheme, addresses)):
            self.cause = refusal
            raise ConnectionAbortedError
        for index, address in enumerate(addresses):
            self.cause = "connection_failed"
            with suppress(OSError):
                sock = self.network.dial((address, port), self.seconds_left / min(len(addresses) - index, 3))
                # This bounds the whole TLS handshake.
                sock.settimeout(self.seconds_left)
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.cause = ""
                return sock
        raise ConnectionError
