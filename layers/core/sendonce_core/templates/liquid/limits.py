"""What one render may cost."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

MAX_OUTPUT_BYTES = 1_000_000
MAX_LIST = 10_000
# In all of a render's variables together.
MAX_HELD = 4 * MAX_OUTPUT_BYTES
# Counted, so that an honest template gets the same result on a slow machine as on a fast one.
MAX_STEPS = 100_000
# For the few steps that are slow, because their values are large.
MAX_CPU_SECONDS = 2.0
# An event may ask for 50 renders, and must not outlast its function.
MAX_SHARED_CPU_SECONDS = 4.0


class RenderFailed(Exception):
    """Its message is made of our words and the template's names, never of data."""


@dataclass
class _Budget:
    cpu_until: float
    steps: int = 0


@dataclass
class _Allowance:
    seconds: float


_budget: ContextVar[_Budget] = ContextVar("budget")
_allowance: ContextVar[_Allowance] = ContextVar("allowance")


@contextmanager
def shared_allowance() -> Iterator[None]:
    """Bounds the renders inside it together."""
    token = _allowance.set(_Allowance(MAX_SHARED_CPU_SECONDS))
    try:
        yield
    finally:
        _allowance.reset(token)


@contextmanager
def budget() -> Iterator[None]:
    """Bounds one render."""
    allowance, started = _allowance.get(_Allowance(MAX_CPU_SECONDS)), time.thread_time()
    token = _budget.set(_Budget(started + min(MAX_CPU_SECONDS, allowance.seconds)))
    try:
        yield
    finally:
        _budget.reset(token)
        allowance.seconds -= time.thread_time() - started


def step() -> None:
    budget = _budget.get()
    budget.steps += 1
    if budget.steps > MAX_STEPS:
        raise RenderFailed(f"the template takes more than {MAX_STEPS:,} steps")
    if time.thread_time() > budget.cpu_until:
        raise RenderFailed("the template takes too long")


def weight(value: object) -> int:
    """About the length of `value` as text. Counting stops soon after the largest size that is allowed."""
    if isinstance(value, str | range):
        return len(value) + 1
    if isinstance(value, int):
        return value.bit_length() // 3 + 1
    if not isinstance(value, list | tuple | dict):
        return 1
    total = 1
    for item in value.items() if isinstance(value, dict) else value:
        total += weight(item)
        if total > MAX_OUTPUT_BYTES:
            break
    return total
