from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def job(
    file: Annotated[Path, Argument(help="A CreateEvaluationJob request, as JSON.")],
    as_json: Annotated[bool, Option("--json", help="Print JSON, a line for each run.")] = False,
) -> None:
    """Carry out a Bedrock evaluation job. Its s3Uri fields may be paths, from FILE's folder."""
    from ragjudge_core.cli import evaluating
    from ragjudge_core.foreground import console, files, working
    from ragjudge_core.workspace.bedrock_jobs.shapes import MOST_BYTES

    with files.opened(file) as opened:
        data = opened.read(MOST_BYTES + 1)
    workspace = working.open_workspace()
    workspace.bedrock_jobs.carry_out(
        data,
        file.parent,
        lambda run: evaluating.finish(workspace, run, None, as_json),
        lambda where: console.tell(f"Wrote {where}"),
    )
