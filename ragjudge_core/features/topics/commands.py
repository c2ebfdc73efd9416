"""The command that groups a run by topic."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ragjudge_core.cli import options
from ragjudge_core.errors import UserError
from ragjudge_core.features.topics.advice import Advice
from ragjudge_core.features.topics.topics import Topics
from ragjudge_core.records import Run
from ragjudge_core.terminal import console, files, runner
from ragjudge_core.workspace import Workspace


def topics(
    run: Annotated[str, Argument(help="The run's id, or its results as a .jsonl file.")],
    name_with: Annotated[
        str | None,
        Option(help="Have an LLM name the topics: a saved connection, or PROVIDER:MODEL."),
    ] = None,
    base_url: options.BaseUrl = None,
    out: Annotated[
        Path | None, Option(help="Save the list of what to write, and the topics, as .xlsx.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    if out and out.suffix.lower() != ".xlsx":
        raise UserError(f"--out {out} should end in .xlsx.")
    if out:
        files.require_writable(out)
    workspace = runner.open_workspace()
    with files.found_runs(workspace, run) as [found]:
        _group(workspace, found, name_with, base_url)
        _print(Advice(workspace, found), out, as_json)


def _group(workspace: Workspace, found: Run, name_with: str | None, base_url: str | None) -> None:
    grouped = Topics(workspace)
    namer = workspace.connections.judge(name_with, base_url).connection if name_with else None
    if name_with and not namer:
        raise UserError("--name-with needs an LLM. Without it, topics are named by their words.")
    if obstacle := grouped.obstacle(found):
        console.tell(obstacle)
    else:
        with console.progress_bar() as advance:
            grouped.group(found, lambda line, fraction: advance(fraction or 0, line))
        if namer:
            grouped.name_with(found, namer)


def _print(advice: Advice, out: Path | None, as_json: bool) -> None:
    if out:
        files.write(out, advice.workbook())
    if as_json:
        console.print_json(json.dumps(advice.as_json(), ensure_ascii=False))
        return
    cells = [each.cells for each in advice.standings]
    console.table(list(cells[0]), [[str(cell) for cell in row.values()] for row in cells])
    for section in advice.sections:
        print()
        lines = [[item.name, item.evidence] for item in section.items]
        console.table([section.title, ""], lines)
