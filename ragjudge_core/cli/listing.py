import json

from ragjudge_core.cli import console
from ragjudge_core.reports import wording
from ragjudge_core.workspace import Workspace

LISTED = {"name", "aliases", "title", "version", "description", "needs", "optional", "levels"}
LISTED |= {"built_in", "higher_is_better", "threshold"}


def metrics(as_json: bool) -> None:
    known = Workspace().metrics
    if as_json:
        cards = [
            metric.model_dump(include=LISTED) | {"judges": known.judges_of(metric)}
            for metric in known.all()
        ]
        print(json.dumps(cards, ensure_ascii=False))
        return
    rows = [[m.name, ", ".join(known.judges_of(m)), m.description] for m in known.all()]
    console.table(["Metric", "Judges", "What it tells"], rows)


def runs(as_json: bool) -> None:
    workspace = Workspace()
    found = workspace.runs.newest()
    if as_json:
        print(json.dumps([workspace.results.as_json(run) for run in found], ensure_ascii=False))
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
