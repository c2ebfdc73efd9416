import json
from functools import partial
from itertools import product

import pytest

from ragjudge_core.errors import Invalid
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.metrics import catalogue
from ragjudge_core.records import CODE, Metric, Passage, Score
from ragjudge_core.results.deciding import decide_missing, decide_old_runs, with_pass_marks
from tests.support.comparisons import rows as marks
from tests.support.planted import causes, marked, plant
from tests.support.product import evaluate, queue_run

REFUSAL = "I could not find that in the documents."
GOOD = {"context_relevancy": None} | {
    "correctness": 1,
    "groundedness": 1,
    "context_coverage": 1,
    "passage_relevance": 1,
}


@pytest.fixture
def planted(workspace, llm):
    return partial(plant, workspace, llm)


DECLINED = {"answer": REFUSAL, "groundedness": None}
MISSED = {"correctness": 0, "context_coverage": 0, "passage_relevance": 0.2}
ON_POINT = {"context_relevancy": marked(1, "relevant", 0.99)}
NO_REFERENCE = {"reference": None, "correctness": None, "context_coverage": None}


def test_each_planted_fault_gets_its_cause(workspace, planted):
    faults = [
        (None, {}),
        (None, {"passage_relevance": 0, "context_coverage": 0}),
        (None, DECLINED | {"reference": "The documents do not say."}),
        (None, DECLINED | NO_REFERENCE | {"answer": "Which plan do you mean?"} | ON_POINT),
        ("missed", MISSED),
        ("missed", MISSED | {"groundedness": 0}),
        ("missed", MISSED | DECLINED),
        ("missed", {"correctness": 0, "context_coverage": None, "passage_relevance": 0}),
        ("unused", {"correctness": 0}),
        ("invented", {"groundedness": 0.2, "passage_relevance": 0}),
        ("invented", {"groundedness": 0, "correctness": 0}),
        ("invented", {"groundedness": marked(0.67, "unsupported", 1, 1, 0)}),
        ("refused", DECLINED | {"correctness": 0}),
        ("refused", DECLINED | {"correctness": 0, "answer": " "}),
        ("refused", DECLINED | NO_REFERENCE | ON_POINT),
        ("answered", {"correctness": 0, "reference": "The documents do not say."}),
        ("reference", MISSED | ON_POINT),
        ("wrong", {"correctness": 0, "context_coverage": "failed"}),
    ]
    run = planted(*(GOOD | fault for _, fault in faults))
    assert list(map(causes(workspace, run).get, range(len(faults)))) == [x for x, _ in faults]
    found = workspace.results.diagnosis(run)
    assert found.rows("invented") == [10, 9, 11]
    assert (
        found.headline == "14 of 18 rows have a problem. Most often, retrieval missed it (4 rows)."
    )


@pytest.mark.parametrize(("label", "value"), [("contradicted", 0.3), ("unsupported", 0.05)])
def test_one_wrong_fact_is_a_problem_however_high_the_mean(workspace, planted, label, value):
    loose = {"groundedness": marked(0.95, "unsupported", 0.3)}
    run = planted({"groundedness": marked(0.95, label, value)}, loose)
    assert causes(workspace, run) == {0: "invented"}
    workspace.runs.set_pass_marks(run.id, {"groundedness": 0.4})
    assert causes(workspace, run) == {}


def test_a_judges_reading_of_an_answer_outranks_its_words(workspace, planted):
    declined = Score.not_applicable("No claim.").replace(stance="declines")
    answered = Score(status="scored", value=1, stance="answers")
    rows = [{"groundedness": declined}, {"groundedness": answered, "answer": REFUSAL}]
    run = planted(*(row | {"should_decline": False} for row in rows))
    assert causes(workspace, run) == {0: "refused"}


def test_the_file_and_the_summary_count_the_same_rows(workspace, planted):
    rows = [dict(zip(GOOD, each, strict=True)) for each in product([None], *[[0, 1, None]] * 4)]
    run = planted(*rows)
    lines = map(json.loads, ResultFiles(workspace).export(run, "jsonl").splitlines())
    bad = [0 in (row["correctness"], row["groundedness"]) for row in rows]
    assert [line["problem"] is not None for line in lines] == bad
    assert workspace.results.as_json(run)["problems"] == sum(bad)


def test_a_refusal_beside_passages_with_no_answer_is_a_gap(workspace, planted):
    row = {"answer": REFUSAL, "reference": None, "groundedness": None, "helpfulness": 0}
    found = workspace.results.diagnosis(planted(row | {"context_relevancy": 0}))
    assert (found.problems, found.rows("gap")) == (0, [0])
    assert "gaps in the knowledge base" in found.details[0]


def test_declining_is_counted_both_ways(workspace, planted):
    answers = [{"groundedness": 1}, DECLINED]
    rows = [
        each | {"should_decline": should} for should in (False, False, True) for each in answers
    ]
    found = workspace.results.diagnosis(run := planted(*rows))
    assert causes(workspace, run) == {1: "refused", 3: "refused", 4: "answered"}
    assert found.details == [
        "It declined 2 of 4 questions that it should have answered.",
        "It answered 1 of 2 questions that it should have declined.",
    ]


def test_retrieval_is_under_test_where_there_are_no_answers(workspace, planted):
    rows = ({"answer": None, "context_relevancy": value} for value in (1, 0.33, 0))
    assert causes(workspace, planted(*rows)) == {2: "missed"}  # Padding harms no one.


@pytest.mark.parametrize("answer", [None, "It costs $5."])
def test_retrieval_metrics_alone_judge_the_passages_with_or_without_answers(
    workspace, planted, answer
):
    rows = [{"answer": answer, "hit_rate": hit, "precision": hit / 3} for hit in (1, 1, 1, 0)]
    assert workspace.results.diagnosis(planted(*rows)).headline.startswith("1 of 4 rows has a")


def test_a_row_that_the_judge_failed_on_is_neither_good_nor_bad(workspace, planted):
    failed = {"groundedness": "failed"}
    found = workspace.results.diagnosis(planted(failed, {"groundedness": 1}))
    assert found.headline.startswith("1 of 2 rows could not be judged, so problems may be hidden.")
    assert "No row could be called good" in workspace.results.diagnosis(planted(failed)).headline


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ({"correctness": 0}, "Add Context coverage"),
        ({"correctness": 0, "reference": None}, "The scores do not show why"),
        ({"token_f1": 0}, "Add Correctness"),
        ({"professional_tone": 0, "correctness": 1}, "Professional tone."),
    ],
)
def test_a_metric_is_advised_only_where_it_could_help(workspace, planted, row, words):
    [bucket] = workspace.results.diagnosis(planted(row)).buckets
    assert words in bucket.note


@pytest.mark.usefixtures("either_database")
def test_a_saved_pass_mark_decides_what_fails_there_and_in_the_next_run(workspace, planted):
    run = planted({"groundedness": 0.61}, {"groundedness": 0.6})
    workspace.runs.set_pass_marks(run.id, {"groundedness": 0.61})
    run = workspace.runs.get(run.id)
    assert workspace.results.diagnosis(run).headline.startswith("1 of 2 rows")
    assert workspace.results.summaries(run)[0].pass_rate == 0.5
    assert workspace.runs.again(run.id).metrics[0].threshold == 0.61
    with pytest.raises(Invalid):
        workspace.runs.set_pass_marks(run.id, {"groundedness": float("nan")})


def test_a_change_of_pass_marks_that_was_cut_short_is_finished(workspace, planted):
    run, runs = planted({"groundedness": 0.6}), workspace.store.runs
    runs.set_decided(run.id, False)
    runs.change(run.id, lambda x: x.replace(checks=with_pass_marks(x.checks, {"groundedness": 1})))
    decide_old_runs(workspace.store)
    assert (causes(workspace, run), runs.being_decided()) == ({0: "invented"}, [])


def test_a_failed_metric_leaves_out_bad_rows_as_it_does_good_ones(workspace, planted):
    run = planted(*({"exact_match": value, "helpfulness": "failed"} for value in (1, 1, 0)))
    assert workspace.results.as_json(run)["unjudged"] == 3


def test_a_passage_that_is_the_reference_was_not_missed(workspace, planted):
    reference = "The Team plan costs $5 a month for each seat."
    row = {"reference": reference, "contexts": [Passage(text=reference)], "answer": "It is free."}
    run = planted(row | {"groundedness": 0, "context_relevancy": 0})
    assert causes(workspace, run) == {0: "invented"}


@pytest.mark.parametrize("query", ["Thank you!", "Hi, how are you?", "ありがとうございました"])
def test_small_talk_has_no_problem(workspace, planted, query):
    row = {"query": query, "answer": "Glad to help.", "reference": None}
    assert causes(workspace, planted(row | {"groundedness": 0, "context_relevancy": 0})) == {}


def test_a_question_to_decline_has_no_passage_to_find(workspace):
    ids = {"context_ids": lambda _: ["a"], "reference_context_ids": lambda n: ["ab"[n]]}
    run = evaluate(workspace, marks("--", should_decline=bool, **ids), ["hit_rate"], CODE)
    assert workspace.results.summaries(run)[0].mean == 1
    assert workspace.results.diagnosis(run).not_found == []


def test_an_unfinished_run_says_how_many_rows_wait(workspace):
    run = queue_run(workspace, marks("101"), ["exact_match"], CODE, origin="command")
    workspace.store.scores.save(run.id, [(0, "exact_match", Score(status="scored", value=1))])
    decide_missing(workspace.store, run, range(3))
    headline = workspace.results.diagnosis(workspace.runs.get(run.id)).headline
    assert headline == "No problem was found in 1 judged row. 2 rows not scored yet."


def test_a_built_in_metric_must_declare_its_role(monkeypatch):
    monkeypatch.setattr(catalogue, "_load", lambda _: [Metric(name="new", title="New")])
    with pytest.raises(ValueError, match=r"new\.toml declares no role"):
        catalogue.built_in.__wrapped__()
