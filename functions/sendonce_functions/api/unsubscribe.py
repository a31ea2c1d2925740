"""The unsubscribe link. Only a POST unsubscribes: mail scanners GET every link that they see."""

import base64
import hashlib
from html import escape

from sendonce_core.broadcasts.unsubscribe import address_in
from sendonce_core.rules.errors import Rejected, not_found
from sendonce_core.rules.records.stores import Store, could_be_store
from sendonce_core.stores.suppressions import suppress
from sendonce_functions.api.routing import Request, route
from sendonce_functions.http import Response

PATH = "/unsubscribe/{store_id}/{token}"
_STYLE = (
    ":root{color-scheme:light dark}body{font:1.125rem/1.5 system-ui,sans-serif;max-width:32rem;margin:3rem auto;"
    "padding:0 1rem;overflow-wrap:anywhere}button{font:inherit;padding:.6rem 1.4rem;cursor:pointer}"
)
_STYLE_HASH = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()
_HEADERS = {
    "Content-Security-Policy": f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; form-action 'self'; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Robots-Tag": "noindex",
}


def _page(title: str, text: str, form: str = "", status: int = 200) -> Response:
    html = (
        f'<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{escape(title)}</title>'
        f'<meta name="viewport" content="width=device-width, initial-scale=1"><style>{_STYLE}</style></head>'
        f"<body><main><h1>{escape(title)}</h1><p>{escape(text)}</p>{form}</main></body></html>"
    )
    return Response(html, status, "text/html; charset=utf-8", _HEADERS)


def _error_page(error: Rejected) -> Response:
    if error.status == 404:
        return _page(
            "This link is not valid", "Open the link from the email again, with nothing cut off.", status=404
        )
    return _page("That did not work", "Please try again in a moment.", status=error.status)


def _reader(request: Request, store_id: str, token: str) -> tuple[Store, str]:
    store = request.rt.table.get(Store.key_for(store_id)) if could_be_store(store_id) else None
    if store is None:
        raise not_found("unsubscribe link")
    return store, address_in(request.rt, store, token)


@route("GET", PATH, "public", errors=_error_page)
def confirm_unsubscribe(request: Request, store_id: str, token: str) -> Response:
    """Show a page that asks for confirmation. Changes nothing."""
    store, address = _reader(request, store_id, token)
    form = '<form method="post"><button name="List-Unsubscribe" value="One-Click">Unsubscribe</button></form>'
    return _page(f"Unsubscribe from {store.name}", f"Stop sending newsletters and offers to {address}?", form)


@route("POST", PATH, "public", errors=_error_page)
def unsubscribe(request: Request, store_id: str, token: str) -> Response:
    """Unsubscribe, in one click as RFC 8058 has it."""
    store, address = _reader(request, store_id, token)
    suppress(request.rt, store.store_id, address, "unsubscribe")
    text = (
        f"{store.name} will send no more newsletters to {address}. Receipts and sign-in codes still arrive."
    )
    return _page("You are unsubscribed", text)
