"""Puts the simulators on loopback ports and on the stack's clock."""

import threading
from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

import msgspec

from sendonce.local.clock import Alarm, MovableClock
from sendonce.local.server import Reply, Request, Server, server_near
from sendonce.local.simulators.faults import Call, Fault
from sendonce.local.simulators.inbox import Accepted
from sendonce.local.simulators.provider import Behaviour, Provider
from sendonce.local.simulators.receiver import Receiver
from sendonce.local.simulators.reports import Report

S = TypeVar("S", Provider, Receiver)

MAX_BODY_BYTES = 40 * 1024 * 1024


class Served(Generic[S]):
    def __init__(
        self, simulator: S, clock: MovableClock, preferred_port: int = 0, server: type[Server] = Server
    ) -> None:
        self.simulator: S = simulator
        self.before_answer: Callable[[Call], None] = lambda _: None
        """Runs once a call has taken effect, while its sender still waits."""
        self._clock = clock
        self._server = server_near(preferred_port, MAX_BODY_BYTES, server)
        self.url = self._server.url
        self.port = self._server.port
        self._server.serve(self._handle)

    @property
    def calls(self) -> list[Call]:
        return list(self.simulator.calls)

    def script(self, type: str = "answer", **fields: Any) -> None:
        """Add a `Fault` to the end of the script."""
        self.simulator.script.add(msgspec.convert({"type": type, **fields}, Fault))

    def recover(self) -> None:
        """Forget the script and take connections again."""
        self.simulator.script.clear()
        self.refuse_connections(False)

    def refuse_connections(self, refuse: bool = True) -> None:
        self._server.refuse_connections(refuse)

    def close(self) -> None:
        self._server.close()

    def _handle(self, request: Request) -> Reply:
        call, reply = self.simulator.handle(request, self._clock.now())
        self._called(call)
        return reply

    def _called(self, call: Call) -> None:
        self.before_answer(call)


class ServedProvider(Served[Provider]):
    def __init__(self, simulator: Provider, clock: MovableClock, preferred_port: int = 0) -> None:
        self._post: Callable[[Report], int | None] | None = None
        self._reporting = threading.Lock()
        self._alarm = Alarm(clock, self._start_reporting)
        super().__init__(simulator, clock, preferred_port, simulator.protocol.server)

    @property
    def inbox(self) -> list[Accepted]:
        return list(self.simulator.inbox)

    def credentials(self, api_key: str) -> dict[str, Any]:
        """The body of a request that connects a store to this simulator."""
        return {"type": self.simulator.name, **self.simulator.protocol.credentials(api_key, self.port)}

    def configure(self, /, **changes: Any) -> None:
        """Change fields of its `Behaviour`."""
        current = msgspec.structs.asdict(self.simulator.behaviour)
        self.simulator.behaviour = msgspec.convert({**current, **changes}, Behaviour)

    def send_reports_with(self, post: Callable[[Report], int | None]) -> None:
        """`post` gives the answer's status, or None if the report has nowhere to go."""
        self._post = post
        self._plan()

    def report(
        self,
        email: Accepted,
        type: str,
        *,
        to: str | None = None,
        at: int | None = None,
        details: dict[str, Any] | None = None,
    ) -> int | None:
        """Send one report now, dated `at`, and return the answer's status."""
        made = self.simulator.protocol.report(
            email, type, self._clock.now() if at is None else at, to, details
        )
        return self._post(made) if made and self._post else None

    def _called(self, call: Call) -> None:
        if call.fault and call.fault.report_first:
            self._deliver(list(self._due()))
        self._plan()
        super()._called(call)

    def _plan(self) -> None:
        if self._post and (due := self.simulator.next_report_at()) is not None:
            self._alarm.no_later_than(due)

    def _start_reporting(self) -> None:
        # One at a time, so that a broadcast's reports take no more than a thread's share of the process.
        if self._reporting.acquire(blocking=False):
            self._clock.spawn(self._report_all)

    def _report_all(self) -> None:
        try:
            self._deliver(self._due())
        finally:
            self._reporting.release()
        self._plan()

    def _due(self) -> Iterable[Report]:
        return iter(lambda: self.simulator.take_report(self._clock.now()), None)

    def _deliver(self, reports: Iterable[Report]) -> None:
        for each in reports:
            status = self._post(each) if self._post else None
            self.simulator.settle_report(each, status is None or 200 <= status < 300, self._clock.now())
