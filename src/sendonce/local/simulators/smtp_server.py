"""Speaks SMTP on loopback, without TLS, and asks its `app` about each step as `smtp` describes."""

import base64
import re
import socket
from contextlib import suppress
from io import BufferedIOBase

from sendonce.local.server import IDLE_SECONDS, Reply, Request, Server, client_leaves_within

_LONGEST_LINE = 4096


class SmtpServer(Server):
    scheme = "smtp"

    def talk(self, connection: socket.socket) -> None:
        connection.settimeout(IDLE_SECONDS)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with connection.makefile("rb") as lines:
            _Session(self, connection, lines).run()


class _Session:
    def __init__(self, server: Server, connection: socket.socket, lines: BufferedIOBase) -> None:
        self._server, self._connection, self._lines = server, connection, lines
        self._user = self._sender = ""
        self._recipients: list[str] = []

    def run(self) -> None:
        self._step("greeting")
        while line := self._lines.readline(_LONGEST_LINE):
            verb, _, rest = line.decode(errors="replace").strip().partition(" ")
            address = found[1] if (found := re.search(r"<([^<>\s]+)>", rest)) else ""
            match verb.upper():
                case "EHLO":
                    size = self._server.max_body_bytes
                    self._connection.sendall(b"250-simulator\r\n250-SIZE %d\r\n250 AUTH PLAIN\r\n" % size)
                case "AUTH":
                    with suppress(ValueError, IndexError):
                        self._user = base64.b64decode(rest.partition(" ")[2]).decode().split("\0")[1]
                    self._step("AUTH")
                case "MAIL":
                    self._sender, self._recipients = address, []
                    self._step("MAIL")
                case "RCPT" if address:
                    if self._step("RCPT", address):
                        self._recipients.append(address)
                case "DATA" if self._recipients:
                    if self._step("DATA"):
                        self._step("message", body=self._content())
                case "NOOP":
                    self._step("NOOP")
                case "QUIT":
                    self._say(Reply(221, b"Bye"))
                    return
                case _:
                    self._say(Reply(503, b"5.5.1 Not expected here"))

    def _content(self) -> bytes:
        content = bytearray()
        while (line := self._lines.readline(_LONGEST_LINE)) != b".\r\n":
            if not line or len(content) > self._server.max_body_bytes:
                raise ConnectionAbortedError
            content += line.removeprefix(b".")
        return bytes(content)

    def _step(self, name: str, to: str = "", body: bytes = b"") -> bool:
        headers = {"user": self._user, "from": self._sender, "to": to or " ".join(self._recipients)}
        reply = self._server.app(Request("SMTP", name, "", headers, body))
        self._say(reply)
        return (reply.status or 0) < 400

    def _say(self, reply: Reply) -> None:
        if client_leaves_within(self._connection, reply.delay_seconds) or reply.status is None:
            raise ConnectionAbortedError
        line = b"%d %b\r\n" % (reply.status, b" ".join(reply.body.splitlines()))
        for piece in [line[at : at + 1] for at in range(len(line))] if reply.drip_seconds else [line]:
            if client_leaves_within(self._connection, reply.drip_seconds):
                raise ConnectionAbortedError
            self._connection.sendall(piece)
