"""Each turn carries those before it, so a long conversation would grow as its square.

In the store and in files, a long history that repeats the rows before it is a pointer to them.
"""

import hashlib
import re
from collections import deque
from collections.abc import Sequence

from ragjudge_core.records.datasets import Sample, Turn
from ragjudge_core.records.scores import Score

MAX_WRITTEN_OUT = 10  # A history of up to this many turns is never shortened.
MAX_POINTED_TO = 100
_POINTER = re.compile(r"\[the (\d{1,3}) turns before this one, [0-9a-f]{12}\]")


class RecentRows:
    """The latest rows, to shorten or restore a history. It needs every row."""

    def __init__(self) -> None:
        self._turns: deque[Turn] = deque(maxlen=MAX_POINTED_TO)

    def shortened(self, sample: Sample) -> Sample:
        history = sample.history
        repeats = len(history) > MAX_WRITTEN_OUT and history == list(self._turns)[-len(history) :]
        self._turns.append(turn_of(sample))
        return sample.replace(history=[Turn(query=_pointer(history))]) if repeats else sample

    def restored(self, sample: Sample) -> Sample:
        if count := pointed_to(sample):
            sample = with_history(sample, list(self._turns)[-count:])
        self._turns.append(turn_of(sample))
        return sample


def turn_of(sample: Sample) -> Turn:
    return Turn(query=sample.query, answer=sample.answer)


def pointed_to(sample: Sample) -> int:
    """Count the rows that the sample's history points to, which is 0 if it is written out."""
    found = len(sample.history) == 1 and _POINTER.fullmatch(sample.history[0].query)
    return int(found[1]) if found else 0


def with_history(sample: Sample, turns: list[Turn]) -> Sample:
    """Put the turns in place of the sample's pointer, if they are the ones that it points to."""
    return sample.replace(history=turns) if sample.history[0].query == _pointer(turns) else sample


def shortened_prompt(score: Score, sample: Sample) -> Score:
    if not score.prompt or len(turns := sample.history) <= MAX_WRITTEN_OUT:
        return score
    return score.replace(prompt=score.prompt.replace(transcript(turns), _pointer(turns)))


def restored_prompt(score: Score, sample: Sample) -> Score:
    if not score.prompt or len(turns := sample.history) <= MAX_WRITTEN_OUT:
        return score
    return score.replace(prompt=score.prompt.replace(_pointer(turns), transcript(turns)))


def transcript(turns: Sequence[Turn]) -> str:
    lines = []
    for turn in turns:
        lines.append(f"User: {turn.query}")
        if turn.answer is not None:
            lines.append(f"Assistant: {turn.answer}")
    return "\n".join(lines)


def _pointer(turns: Sequence[Turn]) -> str:
    digest = hashlib.sha256(transcript(turns).encode()).hexdigest()[:12]
    return f"[the {len(turns)} turns before this one, {digest}]"
