"""Which rows of two runs are the same question."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ragjudge_core.store.datasets import Key

Numbers = NDArray[np.intp]
UNPAIRED = -1


@dataclass(frozen=True)
class Pairing:
    """Pairs are numbered from 0. A repeated question puts several rows of a run in one pair."""

    baseline: Numbers  # The pair of each position, or UNPAIRED.
    candidate: Numbers
    clusters: Numbers  # Of each pair. The turns of a conversation share one.

    @property
    def size(self) -> int:
        return len(self.clusters)

    def first_rows(self, side: Numbers) -> Numbers:
        """For each pair, the first position on this side."""
        pairs, positions = np.unique(side, return_index=True)
        first: Numbers = positions[pairs != UNPAIRED]
        return first


def pair(baseline: Sequence[Key], candidate: Sequence[Key]) -> Pairing:
    ids = _ids(baseline) & _ids(candidate)
    if ids and _renumbered(baseline, candidate):
        ids = set()

    def names(keys: Sequence[Key]) -> list[Hashable]:
        return [(key.own_id,) if key.own_id in ids else key.question for key in keys]

    ours, theirs = names(baseline), names(candidate)
    shared = set(theirs)
    numbers: dict[Hashable, int] = {}
    conversations: dict[str, int] = {}
    clusters: list[int] = []
    for name, key in zip(ours, baseline, strict=True):
        if name in shared and name not in numbers:
            numbers[name] = number = len(clusters)
            talk = key.conversation
            clusters.append(number if talk is None else conversations.setdefault(talk, number))
    sides = [np.array([numbers.get(n, UNPAIRED) for n in side], np.intp) for side in (ours, theirs)]
    return Pairing(sides[0], sides[1], np.array(clusters, np.intp))


def _ids(keys: Sequence[Key]) -> set[str]:
    return {key.own_id for key in keys if key.own_id is not None}


def _renumbered(baseline: Sequence[Key], candidate: Sequence[Key]) -> bool:
    """Whether the ids only count the rows, and the same questions stand under other numbers."""
    for keys in (baseline, candidate):
        ids = [key.own_id or "" for key in keys]
        if not (ids[0].isdecimal() and len(ids[0]) < 3):
            return False
        if ids != [str(int(ids[0]) + n) for n in range(len(ids))]:
            return False
    asked = {key.own_id: key.question for key in baseline}
    questions = set(asked.values())
    return any(k.question in questions and k.question != asked.get(k.own_id) for k in candidate)
