"""Providers' and mail servers' messages go into history, and can quote the email or the key."""

import re
from collections.abc import Callable, Iterable
from urllib.parse import unquote

MAX_LENGTH = 300
HIDDEN = "[hidden]"
# Letters and digits are judged apart, so that content glued to something else is still found.
_WORD = re.compile(r"[^\W\d_]+|\d+")
_LINK = re.compile(r"\b[a-z]+://\S+", re.IGNORECASE)
_SMTP_CODE = re.compile(r"(?<![\w.])([245][0-5]\d(?=[ :-]|$)(?![ -]\d{3})|[245]\.\d{1,2}\.\d{1,3})(?!\w)")
_HIDDEN_RUN = re.compile(rf"{re.escape(HIDDEN)}([\W_]{{0,3}}?{re.escape(HIDDEN)})+")

# Kept even when the email has them too, or no message would stay readable. None says anything of an email.
_ERROR_WORDS = frozenset(
    """
    account add address addresses allowed and api are attachment attachments bcc been body but can cannot
    characters com contain content domain domains email emails empty error example exceeded failed field follow
    for format found from full has have header headers html http https invalid key large limit long mail
    mailbox message missing more must name needs not only own parameter please recipient recipients refused
    rejected reply request required resend send sender sending should subject suspended tag tags test testing
    text than that the this too unknown use user valid validation value verified verify was with you your
    a an as at be by cc do id if in ip is it mx no of on or s t to up we
    """.split()  # noqa: SIM905
)
# What mail servers and providers say when a delivery fails.
_BOUNCE_WORDS = _ERROR_WORDS | frozenset(
    """
    abuse accept accepted accepting access accounts action advisable after again all also another any attempt
    attempts authenticated authentication available avoid bad because before being blacklisted block blocked
    blocklist blocklisted bounce bounced bounces busy called change check checking closed command complaint
    complaints configuration connect connection contact contained could count daily deactivated deferred delay
    delayed deleted deliver deliverability delivered delivering delivery denied destination detected did
    different disabled dkim dmarc dns does doesn double down due during exceeds exist exists expired failure
    filter filtered following free future general gone hard help here high history host however inactive inbox
    indicate information insufficient issue issues its large later learn like likely list listed local locked
    longer loop low mailboxes mailing many marked max maximum may messages might monthly near network never
    nonexistent now offline one other out over permanent permanently policies policy poor possible prevent
    previous previously problem provider quota rate reach reachable reached reason reasons receive received
    receiving recent recently recommend record records reduce rejecting relay relaying remote remove removed
    removing reputation requested resolve response restricted retry returned route rule rules security see sent
    server servers service size smtp soft some space spaces spam specific specified specify spf status storage
    such support suppressed suppression system taken temporarily temporary their there they time timed timeout
    toward transient tried try typos unable unavailable undeliverable undetermined unnecessary unreachable
    unrouteable unsolicited users virus were when which will without would wrong yet
    """.split()  # noqa: SIM905
)


def without_quotes(message: str, private: Iterable[str]) -> str:
    """`message` with every word hidden that also occurs in a private text."""
    texts = [text.casefold() for text in private if text]

    def may_stay(word: str) -> bool:
        return word in _ERROR_WORDS or not any(word in text for text in texts)

    # A key or token is hidden whole, or those of its pieces that spell a word would be left.
    tokens_hidden = re.sub(
        r"\w{12,}", lambda m: m[0] if may_stay(m[0].casefold()) else HIDDEN, _readable(message)
    )
    return _finished(_keeping(may_stay, tokens_hidden))


def only_known_words(message: str, subject: str) -> str:
    """For a report, which comes when the content is gone and nothing is left to compare with."""
    subject_words = set(_WORD.findall(subject.casefold())) - _ERROR_WORDS

    def may_stay(word: str) -> bool:
        return word in _BOUNCE_WORDS and word not in subject_words

    text = re.sub(r"\b(?=\w*\d)(?=\w*[^\W\d])\w+", HIDDEN, _LINK.sub(HIDDEN, _readable(message)))
    pieces = _SMTP_CODE.split(text)
    pieces[::2] = [_keeping(may_stay, piece) for piece in pieces[::2]]
    return _finished("".join(pieces))


def _readable(message: str) -> str:
    return " ".join(unquote(message[: 4 * MAX_LENGTH]).split())


def _keeping(may_stay: Callable[[str], bool], text: str) -> str:
    def judged(match: re.Match[str]) -> str:
        return match[0] if may_stay(match[0].casefold()) else HIDDEN

    return HIDDEN.join(_WORD.sub(judged, piece) for piece in text.split(HIDDEN))


def _finished(text: str) -> str:
    return _HIDDEN_RUN.sub(HIDDEN, text)[:MAX_LENGTH]
