"""Functions that turn a command's options into a file to read, a model or a system."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from ragjudge_core.datasets import DatasetReader
from ragjudge_core.datasets.files import open_text
from ragjudge_core.errors import NotFound, UserError
from ragjudge_core.features import run_settings
from ragjudge_core.features.compare import variants
from ragjudge_core.features.documents.libraries import Libraries
from ragjudge_core.features.regressions.checks import Checks
from ragjudge_core.providers.presets import may_use_environment
from ragjudge_core.records import (
    Connection,
    Dataset,
    Generator,
    ReadOptions,
    RunSettings,
    Sample,
    Search,
    System,
)
from ragjudge_core.records.datasets import OWN_MASKS
from ragjudge_core.terminal import console, files
from ragjudge_core.terminal.files import dataset_file, remembering, reporting
from ragjudge_core.workspace import Workspace
from ragjudge_core.workspace.imports import DatasetFile
from ragjudge_core.workspace.systems import require_sound


def read_options(
    mapping: list[str] | None, since: datetime | None, until: datetime | None, **others: Any
) -> ReadOptions:
    if odd := [pair for pair in mapping or [] if "=" not in pair]:
        raise UserError(f"--map {odd[0]} should read FIELD=COLUMN, as in query=Question.")
    columns = dict(pair.split("=", 1) for pair in mapping or [])
    days = {"since": since and since.date(), "until": until and until.date()}
    return ReadOptions(mapping=columns, **days, **others)


def source(paths: list[Path], options: ReadOptions, skip: bool) -> DatasetFile:
    first, *others = (dataset_file(path, options, reporting(skip)) for path in paths)
    return replace(first, others=others)


def with_answers(workspace: Workspace, cases: DatasetFile | None, path: Path) -> DatasetFile:
    """Give the cases the answers in another file, to which the options for reading apply."""
    if not cases:
        raise UserError("Give the questions too, as in: ragjudge run cases.jsonl --answers new.csv")
    answers = remembering(workspace, dataset_file(path, cases.options, cases.policy))

    def policy(reader: DatasetReader) -> Iterator[Sample]:
        with answers.reader() as given:  # They are masked once they have joined their cases.
            answered = Checks(workspace).answered(cases.policy(reader), answers.policy(given))
        console.tell(answered.sentence)
        return iter(answered.samples)

    masking = cases.options.model_dump(include={"personal_data", *OWN_MASKS})
    return replace(cases, options=ReadOptions(**masking), policy=policy)


def settings(path: Path | None) -> RunSettings:
    return run_settings.from_file(files.read_json_bytes(path), path.name) if path else RunSettings()


def tell_of_withheld_keys(prepared: run_settings.Prepared) -> None:
    judges = (check.judge.connection for check in prepared.checks)
    for each in {*judges, prepared.system and prepared.system.connection}:
        if isinstance(each, Connection) and each.from_file and not may_use_environment(each):
            console.tell(
                f"Only the settings file names {each.base_url}, so no key is sent there. If it "
                "needs one, give it with --judge and --base-url, or --generator-base-url."
            )


def dataset(workspace: Workspace, saved: RunSettings) -> Dataset:
    if not saved.dataset:
        raise UserError("Give the file to evaluate, as in: ragjudge run answers.csv")
    try:
        return workspace.datasets.get(saved.dataset)
    except NotFound:
        raise UserError(
            "The dataset of these settings is not in this data folder. Give the file to evaluate."
        ) from None


def model(
    workspace: Workspace,
    name: str | None,
    base_url: str | None,
    prices: tuple[float, float] | None = None,
    *limits: int | None,
) -> Connection | str | None:
    if name:
        return workspace.connections.judge(name, base_url, prices, *limits).connection or name
    if base_url or prices or any(limits):
        raise UserError("A base URL, prices and limits go with a judge given as PROVIDER:MODEL.")
    return None


def without_blanks(**options: object) -> dict[str, object]:
    return {name: value for name, value in options.items() if value not in (None, [])}


def system(
    workspace: Workspace,
    saved: str | None,
    documents: Path | None,
    search: Mapping[str, object],
    generator: tuple[str | None, str | None],
    before: System | str | None,
) -> System | str | None:
    """Apply the options to a settings file's system, `before`. `generator` is a model and URL."""
    if search and not documents:
        raise UserError("The search options go with --documents.")
    if saved:
        if documents or generator[0]:
            raise UserError("--system goes with neither --documents nor --generator.")
        return saved
    searching = before if isinstance(before, System) and before.search else None
    writer = searching.generator if searching else None
    if name := generator[0]:
        if not (connection := workspace.connections.judge(name, generator[1]).connection):
            raise UserError("--generator needs an LLM: a saved connection, or PROVIDER:MODEL.")
        writer = (
            writer.replace(connection=connection) if writer else Generator(connection=connection)
        )
    if documents:
        earlier = searching.search if searching else None
        return _search_system(workspace, documents, search, earlier, writer)
    if not name:
        return before
    return (searching or System(name=name, kind="model")).replace(generator=writer)


def _search_system(
    workspace: Workspace,
    documents: Path,
    given: Mapping[str, object],
    before: Search | None,
    writer: Generator | None,
) -> System:
    fields: dict[str, object] = before.model_dump() if before else {"library_id": ""}
    if isinstance(size := given.get("chunk_size"), int):
        fields["overlap"] = size // 8
    search = Search.model_validate(fields | dict(given))
    name = f"Search of {documents.resolve().name}"
    found = System(name=name, kind="documents", search=search, generator=writer)
    require_sound(found)
    search = search.replace(library_id=files.library(workspace, documents).id)
    if caveat := Libraries(workspace).caveat(search):
        console.tell(caveat)
    return found.replace(search=search)


def systems_to_try(
    workspace: Workspace, system: System | None, tried: list[str], base_url: str | None
) -> list[System]:
    """Read each NAME=VALUES. A prompt is never split at its commas, and @FILE is one value."""
    if not system:
        raise UserError("--try changes a system. Give --system, --documents or --generator.")
    values: dict[str, list[str]] = {}
    for each in tried:
        name, equals, typed = map(str.strip, each.partition("="))
        if not equals:
            raise UserError(f"--try {each} should read NAME=VALUES, as in top=3,5,10.")
        for value in [typed] if name == "prompt" else variants.listed_values(typed):
            read = _text_of(Path(value[1:])) if value.startswith("@") else value
            values.setdefault(name, []).append(read)
        values.setdefault(name, [])

    def model(name: str) -> Connection | None:
        saved = any(name == each.name for each in workspace.connections.all())
        return workspace.connections.judge(name, None if saved else base_url).connection

    return variants.combinations(system, values, model)


def _text_of(path: Path) -> str:
    with files.opened(path) as file:
        return open_text(file.read(), path.name).read().strip()
