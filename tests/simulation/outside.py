"""The providers and the webhook endpoints. What they record is the truth that a run is judged by."""

import base64
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from urllib.parse import urlsplit

import msgspec

from sendonce.local.server import Request
from sendonce.local.simulators.faults import Fault
from sendonce.local.simulators.provider import Behaviour, Provider
from sendonce.local.simulators.receiver import Receiver
from sendonce_core.net.transport import CALL_DEADLINE_SECONDS, SLOW_AFTER_SECONDS, NoReply, Reply
from sendonce_core.rules.durations import HOUR, MINUTE, SECOND

# Stands in all content and in every provider key, so that a leak of either can be found.
SECRET = "S3CR3T"
REPORT_SECRET = "whsec_" + base64.b64encode(b"a report secret of 24 by").decode()
UNREACHABLE = Fault(type="drop", name="unreachable")
# Mail to this address and posts to this path fail on every try. Those that hold `WELL` never do.
DOOMED, WELL = "doomed", "bystander"


@dataclass(slots=True)
class Try:
    """A request that reached a provider or an endpoint."""

    at: int
    # When the invocation that made it began.
    since: int
    host: str
    request: Request
    fields: dict
    # None if there was no answer in time.
    status: int | None = None
    # The email that this request, and not an earlier one, put in the provider's inbox.
    accepted_id: str | None = None
    # Whether it was answered in time with a 2xx and an id.
    plainly_accepted: bool = False


class _Host:
    def __init__(self, world):
        self.tries = []
        self.fault_rate = 0
        # Faults for the next calls, before any by chance.
        self.script = []
        self._world, self._chance = world, world.chance

    def post(self, container, url, headers, body, *, on_slow=None, **_):
        """As `Transport.post`."""
        parts = urlsplit(url)
        lowered = {"user-agent": "Sendonce"} | {name.lower(): value for name, value in headers.items()}
        request, fields = Request("POST", parts.path, "", lowered, body), msgspec.json.decode(body)
        scripted = self.script and self.script[0].path in (None, request.path)
        fault = self.script.pop(0) if scripted else self._fault(request, fields)
        # Lambda should never let a sender outlive its lease. This shows what happens if it does.
        patience = float("inf") if self._chance.random() < 0.3 else CALL_DEADLINE_SECONDS
        sent = Try(0, container.started_at, parts.hostname.partition(".")[0], request, fields)
        effect = partial(self._receive, container.name, sent, fault, patience)
        reply = container.call(effect, container.mishap("POST", {"name": self._name(request, fields)}))
        if reply is None:
            return NoReply("connection_failed", may_have_left=False)
        seconds = reply.delay_seconds if sent.status else min(reply.delay_seconds, CALL_DEADLINE_SECONDS)
        if seconds > CALL_DEADLINE_SECONDS:
            self._world.trace.note(container.name, "outlives its lease", self._name(request, fields))
            container.stops_at += round(seconds * SECOND)
        steps = [partial(container.wait, round(seconds * SECOND) + self._chance.randint(5, 120))]
        if on_slow and seconds > SLOW_AFTER_SECONDS:
            steps.append(partial(_tell_slow, container, on_slow))
        container.each(lambda step: step(), steps)
        if sent.status is None:
            return NoReply("timeout", may_have_left=True)
        return Reply(reply.status, {name.lower(): value for name, value in reply.headers}, reply.body)

    def _receive(self, who, sent, fault, patience):
        name, simulator = self._name(sent.request, sent.fields), self.simulators[sent.host]
        if fault is UNREACHABLE:
            self._world.trace.note(who, f"{sent.host} unreachable", name)
            return None
        if fault:
            simulator.script.add(fault)
        sent.at = self._world.loop.now
        call, reply = simulator.handle(sent.request, sent.at)
        sent.accepted_id = call.accepted_id
        if reply.delay_seconds <= patience:
            sent.status, sent.plainly_accepted = reply.status, reply.body.startswith(b'{"id"')
        self.tries.append(sent)
        self._world.trace.note(who, f"{sent.host} answers {sent.status}", f"{name} {sent.accepted_id or ''}")
        self._received(simulator)
        return reply

    def _received(self, simulator):
        """Runs once a call has taken effect."""


def _tell_slow(container, on_slow):
    container.wait(round(SLOW_AFTER_SECONDS * SECOND))
    # The transport calls it on a helper thread, and does not look at the result.
    with suppress(Exception):
        on_slow()


class Endpoints(_Host):
    def __init__(self, world):
        super().__init__(world)
        self.simulators = {"hooks": Receiver()}

    def _name(self, request, fields):
        return f"{request.path} {request.headers['webhook-id']}"

    def _fault(self, request, fields):
        chance, doomed = self._chance, DOOMED in request.path
        if WELL in request.path or not (doomed or chance.random() < self.fault_rate):
            return None
        failures = [UNREACHABLE, Fault(type="drop"), Fault(type="hang")]
        failures += [Fault(status=chance.choice([301, 400, 403, 410, 429, 500, 503]))] * 3
        slow = Fault(type="normal", delay_seconds=chance.choice([3, 70]))
        return chance.choice(failures if doomed else [*failures, slow])


class Providers(_Host):
    def __init__(self, world):
        super().__init__(world)
        new_id = lambda: world.chance.randbytes(8).hex()  # noqa: E731
        self.simulators = {name: Provider(name, new_id=new_id) for name in ("resend", "arawa")}
        # By API key: the fault that every call gets, and until when.
        self.outages = {}
        # Whether refusals by chance include the 401 and the 403, which hold other mail too.
        self.may_hold = False
        self.sends_reports = True
        self.unruly_reports = False
        # Each report that was posted to its own store, and whether that took it.
        self.reports = []

    def behave(self, **behaviour):
        for simulator in self.simulators.values():
            simulator.behaviour = Behaviour(report_delay_seconds=0, **behaviour)

    def _name(self, request, fields):
        return f"{fields['subject']} {fields['to'][0]}"

    def _fault(self, request, fields):
        chance, api_key = self._chance, request.headers["authorization"].removeprefix("Bearer ")
        fault, until = self.outages.get(api_key, (None, 0))
        if self._world.loop.now < until:
            return fault
        doomed = DOOMED in fields["to"][0]
        if WELL in api_key or not (doomed or chance.random() < self.fault_rate):
            return None
        accept = not doomed and chance.random() < 0.5
        unclear = [
            UNREACHABLE,
            Fault(type="drop", accept=accept, running_seconds=chance.choice([0, 90])),
            Fault(type="hang", accept=accept),
            Fault(type="garbage", accept=accept),
            Fault(status=chance.choice([302, 408, 409, 424, 425]), accept=accept),
            Fault(status=chance.choice([500, 502, 503]), accept=accept, retry_after=chance.choice([None, 5])),
        ]
        refusal = chance.choice([400, 404, 405, 422, 451, *([401, 403] if self.may_hold else [])])
        clear = [
            Fault(status=429, retry_after=chance.choice([None, 0.5, 1, 20])),
            Fault(status=refusal, message=f"Cannot send {fields['subject']} with {api_key}"),
            Fault(type="normal", delay_seconds=chance.choice([3, 70, 200])),
        ]
        return chance.choice(unclear if doomed else unclear + clear)

    def _received(self, simulator):
        loop, chance = self._world.loop, self._chance
        while self.sends_reports and (report := simulator.take_report(loop.now + HOUR)):
            delays = [report.due - loop.now + SECOND]
            if self.unruly_reports:
                longest = chance.choice([10, SECOND, MINUTE, 10 * MINUTE])
                delays = [chance.randint(0, longest) for _ in range(chance.choice([0, 1, 1, 1, 2]))]
                if chance.random() < 0.03:
                    # Stores may share an account, and then each hears of the others' mail.
                    loop.spawn(partial(self._report, report, chance.choice(self._world.store_ids)))
            for delay in delays:
                loop.spawn(partial(self._report, report, report.origin[1]), delay)

    def _report(self, report, store_id):
        loop = self._world.loop
        while report:
            event = {
                "pathParameters": {"store_id": store_id},
                "headers": report.headers(REPORT_SECRET, loop.now),
                "body": report.body.decode(),
            }
            answer = self._world.invoke("ReportsFunction", event)
            taken = answer is not None and answer["statusCode"] == 200
            if store_id == report.origin[1]:
                self.reports.append((report, taken))
            if report := not taken and report.again(loop.now):
                loop.sleep(report.due - loop.now)
