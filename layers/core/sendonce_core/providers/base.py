"""What Sendonce asks of an email provider's adapter."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from sendonce_core.net.transport import Transport
from sendonce_core.rules.message import Message
from sendonce_core.rules.reports import Report
from sendonce_core.rules.transitions import Answer
from sendonce_core.settings import Settings


@dataclass(frozen=True, slots=True)
class Credential:
    """A field that connecting an account needs. It is stored sealed, and never read back."""

    name: str
    pattern: str
    # What a refusal says in place of the pattern.
    in_words: str


@dataclass(frozen=True, slots=True)
class Connection:
    """The way to one account at a provider."""

    settings: Settings
    http: Transport
    credentials: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Submission:
    """One email, as a try hands it to an adapter."""

    message: Message
    # Recipients of the message who must not get it.
    left_out: Collection[str]
    send_key: str
    # Comes back in the provider's reports, and names the email.
    tag: str


class Provider(Protocol):
    credentials: tuple[Credential, ...]
    # Calls a second, for an account that is connected without a rate.
    default_rate: float
    # How long the provider remembers a send key: 0 if it takes none.
    key_lifetime: int
    sends_reports: bool

    def send(self, connection: Connection, submission: Submission) -> Answer:
        """Make one call, and never repeat it. The same submission always gives the same bytes."""

    def check(self, connection: Connection) -> Answer:
        """Ask without sending anything. `ACCEPTED` means that it answers, and has not refused the key."""

    def read_reports(
        self, secret: str, headers: Mapping[str, str], body: bytes, now: int
    ) -> Sequence[Report] | None:
        """What a request says of our emails, or None unless this provider made it with that secret."""
