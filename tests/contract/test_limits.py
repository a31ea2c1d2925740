"""Each limit refuses before anything is stored, input just within it works, and both fit in 256 MB."""

import base64
import json
import random
import sys

import pytest

from sendonce_core.rules.records.broadcasts import Broadcast
from tests.contract.capped import capped
from tests.contract.writes import no_writes
from tests.support.harness import Harness

MB = 1024 * 1024
MAX_MB = 256
REQUEST = 4 * MB
EMAIL = {"to": "mo@buyer.example", "subject": "s", "text": "t"}
CSV = {"content-type": "text/csv"}

pytestmark = [
    pytest.mark.xdist_group("limits"),
    pytest.mark.skipif(sys.platform != "linux", reason="Memory is read from /proc"),
]


@pytest.fixture(scope="module")
def stack():
    """One for the module: a function's process lives long too, and must give its memory back."""
    with Harness() as harness:
        harness.hold_queues()
        yield harness


@pytest.fixture(scope="module")
def peak_mb(stack):
    with capped(stack, "ApiFunction") as peak_mb:
        yield peak_mb


@pytest.fixture(autouse=True)
def within_memory(peak_mb):
    yield
    peak = peak_mb()
    print(peak, "MB at the API's peak")
    assert peak < MAX_MB


@pytest.fixture
def store(stack):
    stack.lose_wakeups()
    store = stack.make_store()
    store.post("email-templates", {"key": "note", "content": {"en": {"subject": "s", "text": "t"}}})
    large = {"subject": "s", "html": "{{ a }}" * 4, "text": "{{ a }}" * 4}
    store.post("email-templates", {"key": "large", "content": {"en": large}})
    return store


@pytest.fixture
def refused(stack, store):
    """Gives the status and the field of a request that must store nothing."""

    def refused(path, json=None, **options):
        with no_writes(stack):
            response = store.request("POST", path, json, **options)
        assert response.status_code // 100 == 4, response.text[:500]
        assert len(response.content) < 10_000
        return response.status_code, response.json()["validationErrors"][0]["field"]

    return refused


def filled(head, item, tail, size=REQUEST):
    """`item` as often as fits between `head` and `tail`."""
    return head + item * ((size - len(head) - len(tail)) // len(item)) + tail


def addresses(count, name="r"):
    return [f"{name}{number}@buyer.example" for number in range(count)]


def nested(depth):
    return {"a": nested(depth - 1)} if depth > 1 else {}


def large_event(emails):
    """Each of its emails is near the most that a template may make."""
    asked = [{"template": "large", "to": to} for to in addresses(emails)]
    return {"id": "1", "type": "t", "data": {"a": "a" * 240_000}, "emails": asked}


def test_request_has_at_most_4_mb(store, refused):
    body = filled(b'{"to": "mo@buyer.example", "subject": "s", "text": "', b"a", b'"}')
    assert len(body) == REQUEST
    assert refused("outgoing-emails", data=body + b" ") == (413, "body")
    store.post("outgoing-emails", data=body, expect=202)


def test_request_is_nested_at_most_32_deep(store, refused):
    assert refused("events", {"id": "1", "type": "t", "data": nested(32)}) == (400, "body")
    assert refused("events", data=b"[" * REQUEST)[1] == "body"
    store.post("events", {"id": "1", "type": "t", "data": nested(31)}, 202)


def test_email_has_at_most_50_recipients(store, refused):
    assert refused("outgoing-emails", EMAIL | {"to": addresses(51)}) == (400, "to")
    assert refused("outgoing-emails", EMAIL | {"to": addresses(100_000)}) == (400, "to")
    spread = {"to": addresses(20), "cc": addresses(20, "c")}
    assert refused("outgoing-emails", EMAIL | spread | {"bcc": addresses(11, "b")}) == (400, "to")
    assert len(store.send(202, **spread, bcc=addresses(10, "b"))["recipients"]) == 50


def test_event_has_at_most_256_kb_of_data(store, refused):
    def event(size):
        return b'{"id": "1", "type": "t", "data": ' + filled(b'{"a":"', b"a", b'"}', size) + b"}"

    assert refused("events", data=event(256 * 1024 + 1)) == (413, "data")
    store.post("events", data=event(256 * 1024), expect=202)


def test_event_makes_at_most_50_emails(store, refused):
    assert refused("events", large_event(51)) == (400, "emails")
    emails = store.post("events", large_event(50), 202)["outgoing_emails"]
    assert [email["status"]["type"] for email in emails] == ["waiting"] * 50


def test_store_has_at_most_50_webhooks(stack, store, refused):
    for _ in range(50):
        stack.make_webhook(store)
    assert refused("webhooks", {"url": stack.receiver.url, "events": ["*"]}) == (409, "url")
    data = {"a": base64.b64encode(random.Random(1).randbytes(190_000)).decode()}
    assert len(store.post("events", {"id": "1", "type": "t", "data": data}, 202)["outgoing_webhooks"]) == 50


def test_upload_has_at_most_10_000_rows(store, refused):
    recipients = f"broadcasts/{store.post('broadcasts', {'template': 'note'})['id']}/recipients"
    too_many = "\n".join(["email", *addresses(10_001)])
    assert refused(recipients, {"recipients": [{"to": to} for to in addresses(10_001)]}) == (
        413,
        "recipients",
    )
    assert refused(recipients, data=too_many, headers=CSV) == (413, "file")
    assert refused("email-suppressions", data=too_many, headers=CSV) == (413, "file")
    full = "\n".join(["email,note", *(f"{to},{'n' * 390}" for to in addresses(10_000))])
    assert store.post(recipients, data=full, headers=CSV) == {
        "added": 10_000,
        "duplicates": 0,
        "skipped": [],
        "rejected": [],
    }


def test_broadcast_has_at_most_a_million_recipients(stack, store):
    id = store.post("broadcasts", {"template": "note"})["id"]
    table = stack.runtime.table
    table.change(table.get(Broadcast.key_for(store.id, id)), lambda row: row.but(recipients=999_998))

    def add(count, expect):
        rows = [{"to": to} for to in addresses(count)]
        return store.post(f"broadcasts/{id}/recipients", {"recipients": rows}, expect)

    assert add(3, 413)["validationErrors"][0]["field"] == "recipients"
    assert add(2, 200)["added"] == 2
    assert store.get(f"broadcasts/{id}")["recipients"] == 1_000_000


def test_request_has_at_most_400_000_objects_and_lists(store, refused):
    def send(containers, rest):
        head = b'{"to": "mo@buyer.example", "template": "note", "data": {"a": [' + containers
        return filled(head, rest, b"0]}}")

    assert refused("outgoing-emails", data=send(b"", b"[" * 28 + b"]" * 28 + b",")) == (413, "body")
    assert refused("outgoing-emails", data=send(b"{}," * 399_998, b" ")) == (413, "body")
    # The most memory that JSON within the limits can take.
    densest = send((b'{"":' * 20 + b"0" + b"}" * 20 + b",") * 19_999, '"€",'.encode())
    store.post("outgoing-emails", data=densest, headers={"Idempotency-Key": "k"}, expect=202)
    store.send(202, text='\\"[{' * 250_000)


def test_request_full_of_mistakes_gets_a_short_refusal(store, refused):
    names = {f"{number:x}": 0 for number in range(300_000)}
    assert refused("outgoing-emails", EMAIL | names)[0] == 400
    assert refused("outgoing-emails", EMAIL | {"headers": names}) == (400, "headers")
    assert refused("outgoing-emails", EMAIL | {"tags": [0] * 1_000_000})[0] == 400
    assert refused("outgoing-emails", EMAIL | {"tags": [{"name": "a", "value": "b"}] * 100_000}) == (
        400,
        "tags",
    )
    assert refused("email-templates", {"key": "k", "content": names})[0] == 400
    assert refused("api-keys", {"name": "n", "permissions": ["x"] * 700_000})[0] == 400


def test_attachment_as_a_list_of_bytes_may_fill_a_request(store):
    head = json.dumps(EMAIL)[:-1].encode() + b', "attachments": [{"filename": "a.bin", "content": ['
    store.post("outgoing-emails", data=filled(head, b"7,", b"7]}]}"), expect=202)


@pytest.mark.parametrize(
    "file",
    [
        filled(b"email\n", b"\n", b"", 2 * MB),
        filled(b"email\n", b"a\n", b"", 3 * MB),
        filled(b"email", b",", b"\na@b.example"),
        filled(b"email\na@b.example", b",ab", b""),
        filled(b'email\n"', "🚒".encode(), b""),
        b"email," + b",".join(b"%x" % n for n in range(500_000)) + b"\na@b.example" * 10_000,
        b"email,"
        + base64.b64encode(random.Random(1).randbytes(11_000))
        + b"\n"
        + "\n".join(addresses(10_000)).encode(),
        b"email," + b",".join(b"C %x" % n for n in range(200)) + b"\na@b.example" * 10_000,
    ],
    ids=[
        "blank lines",
        "short rows",
        "empty cells",
        "long row",
        "open quote",
        "many columns",
        "long heading",
        "wide rows",
    ],
)
def test_odd_csv_is_answered_within_the_cap(store, file):
    recipients = f"broadcasts/{store.post('broadcasts', {'template': 'note'})['id']}/recipients"
    response = store.request("POST", recipients, data=file, headers=CSV)
    assert response.status_code in (200, 400, 413), response.text


def peak_of_batch(stack, function, queue, bodies):
    with capped(stack, function) as peak_mb:
        assert stack.deliver(queue, bodies) == []
        return peak_mb()


def test_sender_takes_a_batch_of_the_largest_emails(stack, store):
    content = base64.b64encode(random.Random(1).randbytes(3 * MB - 1000)).decode()
    for _ in range(10):
        store.send(attachments=[{"filename": "a.bin", "content": content}])
    assert peak_of_batch(stack, "SendEmailFunction", "EmailQueue", stack.take("EmailQueue")) < MAX_MB
    assert [email["status"]["type"] for email in store.all("outgoing-emails")] == ["sent"] * 10


def test_events_function_takes_a_batch_of_the_largest_events(stack, store):
    events = [json.dumps(large_event(50) | {"store_id": store.id, "id": id}) for id in "abc"]
    assert peak_of_batch(stack, "EventsFunction", "EventQueue", events) < MAX_MB
