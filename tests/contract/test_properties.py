"""Addresses, cursors, CSV and reports, for any input."""

import csv
import io
import json
import string
from email.utils import getaddresses
from functools import reduce
from operator import getitem

import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from sendonce.local.simulators.reports import report
from sendonce_core.rules.errors import Rejected
from sendonce_core.rules.mailboxes import parse_mailbox
from sendonce_core.rules.message import Mailbox
from sendonce_core.rules.paging import PageRequest, page_of
from sendonce_core.spreadsheets.cells import trimmed
from sendonce_core.spreadsheets.reading import read_sheet
from tests.contract.shop import signed


def examples(count):
    return settings(
        max_examples=count,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


def pieces(*choices):
    """Text made mostly of what a parser branches on."""
    return st.lists(st.sampled_from(choices) | st.text(max_size=2), max_size=12).map("".join)


LOCAL_PARTS = st.lists(
    st.text(string.ascii_letters + "09+_'-=", min_size=1, max_size=8), min_size=1, max_size=3
)
DOMAINS = st.sampled_from(["buyer.example", "Mail.Shop.example", "bücher.example", "例え.example"])
ADDRESSES = st.builds(lambda parts, domain: f"{'.'.join(parts)}@{domain}", LOCAL_PARTS, DOMAINS)
NAMES = pieces(*'<>",;:@\\(). ', "Nguyễn", "a@b.example").filter(lambda name: name.isprintable())
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)


@examples(300)
@given(pieces(*'<>",;@\\\r\n ', "mo", "@buyer.example", "<mo@buyer.example>", "ü"))
def test_any_text_is_one_mailbox_or_is_refused(text):
    try:
        mailbox = parse_mailbox(text)
    except ValueError:
        return
    assert mailbox.address.isascii()
    assert len(str(mailbox).splitlines()) == 1
    assert [address for _, address in getaddresses([str(mailbox)])] == [mailbox.address]


@examples(200)
@given(ADDRESSES, NAMES)
def test_mailbox_is_read_back_as_it_is_written(address, name):
    mailbox = Mailbox(address=parse_mailbox(address).address, name=name.strip())
    assert parse_mailbox(str(mailbox)) == mailbox


@examples(100)
@given(ADDRESSES, st.sampled_from(["{}", " {} ", "<{}>", "Mo <{}>", "\t{}\n"]))
def test_spellings_of_an_address_compare_equal_and_keep_their_local_part(address, form):
    local, _, domain = address.partition("@")
    plain = parse_mailbox(address).address
    assert plain == f"{local}@{domain.lower().encode('idna').decode()}"
    assert parse_mailbox(form.format(address.upper())).address.lower() == plain.lower()
    assert parse_mailbox(form.format(plain)).address == plain


@examples(100)
@given(st.sets(st.text("0123456789abcdef-", min_size=1, max_size=6).map("0".__add__)), st.integers(1, 5))
def test_pages_give_each_item_once_newest_first(positions, limit):
    page = page_of(positions, str, PageRequest("list", limit))
    seen = page.items
    while page.cursor:
        page = page_of(positions, str, PageRequest("list", limit, page.cursor))
        assert 0 < len(page.items) <= limit
        seen += page.items
    assert seen == sorted(positions, reverse=True)


@examples(200)
@given(st.integers(0, 24), st.integers(0, 3), st.text(max_size=3), st.sampled_from(["list", "other list"]))
def test_cursor_that_is_changed_or_moved_is_refused(at, removed, inserted, scope):
    cursor = PageRequest("list", 1).cursor_at("019a3c5e7f0abc-12")
    changed = cursor[:at] + inserted + cursor[at + removed :]
    assume((changed, scope) != (cursor, "list"))
    with pytest.raises(Rejected, match="cursor"):
        page_of([], str, PageRequest(scope, 1, changed))


def test_history_pages_give_each_email_once_while_more_arrive(stack, store):
    stack.hold_queues()
    emails = [{"from": "hello@fern.example", "to": "mo@buyer.example", "subject": "s", "text": "t"}] * 12
    # A batch's emails share their milliseconds.
    store.post("/emails/batch", emails)

    @examples(10)
    @given(st.integers(1, 13), st.sampled_from([{}, {"to": "mo@buyer.example"}, {"status": "waiting"}]))
    def walk(limit, filters):
        expected = [email["id"] for email in store.all("outgoing-emails")]
        page = store.get("outgoing-emails", limit=limit, **filters)
        seen = page["items"]
        store.send()
        while page["cursor"]:
            page = store.get("outgoing-emails", limit=limit, cursor=page["cursor"], **filters)
            seen += page["items"]
        assert [email["id"] for email in seen] == expected

    walk()


CELLS = (
    pieces(*',;|"\t\n ', "\r\n", "=1+1", "é")
    .filter(lambda cell: "\0" not in cell)
    .map(str.strip)
    .filter(lambda cell: cell == trimmed(cell))
)


@examples(200)
@given(
    st.lists(st.tuples(CELLS, ADDRESSES, CELLS), min_size=1, max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_sheet_is_read_as_a_spreadsheet_wrote_it(rows, separator, quoting, encoding):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, quoting=quoting).writerows([("Name", "E-Mail", "Note"), *rows])
    sheet = read_sheet(file.getvalue().encode(encoding))
    assert sheet.email_column == 1
    read = [(row.number, tuple(row.cells), row.error) for row in sheet.rows]
    assert read == [(number, row, None) for number, row in enumerate(rows, start=2)]


@examples(300)
@given(pieces(*',;"\r\n\0', "email", "email\n", "mo@buyer.example").map(str.encode) | st.binary())
def test_any_file_is_refused_or_gives_rows_that_fit_or_say_why(file):
    try:
        sheet = read_sheet(file)
    except Rejected:
        return
    assert all(row.error or len(row.cells) == len(sheet.headings) for row in sheet.rows)


def test_signed_report_is_answered_200_whatever_it_holds(stack, store):
    email = store.send()
    stack.settle()
    usual = report(store.inbox[0], "email.bounced", stack.clock.now()).body
    times = st.sampled_from(["0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "1969-01-01", "now"])
    fields = ["type", "created_at", "data", *(f"data.{name}" for name in json.loads(usual)["data"])]

    @examples(100)
    @given(st.dictionaries(st.sampled_from([*fields, "data.bounce.message"]), JSON | times, max_size=2))
    def post(changes):
        event = json.loads(usual)
        for path, value in sorted(changes.items(), reverse=True):
            *parents, name = path.split(".")
            reduce(getitem, parents, event)[name] = value
        body = json.dumps(event).encode()
        headers = signed(stack, store.report_secret, body)
        stack.anonymous.post(f"/reports/{store.id}", data=body, headers=headers, expect=200)
        assert store.email(email)["status"]["type"] == "sent"

    post()


def test_report_with_any_other_signature_is_refused(stack, store):
    body = b'{"type": "email.sent"}'
    good = signed(stack, store.report_secret, body)
    header_text = pieces("v1,", " ", "=", "²", "9" * 11, "-").map(
        lambda t: t.encode("latin-1", "ignore").strip()
    )

    @examples(100)
    @given(
        st.sampled_from(["svix-id", "svix-timestamp", "svix-signature"]), header_text, st.binary(max_size=4)
    )
    def post(name, value, added):
        assume(all(byte >= 32 and byte not in (127, 133, 160) for byte in value))
        path = f"/reports/{store.id}"
        stack.anonymous.post(path, data=body, headers=good | {name: value}, expect=401)
        stack.anonymous.post(path, data=body + added, headers=good, expect=401 if added else 200)

    post()


def test_reports_in_any_order_and_number_give_the_same_record(stack, store):
    recipients = ["a@buyer.example", "b@buyer.example"]
    kinds = ["sent", "delivered", "delivery_delayed", "bounced", "failed", "suppressed", "complained"]
    one = st.tuples(st.sampled_from(kinds), st.sampled_from(recipients), st.integers(0, 2))
    start = stack.clock.now()

    def record_after(reports):
        # Earlier reports have suppressed these recipients.
        for suppression in store.all("email-suppressions", status="active"):
            store.post(f"email-suppressions/{suppression['id']}/release")
        email = store.send(to=recipients)
        stack.settle()
        for kind, to, later in reports:
            assert stack.resend.report(store.inbox[-1], f"email.{kind}", to=to, at=start + later) == 200
        record = store.email(email)
        assert record["status"]["type"] == "sent"
        return record["delivery_report"], record["complained_at"], record["recipients"]

    @examples(10)
    @given(st.lists(one, min_size=2, max_size=5), st.randoms())
    def compare(reports, chance):
        assert record_after(reports) == record_after(chance.sample(reports * 2, 2 * len(reports)))

    compare()
