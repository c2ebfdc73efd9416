"""Writing an evaluation set in the foreground."""

from pathlib import Path

import typer

from ragjudge_core import datasets
from ragjudge_core.foreground import console, files, working
from ragjudge_core.records import Run
from ragjudge_core.reports import costs, gate, wording
from ragjudge_core.workspace import Workspace
from ragjudge_core.workspace.generation import reviewed


def finish(workspace: Workspace, job: Run, out: Path | None) -> None:
    """Without `out`, the rows go to standard output."""
    working.work_through(workspace, job)
    job = workspace.runs.get(job.id)
    found = workspace.generation.questions(job)
    samples = reviewed(found.samples, {}) if found.samples else []
    if samples and out:
        files.write(out, datasets.write(samples, files.format_of(out)))
    else:
        for sample in samples:
            print(sample.model_dump_json())
    console.tell(
        f"Kept {len(samples):,} of the {wording.counted(found.wanted, 'question')} asked for."
    )
    if found.unchecked:
        console.tell(f"Not checked yet, and marked so: {found.unchecked:,}.")
    for reason, count in found.reasons.items():
        first = next(detail for _, its, detail in found.dropped if its == reason)
        console.tell(f"Dropped {count:,}: {reason}. The first: {first}")
    console.tell(costs.total(job, workspace.results.usage(job)))
    if job.status != "completed":
        console.tell(f"The job is {job.status}. {job.reason}".strip())
        console.tell(f"Carry on with: ragjudge resume {job.id}" + (f" --out {out}" if out else ""))
    if job.status != "completed" or not samples:
        raise typer.Exit(gate.UNFINISHED)
