"""Each email that reached a provider, against what its caller asked for."""

from tests.simulation.judge.calls import bare
from tests.simulation.judge.causes import is_suppressed

_FIELDS = {"from", "to", "cc", "bcc", "reply_to", "subject", "text", "html", "tags", "headers"}
# How an email goes, and no part of it.
_FIELDS |= {"stream", "metadata", "configuration_set", "message_id"}


def what_went_is_what_was_asked(ev):
    for name, to in ev.provider_tries:
        ev.require(name in ev.callers.asks, "content", f"nobody asked for {name} {to}", name)
        if (ask := ev.callers.asks.get(name)) and to:
            ev.require(to in ask.addressees, "content", f"{name} went to the stranger {to}", name)
    for email in ev.emails.values():
        # Repeats mostly have the same bytes.
        for call in {call.request.body: call for call in email.tries}.values():
            for part in _wrong_parts(ev, email, call):
                ev.require(False, "content", f"{call.name} had the wrong {part}", *email.names)


def _wrong_parts(ev, email, call):
    ask, fields = email.ask, call.fields
    right = {
        "account": call.account in [account.name for account in ask.shop.accounts.values()],
        "fields": fields.keys() <= _FIELDS and (ask.broadcast_id or "headers" not in fields),
        "sender": bare(fields["from"]) in _senders(ev, email),
        "reply_to": fields.get("reply_to", []) == ask.body.get("reply_to", []),
        "subject": fields["subject"] == ask.subject,
        "body": _has_its_body(ask, fields),
    }
    to = email.row.to[0] if email.row.to[0] in ask.addressees else None
    named = set()
    for field, asked in (("to", [to]), ("cc", ask.body.get("cc", ())), ("bcc", ask.body.get("bcc", ()))):
        # One who is named twice gets one copy.
        wanted = [address for address in dict.fromkeys(asked) if address not in named]
        named.update(asked)
        got = [bare(mailbox) for mailbox in fields.get(field, ())]
        right[field] = got == [address for address in wanted if address in got] and all(
            address in got or (address and is_suppressed(ev, email.row, address, ask.at, call.at, any))
            for address in wanted
        )
    return [part for part, is_right in right.items() if not is_right]


def _senders(ev, email):
    shop, chosen = email.ask.shop, email.ask.body.get("sending_address_id")
    if chosen:
        return [shop.addresses[chosen]]
    # The default is the store's first address that can send.
    stores = ev.states("store", shop.id, email.ask.at, email.revisions[0][0])
    return [
        shop.addresses[next((id for id in shop.addresses if not store.address(id).archived), "main")]
        for store in stores
    ]


def _has_its_body(ask, fields):
    if "text" in ask.body:
        return fields.get("text") == ask.body["text"] and "html" not in fields
    sentences = [sentence.replace("{{ code }}", ask.subject) for sentence in ask.shop.sentences]
    html, text = fields.get("html", ""), fields.get("text", "")
    if ask.broadcast_id:
        link = fields.get("headers", {}).get("List-Unsubscribe", "").strip("<>")
        if not link or f'href="{link}"' not in html or link not in text:
            return False
        html, text = "".join(html.partition("</p>")[:2]), text.partition("\n\n")[0]
    return (html, text) in [(f"<p>{sentence}</p>", sentence) for sentence in sentences]


CHECKS = (what_went_is_what_was_asked,)
