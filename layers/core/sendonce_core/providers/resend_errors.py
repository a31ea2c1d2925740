"""What Resend's errors are about, and our own words for them: https://resend.com/docs/api-reference/errors

An error's message can quote the email or the key, so no word of it is kept. It is read only to tell errors
apart that share a status and a name, and for the name of a request's field.
"""

import re

from sendonce_core.rules.transitions import About

_KEY_NAMES = {f"{state}_api_key" for state in ("missing", "invalid", "restricted", "suspended")}
_QUOTAS = {"daily_quota_exceeded": About.DAILY_QUOTA, "monthly_quota_exceeded": About.MONTHLY_QUOTA}
_OTHER_NAMES = re.compile(
    "not_found|method_not_allowed|email_above_quota|(validation|security)_error|missing_required_(field|parameter)"
    "|invalid_(idempotency_key|permission|parameter|attachment|from_address|access|region)"
)
_BAD_KEY = re.compile(
    r"(the |this |your )?(api key is (invalid|restricted|suspended)|invalid api key)", re.IGNORECASE
)
_BAD_SENDER = re.compile(
    r"\bdomain (\S+ )?is not (yet )?(verified|registered|active|allowed)"
    r"|\b(unverified|not verified) (sender|domain)|\bdomain not verified",
    re.IGNORECASE,
)
_FIELD = re.compile(r"[`'\"](from|to|cc|bcc|reply_to|subject|html|text|headers|tags|attachments)[`'\"]")

_BY_STATUS = {
    402: "The account has a bill to pay.",
    404: "The provider has no send route at its URL.",
    405: "The provider has no send route at its URL.",
    413: "The email is too large for the provider.",
}
_BY_NAME = {
    "suspended_api_key": "The provider has suspended the API key.",
    "restricted_api_key": "The API key is not allowed to send.",
    "invalid_attachment": "The provider does not accept one of the attachments.",
    "invalid_from_address": "The provider does not accept the sender's address.",
    "missing_required_field": "The email lacks something that the provider requires.",
    "security_error": "The provider stopped the email for a reason of security.",
}
_BY_SUBJECT = {
    About.KEY: "The provider does not accept the API key.",
    About.SENDER: "The provider does not let this sender send. Check that its domain is verified.",
}


def about(status: int, name: str, message: str) -> About:
    """For a 4xx that says for certain that nothing was sent."""
    if status == 429 and name not in _KEY_NAMES:
        return _QUOTAS.get(name, About.RATE)
    if status in (401, 402, 404, 405) or names_a_bad_key(name, message):
        return About.KEY
    return About.SENDER if status == 403 or _BAD_SENDER.search(message) else About.EMAIL


def names_a_bad_key(name: str, message: str) -> bool:
    return name in _KEY_NAMES or _BAD_KEY.match(message) is not None


def reason(status: int, name: str, message: str) -> str:
    subject = about(status, name, message)
    is_documented = name in _KEY_NAMES or name in _QUOTAS or _OTHER_NAMES.fullmatch(name)
    sentence = (
        _BY_NAME.get(name)
        or _BY_STATUS.get(status)
        or _BY_SUBJECT.get(subject, "The provider does not accept this email.")
    )
    if subject is About.EMAIL and (field := _FIELD.search(message)):
        sentence += f" It names the field `{field[1]}`."
    return f"provider_refused: {status} {name if is_documented else 'error'}: {sentence}"
