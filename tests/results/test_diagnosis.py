import json
from itertools import product

import pytest

from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.records import Passage, Sample, Score, Span, Verdict
from tests.support.product import queue_run

REFUSAL = "I could not find that in the documents."
GOOD = {"context_relevancy": None} | {
    "correctness": 1,
    "groundedness": 1,
    "context_coverage": 1,
    "passage_relevance": 1,
}


@pytest.fixture
def planted(workspace, llm):
    def run_of(*rows):
        """Each row is its scores by metric, and perhaps an answer and a category."""
        texts = {
            "answer": "It costs $5.",
            "reference": "$5",
            "category": None,
            "should_decline": None,
        }
        common = {"query": "Cost?", "contexts": [Passage(text="Prices.")], "reference_contexts": []}
        samples = [
            Sample(row=n + 1, **common, **{k: row.get(k, v) for k, v in texts.items()})
            for n, row in enumerate(rows)
        ]
        names = [name for name in rows[0] if name not in texts]
        run = queue_run(workspace, samples, names, llm, origin="command")
        scores = [(n, name, score(row[name])) for n, row in enumerate(rows) for name in names]
        workspace.store.scores.save(run.id, scores)
        return workspace.runs.get(run.id)

    return run_of


def score(value):
    if isinstance(value, Score):
        return value
    if value is None:
        return Score.not_applicable("Nothing to check.")
    return Score(status="failed") if value == "failed" else Score(status="scored", value=value)


def marked(value, label, *parts):
    span = Span(field="answer", start=0, end=1)
    verdicts = [Verdict(span=span, label=label, value=each) for each in parts]
    return Score(status="scored", value=value, verdicts=verdicts)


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
    found = workspace.results.diagnosis(planted(*(GOOD | fault for _, fault in faults)))
    assert [found.cause_at.get(n) for n in range(len(faults))] == [cause for cause, _ in faults]
    assert [x.positions for x in found.buckets if x.cause == "invented"] == [[10, 9, 11]]
    assert (
        found.headline == "14 of 18 rows have a problem. Most often, retrieval missed it (4 rows)."
    )


@pytest.mark.parametrize(("label", "value"), [("contradicted", 0.3), ("unsupported", 0.05)])
def test_one_wrong_fact_is_a_problem_however_high_the_mean(workspace, planted, label, value):
    loose = {"groundedness": marked(0.95, "unsupported", 0.3)}
    run = planted({"groundedness": marked(0.95, label, value)}, loose)
    assert workspace.results.diagnosis(run).cause_at == {0: "invented"}
    lenient = [run.checks[0].metric.replace(threshold=0.4)]
    assert workspace.results.diagnosis(run, lenient).problems == 0


def test_a_judges_reading_of_an_answer_outranks_its_words(workspace, planted):
    declined = Score.not_applicable("No claim.").replace(stance="declines")
    answered = Score(status="scored", value=1, stance="answers")
    rows = [{"groundedness": declined}, {"groundedness": answered, "answer": REFUSAL}]
    run = planted(*(row | {"should_decline": False} for row in rows))
    assert workspace.results.diagnosis(run).cause_at == {0: "refused"}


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
    assert (found.problems, found.gaps) == (0, [0])
    assert "gaps in the knowledge base" in found.declining[0]


def test_declining_is_counted_both_ways(workspace, planted):
    answers = [{"groundedness": 1}, DECLINED]
    rows = [
        each | {"should_decline": should} for should in (False, False, True) for each in answers
    ]
    found = workspace.results.diagnosis(planted(*rows))
    assert found.cause_at == {1: "refused", 3: "refused", 4: "answered"}
    assert found.declining == [
        "It declined 2 of 4 questions that it should have answered.",
        "It answered 1 of 2 questions that it should have declined.",
    ]


def test_retrieval_is_under_test_where_there_are_no_answers(workspace, planted):
    rows = ({"answer": None, "context_relevancy": value} for value in (1, 0.2, 0))
    assert workspace.results.diagnosis(planted(*rows)).cause_at == {1: "passages", 2: "missed"}


def test_a_row_that_the_judge_failed_on_is_neither_good_nor_bad(workspace, planted):
    failed = {"groundedness": "failed"}
    found = workspace.results.diagnosis(planted(failed, {"groundedness": 1}))
    assert found.headline == "No problem was found in 1 judged row. 1 row could not be judged."
    assert "No row could be called good" in workspace.results.diagnosis(planted(failed)).headline


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ({"correctness": 0}, "Add Context coverage"),
        ({"correctness": 0, "reference": None}, "The scores do not show why"),
        ({"token_f1": 0}, "Add Correctness"),
        ({"professional_tone": 0, "correctness": 1}, "Professional tone (1)."),
    ],
)
def test_a_metric_is_advised_only_where_it_could_help(workspace, planted, row, words):
    [bucket] = workspace.results.diagnosis(planted(row)).buckets
    assert words in bucket.note


def test_pass_marks_decide_what_fails(workspace, planted):
    run = planted({"groundedness": 0.5})
    stricter = [run.checks[0].metric.replace(threshold=0.6)]
    assert workspace.results.diagnosis(run).problems == 0
    assert workspace.results.diagnosis(run, stricter).problems == 1
