"""One HTML file for a run or a comparison. It holds no script and fetches nothing.

findings     the first screen: the conclusion, and the lines of its chart
examples     which rows to show, with the judge's marks
report.html  a block for each section
"""

from jinja2 import Environment, PackageLoader, StrictUndefined

from ragjudge_core.errors import UserError
from ragjudge_core.records import Run, Usage
from ragjudge_core.reports import checkup, conclusions, corrections, costs, wording
from ragjudge_core.reports.comparison import Comparison
from ragjudge_core.reports.diagnosis import Diagnosis
from ragjudge_core.reports.report import examples, findings
from ragjudge_core.reports.summary import summarise
from ragjudge_core.store import Store

TEMPLATES = Environment(
    loader=PackageLoader(__name__, ""),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals.update(
    checkup=checkup, conclusions=conclusions, corrections=corrections, costs=costs, wording=wording
)


def require_reportable(run: Run, against: Run | None, margin: float | None) -> None:
    if run.status != "completed":
        raise UserError(f"{run.name} is {run.status}, not completed. Let it finish first.")
    if margin is not None and against is None:
        raise UserError("A margin is for a comparison. Name the baseline too, or leave it out.")


def write(
    store: Store,
    run: Run,
    comparison: Comparison | None,
    diagnosis: Diagnosis,
    usage: dict[str, dict[str, Usage]],
) -> bytes:
    """`usage` is by the id of each run."""
    runs = comparison.runs if comparison else (run,)
    datasets = {each.id: store.datasets.get(each.dataset_id) for each in runs}
    summaries = {each.id: [summarise(store, each, c.metric) for c in each.checks] for each in runs}
    corrected = (
        [corrections.of_change(store, comparison, change) for change in comparison.changes]
        if comparison
        else [corrections.of_run(store, run, check.metric) for check in run.checks]
    )
    page = TEMPLATES.get_template("report.html").render(
        run=run,
        runs=runs,
        comparison=comparison,
        findings=findings.of_comparison(comparison)
        if comparison
        else findings.of_run(run, summaries[run.id], diagnosis),
        diagnosis=diagnosis,
        examples=examples.chosen(store, run, comparison, diagnosis),
        corrected=[each for each in corrected if each and each.labels],
        checkups=checkup.completed(store, run),
        datasets=datasets,
        summaries=summaries,
        usage=usage,
    )
    return page.encode(errors="replace")
