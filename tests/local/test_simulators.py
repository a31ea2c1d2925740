import json
from typing import Any, get_args

import pytest

from sendonce.local.server import Reply, Request
from sendonce.local.simulators.errors import ErrorName
from sendonce.local.simulators.faults import Fault
from sendonce.local.simulators.provider import Behaviour, Kept, Provider
from sendonce.local.simulators.reports import Report
from sendonce.local.state import StateFile

DAY = 86_400_000


@pytest.fixture
def resend() -> Provider:
    return Provider("resend")


def send(provider: Provider, now: int = 0, key: str = "k", api_key: str = "re_a", **fields: Any) -> Reply:
    headers = {"authorization": f"Bearer {api_key}", "user-agent": "test", "idempotency-key": key}
    body = {"from": "a@fern.example", "to": "mo@buyer.example", "subject": "Hi", "text": "Hello", **fields}
    return provider.handle(Request("POST", "/emails", "", headers, json.dumps(body).encode()), now)[1]


def read(provider: Provider, api_key: str = "re_a") -> Reply:
    return provider.handle(Request("GET", "/domains", "", {"authorization": f"Bearer {api_key}"}, b""), 0)[1]


def error(reply: Reply) -> tuple[int | None, str]:
    return reply.status, json.loads(reply.body)["name"]


def test_key_gives_the_first_answer_for_24_hours(resend: Provider) -> None:
    first = send(resend)
    assert send(resend, DAY - 1).body == first.body
    assert error(send(resend, DAY - 1, subject="Other")) == (409, "invalid_idempotent_request")
    assert send(resend, DAY).body != first.body
    assert len(resend.inbox) == 2


def test_repeat_while_the_first_request_runs_gets_409(resend: Provider) -> None:
    resend.script.add(Fault(type="hang", accept=True, running_seconds=90))
    assert send(resend).status is None
    assert error(send(resend, 60_000)) == (409, "concurrent_idempotent_requests")
    assert json.loads(send(resend, 90_000).body)["id"] == resend.inbox[0].id


def test_arawa_ignores_keys_and_refuses_tags() -> None:
    arawa = Provider("arawa")
    assert send(arawa).body != send(arawa).body
    assert send(arawa, tags=[]).status == 422
    assert arawa.next_report_at() is None


@pytest.mark.parametrize(
    "fields",
    [
        {"subject": ""},
        {"to": "é@buyer.example"},
        {"to": "mo@bücher.example"},
        {"to": "Nguyễn, Thị <t@shop.example>"},
        {"to": ["mo@buyer.example"] * 51},
        {"tags": {"a": "b"}},
        {"tags": [{"name": "a", "value": "b c"}]},
        {"headers": {"X-Count": 1}},
        {"attachments": [{"filename": "a.txt", "content": "not base64"}]},
    ],
)
def test_invalid_email_gets_422(resend: Provider, fields: dict[str, Any]) -> None:
    assert send(resend, **fields).status == 422
    assert resend.inbox == []


def test_quoted_name_with_a_comma_is_one_recipient(resend: Provider) -> None:
    send(resend, to='"Nguyễn, Thị (Sales)" <t@shop.example>')
    assert resend.inbox[0].recipients == ["t@shop.example"]


def test_rate_is_per_team_and_second(resend: Provider) -> None:
    resend.behaviour = Behaviour(rate_per_second=1, teams={"re_a": "fern", "re_b": "fern"})
    assert [send(resend, key=key, api_key=key).status for key in ("re_a", "re_b", "re_c")] == [200, 429, 200]
    assert ("retry-after", "1") in send(resend).headers
    assert send(resend, 1000).status == 200


@pytest.mark.parametrize(("stored", "status"), [(False, 200), (True, 500)])
def test_errors_are_stored_under_the_key_or_not(resend: Provider, stored: bool, status: int) -> None:
    resend.behaviour = Behaviour(errors_are_stored=stored)
    resend.script.add(Fault(status=500))
    assert [send(resend).status, send(resend).status] == [500, status]


@pytest.mark.parametrize(("owner", "emails"), [("team", 1), ("api_key", 2)])
def test_keys_belong_to_the_team_or_the_api_key(resend: Provider, owner: Any, emails: int) -> None:
    resend.behaviour = Behaviour(keys_belong_to=owner, teams={"re_a": "fern", "re_b": "fern"})
    send(resend, api_key="re_a")
    send(resend, api_key="re_b")
    assert len(resend.inbox) == emails


@pytest.mark.parametrize(("replay_first", "status"), [(False, 401), (True, 200)])
def test_replay_comes_before_or_after_the_key_check(
    resend: Provider, replay_first: bool, status: int
) -> None:
    send(resend)
    resend.behaviour = Behaviour(replay_before_limits=replay_first, refused_keys=("re_a",))
    assert send(resend).status == status


@pytest.mark.parametrize(
    ("form", "sending", "reading", "name"),
    [
        ("unknown", 401, 400, "validation_error"),
        ("malformed", 400, 400, "validation_error"),
        ("invalid", 403, 403, "invalid_api_key"),
        ("suspended", 403, 403, "suspended_api_key"),
        ("inactive", 403, 403, "restricted_api_key"),
        ("no_permission", 403, 403, "invalid_permission"),
    ],
)
def test_key_is_refused_in_the_chosen_form(
    resend: Provider, form: Any, sending: int, reading: int, name: str
) -> None:
    resend.behaviour = Behaviour(refused_keys=("re_a",), key_refusal=form)
    assert [error(send(resend)), error(read(resend))] == [(sending, name), (reading, name)]
    assert send(resend, api_key="re_b").status == 200


def test_send_only_key_sends_and_cannot_read(resend: Provider) -> None:
    resend.behaviour = Behaviour(send_only_keys=("re_a",))
    assert (send(resend).status, error(read(resend))) == (200, (401, "restricted_api_key"))
    assert read(resend, "re_b").status == 200


def test_quotas_count_a_teams_recipients_by_utc_day_and_month(resend: Provider) -> None:
    resend.behaviour = Behaviour(daily_quota=2, monthly_quota=3, teams={"re_a": "fern", "re_b": "fern"})
    first = send(resend, cc="jo@buyer.example")
    assert {("x-resend-daily-quota", "2"), ("x-resend-monthly-quota", "2")} <= set(first.headers)
    assert send(resend, cc="jo@buyer.example").body == first.body
    assert error(send(resend, DAY - 1, "2", "re_b")) == (429, "daily_quota_exceeded")
    assert send(resend, DAY - 1, "2", "re_other").status == 200
    assert send(resend, DAY, "2").status == 200
    assert error(send(resend, 31 * DAY - 1, "3")) == (429, "monthly_quota_exceeded")
    assert send(resend, 31 * DAY, "3").status == 200


def test_test_sender_writes_only_to_the_owner(resend: Provider) -> None:
    resend.behaviour = Behaviour(owner_address="Mo@buyer.example")
    sender: dict[str, Any] = {"from": "Fern <onboarding@resend.dev>"}
    assert error(send(resend, cc="jo@buyer.example", **sender)) == (403, "validation_error")
    assert send(resend, **sender).status == 200


@pytest.mark.parametrize(
    ("behaviour", "status"),
    [
        (Behaviour(sending_enabled=False), 403),
        (Behaviour(unverified_domains=("fern.example",)), 403),
        (Behaviour(key_domains={"re_a": ("moss.example",)}), 403),
        (Behaviour(key_domains={"re_a": ("fern.example",), "re_b": ()}), 200),
    ],
)
def test_arawa_needs_sending_enabled_and_a_domain_allowed_for_the_key(
    behaviour: Behaviour, status: int
) -> None:
    arawa = Provider("arawa")
    arawa.behaviour = behaviour
    assert (send(arawa).status, len(arawa.inbox)) == (status, status == 200)


@pytest.mark.parametrize("name", get_args(ErrorName))
def test_any_named_error_can_answer_sends_or_reads(resend: Provider, name: Any) -> None:
    resend.behaviour = Behaviour(send_error=name)
    assert (error(send(resend))[1], read(resend).status, resend.inbox) == (name, 200, [])
    resend.behaviour = Behaviour(read_error=name)
    assert (send(resend).status, error(read(resend))[1]) == (200, name)


def test_fault_applies_to_matching_calls_for_its_turns(resend: Provider) -> None:
    resend.script.add(Fault(status=429, retry_after=30, times=2, to="ann@shop.example"))
    assert send(resend, key="other").status == 200
    replies = [send(resend, to="Ann <ann@shop.example>") for _ in range(3)]
    assert [reply.status for reply in replies] == [429, 429, 200]
    assert ("retry-after", "30") in replies[0].headers


def test_each_recipient_gets_the_reports_that_its_name_says(resend: Provider) -> None:
    send(resend, to=["mo@a.example", "bounced+1@a.example"], cc="complained@a.example")
    assert resend.take_report(999) is None
    reports = [json.loads(report.body) for report in iter(lambda: resend.take_report(1000), None)]
    assert [(report["type"], report["data"]["to"]) for report in reports[1:]] == [
        ("email.delivered", ["mo@a.example"]),
        ("email.bounced", ["bounced+1@a.example"]),
        ("email.delivered", ["complained@a.example"]),
        ("email.complained", ["complained@a.example"]),
    ]


def test_unacknowledged_report_is_tried_eight_times(resend: Provider) -> None:
    send(resend)
    tried_at = []
    while (now := resend.next_report_at()) is not None and (report := resend.take_report(now)):
        is_chosen = b"email.sent" in report.body
        tried_at += [now] * is_chosen
        resend.settle_report(report, not is_chosen, now)
    assert len(tried_at) == 8
    assert (tried_at[-1] - tried_at[0]) // 60_000 == 27 * 60 + 35


def test_report_signature_matches_a_known_vector() -> None:
    report = Report(id="msg_1", origin=None, body=b'{"type":"ping"}', due=0)
    headers = report.headers("whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYX", 1_800_000_000_000)
    assert headers["svix-signature"] == "v1,P05vH3U/GtWtcoRyc+QbfoXwEgwgkEKvPyCBnZ0MSsY="


def test_inbox_keys_and_reports_are_remembered(state: StateFile) -> None:
    first = send(Provider("resend", state.shelf("resend", Kept)))
    restarted = Provider("resend", state.shelf("resend", Kept))
    assert send(restarted).body == first.body
    assert len(restarted.inbox) == 1
    assert restarted.next_report_at() == 1000
