"""TLS contexts that connections share, because loading the authorities costs far more than a handshake."""

import ssl
import threading
from functools import cache

from urllib3.util import create_urllib3_context

_loading = threading.Lock()


def trusting(authorities: str) -> ssl.SSLContext:
    """`authorities` is the path of a bundle of certificates."""
    # A batch's threads all connect at once, and a cache alone would let each of them load it.
    with _loading:
        return _loaded(authorities)


def for_mail(authorities: str | None) -> ssl.SSLContext:
    """Not the context of HTTP, on which urllib3 announces HTTP in each handshake. None trusts the system's."""
    with _loading:
        return _loaded_for_mail(authorities)


@cache
def _loaded_for_mail(authorities: str | None) -> ssl.SSLContext:
    return ssl.create_default_context(cafile=authorities)


@cache
def _loaded(authorities: str) -> ssl.SSLContext:
    context = create_urllib3_context()
    context.load_verify_locations(authorities)
    return context
