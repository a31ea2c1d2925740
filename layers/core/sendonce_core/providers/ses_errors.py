"""What SES's errors are about, and our own words for them.

https://docs.aws.amazon.com/ses/latest/APIReference-V2/API_SendEmail.html#API_SendEmail_Errors

Several share a name, and only their text tells them apart. A text can go on to quote the email, so only its
start is matched.
"""

import re
from email.utils import getaddresses

from sendonce_core.providers.http_answers import is_refusal, unclear
from sendonce_core.providers.ses_calls import Response
from sendonce_core.rules.records.outgoing import Outcome
from sendonce_core.rules.transitions import About, Answer

PAUSED = "AWS has paused sending for the account. See its status in the SES console."
_DENIED = "AWS does not let the deployment's role use SES. Check EnableSes, and the organization's policies."
_NO_CONFIGURATION_SET = (
    "The stack's configuration set is missing from SES. Deploy with EnableSes=false, then true."
)
_UNVERIFIED_SENDER = "SES has not verified the sender's address or domain."
_SANDBOX_RECIPIENT = (
    "The SES account is in the sandbox, where it sends only to verified addresses. Request production access."
)
# AWS gives several of these with a 400, which would otherwise be taken for a refusal of the email.
_ACCESS_ERRORS = (
    "AccessDeniedException",
    "ExpiredTokenException",
    "IncompleteSignature",
    "IncompleteSignatureException",
    "InvalidClientTokenId",
    "InvalidSignatureException",
    "NotAuthorized",
    "OptInRequired",
    "RequestExpired",
    "UnrecognizedClientException",
)

_BY_NAME = {
    "SendingPausedException": (About.KEY, PAUSED),
    "AccountSuspendedException": (About.KEY, "AWS has suspended the account's sending for good."),
    "NotFoundException": (About.KEY, _NO_CONFIGURATION_SET),
    "LimitExceededException": (About.KEY, "The account has reached a limit of SES."),
    **dict.fromkeys(_ACCESS_ERRORS, (About.KEY, _DENIED)),
    "MailFromDomainNotVerifiedException": (
        About.SENDER,
        "SES cannot read the MX record of the sender's MAIL FROM domain.",
    ),
    "MessageRejected": (About.EMAIL, "SES does not accept this email's content."),
    "BadRequestException": (
        About.EMAIL,
        "SES does not accept one of this email's addresses, headers or parts.",
    ),
}
_UNVERIFIED = re.compile(r"email address is not verified[^:]*:?(.*)", re.IGNORECASE | re.DOTALL)
_MISSING_SET = re.compile(r"configuration set \S+ does not exist", re.IGNORECASE)


def answer_to(response: Response, sender: str = "") -> Answer:
    """For any response but a success that could be read."""
    status = response.status
    if not is_refusal(status):
        return unclear(status)
    about, sentence = _meaning(response, sender.lower())
    name = response.error if response.error in (*_BY_NAME, "TooManyRequestsException") else "error"
    outcome = Outcome.THROTTLED if about in (About.RATE, About.DAILY_QUOTA) else Outcome.REFUSED
    return Answer(outcome, status, f"provider_refused: {status} {name}: {sentence}", about=about)


def _meaning(response: Response, sender: str) -> tuple[About, str]:
    text = response.message.lower()
    if text.startswith("daily message quota exceeded"):
        return About.DAILY_QUOTA, "The account has sent all that SES allows it in 24 hours."
    if response.is_throttled or text.startswith("maximum sending rate exceeded"):
        return About.RATE, "The account is sending faster than SES allows."
    if unverified := _UNVERIFIED.match(text):
        listed = {address for _, address in getaddresses([unverified[1].strip().rstrip(".")]) if address}
        if not listed or listed & {sender, sender.rpartition("@")[2]}:
            return About.SENDER, _UNVERIFIED_SENDER
        # The cause is the account's, so the email waits. Only a sender's hold lets mail to verified addresses by.
        return About.SENDER, _SANDBOX_RECIPIENT
    if _MISSING_SET.match(text):
        return About.KEY, _NO_CONFIGURATION_SET
    if text.startswith(("sending paused", "sending suspended")):
        return About.KEY, PAUSED
    if response.error in _BY_NAME:
        return _BY_NAME[response.error]
    if response.status in (401, 403):
        return About.KEY, _DENIED
    if response.status in (404, 405):
        return About.KEY, "SES has no such route at its URL."
    return About.EMAIL, "SES does not accept this email."
