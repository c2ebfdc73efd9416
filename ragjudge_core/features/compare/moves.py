"""Which topics moved between two runs, and whether the answers changed or the questions did."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from ragjudge_core.features.compare import conclusions
from ragjudge_core.features.compare.changes import PROBLEMS, Change, direction
from ragjudge_core.features.compare.comparison import Comparison
from ragjudge_core.features.topics.store import Topic
from ragjudge_core.features.topics.topics import Topics
from ragjudge_core.records import Metric, Run
from ragjudge_core.results.wording import listed
from ragjudge_core.workspace import Feature

MAX_NAMED = 3
MIN_ROWS = 3  # A topic with fewer is never named as a cause.
NOTABLE_PART = 0.15  # A topic is named if it makes this much of the whole change.
WORSE_TOGETHER, DECLINED = "Worse, with related topics", "Mostly declined"
METHOD = (
    "The part from the answers is each topic's own change, weighted by how often it is asked now. "
    "The rest comes from topics that are new, or are asked more or less often. Both parts are "
    "estimates, and a topic has a verdict only if its own rows settle it. Related topics are "
    "also tested together."
)


class Tally(NamedTuple):
    rows: int = 0  # Those with a score.
    total: float = 0

    @property
    def mean(self) -> float:
        return self.total / self.rows


class Move(NamedTuple):
    topic: Topic
    before: Tally
    after: Tally
    change: Change | None
    from_answers: float  # This and the next are its parts of the whole run's change.
    from_questions: float
    is_new: bool  # The baseline has no row of it.
    is_declined: bool  # The candidate declines most of its questions, and the baseline did not.


@dataclass(frozen=True)
class Moves:
    change: Change
    moves: list[Move]  # Those that did the most harm are first.
    subjects: list[list[Move]]  # Related topics that are worse when they are tested together.

    @property
    def from_answers(self) -> float:
        return sum(move.from_answers for move in self.moves)

    @property
    def from_questions(self) -> float:
        return sum(move.from_questions for move in self.moves)

    @property
    def sentence(self) -> str:
        together = (f"{_listed(moves)}, taken together" for moves in self.subjects)
        worse = [x for x in self.moves if x.change and x.change.verdict == "worse"]
        alone = [move for move in worse if not self._subject_of(move)]
        places = ", and in ".join([*together, *([_listed(alone)] if alone else [])])
        sentences = [self._explanation]
        if not sentences[0] or self.subjects:
            sentences.append(
                f"It is worse in {places}." if places else "No topic is clearly worse."
            )
        if declined := [move for move in self.moves if move.is_declined]:
            sentences.append(f"It declines most questions on {_listed(declined)}.")
        return " ".join(filter(None, sentences))

    @property
    def _explanation(self) -> str:
        """Explain a real change between different questions."""
        if not any(move.before.rows and move.after.rows for move in self.moves):
            return "The runs have no topic in common, so the change may all lie in what was asked."
        if self.change.paired or not (self.change.is_real and self.change.test):
            return ""
        whole = self.change.test.difference
        causes = {
            "what people asked": [move.from_questions / whole for move in self.moves],
            f"{self.change.verdict} answers on the same topics": [
                move.from_answers / whole for move in self.moves
            ],
        }
        first, second = sorted(causes, key=lambda cause: -sum(causes[cause]))
        subject = "" if self.change.metric is PROBLEMS else f" in {self.change.metric.title}"
        lead = f"the change{subject} seems to come from {first}{self._chiefly(causes[first])}"
        if (rest := sum(causes[second])) < NOTABLE_PART:
            return f"{'Nearly all' if rest > 0 else 'All'} of {lead}."
        return (
            f"About {round(1 - rest, 1):.0%} of {lead}. The rest is from {second}"
            f"{self._chiefly(causes[second])}."
        )

    @property
    def header(self) -> list[str]:
        return ["Topic", "Rows", self.change.metric.title, "Part of the change", "Verdict"]

    @property
    def table(self) -> list[list[str]]:
        return list(map(self._cells, self.moves))

    def as_json(self) -> dict[str, Any]:
        def topic(move: Move) -> dict[str, Any]:
            sides = {"baseline": move.before, "candidate": move.after}
            return {
                "name": move.topic.name,
                "rows": {name: side.rows for name, side in sides.items()},
                "means": {name: side.mean if side.rows else None for name, side in sides.items()},
                "verdict": move.change and move.change.verdict,
                "worse_with": [x.topic.name for x in self._subject_of(move) if x != move],
                "declined": move.is_declined,
            }

        parts = {"from_answers": self.from_answers, "from_questions": self.from_questions}
        metric = self.change.metric
        about = {"of": "problems" if metric is PROBLEMS else metric.name}
        return about | parts | {"topics": list(map(topic, self.moves))}

    def _cells(self, move: Move) -> list[str]:
        metric, sides = self.change.metric, (move.before, move.after)
        levels = [conclusions.level(metric, x.mean) for x in sides if x.rows]
        verdict = "New topic" if move.is_new else "Too few rows"
        if move.change and move.change.verdict:
            verdict = conclusions.VERDICTS[move.change.verdict]
        if verdict != conclusions.VERDICTS["worse"]:
            verdict = WORSE_TOGETHER if self._subject_of(move) else verdict
            verdict = DECLINED if move.is_declined else verdict
        return [
            move.topic.name,
            " → ".join(f"{side.rows:,}" for side in sides),
            " → ".join(levels),
            conclusions.amount(metric, move.from_answers + move.from_questions),
            verdict if move.after.rows or move.is_declined else "No scored rows now",
        ]

    def _subject_of(self, move: Move) -> list[Move]:
        return next((moves for moves in self.subjects if move in moves), [])

    def _chiefly(self, parts: list[float]) -> str:
        ranked = sorted(zip(parts, self.moves, strict=True), key=lambda each: -each[0])
        named = [
            move
            for part, move in ranked
            if part >= NOTABLE_PART and max(move.before.rows, move.after.rows) >= MIN_ROWS
        ]
        return f", chiefly {_listed(named[:MAX_NAMED])}" if named else ""


class TopicMoves(Feature):
    def of(self, comparison: Comparison, metric: Metric | None = None) -> Moves | None:
        """Follow a metric, or else the leading one. None means that a run is not grouped."""
        ours, theirs = map(Topics(self._workspace).of, comparison.runs)
        change = comparison.change_in(metric) if metric else leading(comparison)
        if not (ours and theirs and change and change.means):
            return None
        both = list(zip(comparison.runs, (ours, theirs), strict=True))
        labels = [_labels(run, topics) for run, topics in both]
        related = Topics(self._workspace).related(comparison.runs)
        changes = comparison.by_sets(change.metric, labels, related)
        declined = _declined(comparison, labels)
        before, after = _tallies(comparison, change.metric, labels)
        sizes = [sum(tally.rows for tally in side.values()) for side in (before, after)]
        moves = []
        for id, topic in {topic.id: topic for topic in (*ours, *theirs)}.items():
            old, new = before.get(id, Tally()), after.get(id, Tally())
            if old.rows or new.rows:
                was, now = old.rows / sizes[0], new.rows / sizes[1]
                # A new topic has no earlier answers, so all that it adds comes from being asked.
                earlier = old.mean if old.rows else new.mean
                from_answers = now * (new.mean - earlier) if new.rows else 0
                from_questions = (now - was) * (earlier - change.means[0])
                is_new = not (comparison.is_paired or topic.is_other or id in labels[0])
                own, parts = changes.get((id,)), (from_answers, from_questions)
                if own and id in declined and own.verdict in ("better", "no_worse"):
                    own = replace(own, verdict="cannot_tell")  # Saying nothing avoids mistakes.
                moves.append(Move(topic, old, new, own, *parts, is_new, id in declined))
        moves.sort(key=lambda x: direction(change.metric) * (x.from_answers + x.from_questions))
        subjects = [[x for x in moves if x.topic.id in ids] for ids in _worse_together(changes)]
        return Moves(change, moves, subjects)


def leading(comparison: Comparison) -> Change | None:
    """Choose the change most worth explaining: a real one, and the problems before a metric."""
    tested = [change for change in (comparison.problems, *comparison.changes) if change.test]
    return max(tested, key=lambda change: change.is_real, default=None)


def _labels(run: Run, topics: list[Topic]) -> list[str]:
    ids = {at: topic.id for topic in topics for at in topic.positions}
    return [ids[at] for at in range(run.size)]


def _worse_together(changes: dict[tuple[str, ...], Change]) -> list[tuple[str, ...]]:
    """Choose the sets of topics that are more clearly worse than any that they overlap."""
    worse = {ids: x.test.p for ids, x in changes.items() if x.test and x.verdict == "worse"}
    clearest: list[tuple[str, ...]] = []
    for ids in sorted(worse, key=worse.__getitem__):
        if all(set(ids).isdisjoint(other) for other in clearest):
            clearest.append(ids)
    return [ids for ids in clearest if ids[1:]]


def _declined(comparison: Comparison, labels: list[list[str]]) -> set[str]:
    """Find the topics that are mostly declined in the candidate, and were not before."""
    sides = []
    for ids, declined in zip(comparison.labels(*labels), comparison.declined, strict=True):
        asked, refused = Counter(ids), Counter(compress(ids, declined))
        sides.append(
            {id for id, n in refused.items() if id and n >= MIN_ROWS and 2 * n > asked[id]}
        )
    return sides[1] - sides[0]


def _tallies(
    comparison: Comparison, metric: Metric, labels: list[list[str]]
) -> list[dict[str, Tally]]:
    sides = [side.values for side in comparison.sides(metric)]
    if comparison.is_paired:  # A pair counts only if both of its rows have a score.
        sides = [np.where(np.isnan(sides[0] + sides[1]), np.nan, side) for side in sides]
    found: list[dict[str, Tally]] = [{}, {}]
    for tallies, values, ids in zip(found, sides, comparison.labels(*labels), strict=True):
        for id, value in zip(ids, values.tolist(), strict=True):
            if id and not np.isnan(value):
                rows, total = tallies.get(id, Tally())
                tallies[id] = Tally(rows + 1, total + value)
    return found


def _listed(moves: list[Move]) -> str:
    names = [f"{'the new topic ' * move.is_new}“{move.topic.name}”" for move in moves]
    return listed(names)
