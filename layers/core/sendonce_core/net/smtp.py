"""One SMTP conversation, as values: whom it is with, what it hands over, and where it ended."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Protocol

import msgspec

from sendonce_core.net import transport
from sendonce_core.net.dialling import Network


@dataclass(frozen=True, slots=True)
class Server:
    host: str
    port: int
    # `starttls`, `tls` or `none`.
    security: str
    username: str | None = None
    password: str | None = field(default=None, repr=False)


class Envelope(msgspec.Struct, frozen=True):
    sender: str
    recipients: tuple[str, ...]
    # Lines that each end in CRLF.
    content: bytes
    # Given the recipients that the server would not take: the reply, if any, for which to send to nobody.
    obstacle: Callable[[Mapping[str, "Said"]], "Said | None"]


class Stage(StrEnum):
    # From the look-up to the last EHLO, TLS included.
    GREETING = auto()
    AUTH = auto()
    # A check ends here.
    NOOP = auto()
    MAIL = auto()
    RCPT = auto()
    DATA = auto()
    CONTENT = auto()
    # The closing dot has been written, or may have been. Only here can the server have taken the email.
    DOT = auto()


@dataclass(frozen=True, slots=True)
class Said:
    code: int
    # It may quote the email, so it is only for the adapter to read.
    text: str = field(default="", repr=False)

    @property
    def is_success(self) -> bool:
        return 250 <= self.code < 260

    @property
    def is_temporary(self) -> bool:
        return 400 <= self.code < 500

    @property
    def is_permanent(self) -> bool:
        return 500 <= self.code < 600


class Ending(msgspec.Struct, frozen=True):
    stage: Stage
    # The reply that ended it. If there was none, `cause` says why.
    said: Said | None = None
    cause: str = ""
    # The recipients that the server would not take, now or ever.
    refused: Mapping[str, Said] = {}


class SmtpTransport(Protocol):
    def converse(self, server: Server, envelope: Envelope | None) -> Ending:
        """On a new connection, and never repeated. Without an envelope it signs in and sends nothing."""


@dataclass
class SocketSmtp:
    network: Network
    # The path of a bundle of certificates to trust in place of the system's.
    authorities: str | None = None

    def converse(self, server: Server, envelope: Envelope | None) -> Ending:
        # Here, so that a sender whose stores use no SMTP never loads it.
        from sendonce_core.net.smtp_conversation import Conversation

        with self.network.call(transport.CALL_DEADLINE_SECONDS) as call:
            return Conversation(call, server, self.authorities).run(envelope)
