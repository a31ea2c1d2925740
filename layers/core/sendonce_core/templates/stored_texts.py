"""Reading and writing the stored versions of templates' texts."""

from functools import lru_cache

import msgspec

from sendonce_core.rules import ids
from sendonce_core.rules.errors import SendonceError, invalid, too_large
from sendonce_core.rules.records.stores import Store, Template, TemplateText
from sendonce_core.runtime import Runtime
from sendonce_core.templates.texts import Texts

# What fits an item, with room for what a broadcast adds to its copy.
MAX_SEALED_BYTES = 350_000


def find_template(store: Store, key_or_id: str, field: str = "template") -> Template:
    template = store.template(key_or_id)
    if template is None:
        raise invalid(field, "this store has no template with that key or id")
    return template


def save_texts(rt: Runtime, store: Store, texts: Texts) -> str:
    row = TemplateText(store_id=store.store_id, id=ids.new_id())
    plain = msgspec.json.encode(texts)
    sealed = rt.vault.seal(store, str(row.key), plain)
    if len(sealed) > MAX_SEALED_BYTES:
        raise too_large(
            "content", f"is over {MAX_SEALED_BYTES:,} bytes when compressed; link to large images"
        )
    rt.table.put_if_unchanged(row.but(content=sealed))
    return row.id


def load_texts(rt: Runtime, store: Store, template: Template) -> Texts:
    texts = _cached(store.seed, template.version)
    if not texts:
        row = rt.table.get(TemplateText.key_for(store.store_id, template.version))
        if row is None or row.content is None:
            raise SendonceError(f"the texts of template {template.id} are gone")
        texts.update(msgspec.json.decode(rt.vault.open(store, str(row.key), row.content), type=Texts))
    return texts


@lru_cache(maxsize=32)
def _cached(store_seed: str, version: str) -> Texts:
    """The place where a version's texts are kept, once they have been read."""
    return {}
