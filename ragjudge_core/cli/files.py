"""Paths named on the command line. Only commands read and write paths; pages never do."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from ragjudge_core import datasets
from ragjudge_core.cli import console
from ragjudge_core.cli.console import tell
from ragjudge_core.errors import UserError
from ragjudge_core.metrics.bedrock import MOST_BYTES
from ragjudge_core.records import Dataset, Library, Metric, Problem, Sample
from ragjudge_core.reports.exports import FORMATS
from ragjudge_core.systems.documents.reading import MOST_BYTES as MOST_DOCUMENT_BYTES
from ragjudge_core.workspace import Workspace
from ragjudge_core.workspace.datasets import PROGRESS_ROWS, side_by_side, usable
from ragjudge_core.workspace.names import LONGEST

SHOWN_WARNINGS = 20


@dataclass
class Source:
    path: Path
    mapping: list[str]
    sheet: str | None
    separator: str | None
    skip_bad_rows: bool
    _warnings: int = field(default=0, init=False)
    _unusable: int = field(default=0, init=False)

    def print_samples(self) -> None:
        with self._reading() as reading:
            for sample in self._checked(reading):
                print(sample.model_dump_json())

    def store(self, workspace: Workspace) -> list[Dataset]:
        """One dataset, or one for each model where rows hold the answers of several."""
        with self._reading() as reading:
            models = side_by_side(islice(usable(reading), PROGRESS_ROWS))
        if models:
            with self._reading() as reading:
                models = side_by_side(usable(reading))
        return workspace.datasets.add_each_model(self.path.name[:LONGEST], models, self._samples)

    def _samples(self) -> Iterator[Sample]:
        with self._reading() as reading, console.progress_bar() as advance:
            for count, sample in enumerate(self._checked(reading), 1):
                if count % PROGRESS_ROWS == 0:
                    advance(reading.fraction, f"Importing: {count:,} rows")
                yield sample

    def metric(self, workspace: Workspace, given: str) -> Metric:
        """By name, or from a JSON file, whose variables may name this dataset's columns."""
        if not given.lower().endswith(".json"):
            return workspace.metrics.get(given)
        with opened(Path(given)) as file, self._reading() as reading:
            draft = workspace.metrics.from_json(file.read(MOST_BYTES + 1), given)
            columns = {name for sample in islice(usable(reading), 1000) for name in sample.columns}
        return workspace.metrics.finish(draft, columns)

    @contextmanager
    def _reading(self) -> Iterator[datasets.Reading]:
        if odd := [pair for pair in self.mapping if "=" not in pair]:
            raise UserError(f"--map {odd[0]} should read FIELD=COLUMN, as in query=Question.")
        options = datasets.ReadOptions(
            mapping=dict(pair.split("=", 1) for pair in self.mapping),
            sheet=self.sheet,
            separator=self.separator,
        )
        with opened(self.path) as file:
            yield datasets.read(file, self.path.name, options)

    def _checked(self, reading: datasets.Reading) -> Iterator[Sample]:
        self._warnings = self._unusable = 0
        for note in reading.notes:
            tell(note)
        yield from usable(reading, self._report)
        if self._warnings > SHOWN_WARNINGS:
            tell(f"There are {self._warnings - SHOWN_WARNINGS:,} more warnings.")
        if self._unusable and not self.skip_bad_rows:
            raise UserError(
                f"{self._unusable:,} of the rows cannot be used; they are listed above. "
                "Fix them, or go on without them with --skip-bad-rows."
            )

    def _report(self, problem: Problem) -> None:
        self._unusable += problem.blocking
        self._warnings += not problem.blocking
        if problem.blocking or self._warnings <= SHOWN_WARNINGS:
            tell(problem.message)


def library(workspace: Workspace, folder: Path) -> Library:
    """The documents in a folder and those below it, bar hidden files and Word's lock files."""
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder. Give the folder that holds the documents.")

    def contents() -> Iterator[tuple[str, bytes]]:
        for path in sorted(folder.rglob("*")):
            name = path.relative_to(folder)
            if path.is_file() and not any(part.startswith((".", "~$")) for part in name.parts):
                try:
                    with path.open("rb") as file:
                        yield name.as_posix(), file.read(MOST_DOCUMENT_BYTES + 1)
                except OSError as error:
                    tell(f"{name} was skipped: it cannot be read ({error.strerror}).")

    stored, problems = workspace.libraries.add(folder.resolve().name[:LONGEST], contents())
    for problem in problems:
        tell(problem.message)
    return stored


def opened(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.") from None


def format_of(out: Path) -> str:
    return out.suffix.lower().removeprefix(".")


def check_out(out: Path | None, source: Path | None = None, format: str | None = None) -> None:
    """Refuse a bad --out before the run is paid for."""
    if out is None:
        return
    if format is not None and format not in FORMATS:
        raise UserError(f"--format {format} should be one of: {', '.join(FORMATS)}.")
    endings = dict.fromkeys(f".{FORMATS[x].extension}" for x in ([format] if format else FORMATS))
    if out.suffix.lower() not in endings:
        raise UserError(f"--out {out} should end in {' or '.join(endings)}.")
    if source and out.resolve() == source.resolve():
        raise UserError(f"--out {out} would overwrite the dataset. Choose another name.")
    if out.is_dir() or not out.parent.is_dir() or not os.access(out.parent, os.W_OK):
        raise UserError(f"--out {out} cannot be written. Check that its folder exists.")


def write(out: Path, data: bytes) -> None:
    try:
        out.write_bytes(data)
    except OSError as error:
        raise UserError(f"{out} cannot be written: {error.strerror}. The run is saved.") from None
