"""Labelling rows blind, in a spreadsheet that goes out and comes back."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import BinaryIO

from ragjudge_core import datasets
from ragjudge_core.datasets.columns import find
from ragjudge_core.errors import Conflict, UserError
from ragjudge_core.features.downloads.dataset_files import write
from ragjudge_core.features.review import marks
from ragjudge_core.features.review.notes import MAX_NOTE_LENGTH
from ragjudge_core.features.review.records import CANNOT_SAY, Label, make_label, review_scale
from ragjudge_core.features.review.reviews import Item, Queue, blind
from ragjudge_core.features.review.store import LabelStore
from ragjudge_core.records import Level, Metric, ReadOptions, Run, Sample
from ragjudge_core.results.wording import grouped, listed
from ragjudge_core.store.tables import now
from ragjudge_core.workspace import Feature
from ragjudge_core.workspace.use_cases import needs

NAMED_ROWS = 10
CHOICES, ABOUT = "labels to choose from", "sheet for"
# Only the id is read as a field, in place of the question that every dataset needs.
BY_ID = ReadOptions(mapping=dict.fromkeys(datasets.FIELDS, "") | {"query": "id"})

FilledSheet = dict[int, list[Label]]  # A row has a label for each version that it covers.


class LabelSheets(Feature):
    @needs("editor")
    def write(self, runs: Sequence[Run], metric: Metric, reviewer: str, rows: int) -> bytes:
        queue = Queue(self._workspace, runs, metric)
        items = list(islice(queue.distinct(queue.left_for(reviewer, in_sheet=True)), rows))
        queue.claim(items, reviewer, in_sheet=True)
        names = " and ".join(sorted(f"“{run.name}”" for run in runs))
        about = f"{metric.title}, version {metric.version}, of {names} {_stamp(metric)}"
        blank = {"label": "", "note": "", CHOICES: _choices(metric), ABOUT: about}
        samples = (blind(self._store, x).replace(id=_id(x, metric), extra=blank) for x in items)
        return write(samples, "xlsx")

    @needs("editor")
    def read(
        self, runs: Sequence[Run], metric: Metric, reviewer: str, file: BinaryIO, name: str
    ) -> FilledSheet:
        """Read a sheet's labels as this reviewer's, whoever downloaded it. Nothing is stored."""
        rows, queue = _labelled_rows(file, name), Queue(self._workspace, runs, metric)
        items = {_id(item, metric): item for item in queue.items}
        unknown = f"the id is not one of {metric.title} in the chosen runs"
        if about := _subject(rows, metric, name):
            items |= {item.code: item for item in queue.items}  # The ids of earlier releases.
            unknown += f". The sheet is for {about}"
        upload = f"{name[:100]} on {now():%d %b %Y, %H:%M:%S} UTC"
        faults: list[tuple[int, str]] = []
        rated: dict[str, tuple[int, Item, Label]] = {}
        for row in rows:
            given, note = _cell(row, "label"), _cell(row, "note")
            if not (item := items.get(row.query.strip().lower())):
                faults.append((row.row, unknown))
            elif not (level := _level(metric, given)):
                faults.append((row.row, f"the label is not one of {_choices(metric)}"))
            elif len(note) > MAX_NOTE_LENGTH:
                faults.append((row.row, f"shorten the note to {MAX_NOTE_LENGTH:,} characters"))
            else:
                label = make_label(
                    item.run, item.position, metric, reviewer, level, note, random=True
                )
                first, _, same = rated.setdefault(item.code, (row.row, item, label))
                if (same.level, same.note) != (label.level, label.note):
                    faults += [
                        (n, "one id has different labels or notes") for n in (first, row.row)
                    ]
        if faults:
            kinds = grouped((str(row), fault) for row, fault in sorted(set(faults)))
            said = (f"In {_rows(numbers)}, {fault}." for fault, numbers in kinds.items())
            raise UserError(f"Nothing was stored. {' '.join(said)}")
        return {
            row: [
                label.replace(run_id=each.run.id, position=each.position, upload=upload)
                for each in (item, *queue.identical(item))
            ]
            for row, item, label in rated.values()
        }

    @needs("editor")
    def store(self, sheet: FilledSheet) -> None:
        """Store every label, or none if the reviewer has since rated one of the rows otherwise."""
        labels = list(chain.from_iterable(sheet.values()))
        for run_id in {label.run_id for label in labels}:
            self._workspace.runs.get(run_id)  # It may have been deleted since the sheet was read.
        stale = LabelStore(self._store.engine).add(labels)
        if rows := [str(n) for n, its in sheet.items() if any(x in stale for x in its)]:
            raise Conflict(
                "Nothing was stored. Since this sheet was downloaded, you gave another label to "
                f"its {_rows(rows)}. Clear those cells, or remove the earlier labels, and upload "
                "it again."
            )
        marks.follow(self._store, labels)


def _labelled_rows(file: BinaryIO, name: str) -> list[Sample]:
    try:
        read = list(datasets.read(file, name, BY_ID))
    except datasets.UnmappedColumns:
        raise UserError(f"{name} needs its “id” column, to say which rows it labels.") from None
    notices = (each for each in read if not isinstance(each, Sample) and each.blocking)
    if unread := [str(x.row) for x in notices if x.cells.get(find("label", x.cells) or "", "?")]:
        raise UserError(
            f"Nothing was stored. In {_rows(unread)}, the id is missing or cells have moved."
        )
    if not (rows := [x for x in read if isinstance(x, Sample) and _cell(x, "label")]):
        raise UserError(f"{name} has no labels. Fill in its “label” column.")
    return rows


def _rows(numbers: list[str]) -> str:
    more = [f"{len(numbers) - NAMED_ROWS:,} more"] if numbers[NAMED_ROWS:] else []
    return f"row{'s' * (len(numbers) > 1)} {listed(numbers[:NAMED_ROWS] + more)}"


def _id(item: Item, metric: Metric) -> str:
    """Tie a row to its metric, and to its question, since erasing moves rows."""
    identity = f"{item.code} {item.question} {_stamp(metric)}"
    return "s" + hashlib.sha256(identity.encode()).hexdigest()[:11]  # It never reads as a number.


def _stamp(metric: Metric) -> str:
    """Identify a metric's version and scale, since a title need not be its own."""
    identity = f"{metric.name} {metric.version} {_choices(metric)}"
    return f"[{hashlib.sha256(identity.encode()).hexdigest()[:8]}]"


def _subject(rows: list[Sample], metric: Metric, name: str) -> str:
    """Give what the sheet says it is for, if anything, and refuse one for another metric."""
    named = [about for row in rows if (about := _cell(row, ABOUT))]
    others = [about for about in named if not about.endswith(_stamp(metric))]
    subject = next(iter(others + named), "").rsplit(" [", 1)[0][:300]
    if others:
        raise UserError(
            f"Nothing was stored. {name} is for {subject}, and this is {metric.title}, "
            f"version {metric.version}. Choose the sheet's run and metric, and upload it there."
        )
    return subject


def _places(metric: Metric) -> dict[float | None, Level]:
    """Number the levels as the page's buttons are, unless some are named with numbers."""
    scale = review_scale(metric)
    return {} if any(_number(x.label) is not None for x in scale) else dict(enumerate(scale, 1))


def _choices(metric: Metric) -> str:
    numbered = [f"{level.label} ({place})" for place, level in _places(metric).items()]
    return " / ".join([*(numbered or (x.label for x in review_scale(metric))), CANNOT_SAY.label])


def _cell(sample: Sample, column: str) -> str:
    return sample.extra.get(find(column, sample.extra) or "", "").strip()


def _level(metric: Metric, given: str) -> Level | None:
    """Find a level by its name, its number, or both as the sheet lists them."""
    names = [(level.label, level) for level in [*review_scale(metric), CANNOT_SAY]]
    names += [(f"{level.label} ({place})", level) for place, level in _places(metric).items()]
    named = (x for name, x in names if name.casefold().split() == given.casefold().split())
    return next(named, _places(metric).get(_number(given)))


def _number(text: str) -> float | None:
    with suppress(ValueError):
        return float(text.replace(",", "."))
    return None
