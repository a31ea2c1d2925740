"""Every status, and every move between two. A move that is not listed cannot be made."""

from collections.abc import Mapping
from enum import StrEnum


class Status(StrEnum):
    # Left by a claim, or by a check that ends it.
    WAITING = "waiting"
    # Left by the try's answer, or when its lease runs out.
    SENDING = "sending"
    # Left as WAITING is, once its wait is over.
    RETRYING = "retrying"
    # Never left.
    SENT = "sent"
    ACKNOWLEDGED = "acknowledged"
    # Left only for proof of acceptance: a report, or a late answer.
    NOT_SENT = "not_sent"
    MAYBE_SENT = "maybe_sent"
    UNACKNOWLEDGED = "unacknowledged"


class Move(StrEnum):
    CLAIM = "a sender claims it"
    ACCEPT = "accepted"
    RETRY = "another try is owed"
    PUT_BACK = "put back, using no try"
    END = "ends"
    END_IN_DOUBT = "ends after an uncertain try"


Moves = Mapping[tuple[Status, Move], Status]

OPEN = (Status.WAITING, Status.SENDING, Status.RETRYING)
EMAIL_STATUSES = (*OPEN, Status.SENT, Status.NOT_SENT, Status.MAYBE_SENT)
TROUBLE = (Status.RETRYING, Status.NOT_SENT, Status.MAYBE_SENT, Status.UNACKNOWLEDGED)

_TRYING: Moves = {
    (Status.WAITING, Move.CLAIM): Status.SENDING,
    (Status.RETRYING, Move.CLAIM): Status.SENDING,
    (Status.SENDING, Move.RETRY): Status.RETRYING,
    (Status.SENDING, Move.PUT_BACK): Status.WAITING,
}

EMAIL_MOVES: Moves = {
    **_TRYING,
    **{(status, Move.END): Status.NOT_SENT for status in OPEN},
    (Status.SENDING, Move.END_IN_DOUBT): Status.MAYBE_SENT,
    (Status.RETRYING, Move.END_IN_DOUBT): Status.MAYBE_SENT,
    **{(status, Move.ACCEPT): Status.SENT for status in EMAIL_STATUSES if status is not Status.SENT},
}

POST_MOVES: Moves = {
    **_TRYING,
    **{(status, Move.END): Status.UNACKNOWLEDGED for status in OPEN},
    (Status.SENDING, Move.ACCEPT): Status.ACKNOWLEDGED,
    (Status.RETRYING, Move.ACCEPT): Status.ACKNOWLEDGED,
    (Status.UNACKNOWLEDGED, Move.ACCEPT): Status.ACKNOWLEDGED,
}


def diagram(moves: Moves) -> str:
    """The moves as a Mermaid state diagram."""
    arrows = [f"    {start} --> {end}: {move}" for (start, move), end in moves.items()]
    return "\n".join(["stateDiagram-v2", f"    [*] --> {Status.WAITING}", *arrows])
