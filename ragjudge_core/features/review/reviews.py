"""Labelling rows blind, one at a time."""

from collections import defaultdict
from collections.abc import Sequence

from ragjudge_core.errors import Invalid
from ragjudge_core.features.review.agreement import Agreement, agreement
from ragjudge_core.features.review.queue import Item, Queue, blind
from ragjudge_core.features.review.records import CANNOT_SAY, Label, review_scale
from ragjudge_core.features.review.store import LabelStore
from ragjudge_core.records import Check, Level, Metric, Run, Sample
from ragjudge_core.workspace import Feature
from ragjudge_core.workspace.use_cases import checked_name, needs


class Reviews(Feature):
    def agreement(self, run: Run, metric: Metric) -> Agreement:
        return agreement(self._store, run, metric)

    def labels(self, runs: Sequence[Run], metric: Metric, *, random: bool = True) -> list[Label]:
        return [
            x
            for run in runs
            for x in LabelStore(self._store.engine).of(run.id, metric.name, random=random)
        ]

    @needs("editor")
    def next_item(self, runs: Sequence[Run], metric: Metric, reviewer: str) -> Item | None:
        """Claim the next row to label. One label covers versions that gave the same answer."""
        queue = Queue(self._store, runs, metric)
        own = {(x.run_id, x.position): x for x in queue.labels() if x.is_by(reviewer)}
        for item in queue.left_for(reviewer, in_sheet=False):
            if given := [own[x.place] for x in queue.identical(item) if x.place in own]:
                copy = given[0].replace(run_id=item.run.id, position=item.position)
                LabelStore(self._store.engine).save([copy])
                continue
            queue.claim([item], reviewer, in_sheet=False)
            return item
        return None

    def sample(self, item: Item) -> Sample:
        return blind(self._store, item)

    @needs("editor")
    def label(self, item: Item, metric: Metric, reviewer: str, level: Level, note: str) -> Label:
        label = make_label(item.run, item.position, metric, reviewer, level, note, random=True)
        LabelStore(self._store.engine).save([label])
        return label

    @needs("editor")
    def undo_label(self, label: Label, runs: Sequence[Run], metric: Metric) -> None:
        """Take back a label with its copies. One of another run or metric is left alone."""
        queue = Queue(self._store, runs, metric)
        for item in queue.items if label.metric == metric.name else []:
            if item.place == (label.run_id, label.position):
                rows = (item, *queue.identical(item))
                LabelStore(self._store.engine).delete(
                    label.replace(run_id=x.run.id, position=x.position) for x in rows
                )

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
        if not all(label.is_by(self._person.name or reviewer) for label in labels):
            self._person.require("admin")
        LabelStore(self._store.engine).delete(labels)

    @needs("editor")
    def dispute(
        self, run: Run, position: int, metric: Metric, reviewer: str, level: Level, note: str
    ) -> None:
        label = make_label(run, position, metric, reviewer, level, note, random=False)
        LabelStore(self._store.engine).save([label])


def reviewable(run: Run) -> list[Check]:
    return [c for c in run.checks if c.judge.is_a_model and c.metric.scale != "none"]


def make_label(
    run: Run, position: int, metric: Metric, reviewer: str, level: Level, note: str, *, random: bool
) -> Label:
    if level not in [*review_scale(metric), CANNOT_SAY]:
        raise Invalid({"level": f"“{level.label}” is not on the scale of {metric.title}."})
    return Label(
        run_id=run.id,
        metric=metric.name,
        position=position,
        reviewer=checked_name(reviewer, "reviewer"),
        random=random,
        level=level.label,
        note=note.strip(),
    )
