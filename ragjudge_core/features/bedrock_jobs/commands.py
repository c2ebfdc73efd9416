"""The command that carries out a job with no server."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ragjudge_core.cli.outcome import Outcome
from ragjudge_core.features.bedrock_jobs import BedrockJobs
from ragjudge_core.records import Run
from ragjudge_core.terminal import console, files, runner


def job(
    file: Annotated[Path, Argument(help="A CreateEvaluationJob request, as JSON.")],
    as_json: Annotated[bool, Option("--json", help="Print JSON, a line for each run.")] = False,
) -> None:
    workspace = runner.open_workspace()

    def work(started: Run) -> None:
        outcome = Outcome(as_json)
        outcome.run_to_end(workspace, started, None)
        outcome.exit()

    BedrockJobs(workspace).run_in_terminal(
        files.read_json_bytes(file), file.parent, work, lambda where: console.tell(f"Wrote {where}")
    )
