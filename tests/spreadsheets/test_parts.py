"""A file gives the same result in parts as whole, and the console cuts it where the client does."""

import json
import subprocess
from importlib.resources import files

import pytest

from sendonce.client import uploads
from tests.broadcasts.steps import draft, upload
from tests.tools import on_path

BELOW_THE_HEADINGS = (
    'al@buyer.example;"Al\r\n\r\nof ""Fern""";subscribed\r\n\r\nbo@buyer.example;"Bo;subscribed\r\n'
    'cy@buyer.example;Cy;unsubscribed\r\ndi@buyer.example;"Di" ;subscribed\r\nnobody;Zoë;subscribed\r\n'
    'ed@buyer.example;"Ed;subscribed\r\nal@buyer.example;Al;subscribed'
)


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
    path = f"{draft(store)}/recipients"

    def post(body, query):
        return upload(store, path + "?" + "&".join(f"{k}={v}" for k, v in query.items() if v), body)

    assert uploads.upload_csv(file, post, None) == whole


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
