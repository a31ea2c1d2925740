"""The judge cannot see holds from outside. So it works out, from an account's answers, when one may have stood."""

from collections import Counter
from dataclasses import dataclass, field

from sendonce_core.rules.durations import HOUR, MINUTE, SECOND
from tests.simulation.judge.calls import ACCEPTED, KEY, QUOTA, RATE, SENDER, UNCLEAR, UNREACHED, bare

# A call that leaves this long after an answer came was made in the knowledge of it.
HEARD = 2 * SECOND
DOWN = "down"
# No simulated provider asks for more than 20 seconds. A probe that hangs takes 15 more.
LONGEST_SILENCE = {RATE: 20 * SECOND, DOWN: HOUR + MINUTE} | dict.fromkeys((KEY, QUOTA, SENDER), 16 * MINUTE)


@dataclass
class Spell:
    kind: str
    sender: str | None
    start: int
    end: float = float("inf")
    last_answer: int = 0
    answers: Counter = field(default_factory=Counter)

    @property
    def may_hold(self):
        return self.kind != DOWN or self.answers[UNREACHED] >= 2 or self.answers[UNCLEAR] >= 5


def spells_in(calls, calm_from):
    spells, standing = [], {}
    for call in calls:
        kind, sender = DOWN if call.about in (UNCLEAR, UNREACHED) else call.about, bare(call.fields["from"])
        for name, spell in list(standing.items()):
            ends_it = (
                kind != DOWN if spell.kind == DOWN else kind == ACCEPTED and spell.sender in (None, sender)
            )
            # In a storm, the sender that got the good answer may have died of it.
            if ends_it and call.at > max(spell.last_answer + HEARD, calm_from) and not call.is_late:
                standing.pop(name).end = call.answered_at
        if kind == RATE:
            spells.append(Spell(RATE, None, call.at, call.answered_at + LONGEST_SILENCE[RATE]))
        elif kind in LONGEST_SILENCE:
            name = kind, sender if kind == SENDER else None
            if name not in standing:
                standing[name] = Spell(*name, call.at)
                spells.append(standing[name])
            standing[name].last_answer = max(standing[name].last_answer, call.answered_at)
            standing[name].answers[call.about] += 1
    return [spell for spell in spells if spell.may_hold]
