"""One HTML file for a run or a comparison. It holds no script and fetches nothing.

opening      the first screen
findings     the lines of the metrics' chart, and which rows to show
report.html  a block for each section
"""

from jinja2 import Environment, PackageLoader, StrictUndefined

from ragjudge_core.errors import UserError
from ragjudge_core.features.compare import conclusions
from ragjudge_core.features.compare.comparison import Comparison
from ragjudge_core.features.compare.moves import METHOD as MOVES_METHOD
from ragjudge_core.features.compare.moves import TopicMoves
from ragjudge_core.features.compare.ranking import METHOD as RANKING_METHOD
from ragjudge_core.features.compare.ranking import Ranking
from ragjudge_core.features.exchange.report import findings, opening
from ragjudge_core.features.review import checkups, corrections
from ragjudge_core.features.review.agreement import agreement
from ragjudge_core.features.review.notes import Notes
from ragjudge_core.features.review.reviews import reviewable
from ragjudge_core.features.topics.advice import GAPS, Advice, question_of
from ragjudge_core.records import Run
from ragjudge_core.results import costs, wording
from ragjudge_core.results.summary import summarise
from ragjudge_core.workspace import Workspace
from ragjudge_core.workspace.splitting import pooled_in

TEMPLATES = Environment(
    loader=PackageLoader(__name__, ""),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals.update(
    checkup=checkups, conclusions=conclusions, corrections=corrections, costs=costs, wording=wording
)
TEMPLATES.globals.update(GAPS=GAPS, question_of=question_of)
TEMPLATES.globals.update(
    MOVES_METHOD=MOVES_METHOD, RANKING_METHOD=RANKING_METHOD, pooled_in=pooled_in
)


def require_reportable(run: Run, against: Run | None, margin: float | None) -> None:
    if run.status != "completed":
        raise UserError(f"{run.name} is {run.status}, not completed. Let it finish first.")
    if margin is not None and against is None:
        raise UserError("A margin is for a comparison. Name the baseline too, or leave it out.")


def write(
    workspace: Workspace, run: Run, comparison: Comparison | None, ranking: Ranking | None = None
) -> bytes:
    store, corrector = workspace.store, corrections.Corrections(workspace)
    diagnosis = workspace.results.diagnosis(run)
    compared = comparison.runs if comparison else (run,)
    runs = [*compared, *(x for x in ranking.runs if x not in compared)] if ranking else compared
    moves = TopicMoves(workspace).of(comparison) if comparison else None
    datasets = {each.id: store.datasets.get(each.dataset_id) for each in runs}
    summaries = {each.id: [summarise(store, each, c.metric) for c in each.checks] for each in runs}
    if comparison:
        corrected = [corrector.of_change(comparison, change) for change in comparison.changes]
        found = findings.of_comparison(comparison, corrector.objections(comparison), moves)
    else:
        corrected = [corrector.of_run(run, check.metric) for check in run.checks]
        found = findings.of_run(run, summaries[run.id], diagnosis)
    agreements = [(x, agreement(store, x, check.metric)) for x in runs for check in reviewable(x)]
    page = TEMPLATES.get_template("report.html").render(
        run=run,
        runs=runs,
        comparison=comparison,
        ranking=ranking,
        moves=moves,
        heading=opening.title(diagnosis),
        change=opening.change(workspace, run, comparison),
        findings=found,
        diagnosis=diagnosis,
        advice=Advice(workspace, run),
        examples=findings.chosen(store, run, comparison, diagnosis),
        corrected=[each for each in corrected if each and each.labels],
        agreements=[(each, its) for each, its in agreements if not its.obstacle],
        checkups=checkups.Checkups(workspace).results(run),
        reading=Notes(workspace).reading(run),
        noted=findings.noted(store, run),
        datasets=datasets,
        summaries=summaries,
        usage={each.id: workspace.results.usage(each) for each in runs},
    )
    return page.encode(errors="replace")
