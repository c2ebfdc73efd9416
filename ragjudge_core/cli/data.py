"""The commands that read, write and list things."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument

from ragjudge_core.cli import arguments, options
from ragjudge_core.datasets import UnmappedColumns
from ragjudge_core.features.review.corrections import Corrections
from ragjudge_core.records import RunFilter
from ragjudge_core.results import wording
from ragjudge_core.terminal import console, runner
from ragjudge_core.terminal.files import remembering
from ragjudge_core.workspace.imports import DatasetFile

LISTED = {"name", "aliases", "title", "version", "description", "needs", "optional", "levels"}
LISTED |= {"built_in", "higher_is_better", "threshold"}


def read(
    file: Annotated[list[Path], Argument(help=options.FILES)],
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
) -> None:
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
    try:
        _print_samples(source := arguments.source(file, how_read, skip_bad_rows))
    except UnmappedColumns:  # Only then is the data folder opened, for a mapping that it remembers.
        _print_samples(remembering(runner.open_workspace(), source))


def _print_samples(source: DatasetFile) -> None:
    for sample in source.treating("masked").samples():
        console.print_json(sample.model_dump_json())


def metrics(as_json: options.Json = False) -> None:
    known = runner.open_workspace().metrics
    if as_json:
        cards = [
            metric.model_dump(include=LISTED) | {"judges": known.judges_of(metric)}
            for metric in known.all()
        ]
        console.print_json(json.dumps(cards, ensure_ascii=False))
        return
    rows = [[m.name, ", ".join(known.judges_of(m)), m.description] for m in known.all()]
    console.table(["Metric", "Judges", "What it tells"], rows)


def runs(as_json: options.Json = False) -> None:
    workspace = runner.open_workspace()
    found = workspace.runs.newest(wanted=RunFilter(every_project=True))
    if as_json:
        summaries = [Corrections(workspace).run_json(run) for run in found]
        console.print_json(json.dumps(summaries, ensure_ascii=False))
        return
    rows = [
        [
            run.id,
            f"{run.created.astimezone():%Y-%m-%d %H:%M}",
            run.name,
            run.status,
            ", ".join(wording.headlines(workspace.results.summaries(run))),
        ]
        for run in found
    ]
    console.table(["Run", "Started", "Name", "Status", "Results"], rows)
