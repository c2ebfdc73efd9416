"""The reading and writing of paths that a user names. Pages and routes must never use it."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

from ragjudge_core.datasets import DatasetReader
from ragjudge_core.errors import Conflict, UserError
from ragjudge_core.features import json_file
from ragjudge_core.features.documents.libraries import Libraries
from ragjudge_core.features.documents.reading import MAX_BYTES
from ragjudge_core.features.documents.store import Library
from ragjudge_core.features.exchange import metric_files
from ragjudge_core.features.exchange.exports import FORMATS
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.records import Dataset, Metric, ReadOptions, RowNotice, Run, Sample
from ragjudge_core.terminal import console
from ragjudge_core.terminal.console import tell
from ragjudge_core.whole_files import is_stream, replacing
from ragjudge_core.workspace import Workspace
from ragjudge_core.workspace.imports import DatasetFile, RowPolicy, usable
from ragjudge_core.workspace.splitting import MODEL, pooling
from ragjudge_core.workspace.use_cases import MAX_NAME_LENGTH

SIGNATURES = {b"SQLite format 3": "db", b"\x1f\x8b": "gz", b"PK\x03\x04": "xlsx", b"%PDF-": "pdf"}
DATA_ENDINGS = {"csv", "tsv", "xls", "json", "jsonl", "parquet", "key"}


@contextmanager
def found_runs(workspace: Workspace, *given: str | Path) -> Iterator[list[Run]]:
    """Find runs by their ids. A results file is a run only for the length of the block."""

    def find(path: Path) -> Run:
        if _is_id(path):
            return workspace.runs.get(str(path))
        file, name = stack.enter_context(opened(path)), path.name
        return stack.enter_context(results.borrowed(name[:MAX_NAME_LENGTH], file, name))

    results = ResultFiles(workspace)
    with ExitStack() as stack:
        yield [find(Path(each)) for each in given]


def loaded_run(workspace: Workspace, path: Path) -> Run:
    """Find a run by its id, or import a results file the first time that it is seen."""
    if _is_id(path):
        return workspace.runs.get(str(path))
    with opened(path) as file:
        return ResultFiles(workspace).import_once(path.name[:MAX_NAME_LENGTH], file, path.name)


def _is_id(path: Path) -> bool:
    return not path.suffix and not path.is_file()


def library(workspace: Workspace, folder: Path) -> Library:
    """Store the documents in and below a folder, except hidden files and Word's lock files."""
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder. Give the folder that holds the documents.")

    def contents() -> Iterator[tuple[str, bytes]]:
        for path in sorted(folder.rglob("*")):
            name = path.relative_to(folder)
            if path.is_file() and not any(part.startswith((".", "~$")) for part in name.parts):
                try:
                    with path.open("rb") as file:
                        yield name.as_posix(), file.read(MAX_BYTES + 1)
                except OSError as error:
                    tell(f"{name} was skipped: it cannot be read ({error.strerror}).")

    stored, problems = Libraries(workspace).add(folder.resolve().name[:MAX_NAME_LENGTH], contents())
    for problem in problems:
        tell(problem.message)
    return stored


def opened(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.") from None


def read_json_bytes(path: Path) -> bytes:
    """Read a JSON file up to one byte past its limit, so that its reader can refuse it."""
    with opened(path) as file:
        return file.read(json_file.MAX_BYTES + 1)


def format_of(out: Path) -> str:
    return out.suffix.lower().removeprefix(".")


def check_output_path(
    out: Path | None, sources: Sequence[Path] = (), format: str | None = None
) -> None:
    """Refuse a bad path for results before the run is paid for."""
    if out is None:
        return
    if format is not None and format not in FORMATS:
        raise UserError(f"--format {format} should be one of: {', '.join(FORMATS)}.")
    endings = dict.fromkeys(f".{FORMATS[x].extension}" for x in ([format] if format else FORMATS))
    if out.suffix.lower() not in endings:
        raise UserError(f"{out} should end in {' or '.join(endings)}.")
    if any(out.resolve() == source.resolve() for source in sources):
        raise UserError(f"{out} would overwrite the dataset. Choose another name.")
    require_writable(out)


def require_writable(path: Path, kind: str | None = None) -> None:
    """Refuse a path that cannot be written, or that holds another kind of file than `kind`."""
    needed = [path] if path.exists() else []
    needed += [] if is_stream(path) else [path.resolve().parent]
    if path.is_dir() or not all(os.access(each, os.W_OK) for each in needed):
        raise UserError(f"{path} cannot be written. Check that its folder exists.")
    if _has_content(path) and _kind_of(path) not in (None, kind or format_of(path)):
        raise UserError(f"{path} exists, and is another kind of file. Choose another name.")


def _has_content(path: Path) -> bool:
    return not is_stream(path) and path.exists() and path.stat().st_size > 0


def _kind_of(path: Path) -> str | None:
    """Tell a file's kind by its first bytes or its name. Other text is of no known kind."""
    with opened(path) as file:
        head = file.read(max(map(len, SIGNATURES)))
    named = format_of(path) if format_of(path) in DATA_ENDINGS else None
    return next((kind for start, kind in SIGNATURES.items() if head.startswith(start)), named)


def export(workspace: Workspace, run: Run, out: Path, format: str | None = None) -> None:
    if run.done == run.failed and _has_content(out):
        raise Conflict(f"The run has no scores, so {out} was left as it is.")
    write(out, ResultFiles(workspace).export(run, format or format_of(out)))


def write(out: Path, data: bytes, kind: str | None = None) -> None:
    require_writable(out, kind)
    try:
        with replacing(out) as file:
            file.write(data)
    except OSError as error:
        raise UserError(f"{out} cannot be written: {error.strerror}. The run is saved.") from None


def dataset_file(path: Path, options: ReadOptions, policy: RowPolicy) -> DatasetFile:
    return DatasetFile(path.name, partial(opened, path), options, policy, tell=console.tell)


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
        unusable = 0

        def report(problem: RowNotice) -> None:
            nonlocal unusable
            unusable += problem.blocking
            console.tell(problem.message)

        for note in reader.notes:
            console.tell(note)
        yield from usable(reader, report)
        if unusable and not skip_bad_rows:
            raise UserError(
                f"{unusable:,} of the rows cannot be used; they are listed above. "
                f"Fix them, or go on without them with {option}."
            )

    return policy


def find_metric(workspace: Workspace, given: str, columns: Callable[[], Collection[str]]) -> Metric:
    """Find a metric by name, or read a JSON file, whose variables may name dataset columns."""
    if not given.lower().endswith(".json"):
        return workspace.metrics.get(given)
    draft = metric_files.from_json(read_json_bytes(Path(given)), given)
    return workspace.metrics.finish(draft, columns())
