"""The command that writes questions."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ragjudge_core.cli import options, outcome
from ragjudge_core.features.downloads import dataset_files
from ragjudge_core.features.generate.generation import Generation, connection_of
from ragjudge_core.records import Run
from ragjudge_core.results import costs, wording
from ragjudge_core.results.summary import UNFINISHED
from ragjudge_core.terminal import console, files, runner
from ragjudge_core.workspace import Workspace


def generate(
    folder: Annotated[Path, Argument(help="A folder of documents.")],
    judge: Annotated[str, Option(help="The LLM: a saved connection, or PROVIDER:MODEL.")],
    base_url: options.BaseUrl = None,
    count: Annotated[int, Option(min=1, help="How many questions to keep.")] = 30,
    budget: options.Budget = None,
    price: options.Price = None,
    estimate: options.Estimate = False,
    out: options.Out = None,
) -> None:
    workspace = runner.open_workspace()
    files.check_output_path(out)
    llm = workspace.connections.judge(judge, base_url, price)
    connection_of(llm)
    library = files.library(workspace, folder)
    if estimate:
        outcome.print_estimate(Generation(workspace).estimate(library, count, llm), as_json=False)
        return
    job = Generation(workspace).start(
        library.name, library, count, llm, budget=budget, origin="command"
    )
    finish(workspace, job, out)


def finish(workspace: Workspace, job: Run, out: Path | None) -> None:
    """Run the job to its end, and write its questions to `out` or else to standard output."""
    runner.run_to_end(workspace, job)
    job = workspace.runs.get(job.id)
    found = Generation(workspace).questions(job)
    samples = found.as_dataset() if found.kept else []
    if samples and out:
        files.write(out, dataset_files.write(samples, files.format_of(out)))
    else:
        for sample in samples:
            console.print_json(sample.model_dump_json())
    console.tell(
        f"Kept {found.count}."
        if len(samples) > found.wanted
        else f"Kept {len(samples):,} of the {wording.counted(found.wanted, 'question')} asked for."
    )
    if found.unchecked:
        console.tell(f"Questions not checked yet: {found.unchecked:,}.")
    for reason, count in found.reasons.items():
        first = next(detail for _, its, detail in found.dropped if its == reason)
        console.tell(f"Dropped {count:,}: {reason}. The first: {first}")
    console.tell(costs.total(job, workspace.results.usage(job)))
    if job.status != "completed":
        console.tell(f"The job is {job.status}. {job.reason}".strip())
        console.tell(f"Carry on with: ragjudge resume {job.id}" + (f" --out {out}" if out else ""))
    if job.status != "completed" or not samples:
        raise typer.Exit(UNFINISHED)
