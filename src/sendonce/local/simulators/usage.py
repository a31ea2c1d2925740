"""What each team has used of its rate and its quotas. Days and months are UTC's."""

import time
from collections import Counter

Headers = list[tuple[str, str]]


class Usage:
    def __init__(self) -> None:
        self._seconds: dict[str, tuple[int, int]] = {}
        self._recipients: Counter[tuple[str, str]] = Counter()

    def count_call(self, team: str, rate: int, now: int) -> tuple[bool, Headers]:
        """Whether the call is within the rate, and the headers that say so."""
        second, used = self._seconds.get(team, (0, 0))
        used = used + 1 if second == now // 1000 else 1
        self._seconds[team] = now // 1000, used
        headers = {"ratelimit-limit": rate, "ratelimit-remaining": max(0, rate - used), "ratelimit-reset": 1}
        if used > rate:
            headers["retry-after"] = 1
        return used <= rate, [(name, str(value)) for name, value in headers.items()]

    def count_recipients(self, team: str, count: int, now: int) -> None:
        for period in _periods(now).values():
            self._recipients[team, period] += count

    def recipients(self, team: str, now: int) -> dict[str, int]:
        """By `monthly` and `daily`."""
        return {quota: self._recipients[team, period] for quota, period in _periods(now).items()}


def _periods(now: int) -> dict[str, str]:
    day = time.strftime("%Y-%m-%d", time.gmtime(now // 1000))
    return {"monthly": day[:-3], "daily": day}
