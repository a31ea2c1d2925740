"""What a call to a provider was about, by the table in docs/guarantees.md and not by the core's adapters."""

ACCEPTED, UNCLEAR, UNREACHED = "accepted", "unclear", "unreached"
EMAIL, RATE, QUOTA, KEY, SENDER = "email", "rate", "quota", "key", "sender"
# Any other answer puts the email back.
USES_A_TRY = (ACCEPTED, UNCLEAR, EMAIL)


def about(call):
    status = call.status or 0
    if not call.reached:
        return UNREACHED
    if call.plainly_accepted:
        return ACCEPTED
    if not 400 <= status < 500 or status in (408, 409, 424, 425):
        return UNCLEAR
    if status == 429:
        return QUOTA if b"_quota_exceeded" in call.answer else RATE
    if status in (401, 404, 405) or b'_api_key"' in call.answer or b'"API key is invalid"' in call.answer:
        return KEY
    return SENDER if status == 403 else EMAIL


def api_key(call):
    return call.request.headers["authorization"].removeprefix("Bearer ")


def key_owner(call):
    """The name of the store whose API key the call had."""
    return api_key(call).split("_")[2]


def bare(mailbox):
    return mailbox.rpartition("<")[2].removesuffix(">").lower()
