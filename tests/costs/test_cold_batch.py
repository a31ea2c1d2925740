"""What the threads of a new process do once between them."""

import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
import trustme
from botocore.config import Config
from botocore.exceptions import SSLError

from sendonce_core import telemetry
from sendonce_core.aws.clients import Session
from sendonce_core.aws.vault import Vault
from sendonce_core.clock import SystemClock
from sendonce_core.net.transport import HttpTransport
from sendonce_core.rules.records.stores import Store


class Empty(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.wfile.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\n{}")


@pytest.fixture
def serve():
    servers = []

    def start(certificate):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        certificate.configure_cert(context)
        server = ThreadingHTTPServer(("127.0.0.1", 0), Empty)
        server.socket.listen(20)
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return f"https://127.0.0.1:{server.server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def authority(tmp_path):
    authority = trustme.CA()
    authority.path = str(tmp_path / "authority.pem")
    authority.cert_pem.write_to_path(authority.path)
    return authority


def kms(url, authority):
    config = Config(proxies={}, retries={"total_max_attempts": 1})
    return Session().create_client("kms", endpoint_url=url, verify=authority.path, config=config)


def test_connections_to_aws_and_to_providers_load_the_authorities_once(serve, authority, monkeypatch):
    url, loads, load = serve(authority.issue_cert("127.0.0.1")), [], ssl.SSLContext.load_verify_locations
    monkeypatch.setattr(ssl.SSLContext, "load_verify_locations", lambda *given: loads.append(load(*given)))
    client, transport = kms(url, authority), HttpTransport(authorities=authority.path)

    def call_both(_):
        return client.list_keys()["ResponseMetadata"]["HTTPStatusCode"], transport.post(url, {}, b"{}").status

    assert SystemClock().each(call_both, range(10)) == [(200, 200)] * 10
    assert len(loads) == 1


@pytest.mark.parametrize(("name", "trusted"), [("other.example", True), ("127.0.0.1", False)])
def test_aws_client_still_refuses_a_wrong_certificate(serve, authority, name, trusted):
    url = serve((authority if trusted else trustme.CA()).issue_cert(name))

    with pytest.raises(SSLError):
        kms(url, authority).list_keys()


def test_threads_unwrap_a_data_key_once():
    together, asked, second_asker = threading.Barrier(10), [], threading.Event()

    def decrypt(**request):
        asked.append(request)
        if len(asked) > 1:
            second_asker.set()
        second_asker.wait(0.2)
        return {"Plaintext": bytes(32)}

    vault = Vault({"kms": SimpleNamespace(decrypt=decrypt)}, "key")
    store = Store(store_id="s", name="Fern", seed="", data_keys=(b"wrapped",), created_at=0, updated_at=0)

    SystemClock().each(lambda _: (together.wait(), vault.seal(store, "test", b"")), range(10))

    assert len(asked) == 1


def test_metric_is_one_write_so_that_no_other_line_joins_it(monkeypatch):
    written = []
    monkeypatch.setattr("sys.stdout", SimpleNamespace(write=written.append))

    telemetry.count("deployment", "MaybeSent")

    [line] = written
    assert line.endswith("\n")
    assert json.loads(line)["MaybeSent"] == [1]
