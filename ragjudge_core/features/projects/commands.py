"""The command that shows a project's trend."""

import json
from typing import Annotated, Literal

from typer import Argument, Option

from ragjudge_core.cli import options
from ragjudge_core.features.projects.projects import Projects
from ragjudge_core.features.projects.trend import Trend
from ragjudge_core.results.wording import share
from ragjudge_core.terminal import console, runner


def trend(
    name: Annotated[str, Argument(help="The project's name.")],
    by: Annotated[
        Literal["day", "week"] | None,
        Option(help="By default, days if a usual one has 50 rows, and otherwise weeks."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    workspace = runner.open_workspace()
    found = Trend.of_traffic(workspace.within(Projects(workspace).named(name).id), by)
    if as_json:
        console.print_json(json.dumps(found.as_json(), ensure_ascii=False))
        return
    rows = [
        [
            found.label(point) + ", new judge" * point.has_new_judge,
            f"{point.tally.problems:,} of {point.tally.rows:,}",
            share(point.tally.share),
            " to ".join(map(share, point.tally.likely_range)),
        ]
        for point in found.points
    ]
    console.table(["Period", "With a problem", "Share", "Likely range"], rows)
    console.tell(found.sentence if rows else "No traffic of this project has been scored yet.")
    for topic in found.moved() if rows else ():
        console.tell(f"{topic.name}: {topic.evidence}.")
