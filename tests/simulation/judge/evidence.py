"""A run's records, brought together for each message."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

from sendonce_core.rules.durations import SECOND
from tests.simulation.outside import SECRET
from tests.simulation.weather import MAX_SKEW

# Two containers' clocks can differ by this.
SKEW = 2 * MAX_SKEW
# A write can follow the read that it was decided on by a function's lifetime, and land a little later still.
LIFETIME = 50 * SECOND


@dataclass
class Message:
    """An email or a post: each revision of its row as (time, row), and the calls that carried it."""

    revisions: list
    tries: list
    names: tuple

    @property
    def row(self):
        return self.revisions[-1][1]

    def first(self, *statuses):
        """The first revision with one of the statuses."""
        return next(((at, row) for at, row in self.revisions if row.status in statuses), (None, None))


class Evidence:
    def __init__(self, world, callers, punctual=False):
        self.world, self.callers, self.punctual = world, callers, punctual
        self.require = world.require
        # By the ask's name and, where an ask makes an email for each address, that address.
        self.provider_tries = defaultdict(list)
        for each in world.providers.tries:
            name = each.fields["subject"].removeprefix(SECRET)
            self.provider_tries[identity(name, each.fields["to"][0])].append(each)
        broadcasts = {ask.broadcast_id: ask.name for ask in callers.asks.values()}
        self.emails, self.emails_by_identity = {}, defaultdict(list)
        for (_, id), revisions in world.revisions["email"].items():
            row = revisions[0][1]
            name, to = identity(row.order_id or broadcasts[row.broadcast_id], row.to[0])
            tries = self.provider_tries.get((name, to), [])
            self.emails[id] = Message(revisions, tries, (id, f"{name} {to}"))
            self.emails_by_identity[name, to].append(self.emails[id])
        self.suppression_ids = {
            (row.store_id, row.email, row.type): row.id
            for [(_, row), *_] in world.revisions["suppression"].values()
        }
        self.endpoint_tries = defaultdict(list)
        for each in world.endpoints.tries:
            self.endpoint_tries[each.request.headers["webhook-id"]].append(each)
        self.posts = {
            id: Message(revisions, self.endpoint_tries.get(revisions[0][1].first_post_id or id, []), (id,))
            for (_, id), revisions in world.revisions["post"].items()
        }

    def states(self, kind, store_id, start, end, id=""):
        """Each revision of a row that stood at some moment from `start` to `end`. None is for no row."""
        revisions = [(0, None), *self.world.revisions[kind].get((store_id, id), ()), (float("inf"), None)]
        return [row for (since, row), (until, _) in pairwise(revisions) if since <= end and until >= start]

    def listed(self, shop, path, **query):
        items, query = [], {"limit": "100", **query}
        while True:
            page = self.callers.admin(shop, "GET", path, query=query)
            items += page["items"]
            if page["cursor"] is None:
                return items
            query["cursor"] = page["cursor"]


def identity(name, to):
    return name, "" if name.startswith("send") else to.lower()
