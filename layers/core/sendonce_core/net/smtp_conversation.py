"""The commands of one SMTP conversation, given one at a time so that its ending names its stage.

smtplib only writes commands and reads replies here. Its `sendmail` raises the same error for a break before and
after the closing dot, its `login` repeats a bad password, and its TLS accepts any certificate.
"""

import base64
import re
import smtplib
import socket
import ssl
from contextlib import ExitStack, suppress
from typing import Any

from sendonce_core.net.dialling import Call
from sendonce_core.net.smtp import Ending, Envelope, Said, Server, Stage
from sendonce_core.net.tls import for_mail
from sendonce_core.net.transport import DRAIN_SECONDS, MAX_REPLY_BYTES

# The dot is not written with less than this share of the deadline left, since a late answer would mean doubt.
_KEPT_FOR_THE_ANSWER = 0.1


class _Ended(Exception):
    def __init__(self, said: Said | None, cause: str = "") -> None:
        self.said, self.cause = said, cause


class _Replies:
    """smtplib would read a reply of any length. To it, an empty line is a closed connection."""

    def __init__(self, sock: socket.socket) -> None:
        self._file, self._bytes_left = sock.makefile("rb"), MAX_REPLY_BYTES

    def readline(self, limit: int) -> bytes:
        line = self._file.readline(min(limit, self._bytes_left))
        self._bytes_left -= len(line)
        return line if line.endswith(b"\n") else b""

    def close(self) -> None:
        self._file.close()


class Conversation:
    def __init__(self, call: Call, server: Server, authorities: str | None) -> None:
        self._call, self._server, self._authorities = call, server, authorities
        self._seconds_for_answer = call.seconds_left * _KEPT_FOR_THE_ANSWER
        self._stage = Stage.GREETING
        self._refused: dict[str, Said] = {}
        # Without a name, smtplib would look up this machine's, outside the deadline.
        self._smtp = smtplib.SMTP(local_hostname="[127.0.0.1]")

    def run(self, envelope: Envelope | None) -> Ending:
        said, cause = None, ""
        with ExitStack() as closing:
            try:
                self._greet(closing, envelope.sender.rpartition("@")[2] if envelope else "")
                self._sign_in()
                said = self._hand_over(envelope) if envelope else self._ask(Stage.NOOP, "NOOP")
            except _Ended as ended:
                said, cause = ended.said, ended.cause
            except (OSError, ValueError) as error:
                cause = self._cause(error)
            if said:
                self._quit()
        return Ending(self._stage, said, cause, self._refused)

    def _greet(self, closing: ExitStack, our_name: str) -> None:
        server, call = self._server, self._call
        scheme = "http" if server.security == "none" else "https"
        sock = closing.enter_context(call.open_socket(scheme, server.host, server.port))
        # TLS takes the socket over, and the deadline needs a handle that outlasts that.
        call.sock = closing.enter_context(sock.dup())
        closing.callback(call.release)
        closing.callback(self._smtp.close)
        self._use(self._secured(sock) if server.security == "tls" else sock)
        _require(_said(*self._smtp.getreply()), 220)
        _require(_said(*self._smtp.ehlo(our_name)), 250)
        if server.security == "starttls":
            if not self._smtp.has_extn("starttls"):
                raise _Ended(None, "tls_not_offered")
            _require(self._ask(Stage.GREETING, "STARTTLS"), 220)
            # What came before the handshake could be anyone's, so it goes with the old reader.
            self._use(self._secured(sock))
            self._smtp.esmtp_features = {}
            _require(_said(*self._smtp.ehlo(our_name)), 250)

    def _secured(self, sock: socket.socket) -> ssl.SSLSocket:
        return for_mail(self._authorities).wrap_socket(sock, server_hostname=self._server.host.rstrip("."))

    def _use(self, sock: socket.socket) -> None:
        if self._smtp.file:
            self._smtp.file.close()
        replies: Any = _Replies(sock)
        self._smtp.sock, self._smtp.file = sock, replies

    def _sign_in(self) -> None:
        username, password = self._server.username, self._server.password
        if username is None:
            return
        self._stage = Stage.AUTH
        offered = self._smtp.esmtp_features.get("auth", "").upper().split()
        if "PLAIN" in offered:
            lines = ["AUTH PLAIN " + _base64(f"\0{username}\0{password}")]
        elif "LOGIN" in offered:
            lines = ["AUTH LOGIN", _base64(username), _base64(password or "")]
        else:
            raise _Ended(None, "auth_not_offered")
        for line in lines[:-1]:
            _require(self._ask(Stage.AUTH, line), 334)
        _require(self._ask(Stage.AUTH, lines[-1]), 235)

    def _hand_over(self, envelope: Envelope) -> Said:
        size = f" SIZE={len(envelope.content)}" if self._smtp.has_extn("size") else ""
        _require(self._ask(Stage.MAIL, f"MAIL FROM:<{envelope.sender}>{size}"), 250)
        for recipient in envelope.recipients:
            said = self._ask(Stage.RCPT, f"RCPT TO:<{recipient}>")
            if said.code == 421 or not (said.is_success or said.is_temporary or said.is_permanent):
                return said
            if not said.is_success:
                self._refused[recipient] = said
        if obstacle := envelope.obstacle(self._refused):
            return obstacle
        _require(self._ask(Stage.DATA, "DATA"), 354)
        self._stage = Stage.CONTENT
        self._smtp.send(re.sub(rb"(?m)^\.", b"..", envelope.content))
        if self._call.seconds_left < self._seconds_for_answer:
            raise _Ended(None, "timeout")
        return self._ask(Stage.DOT, ".")

    def _ask(self, stage: Stage, line: str) -> Said:
        self._stage = stage
        return _said(*self._smtp.docmd(line))

    def _quit(self) -> None:
        """A courtesy, whose answer changes nothing."""
        self._call.shorten_to(DRAIN_SECONDS)
        with suppress(OSError, ValueError):
            self._smtp.docmd("QUIT")

    def _cause(self, error: Exception) -> str:
        if self._call.cause:
            return self._call.cause
        if self._call.is_late:
            return "timeout"
        return "tls_failed" if isinstance(error, ssl.SSLError) else "connection_lost"


def _said(code: int, text: bytes) -> Said:
    return Said(code, text[:1000].decode("ascii", "replace"))


def _require(said: Said, code: int) -> None:
    if said.code != code:
        raise _Ended(said)


def _base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()
