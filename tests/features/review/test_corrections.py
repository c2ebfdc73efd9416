import json

import pytest

from ragjudge_core.features.compare.comparisons import Comparisons
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.features.review.corrections import Corrections
from ragjudge_core.features.review.notes import Notes
from ragjudge_core.features.review.reviews import Reviews
from tests.support.product import evaluate, in_process, numbered_samples
from tests.support.reviews import GOOD, label_rows


def test_labels_correct_a_lenient_judge_as_they_come(workspace, run):
    def shown():
        return Corrections(workspace).run_json(run)["metrics"]["fair"]

    label_rows(workspace, [run], "one", 9)
    Notes(workspace).label(run, 0, "one", run.metrics[0], GOOD.label)
    assert shown()["corrected"]["estimate"] is None
    assert "needs 10 labelled rows, and has 9" in shown()["corrected"]["reason"]
    label_rows(workspace, [run], "one", 31)
    found = shown()["corrected"]
    assert found["low"] < 0.5 < found["high"] < shown()["mean"] == 0.75
    assert (found["labels"], found["more_labels"]) == (40, 20)
    label_rows(workspace, [run], "one", 20)
    page = ResultFiles(workspace).report(run).decode()
    assert "Corrected mean 0.50, likely range 0.38 to 0.62." in page
    assert "People labelled all 60 rows" in page
    assert "agrees with people on 45 of 60 labelled rows" in page


def test_one_class_of_labels_is_explained(workspace, run):
    metric = run.checks[0].metric
    for _ in range(12):
        item = Reviews(workspace).next_item([run], metric, "one")
        Reviews(workspace).label(item, metric, "one", GOOD, "")
    found = Corrections(workspace).of_run(run, metric)
    assert (found.figures, "some that differ" in found.note) == (None, True)


def test_a_difference_uses_the_pairs_labelled_in_both_runs(workspace, run, llm):
    mended = [each.replace(answer="Answer 1.") for each in numbered_samples(64)[::-1]]
    better = evaluate(workspace, mended, [run.checks[0].metric], llm)
    comparison = Comparisons(workspace).of(run, better)
    label_rows(workspace, [run], "one", 60)
    assert Corrections(workspace).of_change(comparison, comparison.changes[0]).labels == 0
    label_rows(workspace, [better], "one", 64)
    assert Corrections(workspace).of_change(comparison, comparison.changes[0]).labels == 60
    found = json.loads(in_process("compare", run.id, better.id, "--json").stdout)["metrics"]["fair"]
    assert (found["difference"], found["corrected"]["estimate"]) == pytest.approx((0.25, 0.5))
    assert Corrections(workspace).objections(comparison) == []
    assert b"Corrected difference +0.50" in ResultFiles(workspace).report(better, run)


def test_a_verdict_that_people_contradict_says_so(workspace, run, llm):
    """The judge passes every second answer that people fail, and this version gives only those."""
    slick = [each.replace(answer="Answer 2.") for each in numbered_samples(60)]
    worse = evaluate(workspace, slick, [run.checks[0].metric], llm)
    label_rows(workspace, [run, worse], "one", 80)
    said = "verdict on Fair is “better”, but by people"
    assert said in in_process("compare", run.id, worse.id).stderr
    assert said in ResultFiles(workspace).report(worse, run).decode()
    (objection,) = Corrections(workspace).objections(Comparisons(workspace).of(run, worse))
    assert objection.endswith("the candidate is worse.")


def test_turns_that_fail_together_widen_the_corrected_range(workspace, run, llm):
    turns = [x.replace(conversation=f"c{n % 6}") for n, x in enumerate(numbered_samples(60))]
    widths = []
    for each in (run, evaluate(workspace, turns, [run.checks[0].metric], llm)):
        label_rows(workspace, [each], "one", 30)
        found = Corrections(workspace).of_run(each, each.checks[0].metric).figures
        widths.append(found.high - found.low)
    assert widths[1] > 1.5 * widths[0]
