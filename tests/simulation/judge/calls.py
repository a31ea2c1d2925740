"""What a call was about, by the tables in docs/guarantees.md and docs/providers, and not by the core's adapters."""

import msgspec

ACCEPTED, UNCLEAR, UNREACHED = "accepted", "unclear", "unreached"
EMAIL, RATE, QUOTA, KEY, SENDER = "email", "rate", "quota", "key", "sender"
# A mail server asks for this email to come again later.
DEFERRED = "deferred"
# Any other answer puts the email back.
USES_A_TRY = (ACCEPTED, UNCLEAR, EMAIL, DEFERRED)


def about(call):
    status = call.status or 0
    if not call.reached:
        return UNREACHED
    if call.plainly_accepted:
        return ACCEPTED
    if call.host == "smtp" and status:
        by_code = {451: DEFERRED, 454: RATE, 535: KEY, 553: SENDER}
        return QUOTA if b"Daily" in call.answer else by_code.get(status, EMAIL)
    if not 400 <= status < 500 or status in (408, 409, 424, 425):
        return UNCLEAR
    if call.host == "ses":
        return _at_ses(status, call.answer)
    if call.host == "postmark" and status == 422:
        code = msgspec.json.decode(call.answer)["ErrorCode"]
        return {400: SENDER, 405: KEY, 413: KEY}.get(code, EMAIL)
    if status == 429:
        return QUOTA if b"_quota_exceeded" in call.answer else RATE
    if status in (401, 404, 405) or b'_api_key"' in call.answer or b'"API key is invalid"' in call.answer:
        return KEY
    return SENDER if status == 403 else EMAIL


def _at_ses(status, answer):
    if status == 429:
        return QUOTA if b"Daily message quota" in answer else RATE
    if status in (401, 403, 404, 405) or b"Sending paused" in answer:
        return KEY
    return SENDER if b"is not verified" in answer else EMAIL


def has_send_key(provider):
    return provider == "resend"


def has_reports(provider):
    return provider in ("resend", "postmark", "ses")


def bare(mailbox):
    return mailbox.rpartition("<")[2].removesuffix(">").lower()
