from sendonce_core import listing
from tests.support.harness import DAY, HOUR, MINUTE


def ids(records):
    return [record["id"] for record in records]


def test_filters_combine(stack, store):
    store.script(status=422, to="bad@buyer.example")
    sends = {
        "plain": {},
        "order": {"order_id": 41},
        "resend": {"order_id": 41, "type": "receipt_resend", "to": "ann@buyer.example"},
        "copied": {"to": "ann@buyer.example", "bcc": "MO@buyer.example"},
        "refused": {"to": "bad@buyer.example", "order_id": 42},
    }
    names = {}
    for name, fields in sends.items():
        names[store.send(**fields)["id"]] = name
        stack.advance(1)

    def found(**filters):
        return [names[id] for id in ids(store.all("outgoing-emails", **filters))]

    assert found() == ["refused", "copied", "resend", "order", "plain"]
    assert found(to="Mo@Buyer.example ") == ["copied", "order", "plain"]
    assert found(order_id=41) == ["resend", "order"]
    assert found(order_id=41, to="ann@buyer.example") == found(type="receipt_resend") == ["resend"]
    assert found(status="not_sent") == found(status="not_sent", order_id=42) == ["refused"]
    assert found(status="sent", to="ann@buyer.example") == ["copied", "resend"]
    assert found(status="sent", order_id=42) == found(broadcast_id="none") == []


def test_cursors_give_each_email_once_while_new_ones_arrive(store):
    batch = [{"from": "hello@fern.example", "to": "mo@buyer.example", "subject": "s", "text": "t"}] * 30
    made = ids(store.post("/emails/batch", batch)["data"])
    pages = [store.get("outgoing-emails", limit=10)]
    while pages[-1]["cursor"]:
        store.send()
        pages.append(store.get("outgoing-emails", limit=10, cursor=pages[-1]["cursor"]))

    seen = [item for page in pages for item in page["items"]]
    assert (len(pages), sorted(ids(seen))) == (3, sorted(made))
    assert [item["created_at"] for item in seen] == sorted(
        (item["created_at"] for item in seen), reverse=True
    )


def test_a_filtered_page_that_examined_its_share_is_short_and_has_a_cursor(stack, store, monkeypatch):
    monkeypatch.setattr(listing, "MAX_EXAMINED", 5)
    wanted = store.send(type="customer_sign_in")
    stack.advance(1)
    for _ in range(7):
        store.send()
    first = store.get("outgoing-emails", type="customer_sign_in")
    second = store.get("outgoing-emails", type="customer_sign_in", cursor=first["cursor"])
    assert (first["items"], ids(second["items"]), second["cursor"]) == ([], [wanted["id"]], None)


def test_a_finished_email_is_gone_30_days_after_it_finished(stack, store):
    email = store.send(cc="ann@buyer.example", order_id=1, send_at=stack.clock.now() + DAY * 1000)
    stack.advance(31 * DAY - HOUR)
    assert ids(store.all("outgoing-emails", to="ann@buyer.example")) == [email["id"]]
    stack.advance(HOUR + 5 * MINUTE)

    store.get(f"outgoing-emails/{email['id']}", 404)
    assert store.all("outgoing-emails") == store.all("outgoing-emails", order_id=1) == []
    assert stack.places_holding("buyer.example") == []
