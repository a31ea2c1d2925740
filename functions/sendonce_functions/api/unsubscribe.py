"""The unsubscribe link. Only a POST unsubscribes: mail scanners GET every link that they see."""

import base64
import hashlib
from html import escape

from aws_lambda_powertools.event_handler import Response

from sendonce_core.broadcasts.unsubscribe import address_in
from sendonce_core.rules.errors import Rejected, not_found
from sendonce_core.rules.records.stores import Store, could_be_store
from sendonce_core.runtime import Runtime
from sendonce_core.stores.suppressions import suppress
from sendonce_functions.api.calls import PUBLIC
from sendonce_functions.api.resolver import Resource
from sendonce_functions.wiring import runtime

PATH = "/unsubscribe/<store_id>/<token>"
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


def _page(title: str, text: str, form: str = "", status: int = 200) -> Response[str]:
    html = (
        f'<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{escape(title)}</title>'
        f'<meta name="viewport" content="width=device-width, initial-scale=1"><style>{_STYLE}</style></head>'
        f"<body><main><h1>{escape(title)}</h1><p>{escape(text)}</p>{form}</main></body></html>"
    )
    return Response(status, "text/html; charset=utf-8", html, _HEADERS)


def _error_page(error: Rejected) -> Response[str]:
    if error.status == 404:
        return _page(
            "This link is not valid", "Open the link from the email again, with nothing cut off.", status=404
        )
    return _page("That did not work", "Please try again in a moment.", status=error.status)


router = Resource(_error_page)


def _reader(rt: Runtime, store_id: str, token: str) -> tuple[Store, str]:
    store = rt.table.get(Store.key_for(store_id)) if could_be_store(store_id) else None
    if store is None:
        raise not_found("unsubscribe link")
    return store, address_in(rt, store, token)


@router.get(PATH, security=PUBLIC)
def confirm_unsubscribe(store_id: str, token: str) -> Response[str]:
    """Show a page that asks for confirmation. Changes nothing."""
    store, address = _reader(runtime(), store_id, token)
    form = '<form method="post"><button name="List-Unsubscribe" value="One-Click">Unsubscribe</button></form>'
    return _page(f"Unsubscribe from {store.name}", f"Stop sending newsletters and offers to {address}?", form)


@router.post(PATH, security=PUBLIC)
def unsubscribe(store_id: str, token: str) -> Response[str]:
    """Unsubscribe, in one click as RFC 8058 has it."""
    rt = runtime()
    store, address = _reader(rt, store_id, token)
    suppress(rt, store.store_id, address, "unsubscribe")
    text = (
        f"{store.name} will send no more newsletters to {address}. Receipts and sign-in codes still arrive."
    )
    return _page("You are unsubscribed", text)
