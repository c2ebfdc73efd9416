"""The commands that evaluate."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Literal

from typer import Argument, Option

from ragjudge_core import registry
from ragjudge_core.cli import arguments, options
from ragjudge_core.cli.outcome import Outcome, print_estimate
from ragjudge_core.errors import UserError
from ragjudge_core.features.compare.commands import print_ranking
from ragjudge_core.features.compare.starting import Together
from ragjudge_core.features.compare.variants import MAX_RUNS
from ragjudge_core.features.projects.projects import Projects
from ragjudge_core.features.projects.records import Project
from ragjudge_core.features.projects.scoring import Scoring
from ragjudge_core.features.run_settings import FromSettings, Prepared
from ragjudge_core.records import FIRST_PROJECT, Dataset, Run
from ragjudge_core.terminal import console, files, runner
from ragjudge_core.terminal.files import find_metric, remembering, store
from ragjudge_core.workspace import Workspace
from ragjudge_core.workspace.imports import DatasetFile
from ragjudge_core.workspace.splitting import part_name


def run(
    file: Annotated[list[Path] | None, Argument(help=options.FILES)] = None,
    project: Annotated[
        str | None,
        Option(
            help="Add the rows to this project's traffic, unless it has them. It is made if new."
        ),
    ] = None,
    settings: Annotated[
        Path | None, Option(help="A run's settings, saved from its page. Options override them.")
    ] = None,
    metric: Annotated[
        list[str] | None,
        Option("--metric", "-m", help="A name, or a custom-metric JSON file. Repeatable."),
    ] = None,
    judge: Annotated[
        str | None, Option(help="embedded (the default), a saved connection, or PROVIDER:MODEL.")
    ] = None,
    base_url: options.BaseUrl = None,
    custom_judge: Annotated[str | None, Option(help="Another judge, for custom metrics.")] = None,
    custom_base_url: options.BaseUrl = None,
    language: Annotated[str | None, Option(help="The language of an LLM judge's reasons.")] = None,
    system: Annotated[str | None, Option(help="A saved system that answers the questions.")] = None,
    answers: Annotated[
        Path | None,
        Option(
            help="Judge this file's answers to the same questions. --map and other reading "
            "options apply to it."
        ),
    ] = None,
    retrieve_only: Annotated[
        bool, Option("--retrieve-only", help="Ask the system for passages alone.")
    ] = False,
    documents: Annotated[
        Path | None, Option(help="Retrieve passages from the documents in this folder.")
    ] = None,
    search: Annotated[
        Literal["keyword", "semantic", "hybrid"] | None,
        Option(help="How to search those documents; hybrid by default."),
    ] = None,
    top: Annotated[int | None, Option(min=1, max=50, help="Passages to retrieve.")] = None,
    chunk_size: Annotated[int | None, Option(help="The longest passage, in characters.")] = None,
    overlap: Annotated[
        int | None, Option(help="How much neighbouring passages may overlap, in characters.")
    ] = None,
    rerank: Annotated[bool | None, Option("--rerank", help="Rerank the passages.")] = None,
    generator: Annotated[
        str | None, Option(help="A connection or PROVIDER:MODEL that writes the answers.")
    ] = None,
    generator_base_url: options.BaseUrl = None,
    tried: Annotated[
        list[str] | None,
        Option(
            "--try",
            metavar="NAME=VALUES",
            help="Try several values, between commas, of top, chunk-size, search, model or a "
            "service's variable. Give prompt=TEXT or prompt=@FILE once for each prompt. "
            f"Repeatable: each combination is a run, up to {MAX_RUNS}, under one --budget.",
        ),
    ] = None,
    concurrency: Annotated[
        int | None,
        Option(min=1, max=512, help="How many calls to make at once; automatic if not given."),
    ] = None,
    cache: Annotated[
        bool | None, Option(help="Reuse judgments of the very same prompt, as by default.")
    ] = None,
    budget: options.Budget = None,
    price: options.Price = None,
    rpm: Annotated[
        int | None, Option(min=1, help="The most requests a minute to send that judge.")
    ] = None,
    tpm: Annotated[
        int | None, Option(min=1, help="The most tokens a minute to send that judge.")
    ] = None,
    timeout: Annotated[
        int | None, Option(min=1, help="Seconds to wait for that judge's reply; 300 by default.")
    ] = None,
    split_by: Annotated[
        str | None, Option(metavar="COLUMN", help="Make one run for each value of this column.")
    ] = None,
    trial: Annotated[int | None, Option(min=1, help="Take only this many rows, at random.")] = None,
    estimate: options.Estimate = False,
    name: Annotated[str | None, Option(help="The run's name; the file's by default.")] = None,
    description: Annotated[str | None, Option(help="What this run is about.")] = None,
    tag: Annotated[list[str] | None, Option(help="A tag for the run. Repeatable.")] = None,
    mapping: options.Mapping = None,
    sheet: options.Sheet = None,
    header_row: options.HeaderRow = None,
    separator: options.Separator = None,
    sample: options.SampleSize = None,
    seed: options.Seed = 0,
    since: options.Since = None,
    until: options.Until = None,
    date_order: options.DateOrder = None,
    skip_bad_rows: options.SkipBadRows = False,
    keep_personal_data: options.KeepPersonalData = False,
    mask_pattern: options.MaskPattern = None,
    mask_column: options.MaskColumn = None,
    fail_under: options.FailUnder = None,
    fail_over: options.FailOver = None,
    max_failed: options.MaxFailed = None,
    markdown: options.Markdown = None,
    junit: options.Junit = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    workspace = runner.open_workspace()
    files.check_output_path(out, [*(file or []), *filter(None, [answers])])
    outcome = Outcome(as_json, fail_under, fail_over, max_failed, markdown, junit)
    saved = arguments.settings(settings)
    if within := None if project is None else Projects(workspace).draft(project):
        workspace = workspace.within(within.id)
        saved = saved if settings else Scoring(workspace).settings(within)
    how_read = arguments.read_options(
        mapping,
        since,
        until,
        date_order=date_order and date_order.replace("-", " "),
        sheet=sheet,
        header_row=header_row,
        separator=separator,
        sample=sample,
        seed=seed,
        personal_data="kept" if keep_personal_data else None,
        mask_patterns=mask_pattern or [],
        mask_columns=mask_column or [],
    )
    how_read = (within or Projects(workspace).current()).options(how_read)
    source = arguments.source(file, how_read, skip_bad_rows) if file else None
    if answers:
        source = arguments.with_answers(workspace, source, answers)
    source = source and remembering(workspace, source)
    if split_by is not None and not source:
        raise UserError("--split-by divides a file. Give the file to evaluate.")
    stored = [] if source else [arguments.dataset(workspace, saved)]
    columns = source.columns if source else workspace.metrics.columns
    how = arguments.without_blanks(
        method=search, results=top, rerank=rerank, chunk_size=chunk_size, overlap=overlap
    )
    writer = (generator, generator_base_url)
    changes = arguments.without_blanks(
        name=name,
        description=description,
        tags=tag,
        metrics=[find_metric(workspace, each, columns) for each in metric or []],
        judge=arguments.model(workspace, judge, base_url, price, rpm, tpm, timeout),
        custom_judge=arguments.model(workspace, custom_judge, custom_base_url),
        language=language,
        system=arguments.system(workspace, system, documents, how, writer, saved.system),
        retrieve_only=retrieve_only or None,
        concurrency=concurrency,
        cache=cache,
        budget=budget,
    )
    prepared = FromSettings(workspace).prepare(saved.replace(**changes))
    arguments.tell_of_withheld_keys(prepared)
    if answers and prepared.system:
        raise UserError("--answers and a system both give the answers. Leave one out.")
    if tried and split_by:
        raise UserError("--try and --split-by both make several runs. Leave one out.")
    systems = tried and arguments.systems_to_try(workspace, prepared.system, tried, writer[1])
    outcome.set_bounds(prepared.checks)
    source = source and source.treating("as_typed" if prepared.system else "masked")
    if within and source and not (prepared.system or answers or trial or split_by or estimate):
        _add_traffic(workspace, within, source, prepared, outcome, out)
        return
    if within and not estimate:
        console.tell("This is an experiment, so it is kept in the project, and not in its trend.")
        if not within.version:
            Projects(workspace).save(within)
    datasets = store(workspace, source, split_by) if source else stored
    together = Together(workspace)
    if estimate:
        for dataset in datasets:
            each = systems or [prepared.system]
            found = together.estimate([dataset], prepared.checks, prepared.options, each)
            print_estimate(found, as_json)
            if source:
                workspace.datasets.discard(dataset.id)
        return
    if systems:
        queued = FromSettings(workspace).start_each(prepared, datasets[0], systems, trial)
        try:
            ended = _in_turn(workspace, queued, len(queued), outcome, out)
        finally:
            together.stop(queued)
        for left in queued[len(ended) :]:
            console.tell(f"“{left.name}” was not begun. Run it with: ragjudge resume {left.id}")
    else:
        parts = (_start(workspace, prepared, x, trial, bool(split_by)) for x in datasets)
        ended = _in_turn(workspace, parts, len(datasets), outcome, out)
    completed = [each for each in ended if each.status == "completed"]
    can_rank = completed[1:] and any(x.metric.can_pass for x in prepared.checks)
    if can_rank and (systems or not as_json):
        print_ranking(workspace, completed, as_json)
    outcome.exit()


def _start(
    workspace: Workspace, prepared: Prepared, dataset: Dataset, trial: int | None, is_part: bool
) -> Run:
    if is_part and dataset.part and (given := prepared.settings.name):
        name = part_name(given, dataset.part[1])
        prepared = replace(prepared, settings=prepared.settings.replace(name=name))
    return FromSettings(workspace).start(prepared, dataset, "command", trial)


def _in_turn(
    workspace: Workspace, runs: Iterable[Run], count: int, outcome: Outcome, out: Path | None
) -> list[Run]:
    """Work through the runs, as far as the first that does not complete."""
    ended = []
    for number, each in enumerate(runs, 1):
        if count > 1:
            console.tell(f"{number} of {count}: {each.name}")
        Together(workspace).take_turn(each)
        its_out = out.with_stem(f"{out.stem}-{number}") if out and count > 1 else out
        ended.append(outcome.run_to_end(workspace, each, its_out))
        if ended[-1].status != "completed":
            break
    return ended


def _add_traffic(
    workspace: Workspace,
    project: Project,
    source: DatasetFile,
    prepared: Prepared,
    outcome: Outcome,
    out: Path | None,
) -> None:
    if not project.version and project.id != FIRST_PROJECT:
        project = project.like(prepared.settings, source.options)
    receipt, started = Scoring(workspace).score_file(project, source, prepared, "command")
    console.tell(f"{project.name}: {receipt.sentence}")
    if started:
        outcome.run_to_end(workspace, started, out)
        outcome.exit()
    elif outcome.as_json:
        console.print_json(json.dumps({"run": None, "rows": 0, "repeated": receipt.repeated}))


def resume(
    run: options.RunId,
    budget: options.Budget = None,
    fail_under: options.FailUnder = None,
    fail_over: options.FailOver = None,
    max_failed: options.MaxFailed = None,
    markdown: options.Markdown = None,
    junit: options.Junit = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    workspace = runner.open_workspace()
    files.check_output_path(out)
    found = workspace.runs.get(run)
    outcome = Outcome(as_json, fail_under, fail_over, max_failed, markdown, junit)
    outcome.set_bounds(found.checks)
    retry = found.status == "completed"
    Together(workspace).take_turn(found)
    workspace.runs.resume(run, retry_failures=retry, background=False, budget=budget)
    for change in workspace.runs.get(run).changes:
        console.tell(change)
    if ending := registry.JOB_ENDINGS.get(found.purpose):
        resolve_name(ending)(workspace, found, out)
    else:
        outcome.run_to_end(workspace, found, out)
        outcome.exit()
