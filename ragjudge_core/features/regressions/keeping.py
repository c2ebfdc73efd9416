"""Keeping a run's rows as the cases of a regression set."""

from collections.abc import Sequence

from ragjudge_core.features.regressions.editing import Editing, numbered
from ragjudge_core.features.review.notes import Notes
from ragjudge_core.features.review.records import Remarks
from ragjudge_core.records import COLUMN, Dataset, Metric, Row, Run, Sample
from ragjudge_core.results.causes import Finding
from ragjudge_core.results.diagnosis import CAUSES, GAP
from ragjudge_core.workspace import Feature
from ragjudge_core.workspace.use_cases import needs

# These are ordinary columns, so that a set is still one after it is downloaded and uploaded.
SOURCE, REASON, NOTES = "kept_from", "kept_because", "kept_notes"


def is_regression_set(dataset: Dataset) -> bool:
    return COLUMN + SOURCE in dataset.supplied and not dataset.answers_to


class Keeping(Feature):
    def cases(self, run: Run, metrics: Sequence[Metric], positions: Sequence[int]) -> list[Sample]:
        remarks = Notes(self._workspace).of(run)
        rows = self._store.results.each_row(run, positions)
        return [_case(run, metrics, row, remarks.get(row.position, Remarks())) for row in rows]

    @needs("editor")
    def keep(self, cases: list[Sample], into: Dataset | str) -> Dataset:
        """Add cases to a dataset, or to a new one with this name."""
        editing = Editing(self._workspace)
        if isinstance(into, Dataset):
            return editing.add(into, cases)
        return self._workspace.datasets.add(into, numbered(editing.lacking(None, cases), 1))


def _case(run: Run, metrics: Sequence[Metric], row: Row, remarks: Remarks) -> Sample:
    """Keep the old answer too, to show what went wrong, and to know it if it comes again."""
    found, reason = Finding(metrics, row), ""
    if remarks.opinion == "bad" or (remarks.opinion is None and row.sample.feedback == "bad"):
        reason = "; ".join(remarks.modes) or "Marked bad"
    elif remarks.opinion is None:
        reason = CAUSES[found.cause][0] if found.cause else GAP[0] if found.is_gap else ""
    added = {
        SOURCE: f"{run.name}, row {row.sample.row} (run {run.id})",
        REASON: reason,
        NOTES: "\n".join(f"{note.text} ({note.author})" for note in remarks.notes),
    }
    extra = {name: cell for name, cell in (row.sample.extra | added).items() if cell}
    # A case stands alone, with its earlier turns as its history.
    return row.sample.replace(extra=extra, conversation=None)
