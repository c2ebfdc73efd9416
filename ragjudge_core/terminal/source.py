"""The datasets and metrics that a command names. Warnings about rows go to the terminal."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path

from ragjudge_core.datasets import DatasetReader
from ragjudge_core.errors import UserError
from ragjudge_core.records import Dataset, Metric, ReadOptions, RowNotice, Sample
from ragjudge_core.terminal import console, files
from ragjudge_core.workspace import Workspace
from ragjudge_core.workspace.imports import DatasetFile, RowPolicy, usable
from ragjudge_core.workspace.splitting import MODEL, pooling
from ragjudge_core.workspace.use_cases import MAX_NAME_LENGTH

SHOWN_WARNINGS = 20


def dataset_file(path: Path, options: ReadOptions, policy: RowPolicy) -> DatasetFile:
    return DatasetFile(path.name, partial(files.opened, path), options, policy)


def remembering(workspace: Workspace, file: DatasetFile) -> DatasetFile:
    file, earlier = workspace.imports.as_remembered(file)
    if earlier:
        console.tell(f'The columns are mapped as they were for "{earlier.name}".')
    return file


def store(
    workspace: Workspace,
    file: DatasetFile,
    split_by: str | None = None,
    remedy: str = 'For a run of each, add --split-by "{column}".',
) -> list[Dataset]:
    """Import the file with a progress bar, and say so if it pools several systems."""
    with console.progress_bar() as advance:
        stored = workspace.imports.store(
            file.name[:MAX_NAME_LENGTH],
            file,
            MODEL if split_by is None and file.models() else split_by,
            lambda fraction, rows: advance(fraction, f"Importing: {rows:,} rows"),
        )
    if pools := stored[0].pools:
        console.tell(f"{pooling(*pools)} {remedy.format(column=pools[0])}")
    return stored


def reporting(skip_bad_rows: bool, option: str = "--skip-bad-rows") -> RowPolicy:
    """Print warnings, and refuse bad rows unless they may be skipped with the caller's `option`."""

    def policy(reader: DatasetReader) -> Iterator[Sample]:
        blocking = Counter[bool]()

        def report(problem: RowNotice) -> None:
            blocking[problem.blocking] += 1
            if problem.blocking or problem.row is None or blocking[False] <= SHOWN_WARNINGS:
                console.tell(problem.message)

        for note in reader.notes:
            console.tell(note)
        yield from usable(reader, report)
        if blocking[False] > SHOWN_WARNINGS:
            console.tell(f"There are {blocking[False] - SHOWN_WARNINGS:,} more warnings.")
        if blocking[True] and not skip_bad_rows:
            raise UserError(
                f"{blocking[True]:,} of the rows cannot be used; they are listed above. "
                f"Fix them, or go on without them with {option}."
            )

    return policy


def find_metric(workspace: Workspace, given: str, columns: Callable[[], Collection[str]]) -> Metric:
    """Find a metric by name, or read a JSON file, whose variables may name dataset columns."""
    if not given.lower().endswith(".json"):
        return workspace.metrics.get(given)
    draft = workspace.metrics.from_json(files.read_json_bytes(Path(given)), given)
    return workspace.metrics.finish(draft, columns())
