"""The SMTP adapter against aiosmtpd, with TLS. The address guard meets only a fake resolver and a fake socket."""

import asyncio
import base64
import email
import socket
import ssl
import threading
from contextlib import ExitStack
from dataclasses import replace
from email import policy

import pytest
import trustme
from aiosmtpd.smtp import SMTP, AuthResult

from sendonce_core.clock import SystemClock
from sendonce_core.net.dialling import Network
from sendonce_core.net.guard import AddressGuard
from sendonce_core.net.smtp import SocketSmtp
from sendonce_core.providers import PROVIDERS
from sendonce_core.providers.base import Connection, Submission
from sendonce_core.rules.errors import Rejected
from sendonce_core.rules.message import Attachment, Mailbox, Message
from sendonce_core.rules.records.outgoing import Outcome
from sendonce_core.rules.transitions import About

# aiosmtpd warns of its own attribute, and of AUTH on a connection that has had TLS from the start.
pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data", "ignore:Requiring AUTH")

ADAPTER = PROVIDERS["smtp"]
AUTHORITY = trustme.CA()
PASSWORD = "größe 42"
FILE = bytes(range(256)) * 400
LINK = f"<https://mail.fern.example/u/{'t' * 300}>"
SUBMISSION = Submission(
    message=Message(
        sender="Fern Shop <hello@fern.example>",
        to=(Mailbox(name="Müller, Zoë", address="zoe@buyer.example"),),
        bcc=(Mailbox(address="books@fern.example"),),
        subject="Quittung für Zoë",
        text="Danke.\n.\n..\nMAIL FROM:<a@b.example>\n",
        headers={"List-Unsubscribe": LINK},
        attachments=(Attachment(filename="Beleg ü.pdf", content=base64.b64encode(FILE).decode()),),
    ),
    left_out=(),
    send_key="key",
    tag="deployment_store_email",
)


class Scripted(SMTP):
    """Replaces its reply to one command, or to the `greeting` or the closing `dot`."""

    step = "greeting"

    async def push(self, status):
        step, action = self.event_handler.fault
        if self.step == "DATA" and not status.startswith("354"):
            self.step = "dot"
        if step != self.step:
            await super().push(status)
        elif action == "drop":
            self.transport.abort()
        elif action in ("drip", "flood"):
            for _ in range(200):
                await super().push("250-" + "x" * (1 if action == "drip" else 900))
                await asyncio.sleep(0.05 if action == "drip" else 0)
        else:
            await super().push(action)

    def data_received(self, data):
        if (verb := data.split()[0].decode().upper() if data.split() else "") in (
            *("EHLO", "STARTTLS", "AUTH", "MAIL", "RCPT", "DATA", "NOOP", "QUIT"),
        ):
            self.step = verb
        super().data_received(data)


class MailServer:
    def __init__(self, undo, security="starttls", certified="smtp.fern.example", offers_tls=True, **options):
        self.received, self.logins, self.fault = [], [], (None, None)
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        AUTHORITY.issue_cert(certified).configure_cert(context)
        starttls = context if security == "starttls" and offers_tls else None
        options |= {"tls_context": starttls, "auth_require_tls": False, "authenticator": self._authenticate}
        loop = asyncio.new_event_loop()
        listening = loop.create_server(
            lambda: Scripted(self, hostname="test", loop=loop, **options),
            "127.0.0.1",
            0,
            ssl=context if security == "tls" else None,
        )
        server = loop.run_until_complete(listening)
        thread = threading.Thread(target=loop.run_forever)
        thread.start()
        undo.callback(self._stop, loop, server, thread)
        guard = AddressGuard(allow_loopback=True)
        trusted = undo.enter_context(AUTHORITY.cert_pem.tempfile())
        self.smtp = SocketSmtp(Network(guard.judge, lambda *_: ["127.0.0.1"]), trusted)
        self.credentials = {
            "host": "smtp.fern.example",
            "port": str(server.sockets[0].getsockname()[1]),
            "security": security,
            "username": "fern",
            "password": PASSWORD,
        }
        self.connection = Connection(None, None, guard, None, self.credentials, self.smtp, SystemClock())

    def send(self, step=None, action=None):
        self.fault = step, action
        return ADAPTER.send(self.connection, SUBMISSION)

    async def handle_DATA(self, server, session, envelope):
        self.received.append(envelope)
        return "250 OK"

    def _authenticate(self, server, session, envelope, mechanism, given):
        self.logins.append(mechanism)
        return AuthResult(success=given.password.decode() == PASSWORD, handled=False)

    def _stop(self, loop, server, thread):
        async def finish():
            server.close()
            others = asyncio.all_tasks() - {asyncio.current_task()}
            for task in others:
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)

        asyncio.run_coroutine_threadsafe(finish(), loop).result(10)
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


@pytest.fixture
def start():
    with ExitStack() as undo:
        yield lambda **options: MailServer(undo, **options)


@pytest.mark.parametrize(
    "options", [{"security": "starttls"}, {"security": "tls"}, {"auth_exclude_mechanism": ["PLAIN"]}]
)
def test_an_email_arrives_whole(start, options):
    server = start(**options)

    assert ADAPTER.check(server.connection).outcome is server.send().outcome is Outcome.ACCEPTED

    [envelope] = server.received
    assert (envelope.mail_from, envelope.rcpt_tos) == (
        "hello@fern.example",
        ["zoe@buyer.example", "books@fern.example"],
    )
    message = email.message_from_bytes(envelope.content, policy=policy.default)
    assert (message["To"].addresses[0].display_name, message["Subject"]) == (
        "Müller, Zoë",
        "Quittung für Zoë",
    )
    assert (message["List-Unsubscribe"], message["Bcc"]) == (LINK, None)
    assert message.get_body().get_content().replace("\r\n", "\n") == SUBMISSION.message.text
    assert [(part.get_filename(), part.get_content()) for part in message.iter_attachments()] == [
        ("Beleg ü.pdf", FILE)
    ]


@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_a_certificate_must_be_trusted_and_for_this_host(start, security):
    misnamed, untrusted = start(security=security, certified="other.example"), start(security=security)
    untrusted.smtp.authorities = None

    for server in (misnamed, untrusted):
        answer = server.send()
        assert (answer.outcome, answer.reason, server.logins) == (Outcome.NOT_REACHED, "tls_failed", [])


def test_it_never_falls_back_to_plain_text(start):
    server = start(offers_tls=False)

    assert (server.send().about, server.logins, server.received) == (About.KEY, [], [])


def test_a_bad_password_is_tried_once(start):
    server = start()
    server.credentials["password"] = "wrong"

    assert (server.send().about, server.logins) == (About.KEY, ["PLAIN"])


@pytest.mark.parametrize("action", ["drop", "drip", "flood", "nonsense"])
@pytest.mark.parametrize(
    "step", ["greeting", "EHLO", "STARTTLS", "AUTH", "MAIL", "RCPT", "DATA", "dot", "QUIT"]
)
def test_doubt_begins_at_the_closing_dot_and_ends_with_its_answer(start, shorten_calls, step, action):
    shorten_calls(1 if action == "drip" else 15)
    server = start()

    answer = server.send(step, action)

    expected = {"dot": Outcome.UNCLEAR, "QUIT": Outcome.ACCEPTED}.get(step, Outcome.NOT_REACHED)
    assert (answer.outcome, len(server.received)) == (expected, step in ("dot", "QUIT"))


@pytest.mark.parametrize(
    ("step", "reply", "outcome", "about"),
    [
        *((step, "421 4.3.2 Closing", Outcome.NOT_REACHED, None) for step in ("greeting", "MAIL", "dot")),
        *((step, "454 4.7.0 Later", Outcome.NOT_REACHED, None) for step in ("STARTTLS", "AUTH")),
        *((step, "451 4.7.1 Greylisted", Outcome.FAILED, About.EMAIL) for step in ("RCPT", "DATA", "dot")),
        ("MAIL", "450 4.1.8 Domain not found", Outcome.FAILED, About.EMAIL),
        ("dot", "454 Throttling failure: Maximum sending rate exceeded.", Outcome.THROTTLED, About.RATE),
        (
            "dot",
            "454 Throttling failure: Daily message quota exceeded.",
            Outcome.THROTTLED,
            About.DAILY_QUOTA,
        ),
        ("greeting", "554 No service", Outcome.REFUSED, About.KEY),
        ("MAIL", "530 5.7.0 Authentication required", Outcome.REFUSED, About.KEY),
        ("MAIL", "550 Not yours", Outcome.REFUSED, About.SENDER),
        ("MAIL", "552 Too large", Outcome.REFUSED, About.EMAIL),
        ("RCPT", "554 5.7.1 <zoe@buyer.example>: Relay access denied", Outcome.REFUSED, About.KEY),
        ("RCPT", "553 5.7.1 <hello@fern.example>: Sender address rejected", Outcome.REFUSED, About.SENDER),
        ("RCPT", "554 5.7.1 <unknown[192.0.2.1]>: Client host rejected", Outcome.REFUSED, About.SENDER),
        ("RCPT", "550 SMTP AUTH is required on port 587", Outcome.REFUSED, About.SENDER),
        ("RCPT", "550 5.1.1 User unknown in relay recipient table", Outcome.REFUSED, About.EMAIL),
        ("RCPT", "550 <author@buyer.example> is unknown", Outcome.REFUSED, About.EMAIL),
        ("dot", "554 Message rejected: Sending paused for this account.", Outcome.REFUSED, About.KEY),
        ("dot", "452 4.3.1 Insufficient system storage", Outcome.NOT_REACHED, None),
        ("dot", "554 5.7.1 Spam: daily limit, relay denied", Outcome.REFUSED, About.EMAIL),
        ("QUIT", "421 Closing", Outcome.ACCEPTED, None),
    ],
)
def test_a_reply_says_what_it_is_about(start, step, reply, outcome, about):
    answer = start().send(step, reply)

    assert (answer.outcome, answer.about) == (outcome, about)


def guarded(resolver, **credentials):
    """A connection as deployed, and the addresses that it would have dialled."""
    dialled, guard = [], AddressGuard()

    def dial(address, timeout):
        dialled.append(address)
        raise ConnectionRefusedError

    given = {"host": "smtp.fern.example", "port": "587", "security": "starttls", **credentials}
    smtp = SocketSmtp(Network(guard.judge, resolver, dial))
    return Connection(None, None, guard, None, given, smtp, SystemClock()), dialled


@pytest.mark.parametrize(
    "host", ["localhost", "127.0.0.1", "10.0.0.1", "2130706433", "::1", "::ffff:10.0.0.1"]
)
def test_a_host_that_is_not_public_cannot_be_connected(host):
    with pytest.raises(Rejected, match="public address"):
        ADAPTER.admit(guarded(None, host=host)[0])


def test_only_an_address_that_was_judged_is_dialled():
    answers = [["93.184.215.14"], ["93.184.215.14", "10.0.0.1"], ["93.184.215.14"]]
    connection, dialled = guarded(lambda *_: answers.pop(0))
    plain = replace(connection, credentials={**connection.credentials, "security": "none"})

    reasons = [ADAPTER.send(each, SUBMISSION).reason for each in (connection, connection, plain)]

    assert reasons == ["connection_failed", "address_not_public", "https_required"]
    assert dialled == [("93.184.215.14", 587)]


def test_the_deadline_covers_the_look_up(shorten_calls):
    shorten_calls(0.1)
    over = threading.Event()

    def stuck(host, port):
        over.wait(30)
        raise socket.gaierror

    answer = ADAPTER.send(guarded(stuck)[0], SUBMISSION)
    over.set()

    assert (answer.outcome, answer.reason) == (Outcome.NOT_REACHED, "name_not_resolved")
