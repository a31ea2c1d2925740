"""The providers and the webhook endpoints. What they record is the truth that a run is judged by."""

import base64
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from urllib.parse import urlsplit

import msgspec

from sendonce.local.server import Request
from sendonce.local.simulators.faults import Fault
from sendonce.local.simulators.provider import Provider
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
    """A call to a provider or an endpoint."""

    # The container that made it, and when its invocation began.
    who: str
    since: int
    host: str
    request: Request
    fields: dict
    name: str = ""
    at: int = 0
    reached: bool = True
    # When its sender had the answer, or gave up. It is late if the sender's lease had run out by then.
    answered_at: int = 0
    is_late: bool = False
    # None if there was no answer in time.
    status: int | None = None
    answer: bytes = b""
    # The email that this request, and not an earlier one, put in the provider's inbox.
    accepted_id: str | None = None
    # The judge fills these in.
    about: str = ""
    repeats_doubt: bool = False
    email_in_doubt_since: float = float("inf")

    @property
    def plainly_accepted(self):
        return self.answer.startswith(b'{"id"')

    @property
    def passes(self):
        """As a check."""
        return self.status is not None and self.status < 500


@dataclass(frozen=True)
class Outage:
    """Every send gets this fault."""

    fault: Fault
    until: float = float("inf")
    checks_pass: bool = False


def fault_of(error):
    """In JSON whatever the simulator's settings, since some errors are known only by their name or message."""
    body = {"statusCode": error.status, "name": error.name, "message": error.message}
    return Fault(status=error.status, body=body)


class _Host:
    def __init__(self, world):
        # Every attempt to post, whether or not it got through.
        self.dials = []
        self.checks = []
        self.fault_rate = 0
        # Faults for the next posts, before any by chance.
        self.script = []
        self._world, self._chance = world, world.chance

    def post(self, container, url, headers, body, *, on_slow=None, **_):
        """As `Transport.post`."""
        sent = _call(container, "POST", url, headers, body)
        sent.name = self._name(sent.request, sent.fields)
        scripted = self.script and self.script[0].path in (None, sent.request.path)
        fault = self.script.pop(0) if scripted else self._fault(sent.request, sent.fields)
        return self._exchange(container, sent, fault, on_slow)

    def _exchange(self, container, sent, fault, on_slow=None):
        # Lambda should never let a sender outlive its lease. This shows what happens if it does.
        patience = float("inf") if self._chance.random() < 0.3 else CALL_DEADLINE_SECONDS
        effect = partial(self._receive, sent, fault, patience)
        reply = container.call(effect, container.mishap(sent.request.method, {"name": sent.name}))
        if reply is None:
            return NoReply("connection_failed", may_have_left=False)
        seconds = reply.delay_seconds if sent.status else min(reply.delay_seconds, CALL_DEADLINE_SECONDS)
        duration = round(seconds * SECOND) + self._chance.randint(5, 120)
        sent.answered_at = self._world.loop.now + duration
        if seconds > CALL_DEADLINE_SECONDS:
            sent.is_late = True
            container.upset("outlives its lease", sent.name)
            container.stops_at += round(seconds * SECOND)
        steps = [partial(container.wait, duration)]
        if on_slow and seconds > SLOW_AFTER_SECONDS:
            steps.append(partial(_tell_slow, container, on_slow))
        container.each(lambda step: step(), steps)
        if sent.status is None:
            return NoReply("timeout", may_have_left=True)
        return Reply(reply.status, {name.lower(): value for name, value in reply.headers}, reply.body)

    def _receive(self, sent, fault, patience):
        simulator, note = self.simulators[sent.host], partial(self._world.trace.note, sent.who)
        sent.at = sent.answered_at = self._world.loop.now
        (self.dials if sent.request.method == "POST" else self.checks).append(sent)
        if fault is UNREACHABLE:
            sent.reached = False
            note(f"{sent.host} unreachable", sent.name)
            return None
        if fault:
            simulator.script.add(fault)
        call, reply = simulator.handle(sent.request, sent.at)
        sent.accepted_id = call.accepted_id
        if reply.delay_seconds <= patience:
            sent.status, sent.answer = reply.status, reply.body
        note(f"{sent.host} answers {sent.status}", f"{sent.name} {sent.accepted_id or ''}")
        self._received(simulator)
        return reply

    def _received(self, simulator):
        """Runs once a call has taken effect."""


def _call(container, method, url, headers, body=b""):
    parts = urlsplit(url)
    lowered = {"user-agent": "Sendonce"} | {name.lower(): value for name, value in headers.items()}
    request, host = Request(method, parts.path, "", lowered, body), parts.hostname.partition(".")[0]
    return Try(container.name, container.started_at, host, request, msgspec.json.decode(body or b"{}"))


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
        # By API key or, where a new key would not help, by the store's name.
        self.outages = {}
        # Whether refusals by chance include those that hold other mail too.
        self.may_hold = False
        self.sends_reports = True
        self.unruly_reports = False
        # Each report that was posted to its own store, and whether that took it.
        self.reports = []

    def get(self, container, url, headers):
        """As `Transport.get`."""
        sent = _call(container, "GET", url, headers)
        sent.name, outage = "check", self._outage(sent.request)
        self._world.trace.counts["provider checks"] += 1
        return self._exchange(container, sent, outage.fault if outage and not outage.checks_pass else None)

    def behave(self, **changes):
        for simulator in self.simulators.values():
            simulator.behaviour = msgspec.structs.replace(simulator.behaviour, **changes)

    def verify(self, domain, verified=True):
        others = {*self.simulators["resend"].behaviour.unverified_domains} - {domain}
        self.behave(unverified_domains=tuple(others if verified else {*others, domain}))

    def recover(self):
        self.outages.clear()
        self.behave(unverified_domains=(), refused_keys=(), daily_quota=None)

    def _outage(self, request):
        api_key = request.headers["authorization"].removeprefix("Bearer ")
        found = (self.outages.get(name) for name in (api_key.split("_")[2], api_key))
        return next((outage for outage in found if outage and self._world.loop.now < outage.until), None)

    def _name(self, request, fields):
        return f"{fields['subject']} {fields['to'][0]}"

    def _fault(self, request, fields):
        chance, api_key = self._chance, request.headers["authorization"].removeprefix("Bearer ")
        if outage := self._outage(request):
            return outage.fault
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
        refusal = chance.choice([400, 413, 422, 422, 451, *([401, 403, 404] if self.may_hold else [])])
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
