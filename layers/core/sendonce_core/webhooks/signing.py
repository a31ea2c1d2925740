"""A webhook post's headers, and what its reply means."""

import base64
from datetime import UTC, datetime

from standardwebhooks import Webhook as Signer

from sendonce_core.net.transport import NoReply, Reply
from sendonce_core.rules import ids
from sendonce_core.rules.records.outgoing import Outcome
from sendonce_core.rules.records.webhooks import WebhookSecrets
from sendonce_core.rules.transitions import Answer

# The signature's headers, and those that frame the request or choose its host.
RESERVED_HEADERS = frozenset(
    {
        *("webhook-id", "webhook-timestamp", "webhook-signature"),
        *("host", "content-length", "content-type", "content-encoding", "transfer-encoding"),
        *("connection", "expect", "keep-alive", "te", "trailer", "upgrade"),
    }
)


def new_secret() -> str:
    return "whsec_" + base64.b64encode(ids.random_bytes(32)).decode()


def signed_headers(secrets: WebhookSecrets, message_id: str, body: bytes, now: int) -> dict[str, str]:
    seconds = now // 1000
    at = datetime.fromtimestamp(seconds, UTC)
    return {
        **secrets.headers,
        "webhook-id": message_id,
        "webhook-timestamp": str(seconds),
        "webhook-signature": " ".join(Signer(key).sign(message_id, at, body) for key in secrets.signing(now)),
    }


def read_reply(reply: Reply | NoReply) -> Answer:
    if isinstance(reply, NoReply):
        return reply.answer
    if 200 <= reply.status < 300:
        return Answer(Outcome.ACCEPTED, reply.status)
    return Answer(Outcome.FAILED, reply.status, f"http_{reply.status}")
