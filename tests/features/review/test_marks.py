import json

import pytest

from ragjudge_core.features.compare import conclusions
from ragjudge_core.features.compare.comparisons import Comparisons
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.features.gate import broken_rows
from ragjudge_core.features.reader import Reader, Selection
from ragjudge_core.features.review import marks
from ragjudge_core.features.review.corrections import Corrections
from ragjudge_core.features.review.notes import Notes
from ragjudge_core.features.review.records import GOOD_OR_BAD, level_named
from ragjudge_core.features.review.reviews import Reviews
from ragjudge_core.features.topics.advice import Advice
from ragjudge_core.records import EMBEDDED
from tests.support.comparisons import rows, scored
from tests.support.planted import causes, plant


def figures(workspace, run):
    return workspace.results.diagnosis(workspace.runs.get(run.id))


@pytest.mark.usefixtures("either_database")
def test_a_mark_changes_every_figure_and_can_be_taken_back(workspace):
    missed = {"groundedness": 0, "context_relevancy": 0}
    fine = {"groundedness": 1, "context_relevancy": 1}
    asked = [row | {"query": f"Question {n}?"} for n, row in enumerate([missed] * 4 + [fine] * 2)]
    run = plant(workspace, EMBEDDED, *asked)
    assert Advice(workspace, run).items["not_found"]
    for position, opinion in {0: "good", 1: "good", 2: "bad", 5: "bad"}.items():
        Notes(workspace).mark(run, position, "reader", opinion)
    run = workspace.runs.get(run.id)

    assert figures(workspace, run).headline.startswith("3 of 6 rows have a problem")
    assert figures(workspace, run).by_people == (
        "4 verdicts are people's, and 3 of those overruled the judge."
    )
    assert not Advice(workspace, run).items["not_found"]
    assert sorted(Reader(workspace).positions(run, Selection(problem="any"))) == [2, 3, 5]
    assert b"3 of 6 rows have a problem" in ResultFiles(workspace).report(run)
    lines = list(map(json.loads, ResultFiles(workspace).export(run, "jsonl").splitlines()))
    assert [x["problem"] for x in lines] == [None, None, "missed", "missed", None, "marked"]
    assert [x["judge_problem"] for x in lines] == ["missed"] * 4 + [None] * 2

    Notes(workspace).mark(run, 0, "READER", None)
    assert figures(workspace, run).problems == 4


@pytest.mark.usefixtures("either_database")
def test_the_same_answer_gets_the_same_mark_in_later_runs(workspace):
    older, first, second = scored(workspace, *[rows("0001")] * 3)
    for position in (0, 1):
        Notes(workspace).mark(first, position, "reader", "good")
    [third] = scored(workspace, rows("0001", answer=lambda n: ["No", "Never", "No", "Yes"][n]))
    problems = [figures(workspace, run).problems for run in (older, first, second, third)]
    assert problems == [3, 1, 1, 2]
    assert "(1 from earlier runs)" in figures(workspace, third).by_people
    [row] = workspace.results.at(third, [0])
    assert marks.origin(workspace.store, third, row).startswith(
        "reader marked this same answer good in “Run”."
    )

    Notes(workspace).mark(second, 0, "another", "bad")  # The latest run's word stands.
    assert [0 in causes(workspace, run) for run in (first, second, third)] == [False, True, True]
    Notes(workspace).mark(first, 1, "reader", None)
    assert 1 in causes(workspace, second)


def test_a_handed_down_mark_is_in_the_results_file(workspace):
    first, second = scored(workspace, rows("00"), rows("00"))
    Notes(workspace).mark(first, 0, "reader", "good")
    line = json.loads(ResultFiles(workspace).export(second, "jsonl").splitlines()[0])
    assert line["remarks"]["marks"] == {"reader": "good"}


def test_the_files_feedback_counts_until_someone_marks_the_row(workspace):
    [run] = scored(workspace, rows("001", feedback=lambda n: ["good", None, "bad"][n]))
    assert causes(workspace, run) == {1: "wrong", 2: "marked"}
    assert "(2 from the file)" in figures(workspace, run).by_people
    Notes(workspace).mark(run, 2, "reader", "good")
    assert causes(workspace, run) == {1: "wrong"}


def test_labels_and_failure_modes_imply_a_mark_and_a_mark_outranks_them(workspace):
    asked = ({"query": f"{n}?", "groundedness": n % 2, "correctness": 1} for n in range(4))
    run, notes = plant(workspace, EMBEDDED, *asked), Notes(workspace)
    grounded, correct = run.metrics
    notes.label(run, 0, "reader", grounded, "All")  # It may still be incorrect.
    notes.label(run, 1, "reader", grounded, "None")
    notes.set_modes(run, 3, "reader", [], ["Rude"])
    assert list(causes(workspace, run)) == [0, 1, 2, 3]
    notes.label(run, 0, "reader", correct, correct.rated_levels[-1].label)
    notes.mark(run, 1, "reader", "good")
    notes.set_modes(run, 3, "reader", ["Rude"], [])
    assert list(causes(workspace, run)) == [2]


def test_review_keeps_the_random_sample_apart_from_chosen_rows(workspace):
    [run], reviews = scored(workspace, rows("0" * 20 + "1" * 40)), Reviews(workspace)
    sample = []
    for _ in range(30):
        item = reviews.next_item([run], GOOD_OR_BAD, "reader")
        level = level_named(GOOD_OR_BAD, "bad" if item.position < 10 else "good")
        reviews.label(item, GOOD_OR_BAD, "reader", level, "")
        sample.append(item.position)
    chosen = [at for at in range(10, 20) if at not in sample]
    for position in chosen:
        Notes(workspace).mark(run, position, "reader", "good")

    assert figures(workspace, run).problems == 10
    found = reviews.agreement(run, GOOD_OR_BAD)
    assert (len(found.rated), found.same_verdict) == (30, 20 + len(chosen))
    assert reviews.chosen(run) == (0, 0, len(chosen), len(chosen))
    corrected = Corrections(workspace).of_run(run, GOOD_OR_BAD).figures
    assert corrected.labels == 30
    assert corrected.low < 50 / 60 < corrected.high


def test_a_comparison_goes_by_the_judge_and_a_broken_row_by_people(workspace):
    before, after = scored(workspace, rows("1" * 10), rows("00" + "1" * 8))
    Notes(workspace).mark(after, 0, "reader", "good")
    comparison = Comparisons(workspace).of(before, workspace.runs.get(after.id))
    assert comparison.problems.means == (0, 0.2)
    assert "without people's marks" in conclusions.pairing(comparison)
    assert [x.outcome for x in broken_rows.of(comparison)[:2]] == ["passed", "failed"]
