import threading

import pytest

from ragjudge_core.errors import UserError
from ragjudge_core.records import EMBEDDED, RunOptions
from tests.support.product import evaluate, numbered_samples, queue_run, wait_until
from tests.support.stand_in import completion, error, obliging

pytestmark = pytest.mark.usefixtures("either_database")


def test_each_sample_gets_each_metric_once(workspace, llm, stand_in):
    run = evaluate(workspace, numbered_samples(250), ["correctness", "exact_match"], llm)
    assert (run.status, run.done, run.failed) == ("completed", 500, 0)
    assert len({request.prompt for request in stand_in.requests}) == len(stand_in.requests) == 250
    assert [summary.mean for summary in workspace.results.summaries(run)] == [1, 0.5]


def test_unreadable_reply_fails_that_score_and_is_kept(workspace, llm, stand_in):
    stand_in.respond = lambda r: completion("Lovely!") if "Question 1?" in r.prompt else obliging(r)
    run = evaluate(workspace, numbered_samples(3), ["correctness"], llm)
    score = workspace.results.row(run, "2").scores["correctness"]
    assert (score.status, score.value, score.reply) == ("failed", None, "Lovely!")
    (summary,) = workspace.results.summaries(run)
    assert (summary.mean, summary.scored, summary.failed) == (1, 2, 1)

    stand_in.respond, stand_in.requests = obliging, []
    workspace.runs.resume(run.id, retry_failures=True)
    workspace.runs.work(run.id)
    assert (workspace.runs.get(run.id).failed, len(stand_in.requests)) == (0, 1)


def test_wrong_key_pauses_the_run_and_code_metrics_go_on(workspace, llm, stand_in):
    stand_in.respond = lambda _: error(401, "Incorrect API key: sk-test-key")
    run = evaluate(workspace, numbered_samples(100), ["correctness", "exact_match"], llm)
    assert (run.status, run.done, run.failed) == ("paused", 100, 0)
    assert "key" in run.reason
    assert "sk-test-key" not in run.reason
    assert len(stand_in.requests) < 20


def test_stop_stores_calls_in_flight_and_resume_repeats_none(workspace, llm, stand_in):
    def slow(request):
        threading.Event().wait(0.05)
        return obliging(request)

    stand_in.respond = slow
    options = RunOptions(concurrency=2)
    run = queue_run(workspace, numbered_samples(80), ["correctness"], llm, options=options)
    with workspace.working_in_background():
        wait_until(lambda: stand_in.requests)
        with pytest.raises(UserError, match="still being worked on"):
            workspace.runs.resume(run.id)
        workspace.runs.stop(run.id)
        wait_until(lambda: workspace.runs.get(run.id).status == "stopped")
        assert workspace.runs.get(run.id).done == len(stand_in.requests) < 80
        stand_in.respond = obliging
        workspace.runs.resume(run.id)
        wait_until(lambda: workspace.runs.get(run.id).status == "completed")
    assert len(stand_in.requests) == 80


def test_server_leaves_a_commands_run_alone(workspace):
    samples = numbered_samples(2)
    theirs = queue_run(workspace, samples, ["exact_match"], EMBEDDED, origin="command")
    ours = queue_run(workspace, samples, ["exact_match"], EMBEDDED)
    with workspace.working_in_background():
        wait_until(lambda: workspace.runs.get(ours.id).status == "completed")
    assert workspace.runs.get(theirs.id).done == 0


def test_not_supplied_is_not_applicable_but_empty_scores_zero(workspace):
    first, second = numbered_samples(2)
    samples = [first.replace(contexts=None), second.replace(contexts=[])]
    run = evaluate(workspace, samples, ["context_relevancy"], EMBEDDED)
    (summary,) = workspace.results.summaries(run)
    assert (summary.not_applicable, summary.scored, summary.mean) == (1, 1, 0)
