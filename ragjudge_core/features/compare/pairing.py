"""Which rows of two runs are the same question."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ragjudge_core.records import Dataset
from ragjudge_core.store import Store
from ragjudge_core.store.datasets import Keys

Numbers = NDArray[np.intp]
UNPAIRED = -1


@dataclass(frozen=True)
class Pairing:
    """Two runs' rows in pairs numbered from 0. A repeated question puts several rows in one."""

    baseline: Numbers  # The pair of each position, or UNPAIRED.
    candidate: Numbers
    clusters: Numbers  # Each pair has a cluster. The turns of a conversation share one.
    reused_ids: int  # Both runs have this many ids, but for different questions.

    @property
    def size(self) -> int:
        return len(self.clusters)

    def members(self, side: Numbers) -> list[Numbers]:
        """List each pair's positions on this side."""
        order = np.argsort(side, kind="stable")
        return np.split(order, np.searchsorted(side[order], np.arange(self.size)))[1:]


def first_rows(side: Numbers) -> Numbers:
    """Return each pair's first position on this side."""
    pairs, positions = np.unique(side, return_index=True)
    first: Numbers = positions[pairs != UNPAIRED]
    return first


def pair(baseline: Keys, candidate: Keys) -> Pairing:
    """Pair rows that ask the same question. Ids only tell the repeats of a question apart."""
    named = [list(zip(keys.own_id, keys.question, strict=True)) for keys in (baseline, candidate)]
    doubtful = {asked for _, asked in set(named[0]) ^ set(named[1])}
    ours, theirs = ([x if x in doubtful else f"{x} {own}" for own, x in side] for side in named)
    shared = set(theirs)
    numbers: dict[str, int] = {}
    conversations: dict[str, int] = {}
    clusters: list[int] = []
    for name, conversation in zip(ours, baseline.conversation, strict=True):
        if name in shared and name not in numbers:
            numbers[name] = number = len(clusters)
            clusters.append(
                number if conversation is None else conversations.setdefault(conversation, number)
            )
    sides = [np.array([numbers.get(n, UNPAIRED) for n in side], np.intp) for side in (ours, theirs)]
    left = [
        {keys.own_id[at] for at in np.flatnonzero(side == UNPAIRED)}
        for keys, side in zip((baseline, candidate), sides, strict=True)
    ]
    return Pairing(sides[0], sides[1], np.array(clusters, np.intp), len(left[0] & left[1] - {None}))


def of_datasets(store: Store, baseline: Dataset, candidate: Dataset) -> Pairing:
    """Pair two datasets, of which one may have been read without its earlier turns."""
    both = (baseline, candidate)
    found = pair(*(store.datasets.keys(dataset.id) for dataset in both))
    if sum("history" in x.supplied for x in both) != 1 or UNPAIRED not in found.baseline:
        return found
    bare = pair(*map(store.datasets.keys_without_history, both))
    return bare if (bare.baseline != UNPAIRED).sum() > (found.baseline != UNPAIRED).sum() else found
