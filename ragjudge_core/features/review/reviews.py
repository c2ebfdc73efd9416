"""Labelling rows blind, one at a time."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ragjudge_core.errors import NotFound, UserError
from ragjudge_core.features.review import marks
from ragjudge_core.features.review.agreement import Agreement, agreement
from ragjudge_core.features.review.marks import Match
from ragjudge_core.features.review.records import (
    GOOD_OR_BAD,
    Label,
    make_label,
)
from ragjudge_core.features.review.store import Claim, LabelStore
from ragjudge_core.records import Check, Level, Metric, Run, Sample
from ragjudge_core.store import Store
from ragjudge_core.store.datasets import question_key
from ragjudge_core.workspace import Feature, Workspace
from ragjudge_core.workspace.use_cases import needs

MAX_QUEUE = 2000
SHUFFLE_BLOCK = 20  # Rows are shuffled in blocks, so two versions of an answer are not adjacent.
SHARED_EVERY = 5  # Such rows go to every reviewer, to show how far people agree.
PAGE_CLAIM_SECONDS, SHEET_CLAIM_SECONDS = 300, 7 * 24 * 3600


class Item(NamedTuple):
    code: str  # It tells a reviewer nothing of the run or the row.
    run: Run
    position: int
    question: str  # The question's hash.

    @property
    def place(self) -> tuple[str, int]:
        return self.run.id, self.position


class Queue:
    def __init__(self, workspace: Workspace, runs: Sequence[Run], metric: Metric) -> None:
        self._store, self._metric = workspace.store, metric
        self._runs = [workspace.runs.get(run.id) for run in runs]  # One may have been deleted.
        self.items = _ordered(self._store, self._runs, metric)
        self.labels = LabelStore(self._store.engine).of(runs, metric)
        self._by_question: dict[str, list[Item]] = defaultdict(list)
        for item in self.items:
            self._by_question[item.question].append(item)

    def left_for(self, reviewer: str, *, in_sheet: bool) -> list[Item]:
        """List the rows that a reviewer may label. Those that are out with someone come last."""
        name = reviewer.casefold()
        by: dict[tuple[str, int], set[str]] = defaultdict(set)
        for label in self.labels:
            by[label.run_id, label.position].add(label.reviewer.casefold())
        claims = LabelStore(self._store.engine).claims(self._runs, self._metric.name)
        theirs = {(x.run_id, x.position) for x in claims if x.reviewer != name}
        own = {(x.run_id, x.position) for x in claims if x.reviewer == name and x.in_sheet}
        free: list[Item] = []
        out: list[Item] = []
        for number, item in enumerate(self.items, 1):
            done, shared = by[item.place], number % SHARED_EVERY == 0
            if not done or (shared and name not in done):
                taken = (item.place in theirs and not shared) or (
                    item.place in own and not in_sheet
                )
                (out if taken else free).append(item)
        # A sheet is not topped up with others' rows, which would only be labelled twice.
        return (free or out) if in_sheet else free + out

    def claim(self, items: Iterable[Item], reviewer: str, *, in_sheet: bool) -> None:
        until = time.time() + (SHEET_CLAIM_SECONDS if in_sheet else PAGE_CLAIM_SECONDS)
        claims = [
            Claim(x.run.id, self._metric.name, x.position, reviewer.casefold(), in_sheet, until)
            for item in items
            for x in (item, *self.identical(item))
        ]
        LabelStore(self._store.engine).claim(claims)

    def identical(self, item: Item) -> list[Item]:
        """List the rows of another version that read the same."""
        asked = (x for x in self._by_question[item.question] if x.run.id != item.run.id)
        return [
            x
            for x in asked
            if blind(self._store, x).replace(id=item.code) == blind(self._store, item)
        ]

    def distinct(self, items: Iterable[Item]) -> Iterator[Item]:
        """Leave out each row that reads the same as an earlier one of another version."""
        covered: set[str] = set()
        for item in items:
            if item.code not in covered:
                covered.update(x.code for x in self.identical(item))
                yield item


def blind(store: Store, item: Item) -> Sample:
    """Return an item's sample, without anything that could tell which version answered."""
    sample = store.results.rows(item.run, [item.position])[0].sample
    hidden = dict.fromkeys(("model", "knowledge_base", "time", "link", "feedback"))
    return sample.replace(id=item.code, extra={}, row=1, **hidden)


def _ordered(store: Store, runs: Sequence[Run], metric: Metric) -> list[Item]:
    for run in runs:
        if run.status != "completed":
            raise UserError(f"{run.name} is {run.status}. A random sample needs all its rows.")
    found = [
        Item(_code(run, position), run, position, question)
        for run in runs
        for question, position in LabelStore(store.engine).queue(run, metric.name, MAX_QUEUE)
    ]
    items = sorted(found, key=lambda item: (item.question, item.code))
    if len(runs) == 1:
        return items
    blocks = (items[n : n + SHUFFLE_BLOCK] for n in range(0, len(items), SHUFFLE_BLOCK))
    return [item for block in blocks for item in sorted(block, key=lambda each: each.code)]


def _code(run: Run, position: int) -> str:
    # It starts with a letter, so that a spreadsheet never takes it for a number.
    return "r" + hashlib.sha256(f"{run.id} {position}".encode()).hexdigest()[:11]


class Reviews(Feature):
    def agreement(self, run: Run, metric: Metric) -> Agreement:
        return agreement(self._store, run, metric)

    def chosen(self, run: Run) -> Match | None:
        """Set the judge beside the marks that are not of the random sample."""
        sample = {label.position for label in self.labels([run], GOOD_OR_BAD)}
        return marks.match(self._store, run, but=sample)

    def labels(self, runs: Sequence[Run], metric: Metric, *, random: bool = True) -> list[Label]:
        return LabelStore(self._store.engine).of(runs, metric, random=random)

    @needs("editor")
    def next_item(self, runs: Sequence[Run], metric: Metric, reviewer: str) -> Item | None:
        """Claim the next row to label. One label covers versions that gave the same answer."""
        queue = Queue(self._workspace, runs, metric)
        own = {(x.run_id, x.position): x for x in queue.labels if x.is_by(reviewer)}
        for item in queue.left_for(reviewer, in_sheet=False):
            if given := [own[x.place] for x in queue.identical(item) if x.place in own]:
                copy = given[0].replace(run_id=item.run.id, position=item.position)
                marks.save(self._store, [copy])
                continue
            queue.claim([item], reviewer, in_sheet=False)
            return item
        return None

    def sample(self, item: Item) -> Sample:
        return blind(self._store, item)

    @needs("editor")
    def label(self, item: Item, metric: Metric, reviewer: str, level: Level, note: str) -> Label:
        rows = self._store.results.rows(self._workspace.runs.get(item.run.id), [item.position])
        if [question_key(row.sample) for row in rows] != [item.question]:
            raise NotFound("That row was erased or has moved, so your label was not stored.")
        label = make_label(item.run, item.position, metric, reviewer, level, note, random=True)
        marks.save(self._store, [label])
        return label

    @needs("editor")
    def removable(
        self, runs: Sequence[Run], metric: Metric, reviewer: str
    ) -> dict[tuple[str, str], list[Label]]:
        """Group labels by reviewer and upload. An admin gets everyone's, and others their own."""
        groups = defaultdict(list)
        for label in self.labels(runs, metric):
            if label.is_by(reviewer) or self._person.may("admin"):
                groups[label.reviewer.casefold(), label.upload].append(label)
        return groups

    @needs("editor")
    def remove(self, labels: Sequence[Label], reviewer: str) -> None:
        """Take back labels, with the copies that versions with the same answer were given."""
        if not all(label.is_by(self._person.name or reviewer) for label in labels):
            self._person.require("admin")
        marks.delete(self._store, LabelStore(self._store.engine).with_copies(labels))


def reviewable(run: Run) -> list[Check]:
    return [c for c in run.checks if c.judge.is_a_model and c.metric.scale != "none"]
