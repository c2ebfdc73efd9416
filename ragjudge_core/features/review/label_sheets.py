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
from ragjudge_core.features.review.reviews import Queue, blind, reviewable
from ragjudge_core.features.review.store import LabelStore
from ragjudge_core.records import Level, Metric, Run, Sample
from ragjudge_core.store.tables import now
from ragjudge_core.workspace import Feature
from ragjudge_core.workspace.use_cases import needs

NAMED_FAULTS = 10
CHOICES, ABOUT = "labels to choose from", "sheet for"


FilledSheet = dict[int, list[Label]]  # A row has a label for each version that it covers.


class LabelSheets(Feature):
    @needs("editor")
    def write(self, runs: Sequence[Run], metric: Metric, reviewer: str, rows: int) -> bytes:
        queue = Queue(self._store, runs, metric)
        items = list(islice(queue.distinct(queue.left_for(reviewer, in_sheet=True)), rows))
        queue.claim(items, reviewer, in_sheet=True)
        names = " and ".join(sorted(f"“{run.name}”" for run in runs))
        about = f"{metric.title}, version {metric.version}, of {names} {_stamp(metric)}"
        blank = {"label": "", "note": "", CHOICES: _choices(metric), ABOUT: about}
        return write((blind(self._store, x).replace(extra=blank) for x in items), "xlsx")

    @needs("editor")
    def read(
        self, runs: Sequence[Run], metric: Metric, reviewer: str, file: BinaryIO, name: str
    ) -> FilledSheet:
        """Read a sheet's labels as this reviewer's, whoever downloaded it. Nothing is stored."""
        read = list(datasets.read(file, name))
        faults = [x.message for x in read if not isinstance(x, Sample) and x.blocking]
        rows = [x for x in read if isinstance(x, Sample) and _cell(x, "label")]
        if not rows and not faults:
            raise UserError(f"{name} has no labels. Fill in its “label” column.")
        _require_own_sheet(rows, metric, name)
        if not (named := any(_cell(row, ABOUT) for row in rows)) and reviewable(runs[0])[1:]:
            raise UserError(
                f"Nothing was stored. {name} needs its “{ABOUT}” column, to name its metric."
            )
        numbers = _places(metric) if named else {}  # Otherwise a number could mean anything.
        queue = Queue(self._store, runs, metric)
        items = {item.code: item for item in queue.items}
        upload, filled = f"{name[:100]} on {now():%d %b %Y, %H:%M:%S} UTC", {}
        for row in rows:
            given, has = _cell(row, "label"), f"Row {row.row} has the"
            if not (item := items.get((row.id or "").lower())):
                of = f" The sheet is for {_cell(row, ABOUT)}." if named and not faults else ""
                faults.append(f"{has} id “{row.id or ''}”, which is not of the chosen runs.{of}")
            elif not (level := _by_name(metric, given) or numbers.get(_number(given))):
                faults.append(f"{has} label “{given[:40]}”, which is off the scale.")
            elif len(note := _cell(row, "note")) > MAX_NOTE_LENGTH:
                faults.append(f"Shorten row {row.row}'s note to {MAX_NOTE_LENGTH:,} characters.")
            else:
                rating = (metric, reviewer, level, note)
                filled[row.row] = [
                    make_label(x.run, x.position, *rating, random=True).replace(upload=upload)
                    for x in (item, *queue.identical(item))
                ]
        if faults:
            more = f" There are {len(faults) - NAMED_FAULTS} more." if faults[NAMED_FAULTS:] else ""
            raise UserError(f"Nothing was stored. {' '.join(faults[:NAMED_FAULTS])}{more}")
        return filled

    @needs("editor")
    def store(self, sheet: FilledSheet) -> None:
        """Store every label, or none if the reviewer has since rated one of the rows otherwise."""
        stale = LabelStore(self._store.engine).add(chain.from_iterable(sheet.values()))
        if rows := [str(n) for n, labels in sheet.items() if any(x in stale for x in labels)]:
            more = ", …" if rows[NAMED_FAULTS:] else ""
            raise Conflict(
                "Nothing was stored. Since this sheet was downloaded, you gave another label to "
                f"its row {', '.join(rows[:NAMED_FAULTS])}{more}. Clear those cells, or remove "
                "the earlier labels, and upload it again."
            )
        marks.follow(self._store, chain.from_iterable(sheet.values()))


def _stamp(metric: Metric) -> str:
    """Identify a metric's version and scale, since a title need not be its own."""
    identity = f"{metric.name} {metric.version} {_choices(metric)}"
    return f"[{hashlib.sha256(identity.encode()).hexdigest()[:8]}]"


def _require_own_sheet(rows: list[Sample], metric: Metric, name: str) -> None:
    for about in (_cell(row, ABOUT) for row in rows):
        if about and not about.endswith(_stamp(metric)):
            other = about.rpartition(" [")[0] or about
            raise UserError(
                f"Nothing was stored. {name} is for {other[:300]}, and this is {metric.title}, "
                f"version {metric.version}. Choose the sheet's run and metric, and upload it there."
            )


def _places(metric: Metric) -> dict[float | None, Level]:
    """Number the levels as the page's buttons are, unless some are named with numbers."""
    scale = review_scale(metric)
    return {} if any(_number(x.label) is not None for x in scale) else dict(enumerate(scale, 1))


def _choices(metric: Metric) -> str:
    numbered = [f"{level.label} ({place})" for place, level in _places(metric).items()]
    return " / ".join([*(numbered or (x.label for x in review_scale(metric))), CANNOT_SAY.label])


def _cell(sample: Sample, column: str) -> str:
    return sample.extra.get(find(column, sample.extra) or "", "").strip()


def _by_name(metric: Metric, given: str) -> Level | None:
    """Find a level by its name, alone or with its number as the sheet lists it."""
    names = [(level.label, level) for level in [*review_scale(metric), CANNOT_SAY]]
    names += [(f"{level.label} ({place})", level) for place, level in _places(metric).items()]
    return next(
        (x for name, x in names if name.casefold().split() == given.casefold().split()), None
    )


def _number(text: str) -> float | None:
    with suppress(ValueError):
        return float(text.replace(",", "."))
    return None
