"""The values that Python programs really pass."""

import io
from datetime import date
from decimal import Decimal
from enum import Enum
from uuid import UUID

import pytest
from django.utils.functional import lazystr

from sendonce import InvalidRequest


class Named(Enum):
    RECEIPT = "receipt"
    DIRECT = "direct_email"


def test_lazy_strings_enums_sets_and_generators_are_sent_as_their_values(stack, store, client):
    id = UUID(int=1)
    texts = {"subject": lazystr("Grüße"), "text": "{{ d }} {{ n }} {{ s | join: '+' }} {{ m.receipt }}"}
    client.templates.create(Named.RECEIPT, {lazystr("en"): texts})
    data = {"d": date(2030, 5, 1), "n": Decimal("1E+3"), "s": {10, 9}, "m": {Named.RECEIPT: id}}
    to = (address for address in [lazystr("mo@buyer.example")])
    sent = client.emails.send(to=to, template=Named.RECEIPT, data=data, order_id=id, idempotency_key=id)
    stack.settle()
    assert (store.inbox[0]["subject"], store.inbox[0]["text"]) == ("Grüße", f"2030-05-01 1000 9+10 {id}")
    found = client.emails.list(to=lazystr("mo@buyer.example"), type=Named.DIRECT, order_id=id)
    assert [email["id"] for email in found] == [sent["id"]]
    assert client.templates.get(Named.RECEIPT)["key"] == "receipt"


@pytest.mark.parametrize(
    "value", [object(), float("nan"), Decimal("Infinity"), "\ud800", io.BytesIO(), {(1, 2): 3}]
)
def test_value_that_json_cannot_hold_is_refused_by_its_field(client, value):
    with pytest.raises(InvalidRequest) as refused:
        client.emails.send(to="mo@buyer.example", template="t", data={"items": [1, value]})
    assert list(refused.value.fields) == ["data.items.1"]


def test_preview_takes_unsaved_texts(client):
    client.templates.create("t", {"en": {"subject": "Saved", "text": "x"}})
    assert client.templates.preview("t", content={"en": {"subject": "New", "text": "x"}})["subject"] == "New"
    assert client.templates.preview("t")["subject"] == "Saved"
