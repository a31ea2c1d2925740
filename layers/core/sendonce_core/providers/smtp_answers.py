"""What the ending of an SMTP conversation is about (RFC 5321 and 3463). Only the server's codes are kept."""

import re

from sendonce_core.net.smtp import Ending, Said, Stage
from sendonce_core.providers import bounces
from sendonce_core.rules.durations import SECOND
from sendonce_core.rules.records.outgoing import Outcome
from sendonce_core.rules.transitions import About, Answer

THROTTLED_FOR = 5 * SECOND

_DETAIL = re.compile(r"#?([45]\.[0-7]\.\d{1,3})(?![\w.])")
_BEFORE_THE_EMAIL = (Stage.GREETING, Stage.AUTH)
_NOT_OFFERED = {
    "tls_not_offered": "The server does not offer STARTTLS. Check port and security.",
    "auth_not_offered": "The server does not offer to sign in by PLAIN or LOGIN.",
}
# Servers give these the same codes as a refusal of the recipient or the content. They are matched at the start of
# a reply, where a quotation from the email cannot stand.
_START = r"(?:#?[45][\d.]+ )?(?:<[^>]*>\W*)?"
_NO_RELAY = re.compile(
    _START + r"(relay(ing)? (access )?(denied|not permitted)|unable to relay)", re.IGNORECASE
)
_BAD_SENDER = re.compile(
    _START + r"(sender (address rejected|verify failed)|the from address does not match"
    r"|message rejected: email address is not verified)",
    re.IGNORECASE,
)
_BAD_ACCOUNT = re.compile(
    _START + r"(access denied: user |(message rejected: )?sending (paused|suspended))", re.IGNORECASE
)
# A reply to RCPT can quote only addresses, so with those taken out it can be searched.
_NEEDS_SIGN_IN = re.compile(r"\b(relay|auth|rcpthosts)", re.IGNORECASE)
# The server's disk is full, it takes no mail, or it is congested.
_SERVER_TROUBLE = ("4.3.1", "4.3.2", "4.4.5")
_DAILY_QUOTA = re.compile(_START + r"(throttling failure: )?daily [a-z ]{0,20}(quota|limit)", re.IGNORECASE)
_DEFERRED = "The mail server kept deferring this recipient, so the email went only to the others."


def of_send(ending: Ending, message_id: str) -> Answer:
    stage, said = ending.stage, ending.said
    if said and (said.is_temporary or said.is_permanent):
        return _refusal(stage, said)
    if stage is Stage.DOT and said and said.is_success:
        refused = {address: _why_refused(reply) for address, reply in ending.refused.items()}
        return Answer(Outcome.ACCEPTED, said.code, provider_email_id=message_id, refused=refused)
    cause = ending.cause or "unreadable_answer"
    if stage is Stage.DOT:
        return Answer(Outcome.UNCLEAR, reason=cause)
    if stage is Stage.CONTENT:
        # The server worked until now, so the cause may be this email's size, which must not hold the account.
        return Answer(Outcome.FAILED, reason=cause, about=About.EMAIL)
    if cause in _NOT_OFFERED:
        reason = f"provider_refused: 502 {cause}: {_NOT_OFFERED[cause]}"
        return Answer(Outcome.REFUSED, reason=reason, about=About.KEY)
    return Answer(Outcome.NOT_REACHED, reason=cause)


def of_check(ending: Ending) -> Answer:
    if ending.stage is not Stage.NOOP:
        return of_send(ending, "")
    if ending.said and ending.said.is_success:
        return Answer(Outcome.ACCEPTED, ending.said.code)
    return Answer(Outcome.UNCLEAR, reason=ending.cause or "unreadable_answer")


def may_clear(said: Said) -> bool:
    """Whether a recipient who got this reply could be taken later, or once the account is mended."""
    return said.is_temporary or _refusal(Stage.RCPT, said).about is not About.EMAIL


def _refusal(stage: Stage, said: Said) -> Answer:
    code, detail = said.code, _detail(said)

    def answer(outcome: Outcome, about: About | None, sentence: str) -> Answer:
        reason = f"provider_refused: {code} {detail or 'error'}: {sentence}"
        wait = THROTTLED_FOR if about is About.RATE else None
        return Answer(outcome, code, reason, retry_after=wait, about=about)

    if stage not in _BEFORE_THE_EMAIL and _DAILY_QUOTA.match(said.text):
        return answer(Outcome.THROTTLED, About.DAILY_QUOTA, "The account's daily quota is used up.")
    if said.is_temporary:
        if detail in _SERVER_TROUBLE:
            return Answer(Outcome.NOT_REACHED, code, "deferred")
        is_about_sender = stage is Stage.MAIL and detail.startswith("4.1.")
        if (
            stage is Stage.RCPT
            or is_about_sender
            or (stage in (Stage.DATA, Stage.DOT) and code not in (421, 454))
        ):
            # Greylisting and the like. The email takes its next wait, and other mail goes on.
            return Answer(Outcome.FAILED, code, "deferred", about=About.EMAIL)
        if code == 454 and stage not in _BEFORE_THE_EMAIL:
            return answer(Outcome.THROTTLED, About.RATE, "The account is over its rate.")
        return Answer(Outcome.NOT_REACHED, code, "deferred")
    if stage is Stage.GREETING:
        return answer(Outcome.REFUSED, About.KEY, "The mail server does not serve this client.")
    if stage is Stage.AUTH or code in (530, 535, 538) or _NO_RELAY.match(said.text):
        return answer(
            Outcome.REFUSED, About.KEY, "The mail server needs a user name and password that may send."
        )
    if _BAD_ACCOUNT.match(said.text):
        return answer(Outcome.REFUSED, About.KEY, "The mail server does not let the account send.")
    if detail == "5.3.4" or (code == 552 and stage is Stage.MAIL):
        return answer(Outcome.REFUSED, About.EMAIL, "The email is too large for the provider.")
    if stage is Stage.MAIL or detail in ("5.1.7", "5.1.8", "5.7.60") or _BAD_SENDER.match(said.text):
        return answer(Outcome.REFUSED, About.SENDER, "The mail server does not let this sender send.")
    if stage is Stage.RCPT:
        words = " ".join(word for word in said.text.split() if "@" not in word)
        if detail.startswith("5.7.") or (detail in ("", "5.0.0") and _NEEDS_SIGN_IN.search(words)):
            # Most often it will not relay for this account. If it bars only this recipient, other mail still goes.
            return answer(
                Outcome.REFUSED,
                About.SENDER,
                "The mail server's policy bars it. Check that the account may relay.",
            )
        return answer(Outcome.REFUSED, About.EMAIL, _why_refused(said))
    return answer(Outcome.REFUSED, About.EMAIL, "The provider does not accept this email.")


def _why_refused(said: Said) -> str:
    codes = f"{said.code} {_detail(said)}".strip()
    if said.is_temporary:
        return f"{_DEFERRED} SMTP {codes}"
    return bounces.in_our_words("The mail server refused the recipient.", [codes])


def _detail(said: Said) -> str:
    return found[1] if (found := _DETAIL.match(said.text)) else ""
