"""Each safeguard of the core, and a patch that takes it away."""

from dataclasses import dataclass
from unittest.mock import patch

from sendonce_core.attempts import contents
from sendonce_core.attempts.runner import Runner
from sendonce_core.aws import layout
from sendonce_core.emails import send as send_email
from sendonce_core.pacing import backlog
from sendonce_core.rules import follow_ups, ids, transitions
from sendonce_core.rules.records.outgoing import Email
from sendonce_core.rules.records.uniqueness import Intent
from sendonce_core.webhooks import send as send_post
from sendonce_core.webhooks.signing import signed_headers
from tests.simulation.table import MemoryTable

_require = MemoryTable._require
_check_email = send_email.check_email
_after_change = follow_ups.after_change
_finish = transitions._finish
_together = Runner._together


@dataclass(frozen=True)
class Safeguard:
    # The rule that breaks without it.
    rule: str
    # The story whose crash points show that.
    story: str
    removed: object


def _unconditional(kind, status=None):
    """For writes of rows with this status or, with none given, for writes of new rows."""

    def require(table, params, stored):
        row = layout.from_item(params["Item"]) if "Item" in params else None
        is_new = "attribute_not_exists" in params.get("ConditionExpression", "")
        if not (isinstance(row, kind) and (row.status == status if status else is_new)):
            _require(table, params, stored)

    return patch.object(MemoryTable, "_require", require)


def _check_with_any_key(email, store, suppressed, now):
    if email.account_used and store.provider:
        email = email.but(account_used=email.account_used.but(key_fingerprint=store.provider.key_fingerprint))
    return _check_email(email, store, suppressed, now)


def _no_follow_ups(before, after, webhooks, now):
    after = _after_change(before, after, webhooks, now)
    return after if after.is_open else after.but(due=None)


def _keep_content(record, *rest):
    return _finish(record, *rest).but(content=record.content)


def _one_after_another(batch, steps):
    for step in steps:
        _together(batch, [step])


def _headers_with_a_new_id(secrets, message_id, body, now):
    return signed_headers(secrets, ids.new_id(), body, now)


def _forget_upload(rt, upload):
    rt.table.overwrite(delete=[upload.key])


def _do_nothing(*_):
    return None


SAFEGUARDS = {
    "claim condition": Safeguard("P1", "email_woken_twice", _unconditional(Email, "sending")),
    "send key": Safeguard(
        "P1", "email_on_resend", patch.object(send_email, "send_key", lambda _: ids.new_id())
    ),
    "uncertainty flag": Safeguard("P1", "email_on_arawa", patch.object(Email, "in_doubt", False)),
    "key fingerprint": Safeguard(
        "P1",
        "email_in_doubt_when_the_key_changes",
        patch.object(send_email, "check_email", _check_with_any_key),
    ),
    "sweep": Safeguard("P2", "email_on_resend", patch("sendonce_functions.sweep.sweep", _do_nothing)),
    "intent condition": Safeguard(
        "intents", "intent_asked_for_twice_at_once", _unconditional(Intent, "waiting")
    ),
    "creation condition": Safeguard(
        "P1",
        "email_asked_for_twice_at_once",
        _unconditional(Email),
    ),
    "ending condition": Safeguard("P3", "email_ended_as_it_is_tried", _unconditional(Email, "not_sent")),
    "follow-ups stay due": Safeguard(
        "P2", "email_that_cannot_be_rendered", patch.object(follow_ups, "after_change", _no_follow_ups)
    ),
    "note before parking": Safeguard(
        "P2", "email_throttled", patch.object(backlog, "note_backlog", _do_nothing)
    ),
    "content removal": Safeguard(
        "P4", "email_on_resend", patch.object(transitions, "_finish", _keep_content)
    ),
    "upload row": Safeguard("P4", "post_retried", patch.object(contents, "close_upload", _forget_upload)),
    "a thread for each record": Safeguard(
        "P5", "post_beside_one_that_hangs", patch.object(Runner, "_together", _one_after_another)
    ),
    "one webhook-id": Safeguard(
        "P6", "post_retried", patch.object(send_post, "signed_headers", _headers_with_a_new_id)
    ),
}
