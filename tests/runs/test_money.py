import threading
import time

import pytest

from ragjudge_core.errors import Invalid
from ragjudge_core.features.review.corrections import Corrections
from ragjudge_core.providers import pacing
from ragjudge_core.records import RunOptions, Usage
from ragjudge_core.results import costs, wording
from ragjudge_core.runs import worker
from ragjudge_core.workspace.runs import make_check
from tests.support.product import evaluate, in_process, numbered_samples, queue_run, wait_until
from tests.support.stand_in import completion, error, instance, obliging

CALL = (100 * 10 + 20 * 50) / 1e6


@pytest.fixture
def priced(workspace, llm, stand_in):
    stand_in.respond = lambda request: completion(instance(request.schema), prompt_tokens=100)
    workspace.connections.save(llm.connection.replace(input_price=10, output_price=50))
    return workspace.connections.judge(llm.name)


def usage(workspace, run):
    return Usage.total(workspace.results.usage(run).values())


@pytest.mark.usefixtures("either_database")
def test_rerun_pays_only_for_changed_rows_and_never_caches_a_failure(workspace, priced, stand_in):
    samples, good = numbered_samples(40), stand_in.respond
    stand_in.respond = lambda r: completion("Lovely!") if "Question 39?" in r.prompt else good(r)
    assert evaluate(workspace, samples, ["correctness"], priced).failed == 1
    stand_in.respond, stand_in.requests = good, []
    changed = [s.replace(answer="New.") for s in samples[:10]] + samples[10:]
    run = evaluate(workspace, changed, ["correctness"], priced)
    spent = usage(workspace, run)
    assert (len(stand_in.requests), spent.calls, spent.cached) == (11, 11, 29)
    assert spent.cost == pytest.approx(11 * CALL)
    assert workspace.results.summaries(run)[0].scored == 40

    other_model = workspace.connections.judge("openai:other", stand_in.url)
    for judge, options in ((priced, RunOptions(cache=False)), (other_model, RunOptions())):
        run = evaluate(workspace, changed, ["correctness"], judge, options=options)
        assert usage(workspace, run).calls == 40


@pytest.mark.parametrize("reply_tokens", [20, 2048])
@pytest.mark.usefixtures("either_database")
def test_budget_is_never_crossed_and_can_be_raised(workspace, priced, stand_in, reply_tokens):
    written = []

    def within_the_limit(request):
        written.append(count := min(reply_tokens, request.body["max_tokens"]))
        ending = "stop" if count == reply_tokens else "length"
        reply = instance(request.schema)
        return completion(reply, ending, prompt_tokens=100, completion_tokens=count)

    stand_in.respond = within_the_limit
    options = RunOptions(concurrency=32)
    samples = numbered_samples(300)
    run = evaluate(workspace, samples, ["correctness"], priced, options=options, budget=0.5)
    # A worker that has seen no reply yet tries one with the room that the rest pays for.
    workspace.runs.resume(run.id)
    workspace.runs.work(run.id)
    run = workspace.runs.get(run.id)
    assert (run.status, run.failed) == ("paused", 0)
    assert "budget" in run.reason
    billed = priced.connection.cost(100 * len(written), sum(written))
    assert 0.3 < billed == pytest.approx(run.drawn) and billed <= 0.5
    assert usage(workspace, run).cost == pytest.approx(billed)

    workspace.runs.resume(run.id, budget=50)
    workspace.runs.work(run.id)
    assert (workspace.runs.get(run.id).status, written.count(reply_tokens)) == ("completed", 300)


@pytest.mark.parametrize("budget", [0.012, 0.03, 0.1])
def test_budget_holds_at_a_token_a_byte_and_the_longest_reply(workspace, priced, stand_in, budget):
    bills = []

    def dearest(request):
        read = sum(len(message["content"].encode()) for message in request.body["messages"])
        bills.append(priced.connection.cost(read, room := request.body["max_tokens"]))
        return completion(instance(request.schema), prompt_tokens=read, completion_tokens=room)

    stand_in.respond = dearest
    run = evaluate(workspace, numbered_samples(3), ["correctness"], priced, budget=budget)
    assert run.status == "paused" and sum(bills) <= budget


def test_model_that_takes_no_output_limit_cannot_have_a_budget(workspace, priced, stand_in):
    stand_in.script = [error(400, "Unsupported parameter: max_tokens")] * 2
    run = evaluate(workspace, numbered_samples(1), ["correctness"], priced, budget=1)
    assert (run.status, len(stand_in.requests)) == ("paused", 2) and "no output limit" in run.reason


@pytest.mark.usefixtures("either_database")
def test_stop_counts_the_calls_of_a_question_that_was_being_asked_again(
    workspace, priced, stand_in
):
    run = queue_run(workspace, numbered_samples(1), ["correctness"], priced, origin="command")
    stand_in.script = [completion("Lovely!", prompt_tokens=100)]
    busy = error(503, headers={"retry-after": 30})
    stand_in.respond = lambda _: workspace.runs.stop(run.id) or busy
    workspace.runs.work(run.id)
    run, spent = workspace.runs.get(run.id), usage(workspace, run)
    assert (run.status, run.done, run.failed) == ("stopped", 0, 0)
    assert (spent.calls, spent.cost) == (2, pytest.approx(CALL))


@pytest.mark.parametrize("mistyped", [1000, 0.001, None])
@pytest.mark.usefixtures("either_database")
def test_price_that_is_corrected_counts_from_the_first_call(workspace, priced, stand_in, mistyped):
    wrong = {"input_price": mistyped, "output_price": mistyped}
    saved = workspace.connections.save(priced.connection.replace(**wrong))
    stand_in.script = [completion("Lovely!", prompt_tokens=100), error(401)]
    options, budget = RunOptions(concurrency=1), mistyped and 10
    run = evaluate(
        workspace, numbered_samples(3), ["correctness"], priced, options=options, budget=budget
    )
    assert run.status == "paused"
    workspace.connections.save(saved.replace(input_price=10, output_price=50))
    workspace.runs.resume(run.id, budget=0.1)
    workspace.runs.work(run.id)
    run, spent = workspace.runs.get(run.id), usage(workspace, run)
    assert (run.status, spent.unpriced) == ("completed", 0)
    assert run.drawn == pytest.approx(4 * CALL) == spent.cost
    assert "to $10 in, $50 out" in run.changes[0]


def test_unknown_price_is_never_zero_and_allows_no_budget(workspace, llm):
    run = evaluate(workspace, numbered_samples(2), ["correctness"], llm)
    assert costs.of(usage(workspace, run)) == "unknown"
    assert Corrections(workspace).run_json(run)["usage"]["cost"] is None
    dataset = workspace.datasets.get(run.dataset_id)
    found = workspace.runs.estimate(dataset, run.checks, RunOptions(cache=False))
    assert costs.estimate_lines(found)["Cost"].startswith("unknown")
    with pytest.raises(Invalid, match="needs the prices"):
        queue_run(workspace, numbered_samples(2), ["correctness"], llm, budget=1)


def test_reply_without_token_counts_has_an_unknown_cost(workspace, priced, stand_in):
    stand_in.respond = lambda r: completion(instance(r.schema), prompt_tokens=0)
    run = evaluate(workspace, numbered_samples(50), ["correctness"], priced, budget=0.05)
    assert (run.status, costs.of(usage(workspace, run))) == ("paused", "unknown")
    assert "also counts $0.02" in costs.total(run, workspace.results.usage(run))


@pytest.mark.usefixtures("either_database")
def test_trial_is_not_paid_for_again_and_the_estimate_holds(workspace, priced, stand_in):
    def counted(request):
        sent = sum(len(message["content"]) for message in request.body["messages"]) // 4
        return completion(instance(request.schema), prompt_tokens=sent)

    stand_in.respond = counted
    samples = numbered_samples(100)
    trial = evaluate(workspace, samples, ["correctness", "exact_match"], priced, trial=20)
    (dataset,) = workspace.datasets.all()
    found = workspace.runs.estimate(dataset, trial.checks)
    assert (trial.size, found.calls, found.cached, found.measured) == (20, 80, 20, True)
    whole = workspace.runs.again(trial.id)
    workspace.runs.work(whole.id)
    assert (whole.size, len(stand_in.requests)) == (100, 100)
    assert found.cost[0] <= usage(workspace, whole).cost <= found.cost[1]


@pytest.mark.parametrize("cap", [{"requests_per_minute": 1200}, {"tokens_per_minute": 1020 * 1200}])
@pytest.mark.usefixtures("either_database")
def test_caps_hold_across_runs(workspace, llm, stand_in, cap):
    times = []
    stand_in.respond = lambda request: times.append(time.monotonic()) or obliging(request)
    workspace.connections.save(llm.connection.replace(**cap))
    options = RunOptions(cache=False)
    for _ in range(2):
        queue_run(workspace, numbered_samples(15), ["correctness"], llm, options=options)
    began = time.monotonic()  # From here, a busy machine can only lengthen the time.
    with workspace.working_in_background():
        wait_until(lambda: all(run.status == "completed" for run in workspace.runs.newest()))
    assert len(times) == 30
    assert times[-1] - began > 26 / 20  # Twenty a second, less those that start at once.


@pytest.mark.parametrize("counts", [True, False])
def test_budget_that_covers_the_estimate_lets_the_run_finish(workspace, priced, stand_in, counts):
    def counted(request):
        sent = sum(len(message["content"]) for message in request.body["messages"]) // 4
        return completion(instance(request.schema), prompt_tokens=sent if counts else 0)

    stand_in.respond, options = counted, RunOptions(cache=False)
    checks = [make_check(workspace.metrics.get("correctness"), priced)]
    for rows in (1, 8):
        dataset = workspace.datasets.add("Rows", numbered_samples(rows))
        budget = workspace.runs.estimate(dataset, checks, options).cost[1]
        run = workspace.runs.start("Run", dataset, checks, options=options, budget=budget)
        workspace.runs.work(run.id)
        run = workspace.runs.get(run.id)
        assert (run.status, run.failed) == ("completed", 0)
        assert 0 < run.drawn <= budget


def test_reply_that_the_budget_cuts_off_pauses_and_fails_no_row(workspace, priced, stand_in):
    def endless(request):
        room = request.body["max_tokens"]
        return completion("{", "length", prompt_tokens=100, completion_tokens=room)

    stand_in.respond = endless
    run = evaluate(workspace, numbered_samples(3), ["correctness"], priced, budget=0.05)
    assert (run.status, run.done) == ("paused", 0)
    assert "Raise the budget" in run.reason
    assert 0.01 < run.drawn <= 0.05


def test_refused_resume_stores_no_budget(workspace, llm):
    run = queue_run(workspace, numbered_samples(1), ["exact_match"], llm, origin="import")
    assert "imported" in in_process("resume", run.id, "--budget", "3").stderr
    assert workspace.runs.get(run.id).budget is None


def test_stop_leaves_a_hanging_call_and_accounts_for_it(workspace, priced, stand_in, monkeypatch):
    monkeypatch.setattr(pacing, "LONG_WAIT_SECONDS", 0)
    monkeypatch.setattr(worker, "STOP_SECONDS", 0)
    release, good = threading.Event(), stand_in.respond
    stand_in.respond = lambda request: release.wait(120) and good(request)
    run = queue_run(workspace, numbered_samples(1), ["correctness"], priced, budget=1)
    with workspace.working_in_background():
        wait_until(lambda: "reply from stand-in" in str(wording.pace(workspace.runs.get(run.id))))
        workspace.runs.stop(run.id)
        wait_until(lambda: workspace.runs.get(run.id).status == "stopped")
        release.set()
        workspace.runs.resume(run.id)
        wait_until(lambda: workspace.runs.get(run.id).status == "completed")
    said = costs.total(workspace.runs.get(run.id), workspace.results.usage(run))
    assert "1 call used" in said and "about 1 more call" in said and "also counts $0.1" in said
