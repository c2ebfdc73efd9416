"""The commands that write results out and bring them in."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ragjudge_core.cli import options, outcome
from ragjudge_core.errors import UserError
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.terminal import console, files, runner
from ragjudge_core.workspace.use_cases import MAX_NAME_LENGTH


def report(
    run: Annotated[str, Argument(help="The run's id, or its results as a .jsonl file.")],
    out: Annotated[Path, Option(help="The .html file to write.")],
    against: Annotated[
        str | None, Option(help="A baseline to compare with: an id or a .jsonl file.")
    ] = None,
    also: Annotated[
        list[str] | None, Option(help="Another run to rank: an id or a .jsonl file. Repeatable.")
    ] = None,
    margin: options.Margin = None,
    unpaired: options.Unpaired = False,
) -> None:
    if out.suffix.lower() != ".html":
        raise UserError(f"--out {out} should end in .html. For a PDF, print it from a browser.")
    if unpaired and against is None:
        raise UserError("--unpaired is for a comparison. Name the baseline with --against.")
    workspace = runner.open_workspace()
    given = [] if against is None else [against]
    with files.found_runs(workspace, *given, run, *also or []) as found:
        baseline = found.pop(0) if given else None
        candidate, *others = found
        if baseline:
            runner.make_comparable(workspace, baseline, candidate)
        page = ResultFiles(workspace).report(
            candidate, baseline, margin, unpaired=unpaired, others=others
        )
        files.write(out, page)


def export(
    run: options.RunId,
    out: Annotated[Path, Option(help="The file to write: .csv, .xlsx or .jsonl.")],
    format: Annotated[
        str | None, Option(help="bedrock (.jsonl) or naver (.csv), for that service's shape.")
    ] = None,
) -> None:
    workspace = runner.open_workspace()
    files.check_output_path(out, format=format)
    found = workspace.runs.get(run)
    files.export(workspace, found, out, format)
    if found.done < found.total:
        console.tell(f"The run is {found.status}, with {found.done:,} of {found.total:,} scores.")


def import_results(
    file: Annotated[Path, Argument(help="A run's results as JSONL, or a Bedrock job's output.")],
    name: Annotated[str | None, Option(help="The run's name; the file's by default.")] = None,
    keep_personal_data: options.KeepPersonalData = False,
    as_json: options.Json = False,
) -> None:
    workspace = runner.open_workspace()
    with files.opened(file) as opened:
        imported = ResultFiles(workspace).import_results(
            name or file.name[:MAX_NAME_LENGTH],
            opened,
            file.name,
            keep_personal_data=keep_personal_data,
        )
    console.tell(f"Run {imported.id}")
    outcome.print_summary(workspace, imported, as_json)
