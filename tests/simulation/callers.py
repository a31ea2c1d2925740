"""The applications and admins that use the API, and their own record of what they asked and were told."""

import base64
import itertools
from dataclasses import dataclass, field

import msgspec

from sendonce_core.rules.durations import SECOND
from tests.simulation.outside import BACKUP, REPORT_SECRET, ROLE, SECRET

# Too long for a float, so it shows whether numbers arrive digit for digit.
LONG_NUMBER = 7615917337495251231


PATHS = {"first": "email-provider", "backup": "email-provider/backup"}


@dataclass
class Account:
    """An account at a provider, through all its changes of key and type. A borrower has the platform's."""

    # Its owner's name, with `BACKUP` after it for a second account.
    name: str
    type: str = ""
    rate: int = 0
    api_key: str = ""
    # From when to when each request to connect or disconnect it ran.
    key_changes: list = field(default_factory=list)
    # The time of each request that has its holds probed at once.
    probes_asked_at: list = field(default_factory=list)


@dataclass
class Shop:
    id: str
    name: str
    # By role.
    accounts: dict = field(default_factory=dict)
    # By webhook id, every secret that it was given.
    secrets: dict = field(default_factory=dict)
    # By id, in the order of their making.
    addresses: dict = field(default_factory=dict)
    # Each text that its template has had.
    sentences: list = field(default_factory=list)

    @property
    def first(self):
        return self.accounts["first"]

    def borrows(self, role):
        return role in self.accounts and self.accounts[role].name == "platform" != self.name


@dataclass
class Ask:
    """A send, an event or a broadcast. Its name is in its emails' subject, which is how they are recognised."""

    name: str
    shop: Shop
    at: int
    body: dict
    # The 2xx answers, as (status, body). Publishing to the events queue counts as one.
    answers: list = field(default_factory=list)
    # When each repeat of the event with `redo_not_sent` began.
    redos: list = field(default_factory=list)
    broadcast_id: str | None = None
    # When the API last turned it down, because the sender was not granted.
    refused_at: int = 0
    # When someone began to ask for the broadcast to be halted, and when the API said that it was.
    halt_asked_at: float = float("inf")
    halted_at: float = float("inf")

    @property
    def subject(self):
        return f"{SECRET}{self.name}"

    @property
    def sends_again(self):
        return self.body.get("if_unsure") == "send_again"

    @property
    def addressees(self):
        """Each gets an email of their own."""
        to = self.body["to"] if "to" in self.body else [email["to"] for email in self.body["emails"]]
        return [to] if isinstance(to, str) else to


class Callers:
    def __init__(self, world):
        self.asks = {}
        self.shops = []
        self._world, self._chance = world, world.chance
        self._numbers = itertools.count()

    def open_shop(self, name, provider="resend", rate=10):
        id = name if name == "platform" else self.insist("POST", "/v1/stores", {"name": name})["id"]
        shop = Shop(id, name)
        self.shops.append(shop)
        self._world.store_ids[name] = id
        self.connect(shop, provider, rate)
        if provider == "platform":
            self.grant(shop, f"{name}.example")
        self.add_address(shop, "main", f"hello@{name}.example")
        content = self.new_template(shop, "Your code is {{ code }}.")
        self.admin(shop, "POST", "email-templates", {"id": "code", "key": "code", "content": content})
        return shop

    def add_address(self, shop, id, email):
        shop.addresses[id] = email
        self.admin(shop, "POST", "email-addresses", {"id": id, "email": email})

    def grant(self, shop, domain):
        self.admin(shop, "POST", "sending-domains", {"id": domain.replace(".", "-"), "name": domain})

    def withdraw(self, shop, domain):
        path = f"/v1/stores/{shop.id}/sending-domains/{domain.replace('.', '-')}"
        self._world.request("DELETE", path)

    def new_template(self, shop, sentence):
        shop.sentences.append(sentence)
        return {"en": {"subject": "{{ code }}", "html": f"<p>{sentence}</p>"}}

    def check(self, shop, role="first"):
        shop.accounts[role].probes_asked_at.append(self._world.loop.now)
        return self._world.request("POST", f"/v1/stores/{shop.id}/{PATHS[role]}/check")[1]

    def disconnect(self, shop, role="first"):
        started_at = self._world.loop.now
        self._world.request("DELETE", f"/v1/stores/{shop.id}/{PATHS[role]}")
        shop.accounts[role].key_changes.append((started_at, self._world.loop.now))

    def connect(self, shop, type, rate=10, role="first"):
        """With a new key. The platform's own store must have been opened first, for others to borrow from."""
        body, started_at = {"type": type}, self._world.loop.now
        if type == "platform":
            shop.accounts[role] = self.shops_by_name["platform"].first
            self.admin(shop, "POST", PATHS[role], body)
            return
        account = shop.accounts.setdefault(role, Account(shop.name + BACKUP * (role == "backup")))
        account.type, account.rate = type, rate
        account.api_key = ROLE if type == "ses" else f"re_{SECRET}_{account.name}_{next(self._numbers)}"
        credentials = {
            "ses": {},
            "smtp": {"host": "smtp.invalid", "port": 587, "username": account.api_key, "password": SECRET},
        }.get(type, {"api_key": account.api_key, "report_secret": REPORT_SECRET})
        body |= {**credentials, "rate_per_second": rate}
        self.admin(shop, "POST", PATHS[role], body)
        account.key_changes.append((started_at, self._world.loop.now))

    def reconnect(self, shop, role="first"):
        account = shop.accounts[role]
        self.connect(shop, "platform" if shop.borrows(role) else account.type, account.rate, role)

    @property
    def shops_by_name(self):
        return {shop.name: shop for shop in self.shops}

    def add_webhook(self, shop, id, events):
        url = f"https://hooks.example/{shop.name}/{id}"
        body = {"id": id, "url": url, "events": events, "secret": self.new_secret(shop, id)}
        self.admin(shop, "POST", "webhooks", body | {"headers": {"x-token": SECRET}})

    def new_secret(self, shop, webhook_id):
        secret = "whsec_" + base64.b64encode(self._chance.randbytes(24)).decode()
        shop.secrets.setdefault(webhook_id, []).append(secret)
        return secret

    def admin(self, shop, method, path, body=None, **options):
        return self.insist(method, f"/v1/stores/{shop.id}/{path}", body, **options)

    def insist(self, method, path, body=None, query=None, patient=()):
        """Repeat a request until it is answered, and not with a status in `patient`."""
        while True:
            status, answer = self._world.request(method, path, body, query)
            if self._is_answer(status, answer, path, patient):
                return answer

    def send(self, shop, to, *, keyed=False, large=False, **fields):
        """As a careful caller: one that got no answer asks again only if that is safe."""
        while True:
            ask = self._ask("send", shop)
            content = {"subject": ask.subject, "text": ask.subject + self._padding(large)}
            if "template" in fields:
                content = {"data": {"code": ask.subject}}
            ask.body = {"to": to, "order_id": ask.name, **content, **fields}
            while not self.post_send(ask, keyed) and keyed:
                pass
            # Under an intent the next request may have other content, as a new sign-in code has.
            if ask.answers or ask.refused_at or "intent" not in fields:
                return ask

    def post_send(self, ask, keyed):
        headers = {"idempotency-key": ask.name} if keyed else {}
        return self._post(ask, "outgoing-emails", headers)

    def event(self, shop, to, *, by_queue=False, large=False, slow=False):
        ask = self._ask("event", shop)
        ask.body = {
            "id": ask.name,
            "type": "order.paid",
            "order_id": ask.name,
            "data": {"code": ask.subject, "number": LONG_NUMBER, "more": self._padding(large)},
            "emails": [{"template": "code", "to": address} for address in to],
        }
        if slow:
            ask.body["data"]["render_ms"] = 2 * SECOND
        self.post_event(ask, by_queue)
        return ask

    def redo(self, ask, by_queue=False):
        ask.redos.append(self._world.loop.now)
        self.post_event(ask, by_queue, redo_not_sent=True)

    def post_event(self, ask, by_queue, **options):
        if by_queue:
            self._world.cloud.publish_event(
                msgspec.json.encode(ask.body | options | {"store_id": ask.shop.id}).decode()
            )
            ask.answers.append((202, None))
        while not by_queue and not self._post(ask, "events", **options):
            pass

    def broadcast(self, shop, to, **sending):
        ask = self._ask("broadcast", shop)
        ask.body = {"to": to, **sending}
        made = self.admin(shop, "POST", "broadcasts", {"template": "code", "data": {"code": ask.subject}})
        ask.broadcast_id, path = made["id"], f"broadcasts/{made['id']}"
        # The two uploads overlap by one address.
        for part in (to[: len(to) // 2 + 1], to[len(to) // 2 :]):
            self.admin(shop, "POST", f"{path}/recipients", {"recipients": [{"to": each} for each in part]})
        ask.answers.append((202, self.admin(shop, "POST", f"{path}/send", sending, patient=(409,))))
        shop.first.probes_asked_at.append(self._world.loop.now)
        return ask

    def halt(self, ask):
        ask.halt_asked_at = self._world.loop.now
        if self.admin(ask.shop, "POST", f"broadcasts/{ask.broadcast_id}/halt")["status"] == "halted":
            ask.halted_at = self._world.loop.now

    def _ask(self, kind, shop):
        # The last letter keeps one name from being the start of another.
        ask = Ask(f"{kind}{next(self._numbers)}x", shop, self._world.loop.now, {})
        self.asks[ask.name] = ask
        return ask

    def _post(self, ask, path, headers=None, **options):
        status, answer = self._world.request(
            "POST", f"/v1/stores/{ask.shop.id}/{path}", ask.body | options, None, headers
        )
        self._world.trace.note("caller", "is told", f"{ask.name} {status} {(answer or {}).get('id')}")
        if status == 400 and "has not granted" in str(answer):
            ask.refused_at = self._world.loop.now
            return True
        if self._is_answer(status, answer, path, ()):
            ask.answers.append((status, answer))
            return True
        return False

    def _is_answer(self, status, answer, path, patient):
        if status in (None, 503, *patient):
            self._world.loop.sleep(self._chance.randint(10, 5 * SECOND))
            return False
        assert status < 300, f"{path} refused a good request: {answer}"
        return True

    def _padding(self, large):
        """Enough, once compressed, to go to the bucket."""
        return " " + base64.b64encode(self._chance.randbytes(9000)).decode() if large else ""
