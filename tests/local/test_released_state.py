"""A `sendonce dev --state` directory that the first release wrote, kept as a dump of its SQLite files."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import time_machine

from tests.support.harness import DAY, Harness

SAMPLE = json.loads(Path(__file__).with_name("released_state.json").read_text())


def test_it_opens_and_its_waiting_mail_is_delivered_once(tmp_path):
    for name, statements in SAMPLE["files"].items():
        with closing(sqlite3.connect(tmp_path / name)) as database:
            database.executescript("\n".join(statements))
    paths = SAMPLE["emails"]
    assert set(paths) == {"scheduled", "retrying", "paused", "held"}

    with time_machine.travel(SAMPLE["made_at"] / 1000), Harness(state=tmp_path) as stack:
        assert stack.platform.get(paths["paused"])["waiting_for"] == "store_paused"
        assert stack.platform.get(paths["held"])["waiting_for"] == "daily_quota_exceeded"
        stack.platform.post(paths["paused"].partition("outgoing-emails")[0] + "email-sending/allow", {})
        stack.advance(2 * DAY)

        assert {stack.platform.get(path)["status"]["type"] for path in paths.values()} == {"sent"}
        assert sorted(email["subject"] for email in stack.platform.all("/_sandbox/inbox")) == sorted(paths)
