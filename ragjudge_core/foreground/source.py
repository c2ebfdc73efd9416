"""A dataset on its way in, with its problems told on the terminal."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import BinaryIO, Self

from ragjudge_core import datasets
from ragjudge_core.errors import UserError
from ragjudge_core.foreground import console, files
from ragjudge_core.records import Dataset, Metric, Problem, Sample
from ragjudge_core.workspace import Workspace
from ragjudge_core.workspace.datasets import PROGRESS_ROWS, side_by_side, usable
from ragjudge_core.workspace.names import LONGEST

SHOWN_WARNINGS = 20


@dataclass
class Source:
    name: str
    open: Callable[[], BinaryIO]
    options: datasets.ReadOptions
    skip_bad_rows: bool = False
    skip_option: str = "--skip-bad-rows"  # As the caller would spell it.
    _warnings: int = field(default=0, init=False)
    _unusable: int = field(default=0, init=False)

    @classmethod
    def at(cls, path: Path, options: datasets.ReadOptions, skip_bad_rows: bool = False) -> Self:
        return cls(path.name, partial(files.opened, path), options, skip_bad_rows)

    def samples(self) -> Iterator[Sample]:
        with self._reading() as reading:
            yield from self._checked(reading)

    def columns(self) -> set[str]:
        """The dataset's own, by its first rows."""
        with self._reading() as reading:
            first = islice(usable(reading), PROGRESS_ROWS)
            return {name for sample in first for name in sample.columns}

    def models(self) -> list[str]:
        """Where rows hold the answers of several models, their names."""
        with self._reading() as reading:
            if not side_by_side(islice(usable(reading), PROGRESS_ROWS)):
                return []
        with self._reading() as reading:
            return side_by_side(usable(reading))

    def store(self, workspace: Workspace) -> list[Dataset]:
        """One dataset, or one for each model."""
        return workspace.datasets.add_each_model(self.name[:LONGEST], self.models(), self._watched)

    def _watched(self) -> Iterator[Sample]:
        with self._reading() as reading, console.progress_bar() as advance:
            for count, sample in enumerate(self._checked(reading), 1):
                if count % PROGRESS_ROWS == 0:
                    advance(reading.fraction, f"Importing: {count:,} rows")
                yield sample

    @contextmanager
    def _reading(self) -> Iterator[datasets.Reading]:
        with self.open() as file:
            yield datasets.read(file, self.name, self.options)

    def _checked(self, reading: datasets.Reading) -> Iterator[Sample]:
        self._warnings = self._unusable = 0
        for note in reading.notes:
            console.tell(note)
        yield from usable(reading, self._report)
        if self._warnings > SHOWN_WARNINGS:
            console.tell(f"There are {self._warnings - SHOWN_WARNINGS:,} more warnings.")
        if self._unusable and not self.skip_bad_rows:
            raise UserError(
                f"{self._unusable:,} of the rows cannot be used; they are listed above. "
                f"Fix them, or go on without them with {self.skip_option}."
            )

    def _report(self, problem: Problem) -> None:
        self._unusable += problem.blocking
        self._warnings += not problem.blocking
        if problem.blocking or self._warnings <= SHOWN_WARNINGS:
            console.tell(problem.message)


def metric_at(workspace: Workspace, given: str, columns: Callable[[], Collection[str]]) -> Metric:
    """By name, or from a JSON file, whose variables may name the dataset's columns."""
    if not given.lower().endswith(".json"):
        return workspace.metrics.get(given)
    draft = workspace.metrics.from_json(files.small(Path(given)), given)
    return workspace.metrics.finish(draft, columns())
