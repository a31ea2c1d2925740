"""What goes wrong inside AWS: by chance, or at one chosen call."""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple


class Mishap(Enum):
    KILLED_BEFORE = "killed before the call"
    KILLED_AFTER = "killed after the call"
    KILLED_DURING = "killed, and the call lands later"
    ANSWER_LOST = "answer lost, so botocore repeats the call"
    ANSWER_NEVER_COMES = "carried out, but every attempt times out"
    THROTTLED = "throttled on every attempt"
    PARTLY_DONE = "part of the batch left undone"


KILLS = (Mishap.KILLED_BEFORE, Mishap.KILLED_AFTER, Mishap.KILLED_DURING)


class Call(NamedTuple):
    function: str
    operation: str
    # How many calls its invocation had made before it.
    position: int
    # How many writes there had been, to rows other than pumps.
    progress: int


@dataclass
class Weather:
    """Rates are chances for each call, wake-up or index change. The defaults are a perfect AWS."""

    mishaps: float = 0
    kinds: tuple[Mishap, ...] = tuple(Mishap)
    stalls: float = 0
    dropped: float = 0
    doubled: float = 0
    delayed: float = 0
    longest_index_lag: int = 0
    clock_skew: int = 0
    # Whether the queues wait a moment for more messages, and always deliver as many together as they may.
    full_batches: bool = False
    # The first call whose line in the trace holds this text takes long on its way.
    stalled: str | None = None

    @classmethod
    def storm(cls, chance):
        """Each seed leaves out some kinds of trouble, so that the others are not drowned out."""
        return cls(
            mishaps=chance.choice([0, 0.005, 0.02, 0.02, 0.06]),
            kinds=tuple(chance.sample(list(Mishap), chance.randint(2, len(Mishap)))),
            stalls=chance.choice([0, 0.01, 0.05]),
            dropped=chance.choice([0, 0, 0.02, 0.02, 0.2, 0.2, 1]),
            doubled=chance.choice([0, 0.1, 0.4]),
            delayed=chance.choice([0, 0.05, 0.2]),
            longest_index_lag=chance.choice([20, 2_000, 30_000, 200_000]),
            clock_skew=chance.choice([0, MAX_SKEW]),
        )

    def mishap(self, chance, call):
        return chance.choice(self.kinds) if chance.random() < self.mishaps else None


MAX_SKEW = 200


class Scripted(Weather):
    """A perfect AWS, but for the mishaps in `plan`, which names calls by their number."""

    def __init__(self, plan):
        super().__init__()
        self.plan = plan
        self.calls = []

    def mishap(self, chance, call):
        self.calls.append(call)
        return self.plan.get(len(self.calls) - 1)
