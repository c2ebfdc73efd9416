"""The documents that keep turning up behind wrong answers, where passages have names."""

from collections import defaultdict
from functools import lru_cache
from math import exp, lgamma
from typing import NamedTuple

from ragjudge_core.records import Run
from ragjudge_core.results.diagnosis import diagnose
from ragjudge_core.store import Store

MIN_WRONG = 3
CHANCE = 0.05  # At most this share of runs name a document that has no bearing on the answers.


class Suspect(NamedTuple):
    name: str
    wrong: set[int]
    retrieved: int  # The number of rows that retrieved it.


def of(store: Store, run: Run) -> list[Suspect]:
    found = diagnose(store, run)
    if len(wrong := set(found.wrong_answers)) < MIN_WRONG:
        return []
    return suspects(retrieving(store, run), wrong, set(found.rows("unjudged")), found.judged)


def retrieving(store: Store, run: Run) -> dict[str, set[int]]:
    """Give the positions of the rows that retrieved each named document."""
    return _retrieving(store, run.id, run.status, run.done, run.failed)


def suspects(
    rows_of: dict[str, set[int]], wrong: set[int], unjudged: set[int], judged: int
) -> list[Suspect]:
    """List the documents whose rows are wrong more often than chance explains, the worst first."""
    tested = [
        Suspect(name, rows & wrong, retrieved)
        for name, rows in rows_of.items()
        if (retrieved := len(rows) - len(rows & unjudged)) >= MIN_WRONG
    ]
    found = [
        each
        for each in tested
        if len(each.wrong) >= MIN_WRONG and _chance(each, len(wrong), judged) * len(tested) < CHANCE
    ]
    named: list[Suspect] = []
    for each in sorted(found, key=lambda each: (-len(each.wrong), each.retrieved, each.name)):
        # A document is let off if it only keeps a worse one company. Twins cannot be told apart.
        its_own = each.wrong.difference(*(other.wrong for other in named))
        if len(its_own) >= MIN_WRONG or any(each[1:] == other[1:] for other in named):
            named.append(each)
    return named


def _chance(suspect: Suspect, wrong: int, judged: int) -> float:
    """Give Fisher's one-sided p for so many wrong answers among the document's rows."""
    rows, right = suspect.retrieved, judged - wrong
    as_many = range(max(len(suspect.wrong), rows - right), min(rows, wrong) + 1)
    ways = (_log_ways(wrong, n) + _log_ways(right, rows - n) for n in as_many)
    return sum(exp(each - _log_ways(judged, rows)) for each in ways)


def _log_ways(total: int, chosen: int) -> float:
    return lgamma(total + 1) - lgamma(chosen + 1) - lgamma(total - chosen + 1)


@lru_cache(maxsize=8)
def _retrieving(store: Store, run_id: str, *progress: object) -> dict[str, set[int]]:
    found = defaultdict(set)
    for at, names in store.verdicts.column(run_id, "documents", but="").items():
        for name in names.split("\n"):
            found[name].add(at)
    return dict(found)
