"""Every time is epoch milliseconds, and every duration is a multiple of these."""

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR


def round_up(at: int, unit: int) -> int:
    return -(-at // unit) * unit


def doubling(first: int, times: int, longest: int) -> int:
    return min(first << min(times, 32), longest)
