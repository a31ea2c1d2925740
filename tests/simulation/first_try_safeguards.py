"""The safeguards of posts that are stored already claimed: the rule, the story, and the patch that removes each."""

from unittest.mock import patch

from sendonce_core.attempts.runner import Runner
from sendonce_core.aws.table import Table
from sendonce_core.rules.records.webhooks import ClaimedPosts

_STORY = "post_stored_claimed_and_its_webhook_disabled"
_put = Table.put_if_unchanged
_run_new = Runner.run_new


def _put_all_but_the_row(table, row):
    return row if isinstance(row, ClaimedPosts) else _put(table, row)


def _overlook_failures(*args):
    _run_new(*args)
    return set()


FIRST_TRY_SAFEGUARDS = {
    "a row for claimed posts": ("P2", _STORY, patch.object(Table, "put_if_unchanged", _put_all_but_the_row)),
    "that row outlasts a failure": ("P2", _STORY, patch.object(Runner, "run_new", _overlook_failures)),
}
