"""What an HTTP reply means, whichever provider gave it."""

import re

from sendonce_core.net.transport import Reply
from sendonce_core.rules.durations import SECOND
from sendonce_core.rules.records.outgoing import Outcome
from sendonce_core.rules.transitions import Answer

# These can follow a request that was, or still will be, carried out.
_UNCLEAR_4XX = (408, 409, 424, 425)


def is_refusal(status: int) -> bool:
    """Whether the provider certainly did not take the email."""
    return 400 <= status < 500 and status not in _UNCLEAR_4XX


def unclear(status: int) -> Answer:
    return Answer(Outcome.UNCLEAR, status, "unreadable_answer" if status < 300 else f"http_{status}")


def retry_after(reply: Reply) -> int | None:
    seconds = re.fullmatch(r"\s*([0-9]{1,9}(?:\.[0-9]{1,9})?)\s*", reply.headers.get("retry-after", ""))
    return round(float(seconds[1]) * SECOND) if seconds else None
