"""An SMTP conversation as one call, so that the simulation can treat a mail server like any other provider.

The real conversation, byte by byte, is tested in tests/providers/test_smtp_server.py.
"""

from dataclasses import replace

from sendonce.local.server import Request
from sendonce.local.simulators.faults import Fault
from sendonce.local.simulators.provider import Provider
from sendonce_core.net.smtp import Ending, Said, Stage
from sendonce_core.net.transport import NoReply

# For each refusal that the simulation scripts as an HTTP status: the step that meets it, and the reply.
_REFUSALS = {
    **dict.fromkeys((401, 404, 405), ("AUTH", 535, "5.7.8")),
    **dict.fromkeys((400, 413, 422), ("message", 554, "5.6.0")),
    403: ("MAIL", 553, "5.7.1"),
    429: ("message", 454, "4.7.0"),
    451: ("message", 451, "4.7.1"),
}


def as_request(server, envelope):
    if envelope is None:
        return Request("GET", "NOOP", "", {"user": server.username}, b"")
    headers = {"user": server.username, "from": envelope.sender, "to": " ".join(envelope.recipients)}
    return Request("POST", "message", "", headers, envelope.content)


def as_ending(reply, envelope):
    last_stage = Stage.DOT if envelope else Stage.NOOP
    if isinstance(reply, NoReply):
        return Ending(last_stage if reply.may_have_left else Stage.GREETING, cause="connection_lost")
    stage = Stage(reply.headers["step"].lower()) if "step" in reply.headers else last_stage
    refused = {to: Said(550, "5.1.1") for to in reply.headers.get("refused", "").split()}
    return Ending(stage, Said(reply.status, reply.body.decode()), refused=refused)


class MailServer(Provider):
    """Goes through the steps before the message too. Only a `bounced` address is refused at its own step."""

    def handle(self, request, now):
        fault = self.script.take(request.path)
        step, code, detail = (
            _REFUSALS.get(fault.status, (None,) * 3) if fault and fault.type == "answer" else (None,) * 3
        )
        if step:
            fault = Fault(status=code, name=detail, message=fault.message, path=step)
        elif fault and fault.type in ("answer", "garbage"):
            # SMTP has no unclear reply, only a missing one.
            fault = Fault(type="drop", accept=fault.accept)
        self.script.add(*filter(None, [fault]))
        try:
            return self._converse(request, now)
        finally:
            self.script.clear()

    def _converse(self, request, now):
        def step(path, **headers):
            call, reply = Provider.handle(
                self, replace(request, path=path, headers=request.headers | headers), now
            )
            return call, replace(reply, headers=[("step", path)])

        everyone = request.headers.get("to", "").split()
        refused = [to for to in everyone if to.startswith("bounced+")]
        for path in ("AUTH", "MAIL") if everyone else ("AUTH",):
            if ((answered := step(path))[1].status or 0) >= 400:
                return answered
        if everyone and refused == everyone:
            return step("RCPT", to=refused[0])
        call, reply = super().handle(request, now)
        return call, replace(reply, headers=[("refused", " ".join(refused))])
