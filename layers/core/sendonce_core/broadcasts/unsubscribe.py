"""Unsubscribe links. One holds its address sealed, so it needs no record and works after cleanup."""

import base64
import html
import re
from dataclasses import replace

from sendonce_core.aws.vault import CannotOpen
from sendonce_core.rules.errors import not_found
from sendonce_core.rules.ids import url_safe
from sendonce_core.rules.records.stores import Store
from sendonce_core.runtime import Runtime
from sendonce_core.templates.rendering import Rendered
from sendonce_core.templates.texts import choose_language

_PURPOSE = "unsubscribe"
_LABELS = {
    "en": "Unsubscribe",
    "de": "Abmelden",
    "es": "Darse de baja",
    "fr": "Se désabonner",
    "it": "Annulla l'iscrizione",
    "nl": "Afmelden",
    "pl": "Wypisz się",
    "pt": "Cancelar subscrição",
}


def unsubscribe_url(rt: Runtime, store: Store, base_url: str, address: str) -> str:
    token = url_safe(rt.vault.seal(store, _PURPOSE, address.lower().encode()))
    return f"{base_url}/unsubscribe/{store.store_id}/{token}"


def address_in(rt: Runtime, store: Store, token: str) -> str:
    try:
        sealed = base64.urlsafe_b64decode(token + "==")
        if url_safe(sealed) == token:
            return rt.vault.open(store, _PURPOSE, sealed).decode()
    except (ValueError, CannotOpen):
        pass
    raise not_found("unsubscribe link")


def one_click_headers(url: str) -> dict[str, str]:
    """RFC 8058."""
    return {"List-Unsubscribe": f"<{url}>", "List-Unsubscribe-Post": "List-Unsubscribe=One-Click"}


def with_footer(rendered: Rendered, url: str) -> Rendered:
    """Add the link to each part that lacks it."""
    label = _LABELS[choose_language(_LABELS, rendered.language, "en") or "en"]
    text = rendered.text if url in rendered.text else f"{rendered.text}\n\n{label}: {url}"
    page = rendered.html
    if page is not None and html.escape(url) not in page:
        footer = f'<p style="font-size:12px"><a href="{html.escape(url)}">{html.escape(label)}</a></p>'
        ends = [match.start() for match in re.finditer("</body", page, re.IGNORECASE)] or [len(page)]
        page = page[: ends[-1]] + footer + page[ends[-1] :]
    return replace(rendered, html=page, text=text)
