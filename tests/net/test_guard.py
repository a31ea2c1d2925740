"""The address guard as deployed. The resolver and the socket are fakes, so nothing is ever dialled."""

import socket

import pytest

from sendonce_core.net.guard import AddressGuard
from sendonce_core.net.transport import HttpTransport, NoReply

PUBLIC = ["93.184.215.14", "2606:2800:21f:cb07::1"]
NOT_PUBLIC = [
    *("0.0.0.0", "127.0.0.1", "127.9.9.9", "10.0.0.1", "172.16.0.1", "192.168.1.1", "169.254.169.254"),
    *("100.64.0.1", "192.0.0.9", "198.18.0.1", "203.0.113.1", "224.0.0.1", "240.0.0.1", "255.255.255.255"),
    *("::", "::1", "fe80::1", "fec0::1", "fd00:ec2::254", "ff0e::1", "2001:db8::1"),
    # IPv4 addresses inside IPv6 ones: mapped, compatible, NAT64, 6to4 and Teredo.
    *("::ffff:10.0.0.1", "::ffff:7f00:1", "::10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::", "2001::f5ff:fffe"),
]
REFUSED = NoReply("address_not_public", may_have_left=False)


class Network:
    """Gives each look-up the next of `answers`, and refuses every connection."""

    def __init__(self, *answers):
        self.answers, self.dialled = list(answers), []
        self.transport = HttpTransport(AddressGuard().judge, self._resolve, self._dial)

    def post(self, url="https://hooks.example/"):
        return self.transport.post(url, {}, b"{}")

    def _resolve(self, host, port):
        if isinstance(answer := self.answers.pop(0), Exception):
            raise answer
        return answer

    def _dial(self, address, timeout):
        self.dialled.append(address)
        raise ConnectionRefusedError


@pytest.mark.parametrize("address", NOT_PUBLIC)
def test_one_address_that_is_not_public_refuses_the_host(address):
    network = Network([address], [*PUBLIC, address])
    url = f"https://[{address}]/" if ":" in address else f"https://{address}/"
    assert [network.post(), network.post(), network.post(url)] == [REFUSED] * 3
    assert network.dialled == []
    with pytest.raises(ValueError, match="public address"):
        AddressGuard().checked_url(url)


def test_only_the_judged_addresses_are_dialled_and_each_try_judges_again():
    network = Network(PUBLIC, ["10.0.0.1"])
    assert network.post("https://hooks.example:8443/").cause == "connection_failed"
    assert network.post("https://hooks.example:8443/") == REFUSED
    assert network.dialled == [(address, 8443) for address in PUBLIC]


def test_plain_http_is_refused_when_dialling_too():
    network = Network(PUBLIC)
    assert network.post("http://hooks.example/").cause == "https_required"
    assert network.dialled == []


@pytest.mark.parametrize("answer", [socket.gaierror(), []], ids=repr)
def test_a_name_without_addresses_has_sent_nothing(answer):
    assert Network(answer).post() == NoReply("name_not_resolved", may_have_left=False)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        *(
            (f"https://{host}/", "public")
            for host in ("LOCALHOST", "a.localhost.", "2130706433", "0x7f.1", "012.1")
        ),
        ("https://[fe80::1%25eth0]/", "public"),
        ("http://hooks.example/", "https"),
        ("http://93.184.215.14/", "https"),
        ("ftp://hooks.example/", "https"),
        ("hooks.example/a", "https"),
        ("https:///a", "https"),
        ("https://user:pass@hooks.example/", "password"),
        ("https://hooks.example:99999/", "not a URL"),
        ("https://hooks..example/", "host"),
        ("https://*.example/", "host"),
    ],
)
def test_a_url_that_can_never_work_is_refused_on_saving(url, cause):
    with pytest.raises(ValueError, match=cause):
        AddressGuard().checked_url(url)


def test_a_url_is_saved_as_it_will_be_requested():
    checked = AddressGuard().checked_url(" HTTPS://Bücher.example/a b\r\n?c=é#d")
    assert checked == "https://xn--bcher-kva.example/a%20b%0D%0A?c=%C3%A9"


def test_the_local_stack_allows_loopback_and_no_more():
    guard = AddressGuard(allow_loopback=True)
    assert guard.judge("http", ["::1", "127.0.0.1"]) is None
    assert guard.judge("https", ["127.0.0.1", "10.0.0.1"]) == "address_not_public"


def test_the_handlers_use_the_guard(stack, store, monkeypatch):
    dialled, look_up, connect = [], socket.getaddrinfo, socket.socket.connect

    def resolve(host, port, *more, **options):
        return look_up("127.0.0.1" if host == "127.0.0.1" else "10.0.0.1", port, *more, **options)

    def dial(sock, address):
        if address[0] != "127.0.0.1":
            dialled.append(address)
            raise ConnectionRefusedError
        connect(sock, address)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(socket.socket, "connect", dial)
    store.post("webhooks", {"url": "https://10.0.0.1/", "events": ["*"]}, 400)
    webhook = stack.make_webhook(store, url="https://hooks.example/")
    post = store.post(f"webhooks/{webhook['id']}/test")
    stack.settle()
    assert store.webhook_post(post)["status"]["reason"] == "address_not_public"
    assert dialled == []
