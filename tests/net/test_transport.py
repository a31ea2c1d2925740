"""One POST, against loopback servers that misbehave."""

import socket
import ssl
import threading
import tracemalloc

import pytest
import trustme

from sendonce_core.net.transport import MAX_REPLY_BYTES, HttpTransport, NoReply
from tests.net.endpoint import OK, dripping, endpoint

HEAD = b"HTTP/1.1 200 OK\r\n"
CHUNKED = HEAD + b"Transfer-Encoding: chunked\r\n\r\n"
MEGABYTES = (b"x" * 1_000_000,) * 50


def post(url, transport=None, **options):
    return (transport or HttpTransport()).post(url, {"X-Mine": "1"}, b"{}", **options)


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    authority = trustme.CA()
    authority.path = str(tmp_path_factory.mktemp("tls") / "authority.pem")
    authority.cert_pem.write_to_path(authority.path)
    return authority


@pytest.fixture
def tls(authority):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("hooks.example").configure_cert(context)
    context.names = []
    context.sni_callback = lambda _, name, __: context.names.append(name)
    return context


def to_loopback(**options):
    return HttpTransport(resolver=lambda *_: ["127.0.0.1"], **options)


def test_tls_and_host_keep_the_name_though_an_address_is_dialled(authority, tls):
    transport = to_loopback(authorities=authority.path)
    with endpoint(tls=tls) as server:
        replies = [post(f"https://hooks.example:{server.port}/a?b=%20", transport) for _ in range(2)]
    assert [(reply.status, reply.body) for reply in replies] == [(200, b"ok")] * 2
    line, headers, body = server.requests[0]
    assert (line, headers["Host"], body) == ("POST /a?b=%20 HTTP/1.1", f"hooks.example:{server.port}", b"{}")
    assert tls.names == ["hooks.example"]


@pytest.mark.parametrize(
    ("host", "trusted"), [("other.example", True), ("127.0.0.1", True), ("hooks.example", False)]
)
def test_nothing_is_sent_to_a_wrong_certificate(authority, tls, host, trusted, monkeypatch):
    for name in ("REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"):
        monkeypatch.setenv(name, authority.path)
    transport = to_loopback(authorities=authority.path) if trusted else to_loopback()
    with endpoint(tls=tls) as server:
        assert post(f"https://{host}:{server.port}/", transport) == NoReply("tls_failed", may_have_left=False)
    assert server.requests == []


def test_a_handshake_that_never_ends_has_sent_nothing(shorten_calls):
    shorten_calls()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert post(f"https://127.0.0.1:{silent.getsockname()[1]}/") == NoReply(
            "timeout", may_have_left=False
        )


def test_a_refused_connection_has_sent_nothing():
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        reply = post(f"http://127.0.0.1:{unlistening.getsockname()[1]}/")
    assert reply == NoReply("connection_failed", may_have_left=False)


def test_a_look_up_that_hangs_ends_at_the_deadline(shorten_calls):
    shorten_calls()
    released = threading.Event()
    reply = post("https://hooks.example/", HttpTransport(resolver=lambda *_: released.wait(30) and []))
    released.set()
    assert reply == NoReply("name_not_resolved", may_have_left=False)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((None,), "connection_lost"),
        ((b"SSH-2.0\r\n", None), "connection_lost"),
        ((HEAD + b"A: b\r\n" * 200,), "connection_lost"),
        ((30,), "timeout"),
        (dripping(b"H"), "timeout"),
        (dripping(b"HTTP/1.1 102 Processing\r\n\r\n"), "timeout"),
    ],
    ids=["hangs up", "not http", "too many headers", "hangs", "drips its status", "never gets to it"],
)
def test_no_answer_is_uncertain_and_never_repeated(answer, cause, shorten_calls):
    shorten_calls(1 if cause == "timeout" else 15)
    with endpoint(*answer) as server:
        assert post(server.url) == NoReply(cause, may_have_left=True)
    assert (server.connections, len(server.requests)) == (1, 1)


@pytest.mark.parametrize("secure", [False, True])
@pytest.mark.parametrize(
    "answer",
    [
        (HEAD + b"Content-Length: 9999\r\n\r\n", *dripping(b"x")),
        (HEAD + b"Connection: close\r\n\r\n", *dripping(b"x")),
        (CHUNKED + b"0\r\n", *dripping(b"Trailer: x\r\n")),
    ],
    ids=["length", "until closed", "trailers"],
)
def test_a_dripping_body_is_not_waited_for(answer, secure, authority, tls):
    with endpoint(*answer, tls=tls if secure else None) as server:
        url = f"https://hooks.example:{server.port}" if secure else server.url
        assert post(url, to_loopback(authorities=authority.path), wants_body=False).status == 200
        assert server.finished == 0


def test_a_wanted_body_is_waited_for_only_until_the_deadline(shorten_calls):
    shorten_calls(1)
    with endpoint(HEAD + b"Content-Length: 9999\r\n\r\n", *dripping(b"x")) as server:
        reply = post(server.url)
        assert (reply.status, reply.body, server.finished) == (200, b"", 0)


@pytest.mark.parametrize(
    "head",
    [
        HEAD + b"Content-Length: 50000000\r\n\r\n",
        HEAD + b"\r\n",
        CHUNKED + b"2faf080\r\n",
        CHUNKED + b"-1\r\n",
    ],
    ids=["length", "until closed", "one chunk", "a negative chunk"],
)
def test_a_huge_body_is_not_read(head):
    with endpoint(head, *MEGABYTES, None) as server:
        tracemalloc.start()
        reply = post(server.url)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert reply.status == 200
    assert len(reply.body) <= MAX_REPLY_BYTES
    assert peak < 3_000_000


def test_early_hints_are_not_the_answer():
    with endpoint(b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n", 0.05, OK) as server:
        assert post(server.url).status == 200


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_redirects_cookies_and_proxies_are_ignored(status, monkeypatch):
    transport = HttpTransport()
    with endpoint() as elsewhere:
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
            monkeypatch.setenv(name, elsewhere.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        moved = f"HTTP/1.1 {status} Go\r\nLocation: {elsewhere.url}\r\nSet-Cookie: a=b\r\nContent-Length: 0\r\n\r\n"
        with endpoint(moved.encode()) as server:
            assert [post(server.url, transport).status for _ in range(2)] == [status] * 2
    assert elsewhere.connections == 0
    assert "Cookie" not in server.requests[1][1]


@pytest.mark.parametrize(
    "answer",
    [OK, b"HTTP/1.1 204 No Content\r\n\r\n", CHUNKED + b"2\r\nok\r\n0\r\n\r\n"],
    ids=["length", "none", "chunks"],
)
def test_a_connection_is_reused_unless_a_fresh_one_is_asked_for(answer):
    transport = HttpTransport()
    with endpoint(answer) as server:
        for _ in range(3):
            post(server.url, transport)
        assert server.connections == 1
        post(server.url, transport, fresh=True)
        assert server.connections == 2


def test_a_connection_left_idle_or_unread_is_not_reused(monkeypatch):
    transport = HttpTransport()
    with endpoint(HEAD + b"Content-Length: 99999\r\n\r\n" + b"x" * 99999) as server:
        assert [post(server.url, transport).status for _ in range(2)] == [200, 200]
        assert server.connections == 2
    monkeypatch.setattr("sendonce_core.net.transport.MAX_IDLE_SECONDS", 0)
    with endpoint() as server:
        assert [post(server.url, transport).status for _ in range(2)] == [200, 200]
        assert server.connections == 2
