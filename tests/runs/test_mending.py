import pytest

from ragjudge_core.errors import NotFound
from ragjudge_core.features.regressions.editing import Editing
from ragjudge_core.records import CODE, EMBEDDED, Generator, Metric, Rule, System
from ragjudge_core.runs.mending import MIXED_METHODS, mended
from ragjudge_core.workspace.runs import make_check
from tests.support.comparisons import rows
from tests.support.product import evaluate, numbered_samples
from tests.support.rag_service import SECRETS, RagService
from tests.support.stand_in import error, obliging
from tests.support.team import DRAFT

NO_MODEL = error(404, code="model_not_found")


def finished(workspace, run):
    workspace.runs.work(run.id)
    return workspace.runs.get(run.id)


def resumed(workspace, run, **options):
    workspace.runs.resume(run.id, **options)
    return finished(workspace, run)


@pytest.mark.usefixtures("either_database")
def test_resume_and_run_again_use_the_mended_model(workspace, llm, stand_in):
    stand_in.respond = lambda request: (
        NO_MODEL if request.body["model"] == "m" else obliging(request)
    )
    run = evaluate(workspace, numbered_samples(3), ["correctness"], llm)
    assert run.status == "paused"
    workspace.connections.save(llm.connection.replace(model="right"))
    for now in finished(workspace, workspace.runs.again(run.id)), resumed(workspace, run):
        assert (now.status, now.checks[0].judge.identity) == ("completed", "openai:right")
        assert now.changes == ["The model of stand-in was changed from m to right."]


def test_scores_of_two_models_are_not_mixed(workspace, llm, stand_in):
    stand_in.script = [error(400)]
    run = evaluate(workspace, numbered_samples(3), ["correctness"], llm)
    workspace.connections.save(llm.connection.replace(model="newer"))
    run = resumed(workspace, run, retry_failures=True)
    assert (run.failed, {request.body["model"] for request in stand_in.requests}) == (0, {"m"})
    assert "this run keeps m" in run.changes[0]
    assert workspace.runs.again(run.id).checks[0].judge.identity == "openai:newer"


def test_retry_uses_the_mended_address_and_path_of_a_service(workspace):
    with RagService() as wrong, RagService() as right:
        system = workspace.systems.save(wrong.system(answer_path="reply"), SECRETS)
        run = evaluate(workspace, numbered_samples(2), ["exact_match"], CODE, system=system)
        assert run.failed_outputs == 2
        workspace.systems.save(system.replace(service=right.system().service), SECRETS)
        run = resumed(workspace, run, retry_failures=True)
    assert (run.status, run.failed_outputs, len(right.requests)) == ("completed", 0, 2)
    assert run.changes == ["The system Help desk was changed, and this run uses the change."]


def test_system_follows_its_connection_but_a_half_answered_run_does_not(workspace, llm, stand_in):
    bot = System(name="Bot", kind="model", generator=Generator(connection=llm.connection))
    bot, stand_in.script = workspace.systems.save(bot), [error(400)]
    run = evaluate(workspace, numbered_samples(2), ["exact_match"], CODE, system=bot)
    workspace.connections.save(llm.connection.replace(model="newer"))
    workspace.systems.save(bot.replace(generator=bot.generator.replace(instructions="Be brief.")))
    assert workspace.systems.get("Bot").connection.model == "newer"
    run = resumed(workspace, run, retry_failures=True)
    assert (run.failed_outputs, run.system.generator, len(run.changes)) == (0, bot.generator, 2)
    finished(workspace, workspace.runs.again(run.id))
    assert stand_in.requests[-1].body["model"] == "newer"
    assert stand_in.requests[-1].body["messages"][0]["content"] == "Be brief."


def test_connection_in_the_trash_is_named_as_the_cause(workspace, llm, stand_in):
    workspace.connections.delete(llm.connection.id)
    run = evaluate(workspace, numbered_samples(1), ["correctness"], llm)
    assert ("in the trash" in run.reason, stand_in.requests) == (True, [])
    workspace.trash.restore(*workspace.trash.all())
    assert resumed(workspace, run).status == "completed"


def test_run_again_keeps_cut_offs_and_judges_but_needs_the_trials_dataset(workspace, llm):
    metrics = [*map(workspace.metrics.get, ["ndcg@3", "groundedness"]), DRAFT]
    checks = [make_check(metric, EMBEDDED, llm) for metric in metrics]
    dataset = workspace.datasets.add("Rows", numbered_samples(3))
    trial = workspace.runs.start("Trial", dataset, checks, trial=1)
    assert workspace.runs.again(trial.id).checks == checks
    workspace.datasets.delete(dataset.id)
    with pytest.raises(NotFound, match="deleted"):
        workspace.runs.again(trial.id)


@pytest.mark.parametrize(
    ("version", "scored", "notes"), [(1, 1, 1), (1, 0, 0), (EMBEDDED.version, 1, 0)]
)
def test_resuming_says_when_two_methods_of_the_embedded_judge_meet(
    workspace, version, scored, notes
):
    run = evaluate(workspace, numbered_samples(2), ["exact_match"], CODE)
    check = run.checks[0].replace(judge=EMBEDDED.replace(version=version))
    run = run.replace(checks=[check], done=scored)
    assert mended(workspace.store, run).changes == [MIXED_METHODS] * notes
    assert not mended(workspace.store, run, afresh=True).changes


def test_run_again_takes_the_latest_rows_and_metrics_under_a_new_name(workspace):
    draft = Metric(
        name="says", title="Says", method="rule", rule=Rule(kind="contains", phrases=["Yes"])
    )
    saved = workspace.metrics.save(draft, new=True)
    run = evaluate(workspace, rows("110"), ["says"], CODE)
    workspace.runs.set_pass_marks(run.id, {"says": 0.7})
    workspace.metrics.save(saved.replace(rule=saved.rule.replace(phrases=["No"])), new=False)
    dataset = workspace.datasets.get(run.dataset_id)
    edited = Editing(workspace).replace(dataset, workspace.datasets.samples(dataset.id)[0], None)

    again = workspace.runs.again(run.id)
    assert (again.name, again.dataset_id, again.size) == ("Run (2)", edited.id, 2)
    assert [(x.rule.phrases, x.threshold) for x in again.metrics] == [(["No"], 0.7)]
    assert again.changes == ["Says was edited, so version 2 is used, not 1."]
    third = workspace.runs.again(again.id)
    assert (third.name, third.changes) == ("Run (3)", [])
