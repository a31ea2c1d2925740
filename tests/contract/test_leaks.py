"""Content and secrets appear in no answer, log, status event or call to AWS, on failing paths too."""

import base64
import json
import random
import re
from dataclasses import dataclass

import pytest
import requests

from sendonce_core.aws import layout
from sendonce_core.rules.records.stores import Store
from tests.support.harness import DAY, HOUR, Harness

CODE, WORD, TOKEN = "482913", "Quillwort", "tok_Zx81kQvR7"
PRIVATE = f"{WORD} {CODE} https://fern.example/in?t={TOKEN}"
HEADER_VALUE = "Bearer hdr7Jq2marker"
SECRET = "whsec_" + base64.b64encode(b"a webhook's marker secret").decode()
# It does not compress, so it goes to the bucket.
BULK = base64.b64encode(random.Random(1).randbytes(30_000)).decode()
EMAIL = {"subject": f"Code {CODE} for {WORD}", "html": f"<p>{PRIVATE}</p>", "text": PRIVATE}
TEMPLATE = {"key": "code", "content": {"en": {"subject": "Code {{ code }}", "html": "<p>{{ note }}</p>"}}}
DATA = {"code": CODE, "note": PRIVATE}


@dataclass
class Search:
    """Has seen every answer and every call to AWS since the store was made."""

    stack: Harness
    store: object
    answers: list
    calls: list
    markers: list

    def places(self):
        self.read_history()
        seen = {
            "answers": "\n".join(answer.text for answer in self.answers),
            "calls to AWS": repr([call.params for call in self.calls]),
            "logs": "\n".join(self.stack.log.lines()),
            "status events": repr([c.body for c in self.stack.receiver.calls if c.path == "/status"]),
        }
        return [(marker, place) for marker in self.markers for place in seen if _holds(seen[place], marker)]

    def read_history(self):
        store = self.store
        for email in store.all("outgoing-emails"):
            store.get(f"/emails/{email['id']}")
        for path in ("outgoing-webhooks", "webhooks", "broadcasts", "email-suppressions", "api-keys"):
            store.all(path)
        store.get("support-messages/ticket/sends")
        store.get("email-provider")
        self.stack.platform.get("status")

    def kept_sealed(self):
        """The kinds of row whose sealed content holds the code, and "bucket" if an object is left there."""
        rt = self.stack.runtime
        store = rt.table.get(Store.key_for(self.store.id))
        rows = [row for row in map(layout.from_item, self.stack.cloud.items()) if row.content]
        kinds = {row.kind for row in rows if CODE.encode() in rt.vault.open(store, str(row.key), row.content)}
        return kinds | ({"bucket"} if self.stack.cloud.objects() else set())

    def assert_nothing_left(self):
        assert self.places() == []
        assert self.kept_sealed() == set()


def _holds(text, marker):
    # Random ids and times hold six given digits now and then, but never on their own.
    return re.search(
        rf"(?<![0-9a-f]){marker}(?![0-9a-f])" if marker == CODE else re.escape(marker), text, re.I
    )


@pytest.fixture
def stack():
    """Not the usual one, since these tests make requests fail."""
    with Harness() as harness:
        yield harness


@pytest.fixture
def search(stack, request):
    with stack.aws.watch() as calls:
        store = stack.make_store(provider=getattr(request, "param", "resend"))
        stack.make_webhook(store, "/status", events=["email.*"])
        stack.make_webhook(store, id="orders", secret=SECRET, headers={"Authorization": HEADER_VALUE})
        store.post("email-templates", TEMPLATE)
        answers = []
        store.http.hooks["response"].append(lambda answer, **_: answers.append(answer))
        secrets = [store.provider_key, store.key, SECRET, store.report_secret or SECRET]
        markers = [CODE, WORD, TOKEN, BULK[:40], HEADER_VALUE[7:], *(secret[-20:] for secret in secrets)]
        yield Search(stack, store, answers, calls, markers)


def send_every_kind(store, suffix=""):
    """Gives the answers' statuses."""
    to = {"to": f"{WORD} <mo@buyer.example>"}
    extras = {
        "headers": {"X-Note": PRIVATE},
        "tags": [{"name": "code", "value": CODE}],
        "attachments": [{"filename": f"{WORD}.bin", "content": BULK}],
    }
    intent = {"intent": {"event_type": "sign_in", "entity_id": f"mo{suffix}"}, "support_message_id": "ticket"}
    event = {"id": f"e{suffix}", "type": "t", "data": DATA, "emails": [{"template": "code", **to}]}
    requests = [
        ("outgoing-emails", to | EMAIL | intent),
        ("outgoing-emails", to | EMAIL | extras),
        ("outgoing-emails", to | {"template": "code", "data": DATA}),
        ("/emails", to | EMAIL | {"from": "hello@fern.example"}),
        ("events", event),
    ]
    return [
        store.request("POST", path, body, headers={"Idempotency-Key": f"{CODE} {number}{suffix}"}).status_code
        for number, (path, body) in enumerate(requests)
    ]


def statuses(store, path="outgoing-emails"):
    return {record["status"]["type"] for record in store.all(path)}


def test_search_finds_a_marker_in_a_field_that_is_not_private(stack, search):
    search.store.send(order_id=CODE)
    stack.settle()
    assert search.places() == [(CODE, "answers"), (CODE, "calls to AWS"), (CODE, "status events")]


def test_content_is_sealed_while_open_and_gone_once_sent(stack, search):
    stack.resend.configure(reports=True)
    stack.hold_queues()
    assert max(send_every_kind(search.store)) == 202
    assert search.kept_sealed() == {"email", "post", "bucket"}
    stack.hold_queues(False)
    stack.advance(10)
    assert [CODE in email["subject"] for email in search.store.inbox] == [True] * 5
    search.assert_nothing_left()


@pytest.mark.parametrize(
    ("search", "status"),
    [*(("resend", status) for status in (200, 401, 422, 429, 500)), ("arawa", 403), ("arawa", 500)],
    indirect=["search"],
)
def test_providers_error_that_quotes_the_email_and_the_key(stack, search, status):
    store = search.store
    quote = f"{store.provider_key} cannot send {PRIVATE.upper()} ({EMAIL['subject']})"
    for body in (
        {"name": "validation_error", "message": quote},
        {"name": quote, "message": f"key={store.provider_key}&code={CODE}"},
        {"name": store.provider_key, "error": quote},
        {"name": f"bad_{WORD.lower()}", "message": f"Subject:%20Code%20{CODE}%20for%20{WORD}"},
        quote,
    ):
        store.script(status=status, body=body, headers={"X-Echo": quote})
        store.send(**EMAIL)
        stack.advance(2)
        search.read_history()
    stack.advance(2 * HOUR)
    assert sum(call.fault is not None for call in store.calls) == 5
    search.assert_nothing_left()


@pytest.mark.parametrize(
    ("type", "under"), [("bounced", "bounce"), ("failed", "failed"), ("suppressed", "suppressed")]
)
def test_report_that_quotes_the_email(stack, search, type, under):
    store = search.store
    quotes = {
        "message": f"550 Refused as spam: {PRIVATE}",
        "reason": f"key {store.provider_key}, subject {EMAIL['subject']}",
        "type": TOKEN,
    }
    for field, quote in quotes.items():
        email = store.send(**EMAIL)
        stack.settle()
        details = {under: {field: quote, "diagnosticCode": [quote]}}
        assert stack.resend.report(store.inbox[-1], f"email.{type}", details=details) == 200
        assert store.email(email)["delivery_report"]
    stack.settle()
    search.assert_nothing_left()


def test_report_that_quotes_words_which_only_the_body_had(stack, search):
    store = search.store
    store.send(subject="Your password", text=f"It is {WORD}.")
    stack.settle()
    bounce = {"type": "Permanent", "message": f"550 Content refused near 'It is {WORD}.'"}
    assert stack.resend.report(store.inbox[0], "email.bounced", details={"bounce": bounce}) == 200
    stack.settle()
    search.assert_nothing_left()


def test_render_failure_names_no_data(stack, search):
    store = search.store
    failing = [
        "{{ prices[code] }}",
        "{{ note.missing }}",
        "{{ code | divided_by: note }}",
        "{% if note > 1 %}x{% endif %}",
        "{% for i in (1..code) %}{{ note }}{% endfor %}",
        "{% assign x = note | append: missing %}",
    ]
    for source in failing:
        store.patch("email-templates/code", {"content": {"en": {"subject": "s", "html": source}}})
        email = store.send(template="code", data=DATA | {"prices": {}})
        assert email["status"]["reason"].startswith("render_failed"), source
        store.post("email-templates/code/preview", {"data": DATA}, 400)
    stack.settle()
    search.assert_nothing_left()


def test_refused_request_quotes_no_value(search):
    store, email = search.store, {"to": "mo@buyer.example", **EMAIL}
    webhook = {"url": search.stack.receiver.url, "events": ["*"]}
    provider = {"type": "resend", "api_key": store.provider_key}
    for path, body in [
        *(("outgoing-emails", email | {name: f"{PRIVATE}\n"}) for name in ("subject", "data", "tags", "to")),
        (
            "outgoing-emails",
            email | {"html": [PRIVATE], "send_at": PRIVATE, "headers": {"X": f"{PRIVATE}\n"}},
        ),
        ("outgoing-emails", email | {"attachments": [{"filename": "a", "content": PRIVATE}]}),
        ("/emails/batch", [email | {"from": PRIVATE}]),
        ("email-provider", provider | {"api_key": f"{store.provider_key} x"}),
        ("email-provider", provider | {"report_secret": f"{store.report_secret}!"}),
        ("webhooks", webhook | {"secret": f"{SECRET}!", "headers": {"Authorization": f"{HEADER_VALUE}é"}}),
        ("webhooks", webhook | {"url": f"http://user:{TOKEN}@127.0.0.1/"}),
    ]:
        assert store.request("POST", path, body).status_code in (400, 422)
    store.post("outgoing-emails", data=json.dumps(email)[:-9], expect=400)
    store.with_key(store.key + "0").get("", 401)
    search.assert_nothing_left()


def test_refused_event_is_logged_without_its_content(stack, search):
    event = {"store_id": search.store.id, "id": "1", "type": "t", "data": DATA}
    bodies = [
        json.dumps(event)[:-9],
        json.dumps(event | {"data": PRIVATE}),
        json.dumps(event | {"store_id": "7d1f0a3c-2b4e-4c6d-8e9f-0a1b2c3d4e5f"}),
        json.dumps(event | {"emails": [{"template": "gone", "to": "mo@buyer.example"}]}),
        json.dumps(event | {"emails": [{"template": "code", "to": PRIVATE}]}),
    ]
    assert stack.deliver("EventQueue", bodies) == bodies
    assert sum("event refused" in line for line in stack.log.lines()) == len(bodies)
    search.assert_nothing_left()


def test_message_on_the_wrong_queue_is_not_logged(stack, search):
    for queue in ("EmailQueue", "WebhookQueue", "JobQueue"):
        stack.deliver(queue, [json.dumps(EMAIL)])
    search.assert_nothing_left()


@pytest.mark.parametrize("moment", ["before", "after"])
def test_aws_faults_leave_no_content(stack, search, moment):
    store, failures = search.store, 0
    for skip in range(0, 60, 5):
        with stack.aws.fail(skip=skip, times=2, moment=moment):
            failures += send_every_kind(store, str(skip)).count(503)
            stack.settle()
    stack.advance(HOUR)
    assert failures
    assert statuses(store) == {"sent"}
    search.assert_nothing_left()


def test_fault_whose_message_quotes_content_is_logged_without_it(stack, search):
    def choke(_):
        raise ValueError(f"cannot handle {PRIVATE} {search.store.provider_key}")

    event = {"store_id": search.store.id, "id": "1", "type": "t", "data": DATA}
    for function in ("ApiFunction", "EventsFunction", "SendEmailFunction", "PostWebhookFunction"):
        with stack.aws.on(choke, "PutItem", function=function) as touched:
            send_every_kind(search.store, function)
            stack.enqueue("EventQueue", event | {"id": f"queued {function}"})
            stack.advance(HOUR)
        assert touched
    search.assert_nothing_left()


def test_failing_endpoint_that_quotes_its_request(stack, search):
    store = search.store
    quote = f"{HEADER_VALUE} {SECRET} {PRIVATE}"
    stack.receiver.script(status=302, body=quote, headers={"Location": f"/{TOKEN}"}, path="/hook", times=None)
    store.post("events", {"id": "1", "type": "t", "data": DATA | {"bulk": BULK}})
    stack.advance(3 * DAY)
    assert stack.receiver.calls[0].headers["authorization"] == HEADER_VALUE
    assert statuses(store, "outgoing-webhooks") == {"unacknowledged"}
    # Kept for a replay, until cleanup.
    assert search.kept_sealed() == {"bucket"}
    stack.advance(31 * DAY)
    search.assert_nothing_left()


def test_changing_a_webhook_or_the_provider_reads_no_secret_back(search):
    store = search.store
    store.patch("webhooks/orders", {"events": ["a"], "headers": {"X-Key": HEADER_VALUE}})
    store.post("webhooks/orders/rotate-secret")
    store.patch("email-provider", {"api_key": store.provider_key, "report_secret": store.report_secret})
    search.assert_nothing_left()


@pytest.mark.parametrize("ending", ["sent", "deleted", "halted"])
def test_broadcasts_recipient_data_goes_with_its_content(stack, search, ending):
    store = search.store
    path = f"broadcasts/{store.post('broadcasts', {'template': 'code', 'data': {'code': CODE}})['id']}"
    rows = f"email,note\nmo@buyer.example,{PRIVATE}\nnot an address,{PRIVATE}\nli@buyer.example,{CODE},{WORD}"
    added = store.post(f"{path}/recipients", data=rows, headers={"content-type": "text/csv"})
    assert (added["added"], len(added["rejected"])) == (1, 2)
    more = [
        {"to": "bo@buyer.example", "data": {"other": PRIVATE}},
        {"to": "al@buyer.example", "data": PRIVATE},
    ]
    store.post(f"{path}/recipients", {"recipients": more})
    # Its sample is the one answer that is meant to show an email, so it is asked for apart from the search.
    trial = requests.post(
        f"{store.url}{store.prefix}/{path}/send",
        json={"dry_run": True},
        headers={"Authorization": f"Bearer {store.key}"},
        timeout=60,
    ).json()
    assert (
        len(trial["render_failures"]),
        CODE in str(trial.pop("sample")),
        CODE in str(trial),
        PRIVATE in str(trial),
    ) == (1, True, False, False)
    assert search.kept_sealed() == {"broadcast_content", "recipient"}
    if ending == "halted":
        store.post("email-sending/pause")
    store.call(*(("DELETE", path) if ending == "deleted" else ("POST", f"{path}/send")))
    if ending == "halted":
        store.post(f"{path}/halt")
    stack.advance(HOUR)
    assert len(store.inbox) == (ending == "sent")
    search.assert_nothing_left()
