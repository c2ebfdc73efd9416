import threading

import pytest

from ragjudge_core.records import CODE, Generator, RunOptions, Sample, System, Turn
from ragjudge_core.workspace.runs import make_check
from tests.support.product import evaluate, numbered_samples, queue_run, wait_until
from tests.support.rag_service import DOCUMENTS, SECRETS, retrieve_and_answer
from tests.support.stand_in import Response, completion

MATCH = ["exact_match"]
CONVERSATION = [
    Sample(
        row=1,
        query=f"Q{n}",
        reference="A",
        conversation="c",
        history=[Turn(query=f"Q{k}") for k in range(n)],
    )
    for n in range(3)
]


@pytest.fixture
def service(workspace, rag):
    return workspace.systems.save(rag.system(), SECRETS)


def model(connection, **settings):
    return System(name="Bot", kind="model", generator=Generator(connection=connection, **settings))


def resumed(workspace, run, **options):
    workspace.runs.resume(run.id, **options)
    workspace.runs.work(run.id)
    return workspace.runs.get(run.id)


def output(workspace, run, number):
    return workspace.results.row(run, str(number)).output


def test_answers_are_stored_as_they_arrive_and_a_resume_repeats_none(workspace, rag, service):
    release = threading.Event()

    def hold_after_ten(request):
        if len(rag.requests) > 10:
            release.wait(60)
        return retrieve_and_answer(request)

    rag.respond, options = hold_after_ten, RunOptions(concurrency=1)
    run = queue_run(workspace, numbered_samples(60), MATCH, CODE, system=service, options=options)
    worker = threading.Thread(target=workspace.runs.work, args=(run.id,))
    worker.start()
    wait_until(lambda: workspace.runs.get(run.id).outputs == 10)
    workspace.runs.stop(run.id)
    release.wait(1.2)  # The worker hears of the stop at its next beat.
    release.set()
    worker.join()
    stopped = workspace.runs.get(run.id)
    assert stopped.status == "stopped" and stopped.outputs < 60
    assert resumed(workspace, run).status == "completed"
    assert len({r.body["question"] for r in rag.requests}) == len(rag.requests) == 60
    assert output(workspace, run, 1).reply is None


def test_system_failures_are_counted_apart_and_retried(workspace, rag, service, llm, stand_in):
    rag.script = [Response(200, "Oops")] * 2
    run = evaluate(workspace, numbered_samples(5), ["correctness"], llm, system=service)
    assert (run.status, run.failed_outputs, len(stand_in.requests)) == ("completed", 2, 3)
    summary = workspace.results.summaries(run)[0]
    assert (summary.scored, summary.failed) == (3, 0)

    run = resumed(workspace, run, retry_failures=True)
    assert (run.status, run.outputs, run.failed_outputs) == ("completed", 5, 0)
    assert (len(rag.requests), len(stand_in.requests)) == (7, 5)
    assert workspace.results.summaries(run)[0].scored == 5


def test_refused_secret_pauses_with_nothing_failed(workspace, rag, service):
    rag.respond = lambda _: Response(403, "No.")
    run = evaluate(workspace, numbered_samples(5), MATCH, CODE, system=service)
    assert (run.status, run.outputs) == ("paused", 0) and "Help desk denied" in run.reason
    rag.respond = retrieve_and_answer
    assert resumed(workspace, run).status == "completed"


def test_question_that_a_guardrail_denies_fails_alone(workspace, rag, service):
    denied = Response(403, "Off topic.")
    rag.respond = lambda r: denied if "1" in r.body["question"] else retrieve_and_answer(r)
    run = evaluate(workspace, numbered_samples(5), MATCH, CODE, system=service)
    assert (run.status, run.outputs, run.failed_outputs) == ("completed", 5, 1)
    assert output(workspace, run, 2).reply == "Off topic."


def test_hanging_question_fails_at_the_services_time_out(workspace, rag):
    release, system = threading.Event(), workspace.systems.save(rag.system(timeout=1), SECRETS)

    def hang_on_the_first(request):
        release.wait(9 if "0" in request.body["question"] else 0)
        return retrieve_and_answer(request)

    rag.respond = hang_on_the_first
    run = evaluate(workspace, numbered_samples(2), MATCH, CODE, system=system)
    release.set()
    assert run.failed_outputs == 1 and "timed out after 1 s" in output(workspace, run, 1).reason


def test_hanging_question_holds_up_no_other_rows_score(workspace, rag, service):
    release = threading.Event()

    def hang_on_the_first(request):
        release.wait(120 if request.body["question"] == "Question 0?" else 0)
        return retrieve_and_answer(request)

    rag.respond, options = hang_on_the_first, RunOptions(concurrency=4)
    run = queue_run(workspace, numbered_samples(130), MATCH, CODE, system=service, options=options)
    with workspace.working_in_background():
        wait_until(lambda: workspace.runs.get(run.id).done == 129)
        release.set()
        wait_until(lambda: workspace.runs.get(run.id).status == "completed")


def test_conversation_waits_for_a_failed_turn_then_replays_own_answers(workspace, llm, stand_in):
    stand_in.respond = lambda request: completion(f"Re {request.prompt}")
    stand_in.script = [completion("Re Q0"), Response(400, "No.")]
    run = evaluate(workspace, CONVERSATION, MATCH, CODE, system=model(llm.connection))
    assert (run.failed_outputs, len(stand_in.requests)) == (2, 2)
    assert resumed(workspace, run, retry_failures=True).failed_outputs == 0
    said = [message["content"] for message in stand_in.requests[-1].body["messages"]]
    assert said == ["Q0", "Re Q0", "Q1", "Re Q1", "Q2"]


def test_a_conversation_goes_on_where_its_history_stops_growing(workspace, llm, stand_in):
    stand_in.respond = lambda request: completion(f"Re {request.prompt}")
    turns = [Turn(query=f"Q{n}") for n in range(14)]
    rows = [
        CONVERSATION[0].replace(query=turn.query, history=turns[:n][-10:])
        for n, turn in enumerate(turns)
    ]
    run = evaluate(workspace, rows, MATCH, CODE, system=model(llm.connection))
    answers = [turn.answer for turn in output(workspace, run, 14).history]
    assert answers == [f"Re Q{n}" for n in range(13)]


def test_budget_covers_the_system(workspace, llm, stand_in):
    stand_in.respond = lambda _: completion("Yes.", prompt_tokens=100, completion_tokens=100)
    priced = workspace.connections.save(llm.connection.replace(input_price=10, output_price=50))
    system = model(priced, most_tokens=100)
    run = evaluate(workspace, numbered_samples(40), MATCH, CODE, system=system, budget=0.1)
    assert run.status == "paused" and "budget" in run.reason
    spent = workspace.results.usage(run)["Answers of Bot"].cost
    assert 0.08 < spent <= 0.1 and spent == pytest.approx(len(stand_in.requests) * 0.006)
    assert (resumed(workspace, run, budget=1).status, len(stand_in.requests)) == ("completed", 40)


def test_saved_answers_are_judged_again_without_a_call(workspace, rag, service):
    question = Sample(row=1, query="Shipping to Canada?", reference=DOCUMENTS["shipping.md"])
    run = evaluate(workspace, [question], MATCH, CODE, system=service)
    dataset = workspace.runs.save_answers(run, "Answers")
    assert dataset.supplied.keys() >= {"answer", "contexts", "citations"}
    again = workspace.runs.start("Again", dataset, [make_check(run.checks[0].metric, CODE)])
    workspace.runs.work(again.id)
    assert workspace.results.row(again, "1").scores["exact_match"].value == 1
    assert len(rag.requests) == 1


def test_real_model_answers_within_its_limit(workspace, llama):
    system = model(llama.connection, instructions="Be brief.", temperature=0, most_tokens=8)
    run = evaluate(workspace, CONVERSATION[:2], MATCH, CODE, system=system)
    assert (run.status, run.failed_outputs) == ("completed", 0)
    first, second = output(workspace, run, 1), output(workspace, run, 2)
    assert first.answer.strip() and 0 < first.output_tokens <= 8
    assert second.history[0].answer == first.answer and second.input_tokens > first.input_tokens
