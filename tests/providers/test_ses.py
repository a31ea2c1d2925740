"""Sending through SES, its events, and its identities."""

import json
from dataclasses import replace

import msgspec
import pytest

from sendonce_core.rules.records.outgoing import WAIT_FOR_A_REPORT
from sendonce_functions import wiring
from tests.support.harness import DAY, HOUR, MINUTE

SEND = "/v2/email/outbound-emails"


@pytest.fixture
def ses(stack):
    return stack.providers["ses"]


@pytest.fixture
def platform(stack):
    return stack.make_store(store_id="platform", provider="ses", address="hello@platform.example")


@pytest.fixture
def shop(stack, platform):
    store = stack.make_store(provider=None)
    grant(stack, store, "fern.example")
    stack.platform.post(f"stores/{store.id}/email-provider", {"type": "platform"})
    return store


def grant(stack, store, name):
    return stack.platform.post(f"stores/{store.id}/sending-domains", {"name": name})


def sent(stack, store, **fields):
    email = store.send(**fields)
    stack.settle()
    return store.email(email)


def suppressed(store):
    return sorted(each["email"] for each in store.all("email-suppressions"))


def test_the_rate_is_what_ses_reports_and_is_read_anew_on_connecting(ses, platform):
    for rate in (14, 50):
        ses.configure(rate_per_second=rate)
        assert platform.post("email-provider", {"type": "ses"})["rate_per_second"] == rate


def test_only_the_platform_connects_it_and_only_where_it_is_switched_on(stack, store, platform):
    assert "platform" in str(store.post("email-provider", {"type": "ses"}, 400))
    settings = msgspec.structs.replace(stack.runtime.settings, ses_configuration_set="")
    wiring.install(replace(stack.runtime, settings=settings))
    assert "EnableSes=true" in str(platform.post("email-provider", {"type": "ses"}, 400))
    assert sent(stack, platform)["status"]["type"] == "waiting"
    assert "EnableSes=true" in platform.get("email-provider")["problems"][0]["message"]


@pytest.mark.parametrize(
    ("status", "name", "message", "waits_for"),
    [
        (429, "TooManyRequestsException", "Daily message quota exceeded.", "daily_quota_exceeded"),
        (400, "ThrottlingException", "Daily message quota exceeded.", "daily_quota_exceeded"),
        (400, "LimitExceededException", "Maximum sending rate exceeded.", "rate_limit"),
        (400, "SendingPausedException", "Secret", "provider_key_refused"),
        (400, "AccountSuspendedException:http://internal.example/", "Secret", "provider_key_refused"),
        (403, "AccessDeniedException", "Secret", "provider_key_refused"),
        (404, "NotFoundException", "Secret", "provider_key_refused"),
        (400, "BadRequestException", "Configuration set <Secret> does not exist.", "provider_key_refused"),
        (400, "MailFromDomainNotVerifiedException", "Secret", "sender_refused"),
        (
            400,
            "MessageRejected",
            "Email address is not verified. In X: Secret <Hello@fern.example>",
            "sender_refused",
        ),
        (400, "RequestExpired", "Secret", "provider_key_refused"),
        (400, "MessageRejected", "Secret contains a virus.", None),
        (400, "BadRequestException", "Illegal header 'Secret: Daily message quota exceeded'", None),
    ],
)
def test_each_error_holds_only_what_it_is_about(stack, ses, shop, status, name, message, waits_for):
    ses.script(status=status, name=name, message=message, path=SEND)
    stack.hold_queues()
    email = shop.send()
    stack.deliver("EmailQueue", stack.take("EmailQueue"))
    held = [problem["reason"] for problem in shop.get("email-provider")["problems"]]
    assert held == ([waits_for] if waits_for else [])
    assert "Secret" not in str(shop.email(email))
    assert stack.places_holding("Secret") == []
    stack.hold_queues(False)
    stack.advance(HOUR)
    assert shop.email(email)["status"]["type"] == ("sent" if waits_for else "not_sent")


def test_mail_that_the_sandbox_refuses_waits_for_production_access_and_holds_no_other(stack, ses, shop):
    ses.configure(sandbox=True)
    refused = sent(stack, shop, to="othello@buyer.example")
    assert refused["status"]["type"] == "waiting"
    assert "sandbox" in shop.get("email-provider")["problems"][0]["message"]
    verified = shop.send(to="kim@fern.example")
    stack.advance(5)
    assert shop.email(verified)["status"]["type"] == "sent"
    assert "sandbox" in shop.post("email-provider/check")["restriction"]["message"]
    stack.advance(HOUR)
    ses.configure(sandbox=False)
    stack.advance(HOUR)
    assert (shop.email(refused)["status"]["type"], len(ses.inbox)) == ("sent", 2)


def test_the_rate_counts_recipients_and_the_quota_rolls(stack, ses, platform):
    ses.configure(rate_per_second=5, daily_quota=20)
    platform.post("email-provider", {"type": "ses"})
    for _ in range(5):
        platform.send(to=[f"buyer{number}@buyer.example" for number in range(5)])
    stack.advance(30)
    assert [call.status for call in ses.calls if call.path == SEND] == [200, 200, 200, 200, 429]
    stack.advance(DAY + HOUR)
    assert len(ses.inbox) == 5


def test_a_callers_headers_and_tags_never_reach_ses(stack, ses, shop):
    email = {"from": "hello@fern.example", "to": "mo@buyer.example", "subject": "Hi", "text": "Hi"}
    refused = shop.post("/emails", email | {"headers": {"x-SES-Message-Tags": "sendonce=other"}}, 422)
    assert "headers" in str(refused)
    made = shop.post("/emails", email | {"tags": [{"name": "campaign", "value": "spring"}]})
    stack.settle()
    assert ses.inbox[0].tags == {"sendonce": f"{stack.runtime.settings.deployment_id}_{shop.id}_{made['id']}"}


def test_events_tell_each_recipients_fate_to_the_store_that_sent(stack, ses, platform, shop):
    ses.configure(reports=True)
    names = ("bounced+1", "bounced+2", "soft-bounced", "suppressed", "complained", "mo")
    email = shop.send(to=[f"{name}@buyer.example" for name in names], subject="A secret subject")
    stack.advance(MINUTE)
    assert shop.email(email)["delivery_report"]["type"] == "bounced"
    assert suppressed(shop) == [f"{name}@buyer.example" for name in ("bounced+1", "bounced+2", "complained")]
    assert suppressed(platform) == stack.places_holding("A secret subject") == []


@pytest.mark.parametrize(
    ("kind", "details", "evidence"),
    [
        ("sent", None, None),
        ("delivered", None, "delivered"),
        ("delivery_delayed", None, "delayed"),
        ("failed", None, "failed"),
        ("suppressed", None, "failed"),
        ("bounced", {"bounceType": "Transient"}, "bounced"),
        (
            "bounced",
            {"bounceType": "Transient", "bouncedRecipients": [{"emailAddress": "mo@buyer.example"}]},
            None,
        ),
        ("complained", None, None),
        ("complained", {"complaintSubType": "OnAccountSuppressionList"}, "failed"),
        (
            "complained",
            {
                "complaintFeedbackType": "not-spam",
                "complainedRecipients": [{"emailAddress": "mo@buyer.example"}],
            },
            None,
        ),
    ],
)
def test_an_event_settles_doubt_and_suppresses_nobody_without_proof(
    stack, ses, shop, kind, details, evidence
):
    ses.script("drop", accept=True, path=SEND)
    email = sent(stack, shop, to=["mo@buyer.example", "al@buyer.example"])
    assert email["status"]["type"] == "maybe_sent"
    ses.report(ses.inbox[0], f"email.{kind}", details=details)
    stack.settle()
    email = shop.email(email)
    assert (email["status"]["type"], (email["delivery_report"] or {}).get("type")) == ("sent", evidence)
    assert suppressed(shop) == []


def test_only_what_is_no_event_is_left_for_the_dead_letters(stack):
    validation = "Successfully validated SNS topic for Amazon SES event publishing."
    others = json.dumps({"eventType": "Open", "mail": {"messageId": "1", "tags": {"app": ["other"]}}})
    for body in (validation, others, "[]"):
        stack.enqueue("SesEventQueue", body)
    stack.advance(HOUR)
    assert [message.body for message in stack.queued("SesDeadLetters")] == ["[]"]
    assert stack.platform.get("status")["dead_letters"]["reports"] == 1


@pytest.mark.parametrize("was_accepted", [True, False])
def test_send_again_waits_five_minutes_for_a_report(stack, ses, shop, was_accepted):
    ses.configure(reports=True, report_delay_seconds=4 * MINUTE)
    ses.script("drop", accept=was_accepted, path=SEND)
    email = sent(stack, shop, if_unsure="send_again")
    assert email["status"]["type"] == "retrying"
    stack.advance(HOUR)
    first, *later = (call.at for call in ses.calls if call.path == SEND)
    assert [(at - first) // WAIT_FOR_A_REPORT for at in later] == ([] if was_accepted else [1])
    assert (shop.email(email)["status"]["type"], len(ses.inbox)) == ("sent", 1)


def test_a_grant_gives_its_records_and_mail_waits_until_it_is_verified(stack, ses, shop):
    ses.configure(needs_identity=True, unverified_domains=["fern.example"])
    domain = grant(stack, shop, "fern.example")
    assert (domain["status"], len(domain["dns_records"])) == ("pending", 3)
    token = domain["dns_records"][0]["name"].removesuffix("._domainkey.fern.example")
    assert domain["dns_records"][0]["value"] == f"{token}.dkim.ses.example"
    email = sent(stack, shop)
    assert email["status"]["type"] == "waiting"
    ses.configure(unverified_domains=[])
    assert shop.get(f"sending-domains/{domain['id']}")["status"] == "verified"
    stack.advance(HOUR)
    assert shop.email(email)["status"]["type"] == "sent"


def test_an_address_needs_a_link_unless_its_domain_is_verified(stack, ses, shop):
    assert grant(stack, shop, "kim@fern.example")["status"] == "verified"
    assert "link" in grant(stack, shop, "kim+shop@moss.example")["next_step"]
    assert ses.simulator.protocol.identities == {"fern.example", "kim+shop@moss.example"}


def test_earlier_grants_are_listed_in_one_call_and_get_their_identities(stack, ses, store):
    first, *_ = [grant(stack, store, f"shop{number}.example") for number in range(5)]
    assert "status" not in first
    stack.make_store(store_id="platform", provider="ses")
    before = len(ses.calls)
    assert [domain["status"] for domain in store.all("sending-domains")] == ["not_started"] * 5
    assert len(ses.calls) == before + 1
    assert len(store.get(f"sending-domains/{first['id']}")["dns_records"]) == 3


def test_a_grant_waits_out_a_busy_second_and_outlives_an_outage(stack, ses, shop):
    ses.script(status=429)
    assert grant(stack, shop, "moss.example")["status"] == "pending"
    ses.refuse_connections()
    assert grant(stack, shop, "reed.example")["status"] == "unknown"
    assert [domain["status"] for domain in shop.all("sending-domains")] == ["unknown"] * 3


def test_a_short_list_does_not_search_the_whole_account(ses, shop):
    assert [domain["status"] for domain in shop.all("sending-domains")] == ["verified"]
    assert ses.calls[-1].path == "/v2/email/identities/fern.example"
