"""Our own words for why an email did not arrive.

A mail server's text can quote the email, so only its SMTP codes are kept (RFC 3463).
"""

import re
from collections.abc import Iterable

# Only where a reply has them, so that a number from the email cannot pass for one.
_CODES = re.compile(
    r"(?:^|smtp; ?|said: )([45][0-5]\d)(?:[ -]#?([45]\.[0-7]\.\d{1,2}))?(?![\w.])", re.IGNORECASE
)

NO_MAILBOX = "The address does not exist."
MAILBOX_FULL = "The mailbox is full."
TOO_LARGE = "The email is too large for their mail server."
CONTENT_REJECTED = "Their mail server rejected the email's content."
ATTACHMENT_REJECTED = "Their mail server rejected an attachment."
ON_PROVIDERS_LIST = "The address is on the provider's own suppression list."
PERMANENT = "Their mail server refused the email for good."
TEMPORARY = "Their mail server did not take the email, and may take a later one."
UNEXPLAINED = "The email bounced, and their mail server did not say why."

_BY_DETAIL = {
    "1.1": NO_MAILBOX,
    "1.2": "The address's domain does not take email.",
    "1.10": "The address's domain does not take email.",
    "2.1": "The mailbox is disabled.",
    "2.2": MAILBOX_FULL,
    "2.3": TOO_LARGE,
    "3.4": TOO_LARGE,
    "4.4": "Their mail server could not be found.",
    "4.7": "Their mail server could not be reached in time.",
    "7.1": "Their mail server's policy does not allow the email.",
    "7.26": "Their mail server could not authenticate the sender. Check SPF, DKIM and DMARC.",
}


def in_our_words(usual: str, server_texts: Iterable[str]) -> str:
    """`usual` is what to say when the server's codes say nothing more exact."""
    for text in server_texts:
        if codes := _CODES.search(text):
            sentence = _BY_DETAIL.get((codes[2] or "")[2:], usual)
            return f"{sentence} SMTP {' '.join(filter(None, codes.groups()))}"
    return usual
