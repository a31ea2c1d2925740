"""Webhook URLs and SMTP hosts come from stores, and must not reach what only the deployment can reach."""

import re
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from socket import inet_aton

import msgspec
from urllib3.exceptions import LocationParseError
from urllib3.util import parse_url

# All public IPv6 addresses are here. Mapped, compatible and NAT64 forms of IPv4 addresses are not.
_GLOBAL_UNICAST = ip_network("2000::/3")
# Not every Python version knows these as special: protocol assignments (Teredo among them), 6to4 and its
# relays, and documentation.
_SPECIAL = [ip_network(n) for n in ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16", "3fff::/20")]
_HOST_NAME = re.compile(r"(?=.{1,254}$)([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}\.?")


class AddressGuard(msgspec.Struct, frozen=True):
    allow_loopback: bool = False

    def judge(self, scheme: str, addresses: Sequence[str]) -> str | None:
        """Why a host with these addresses must not be dialled, if so."""
        parsed = [ip_address(address) for address in addresses]
        if self.allow_loopback and all(address.is_loopback for address in parsed):
            return None
        if not all(map(_is_public, parsed)):
            return "address_not_public"
        return None if scheme == "https" else "https_required"

    def check_host(self, host: str) -> bool:
        """Whether it is loopback, where that is allowed. Raises ValueError for what is wrong without a look-up."""
        literal = _literal_address(host.rstrip("."))
        if literal is None and not _HOST_NAME.fullmatch(host):
            raise ValueError("is not a name or an address")
        if literal and self.judge("https", [literal]):
            raise ValueError("must point at a public address")
        return literal is not None and ip_address(literal).is_loopback

    def checked_url(self, url: str) -> str:
        """The URL as it will be requested. Raises ValueError for what is wrong without a look-up."""
        try:
            parts = parse_url(url.strip())
        except LocationParseError:
            raise ValueError("not a URL") from None
        if parts.scheme not in ("http", "https") or not parts.host or parts.port == 0:
            raise ValueError("must be a whole URL that starts with https://")
        if parts.auth is not None:
            raise ValueError("cannot hold a user name or password; put credentials in headers")
        literal = _literal_address(parts.host.strip("[]").rstrip("."))
        if literal is None and not _HOST_NAME.fullmatch(parts.host):
            raise ValueError("its host is not a name or an address")
        refusal = self.judge(parts.scheme, [literal]) if literal else None
        if refusal == "address_not_public":
            raise ValueError("must point at a public address")
        if refusal or (literal is None and parts.scheme != "https"):
            raise ValueError("must start with https://")
        return parts._replace(fragment=None).url


def _literal_address(host: str) -> str | None:
    if host == "localhost" or host.endswith(".localhost"):
        return "127.0.0.1"
    with suppress(ValueError):
        return str(ip_address(host))
    # Resolvers also read forms such as 2130706433 and 0x7f.1.
    with suppress(OSError, ValueError):
        return str(IPv4Address(inet_aton(host)))
    return None


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in net for net in _SPECIAL)
