"""A small store with something of every kind in it. Its rows and labels are model-written."""

import io
from importlib import import_module

from pydantic_core import to_jsonable_python

from ragjudge_core.auth.access import Access
from ragjudge_core.features.compare.comparisons import Comparisons
from ragjudge_core.features.demo import bundled_samples
from ragjudge_core.features.documents.libraries import Libraries
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.features.jobs import Jobs
from ragjudge_core.features.regressions.checks import Checks
from ragjudge_core.features.regressions.editing import Editing, Keeping
from ragjudge_core.features.review.checkups import Checkups
from ragjudge_core.features.review.notes import Notes
from ragjudge_core.features.review.reviews import Reviews
from ragjudge_core.features.review.rubrics import Rubrics
from ragjudge_core.features.topics.topics import Topics
from ragjudge_core.records import (
    CODE,
    EMBEDDED,
    Citation,
    Connection,
    Generator,
    Level,
    Metric,
    Passage,
    Rule,
    RunFilter,
    Search,
    System,
    Turn,
)
from ragjudge_core.settings import Settings
from ragjudge_core.workspace import Workspace
from tests.support.product import FIXTURES, evaluate, numbered_samples, queue_run, wait_until
from tests.support.rag_service import DOCUMENTS, SECRETS
from tests.support.stand_in import error, obliging
from tests.support.writer import writing

STORES = FIXTURES / "stores"
FEATURES = [
    import_module(f"tests.features.{path.parent.name}.shared")
    for path in sorted(FIXTURES.parent.glob("features/*/shared.py"))
]
KEY = "sk-made-up"
LEVELS = [Level(label="Bad", value=0), Level(label="Good", value=1)]
FAIR = Metric(name="fair", title="Fair", instructions="Rate {{prediction}}", levels=LEVELS)
BRIEF = Metric(name="brief", title="Brief", method="rule", rule=Rule(kind="length", most=5))
PURPOSES = ("evaluation", "generation", "head_to_head", "checkup", "rubric_test")


def samples():
    first, second, *rest = numbered_samples(12)
    cited = Citation(text="Answer 0.", passages=first.contexts)
    return [
        first.replace(id="a", conversation="c", citations=[cited], other_references=["Zero."]),
        second.replace(conversation="c", history=[Turn(query=first.query, answer=first.answer)]),
        *(
            each.replace(
                category="返品",
                extra={"team": "Sales"},
                reference_contexts=[Passage(text="Passage 2.", name="p", metadata={"page": 2})],
            )
            for each in rest
        ),
    ]


def fill(workspace, stand_in, service):
    """Gives the labelled run."""

    def respond(request):
        if "Answer 7." in request.prompt:
            return error(400, "Too long.")
        return (writing if request.schema else obliging)(request)

    stand_in.respond = respond
    figures = {"input_price": 1, "output_price": 2, "requests_per_minute": 60_000}
    draft = Connection(name="judge", provider="openai", base_url=stand_in.url, model="m", **figures)
    connection = workspace.connections.save(draft, KEY)
    llm = workspace.connections.judge("judge")
    first = workspace.metrics.save(FAIR, new=True)
    fair = workspace.metrics.save(first.replace(description="Is it fair?"), new=False)
    brief = workspace.metrics.save(BRIEF, new=True)
    files = [(name, text.encode()) for name, text in DOCUMENTS.items()]
    library, _ = Libraries(workspace).add("Help pages", files)
    writer = Generator(connection=connection, instructions="Be brief.")
    search = Search(library_id=library.id)
    systems = [
        workspace.systems.save(service.system(), SECRETS),
        workspace.systems.save(System(name="Model", kind="model", generator=writer)),
        workspace.systems.save(System(name="Search", kind="documents", search=search)),
    ]

    metrics = [fair, brief, "groundedness", "ndcg@5"]
    run = evaluate(workspace, samples(), metrics, llm, budget=5, tags=["nightly"])
    other = evaluate(workspace, samples()[::-1], metrics, llm)
    evaluate(workspace, samples()[:2], ["groundedness"], EMBEDDED)
    for system in systems:
        evaluate(workspace, samples()[:3], ["token_f1", "recall"], CODE, system=system)
    workspace.runs.stop(queue_run(workspace, samples()[:4], [fair], llm).id)
    exported = io.BytesIO(ResultFiles(workspace).export(other, "bedrock"))
    ResultFiles(workspace).import_results("From Bedrock", exported, "output.jsonl")

    for number in range(11):
        item = Reviews(workspace).next_item([run], fair, "reviewer")
        Reviews(workspace).label(item, fair, "reviewer", LEVELS[number % 3 == 0], "A note.")
    Notes(workspace).label(run, 1, "reviewer", fair, LEVELS[0].label)
    found = Reviews(workspace).agreement(run, fair)
    examples = Rubrics(workspace).candidates(found)
    found.rated *= 4  # A test takes more labels than this small run has.
    taught = Rubrics(workspace).plan(run, run.checks[0], found, examples)
    comparison = Comparisons(workspace).paired(run, other)
    Rubrics(workspace).save(Jobs(workspace).start(taught))
    Jobs(workspace).start(Checkups(workspace).plan(run, fair, llm, 2))
    Jobs(workspace).start(Comparisons(workspace).head_to_head(comparison, llm, "Clearer", 3))
    with workspace.working_in_background():
        for part in FEATURES:
            part.fill(workspace, run, library, llm)
        wait_until(lambda: not any(each.active for each in every_run(workspace)))
    add_a_weeks_work(workspace, run)
    workspace.datasets.delete(workspace.datasets.add("Old rows", samples()[:1]).id)
    return run


def add_a_weeks_work(workspace, run):
    notes, keeping, checks = Notes(workspace), Keeping(workspace), Checks(workspace)
    notes.mark(run, 2, "reviewer", "bad")
    notes.write(run, 2, "reviewer", "It is out of date.")
    notes.set_modes(run, 2, "reviewer", [], ["Old prices"])
    first = keeping.keep(keeping.cases(run, [2]), "Cases")
    cases = keeping.keep(keeping.cases(run, [3]), first)
    answered = checks.answered(workspace.datasets.each_sample(cases), samples())
    checks.store(answered, cases, "new.csv")
    Topics(workspace).group(evaluate(workspace, bundled_samples(), ["exact_match"], CODE))
    Reviews(workspace).next_item([run], run.metrics[0], "another reviewer")
    door = Access(Workspace(settings=Settings(password="made-up")))
    door.sign_out(door.sign_in("reviewer", "made-up"))


def every_run(workspace):
    return [r for p in PURPOSES for r in workspace.runs.newest(wanted=RunFilter(purpose=p))]


def contents(workspace):
    """All that users stored, as JSON. A later release may add keys to it, and change none."""
    datasets, runs = workspace.datasets.all(), every_run(workspace)
    labels = [
        Reviews(workspace).labels([run], check.metric, random=random)
        for run in runs
        for check in run.checks
        for random in (True, False)
    ]
    return to_jsonable_python(
        {
            "datasets": datasets,
            "samples": [list(workspace.datasets.each_sample(each)) for each in datasets],
            "metrics": [each for each in workspace.metrics.all() if not each.built_in],
            "connections": workspace.connections.all(),
            "systems": workspace.systems.all(),
            "libraries": Libraries(workspace).all(),
            "runs": runs,
            "rows": [list(workspace.results.each_row(run)) for run in runs],
            "usage": [workspace.results.usage(run) for run in runs],
            "labels": labels,
            "remarks": [Notes(workspace).of(run) for run in runs],
            "topics": [Topics(workspace).of(run) for run in runs],
            "versions": [Editing(workspace).versions(each.series) for each in datasets],
            "trash": workspace.trash.all(),
            **{key: kept for part in FEATURES for key, kept in part.contents(workspace).items()},
        }
    )
