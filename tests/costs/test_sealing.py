import base64
import os

import pytest

from sendonce_core.rules.records.stores import Store


@pytest.mark.parametrize(
    ("plain", "share"),
    [(base64.b64encode(os.urandom(300_000)), 0.77), (b"<td>Maidenhair fern</td>" * 20_000, 0.02)],
    ids=["attachment", "markup"],
)
def test_large_content_is_compressed_and_opens_again(stack, store, plain, share):
    vault, row = stack.runtime.vault, stack.runtime.table.get(Store.key_for(store.id))

    sealed = vault.seal(row, "test", plain)

    assert len(sealed) < share * len(plain)
    assert vault.open(row, "test", sealed) == plain
