"""The headings and values with which other products say who may be mailed. docs/spreadsheets.md has the
sources. Headings and values are compared in lower case, with only their letters and digits."""

import re
from typing import Literal

from sendonce_core.rules.records.suppressions import SuppressionType

# `no_consent` is someone who never agreed, or has not confirmed, but has not opted out either.
Standing = SuppressionType | Literal["released", "soft_bounce", "no_consent", "subscribed"]


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _table(words: dict[Standing, str]) -> dict[str, Standing]:
    return {word: standing for standing, text in words.items() for word in text.split()}


YES = _words("yes y true t 1 x on ja oui si sí sim wahr vrai verdadero checked granted given accepted agreed")
NO = _words("no n false f 0 off nein non não nee falsch faux falso unchecked denied declined refused")
NOTHING = _words("null none nil na never") | {""}
TICKS = ("✓", "✔", "✅", "☑", "☒")
# Dashes, an empty list and an empty box.
BLANKS = "-\u2013\u2014[]{} ☐"

# Values that are about mail in whichever column of statuses they stand.
CLEAR_VALUES = _table(
    {
        "complaint": "complaint complained spam spamcomplaint spamreport spamreported markedasspam junk abuse",
        "hard_bounce": "hardbounce hardbounced bounce bounced cleaned invalidemail bademailaddress "
        "undeliverable badsyntax",
        "block": "blocked blocklisted blacklisted denylisted manuallydeactivated",
        "unsubscribe": "unsubscribe unsubscribed unsub unsubbed optout optedout donotemail donotmail "
        "donotcontact suppressed usersuppressed manualsuppression globalunsubscribe groupunsubscribe "
        "abgemeldet désabonné désinscrit",
        "soft_bounce": "softbounce softbounced transient dnserror spamnotification autoresponder dmarcpolicy",
        "no_consent": "neversubscribed notsubscribed nonsubscribed nonsubscriber unconfirmed notconfirmed "
        "notoptedin noconsent",
        "subscribed": "subscribed subscribe resubscribed optin optedin",
    }
)
# Values that an order or an account has too, so they count only in a column that is about mail.
VAGUE_VALUES = _table(
    {
        "hard_bounce": "invalid",
        "unsubscribe": "cancelled canceled revoked withdrawn",
        "no_consent": "pending inactive disabled archived deleted removed redacted transactional unverified sms",
        "subscribed": "active enabled confirmed verified subscriber valid ok email emailsms smsemail",
    }
)
# Values that say why an address is on a list of suppressions, and would mean something else elsewhere.
SUPPRESSION_VALUES = _table(
    {
        "block": "block manual",
        "hard_bounce": "hard permanent invalid",
        "soft_bounce": "soft temporary deferred",
    }
)
KNOWN_VALUES = frozenset({*CLEAR_VALUES, *VAGUE_VALUES, *YES, *NO})
# A cell that begins like this is an opt-out under any heading, unless either of them names another channel.
OPT_OUT = re.compile(
    r"unsub(scribed|bed)|opted[ _-]?out|do(n['\u2019]?t|[ _-]?not)[ _-]?(e-?mail|contact)", re.IGNORECASE
)
OTHER_CHANNEL = re.compile(r"sms|mms|text|phone|mobile|call|push|whatsapp|postal", re.IGNORECASE)
# One of these shows that a column headed only `status` is about mail.
MAILING_STATUS = re.compile(r"\w*subscribed|cleaned|blocklisted|unconfirmed|opted(in|out)")

# Reasons in free text. The first that matches counts.
REASON_PHRASES: tuple[tuple[Standing, re.Pattern[str]], ...] = (
    ("soft_bounce", re.compile(r"softbounce|mailbox(is)?full|overquota")),
    ("complaint", re.compile(r"spamcomplaint|spamreport|asspam|reportedspam")),
    (
        "hard_bounce",
        re.compile(r"bounce|invalid(email|address)|nosuchuser|userunknown|maildomainmentioned|baddomain"),
    ),
    ("unsubscribe", re.compile(r"unsub|opt(ed)?out|usersuppressed")),
)

SMTP_CODE = re.compile(r"(?:smtp; ?)?([45])(?:\d\d|\.\d\.\d+)\b")
# A server that refuses the sender, or has no room, has said nothing against the address.
PASSING_REFUSAL = re.compile(
    r"\b5\.7\.\d|\b5\.2\.2|full\b|quota|spam|block(ed|list)|blacklist|reputation|policy", re.IGNORECASE
)

# Only these words may stand around a heading's key word. That is what keeps out `SMS Consent`,
# `Consent Timestamp` and `Payment Status`.
_AROUND = (
    r"(?:e?mails?|mailing|marketing|newsletters?|promotional|promotions|list|gdpr|all|global|double|and|"
    r"is|has|was|to|for|from|of|status|state|given|flag|yn|yesno|buyer|customer|user|allowed|agreed|ok|receive)*"
)
_WHEN = r"(?:at|on|date|time|timestamp)?"
CONSENT_HEADING = re.compile(
    rf"{_AROUND}(?:consent(?:ed)?|opt(?:ed)?in|subscribed?|permissions?|marketing|newsletter){_AROUND}"
    rf"|{_AROUND}(?:accepts?|allows?|wants|receives?|can|may|ok)(?:to|receive)*(?:e?mail|marketing|newsletter){_AROUND}"
    r"|emailsubscri(?:ption|ber)(?:status)?|(?:e?mail|subscriber)status|emailconfirmed|e?mailable|issubscriber"
    r"|e?mails?(?:allowed|ok)"
)
# A yes or a date under one of these gives the standing.
FLAG_HEADINGS: tuple[tuple[Standing, re.Pattern[str]], ...] = (
    (
        "unsubscribe",
        re.compile(
            rf"(?:date)?{_AROUND}(?:unsub(?:scribed?)?|opt(?:ed)?out|dono?t(?:e?mail|contact|send|market)|"
            rf"no(?:email|marketing)|emaildisabled|suppress(?:ed|ions?)){_AROUND}{_WHEN}"
        ),
    ),
    ("hard_bounce", re.compile(rf"{_AROUND}(?:(?:hard)?bounced?|cleaned){_WHEN}|cleantime")),
    ("complaint", re.compile(rf"{_AROUND}(?:complained|spamcomplaint|markedasspam){_WHEN}")),
    ("block", re.compile(rf"{_AROUND}(?:blocked|bl[oa]cklist(?:ed)?){_WHEN}")),
    ("no_consent", re.compile(r"deletedat|unconfirmed")),
)
STATUS_HEADING = re.compile(r"(?:subscription|member|contact|list)?status|subscription")
TYPE_HEADING = re.compile(r"(?:suppression|bounce|event)?type|event")
REASON_HEADING = re.compile(r"(?:email)?(?:suppression|bounce|exclusion)?reason")
# Columns in which only the clear values count. The last is the name of a column that has no heading.
OTHER_HEADING = re.compile(r"state|column\d+")

# Lists whose rows do not say what they are, known by their whole set of headings.
MAILGUN_LISTS: dict[frozenset[str], SuppressionType] = {
    _words("address code error createdat"): "hard_bounce",
    _words("address tags createdat"): "unsubscribe",
    _words("address tag createdat"): "unsubscribe",
    _words("address createdat"): "complaint",
    _words("address count createdat"): "complaint",
}
# A list of customers could have these headings too, so they count only in an import of suppressions.
SENDGRID_LISTS: dict[frozenset[str], SuppressionType] = {
    _words("email created"): "unsubscribe",
    _words("email groupid groupname createdat"): "unsubscribe",
    _words("email created ip"): "complaint",
}
SENDGRID_BOUNCE_HEADINGS = _words("status reason email created")
# Mailchimp's file of subscribers has these, as do its others, which have a flag besides.
MAILCHIMP_HEADINGS = _words("memberrating optintime")
