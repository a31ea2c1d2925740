"""A file gives the same result in parts as whole, and the console cuts it where the client does."""

import json
import subprocess
from importlib.resources import files

import pytest

from sendonce.client import uploads
from tests.broadcasts.steps import draft, upload
from tests.support.harness import MINUTE
from tests.tools import on_path

BELOW_THE_HEADINGS = (
    'al@buyer.example;"Al\r\n\r\nof ""Fern""";subscribed\r\n\r\nbo@buyer.example;"Bo;subscribed\r\n'
    'cy@buyer.example;Cy;unsubscribed\r\ndi@buyer.example;"Di" ;subscribed\r\nnobody;Zoë;subscribed\r\n'
    'ed@buyer.example;"Ed;subscribed\r\nal@buyer.example;Al;subscribed'
)


def in_parts(store, path, file):
    def post(body, query):
        return upload(store, path + "&".join(f"{k}={v}" for k, v in query.items() if v), body)

    return uploads.upload_csv(file, post, None)


@pytest.mark.parametrize(
    ("top", "lines"), [("\ufeffList\r\nEmail;Name;Status\r\n", n) for n in (2, 3, 4, 5)] + [("", 3)]
)
def test_parts_give_the_answer_of_the_whole_file(store, monkeypatch, top, lines):
    file = (top + BELOW_THE_HEADINGS).encode()
    whole = upload(store, f"{draft(store)}/recipients", file)
    assert (whole["added"], whole["duplicates"], len(whole["skipped"]), len(whole["rejected"])) == (
        2,
        1,
        1,
        3,
    )
    monkeypatch.setattr(uploads, "PART_ROWS", lines)
    assert in_parts(store, f"{draft(store)}/recipients?", file) == whole


@pytest.mark.parametrize("step", [1, -1], ids=["opted out first", "opted out last"])
def test_an_opt_out_in_any_part_keeps_its_address_from_being_mailed(stack, store, monkeypatch, step):
    monkeypatch.setattr(uploads, "PART_ROWS", 2)
    rows = ["AL@buyer.example,no", "bo@buyer.example,yes", "bo@buyer.example,yes", "al@buyer.example,yes"]
    path = draft(store)
    in_parts(store, f"{path}/recipients?", "\n".join(["email,subscribed", *rows[::step]]).encode())
    assert store.post(f"{path}/send")["recipients"] == 1
    stack.advance(MINUTE)
    assert [email["to"] for email in store.inbox] == [["bo@buyer.example"]]


def test_a_corrected_file_is_not_bound_by_the_opt_outs_of_the_first(store, monkeypatch):
    monkeypatch.setattr(uploads, "PART_ROWS", 3)
    file = b"email,subscribed\ncy@buyer.example,no\nal@buyer.example,\nal@buyer.example,yes"
    path = f"{draft(store)}/recipients?"
    assert in_parts(store, path, file)["added"] == 0
    assert in_parts(store, path, file.replace(b"al@buyer.example,\n", b"\n"))["added"] == 1


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    ("heading", "values"),
    [
        ("Status", ["cancelled", "snoozed", "", "active", "subscribed"]),
        ("Status", ["pending", "pending", "shipped"]),
        ("type", ["unsubcribe", "bonce", "complaint"]),
    ],
)
def test_a_column_is_read_in_every_part_as_in_the_whole_file(store, monkeypatch, heading, values, step):
    monkeypatch.setattr(uploads, "PART_ROWS", 2)
    rows = [f"p{number}@buyer.example,{value}" for number, value in enumerate(values[::step])]
    file = "\n".join([f"email,{heading}", *rows]).encode()
    for path in (f"{draft(store)}/recipients?", "email-suppressions?type=block&"):
        parts, whole = in_parts(store, path, file), upload(store, path, file)
        assert (parts["skipped"], parts["rejected"]) == (whole["skipped"], whole["rejected"])
        assert (whole["added"], whole["duplicates"]) == (0, parts["added"])


@pytest.mark.parametrize(
    "file",
    [b"", b"a\n" * 2000, b"a\r\n" * 4001, b"a\r\r\n\n" * 1500, (b"a" * 999_999 + b"\r\n") * 5],
    ids=["empty", "one full part", "CRLF", "mixed line breaks", "long lines"],
)
def test_the_console_cuts_where_the_client_does(file):
    script = (files("sendonce_functions") / "console/csv.js").read_text()
    script += "console.log([...partEnds((await import('node:fs')).readFileSync(0))]);"
    ran = subprocess.run(
        [on_path("node"), "--input-type=module", "-e", script], input=file, capture_output=True, check=True
    )
    assert json.loads(ran.stdout) == list(uploads.part_ends(file))
