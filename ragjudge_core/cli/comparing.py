import json

from ragjudge_core.cli import console
from ragjudge_core.reports import conclusions
from ragjudge_core.reports.comparison import Comparison
from ragjudge_core.workspace import Workspace


def print_comparison(workspace: Workspace, comparison: Comparison, as_json: bool) -> None:
    if as_json:
        print(json.dumps(workspace.comparisons.as_json(comparison), ensure_ascii=False))
    else:
        rows = [
            [
                change.metric.name,
                conclusions.VERDICTS[change.verdict],
                conclusions.difference(change),
                conclusions.likely_range(change),
                conclusions.denominators(comparison, change),
            ]
            for change in comparison.changes
        ]
        console.table(["Metric", "Verdict", "Difference", "Likely range", "Rows"], rows)
    console.tell(f"{conclusions.conclusion(comparison)} {conclusions.pairing(comparison)}")
    for change in comparison.changes:
        if advice := conclusions.advice(change):
            console.tell(f"{change.metric.name}: {advice}")
