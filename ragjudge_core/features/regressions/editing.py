"""Changing a dataset, and keeping a run's rows as its cases. Each change makes a version."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

from ragjudge_core.datasets.masking import Masker
from ragjudge_core.errors import Conflict, Invalid, NotFound, UserError
from ragjudge_core.features.compare.baselines import KEPT_FROM
from ragjudge_core.features.review.notes import Notes
from ragjudge_core.features.review.records import Remarks
from ragjudge_core.records import COLUMN, Dataset, Passage, Row, Run, Sample
from ragjudge_core.results.diagnosis import CAUSES, TITLES
from ragjudge_core.store import search
from ragjudge_core.store.datasets import question_key
from ragjudge_core.workspace import Feature
from ragjudge_core.workspace.use_cases import needs

MAX_TRIES = 10


class Editing(Feature):
    def versions(self, series: str) -> list[Dataset]:
        """List the versions, the latest first. A deleted dataset has none."""
        found = self._store.datasets.versions(series.replace("\0", ""))
        return [] if found and self._store.trash.holds("dataset", found[0].id) else found

    def find(self, dataset: Dataset, words: str) -> list[int]:
        return search.in_dataset(self._store.engine, dataset.id, words)

    def lacking(self, dataset: Dataset | None, samples: Iterable[Sample]) -> list[Sample]:
        """Keep the first sample of each question that the dataset does not have."""
        there = set(self._store.datasets.keys(dataset.id).question if dataset else ())
        new: dict[str, Sample] = {}
        for sample in samples:
            if (key := question_key(sample)) not in there:
                new.setdefault(key, sample)
        return list(new.values())

    @needs("editor")
    def add(self, dataset: Dataset, samples: list[Sample]) -> Dataset:
        """Add the questions that the dataset does not have yet."""

        def extended(latest: Dataset) -> Iterable[Sample]:
            if not (new := self.lacking(latest, (_checked(x, latest) for x in samples))):
                which = "That question is" if len(samples) == 1 else "Those questions are"
                raise UserError(f"{which} in “{latest.name}” already.")
            last = max(sample.row for sample in self._rows(latest))
            ids = self._store.datasets.keys(latest.id).own_id
            return chain(self._rows(latest), numbered(new, last + 1, ids))

        return self._revise(dataset, extended)

    @needs("editor")
    def replace(self, dataset: Dataset, seen: Sample, edited: Sample | None) -> Dataset:
        """Change or remove one row. Changes that others made to other rows meanwhile are kept."""
        if edited == seen:
            return dataset

        def changed(latest: Dataset) -> Iterator[Sample]:
            at = next((n for n, sample in enumerate(self._rows(latest)) if sample == seen), None)
            if at is None:
                raise Conflict("Someone has just changed or removed this row. Look at it again.")
            if latest.size == 1 and not edited:
                raise UserError("This is the last row. Delete the dataset instead.")
            new = edited and _checked(edited, latest)
            return filter(None, (new if n == at else x for n, x in enumerate(self._rows(latest))))

        return self._revise(dataset, changed)

    @needs("editor")
    def restore(self, earlier: Dataset) -> Dataset:
        return self._revise(earlier, lambda _: self._rows(earlier))

    def _revise(self, dataset: Dataset, rows: Callable[[Dataset], Iterable[Sample]]) -> Dataset:
        """Make the change to the latest version, and again if another comes between."""
        for _ in range(MAX_TRIES):
            if not (versions := self.versions(dataset.series)):
                raise NotFound(f"“{dataset.name}” was deleted. Restore it from the trash first.")
            latest = versions[0]
            if added := self._store.datasets.add_version(latest, self._person.name, rows(latest)):
                return added
        raise Conflict(f"Others keep changing “{dataset.name}”. Try again in a moment.")

    def _rows(self, dataset: Dataset) -> Iterator[Sample]:
        return self._workspace.datasets.each_sample(dataset)


def numbered(samples: list[Sample], first: int, ids: Iterable[str | None] = ()) -> Iterator[Sample]:
    """Give new rows their numbers, and ids that no other row has, by which CI will name them."""
    taken = {own.partition("\n")[0] for own in ids if own}
    for row, sample in enumerate(samples, first):
        own = sample.id or f"case-{row}"
        own = f"{own}-{row}" if own in taken else own
        taken.add(own)
        yield sample.replace(row=row, id=own)


def with_typed(sample: Sample, passages: list[str] | None = None, **texts: str) -> Sample:
    """Apply a form's texts to a sample. A text that was left as it was shown changes nothing."""
    for field, typed in texts.items():
        if typed.split() != (getattr(sample, field) or "").split():
            sample = sample.replace(**{field: typed.strip() or None})
    old = sample.contexts or []
    if passages and [x.split() for x in passages if x.strip()] != [x.text.split() for x in old]:
        both = zip([*old, Passage(text="")], passages, strict=True)
        sample = sample.replace(contexts=[x.replace(text=y.strip()) for x, y in both if y.strip()])
    return sample


def _checked(sample: Sample, into: Dataset) -> Sample:
    if not sample.query:
        raise Invalid({"query": "Give the row a question."})
    if into.masking and into.personal_data != "as_typed":
        return Masker(into.masking).sample(sample)
    return sample


# Ordinary columns, so that a set is still one after it is downloaded and uploaded.
SOURCE, REASON, NOTES = KEPT_FROM, "kept_because", "kept_notes"


def is_regression_set(dataset: Dataset) -> bool:
    return COLUMN + SOURCE in dataset.supplied and not dataset.answers_to


class Keeping(Feature):
    def cases(self, run: Run, positions: Sequence[int]) -> list[Sample]:
        remarks = Notes(self._workspace).of(run)
        rows = self._store.results.each_row(run, positions)
        return [_case(run, row, remarks.get(row.position, Remarks())) for row in rows]

    @needs("editor")
    def keep(self, cases: list[Sample], into: Dataset | str) -> Dataset:
        """Add cases to a dataset, or to a new one with this name."""
        editing = Editing(self._workspace)
        if isinstance(into, Dataset):
            return editing.add(into, cases)
        return self._workspace.datasets.add(into, numbered(editing.lacking(None, cases), 1))


def _case(run: Run, row: Row, remarks: Remarks) -> Sample:
    """Keep the old answer too, to show what went wrong, and to know it if it comes again."""
    reason = "" if row.outcome in ("none", "unjudged") else TITLES[row.outcome]
    if row.verdict and row.verdict.mark:
        reason = "; ".join(remarks.modes) or "Marked bad" if row.outcome in CAUSES else ""
    added = {
        SOURCE: f"{run.name}, row {row.sample.row} (run {run.id})",
        REASON: reason,
        NOTES: "\n".join(f"{note.text} ({note.author})" for note in remarks.notes),
    }
    extra = {name: cell for name, cell in (row.sample.extra | added).items() if cell}
    # A case stands alone, with its earlier turns as its history.
    return row.sample.replace(extra=extra, conversation=None)
