"""The request fields and the answers that Resend and Arawa Mail share."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec

from sendonce_core.net.transport import NoReply
from sendonce_core.providers.base import Connection, Credential, Submission
from sendonce_core.providers.redaction import without_quotes
from sendonce_core.rules.durations import SECOND
from sendonce_core.rules.message import Mailbox
from sendonce_core.rules.records.outgoing import Outcome
from sendonce_core.rules.transitions import About, Answer

API_KEY = Credential("api_key", r"[!-~]{1,512}", "must be 1 to 512 ASCII characters, with no space")
_QUOTAS = {"daily_quota_exceeded": About.DAILY_QUOTA, "monthly_quota_exceeded": About.MONTHLY_QUOTA}
# These can follow a request that was, or still will be, carried out.
UNCLEAR_4XX = (408, 409, 424, 425)
# Resend's documented names stay whole, whatever words the email shares with them.
_ERROR_NAMES = re.compile(
    "not_found|method_not_allowed|email_above_quota|(validation|security)_error|missing_required_(field|parameter)"
    "|(missing|restricted|suspended|invalid)_api_key"
    "|invalid_(idempotency_key|permission|parameter|attachment|from_address|access|region)"
)


def fields(submission: Submission) -> dict[str, Any]:
    message, left_out = submission.message, submission.left_out

    def kept(mailboxes: tuple[Mailbox, ...]) -> list[str]:
        return [str(mailbox) for mailbox in mailboxes if mailbox.address not in left_out]

    optional = {
        "cc": kept(message.cc),
        "bcc": kept(message.bcc),
        "reply_to": message.reply_to,
        "headers": message.headers,
        "attachments": message.attachments,
    }
    bodies = {"html": message.html, "text": message.text}
    return {
        "from": message.sender,
        "to": kept(message.to),
        "subject": message.subject,
        # An empty text is not the same as none: it stops Resend from deriving one.
        **{name: body for name, body in bodies.items() if body is not None},
        **{name: value for name, value in optional.items() if value},
    }


def check(connection: Connection, base_url: str, path: str) -> Answer:
    reply = connection.http.get(base_url.rstrip("/") + path, _authorization(connection))
    if isinstance(reply, NoReply):
        return reply.answer
    if reply.status >= 500:
        return Answer(Outcome.UNCLEAR, reply.status, f"http_{reply.status}")
    said = _texts(reply.body)
    # A key that may only send is refused here with 401, and works all the same.
    may_only_send = said.get("name") == "restricted_api_key"
    if (reply.status == 401 and not may_only_send) or said.get("message") == "API key is invalid":
        return Answer(Outcome.REFUSED, reply.status, about=About.KEY)
    return Answer(Outcome.ACCEPTED, reply.status)


def send(
    connection: Connection,
    base_url: str,
    submission: Submission,
    fields: Mapping[str, Any],
    headers: Mapping[str, str],
    *,
    fresh: bool = False,
) -> Answer:
    url, body = f"{base_url.rstrip('/')}/emails", msgspec.json.encode(fields)
    reply = connection.http.post(url, {**_authorization(connection), **headers}, body, fresh=fresh)
    if isinstance(reply, NoReply):
        return reply.answer
    status, said = reply.status, _texts(reply.body)
    if 200 <= status < 300 and 0 < len(said.get("id", "")) <= 256:
        return Answer(Outcome.ACCEPTED, status, provider_email_id=said["id"])
    if status == 429:
        seconds = re.fullmatch(r"\s*([0-9]{1,9}(?:\.[0-9]{1,9})?)\s*", reply.headers.get("retry-after", ""))
        wait = round(float(seconds[1]) * SECOND) if seconds else None
        return Answer(
            Outcome.THROTTLED, status, retry_after=wait, about=_QUOTAS.get(said.get("name", ""), About.RATE)
        )
    if 400 <= status < 500 and status not in UNCLEAR_4XX:
        name = said.get("name") or said.get("error") or "error"
        texts = [*connection.credentials.values(), *submission.message.texts()]
        if not _ERROR_NAMES.fullmatch(name):
            name = without_quotes(name, texts)
        message = without_quotes(said.get("message") or "no message", texts)
        about = {401: About.KEY, 403: About.SENDER}.get(status, About.EMAIL)
        return Answer(Outcome.REFUSED, status, f"provider_refused: {status} {name}: {message}", about=about)
    return Answer(Outcome.UNCLEAR, status, "unreadable_answer" if status < 300 else f"http_{status}")


def _authorization(connection: Connection) -> dict[str, str]:
    return {"Authorization": f"Bearer {connection.credentials[API_KEY.name]}"}


def _texts(body: bytes) -> dict[str, str]:
    try:
        said = msgspec.json.decode(body, type=dict[str, Any])
    except (msgspec.DecodeError, ValueError, RecursionError):
        return {}
    return {name: value for name, value in said.items() if isinstance(value, str)}
