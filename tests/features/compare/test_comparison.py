import json
import random

import pytest

from ragjudge_core.errors import UserError
from ragjudge_core.features.compare import conclusions
from ragjudge_core.features.compare.comparisons import Comparisons
from ragjudge_core.features.jobs import Jobs
from ragjudge_core.records import CODE, EMBEDDED, Passage, Sample, Turn
from tests.support.comparisons import compared, rows
from tests.support.product import evaluate, in_process, queue_run
from tests.support.stand_in import completion

pytestmark = pytest.mark.usefixtures("either_database")


def shuffled(samples):
    order = random.Random(1).sample(samples, len(samples))
    return [sample.replace(row=n + 1) for n, sample in enumerate(order)]


def test_rows_pair_by_question_whatever_their_order_and_spacing(workspace):
    theirs = [s.replace(query=f" {s.query.upper()}") for s in shuffled(rows("1" * 35 + "0" * 7))]
    comparison = compared(workspace, rows("1" * 20 + "0" * 20), theirs)
    (change,) = comparison.changes
    assert (change.test.difference, change.test.rows, change.verdict) == (15 / 40, 40, "better")
    assert [len(side) for side in comparison.unpaired] == [0, 2]


def test_different_questions_do_not_pair_by_their_id(workspace):
    ours = rows("1010101010", id=lambda n: f"Q{n}")
    moved = [ours[0].replace(query="A new one?"), *ours]
    theirs = [sample.replace(id=f"Q{n}") for n, sample in enumerate(moved)]
    comparison = compared(workspace, ours, theirs)
    assert (comparison.pairing.size, comparison.changes[0].test.difference) == (10, 0)
    others = [x.replace(query="Other?") if x.row > 7 else x for x in ours]
    said = conclusions.pairing(compared(workspace, ours, others))
    assert "7 questions paired" in said and "3 ids for different questions" in said


def test_a_baseline_that_was_read_without_earlier_turns_still_pairs(workspace):
    theirs = rows("111111", history=lambda n: [Turn(query="Hello?")] * n)
    assert compared(workspace, rows("111111"), theirs).pairing.size == 6


def test_a_reworded_built_in_rubric_still_compares(workspace, llm):
    run = evaluate(workspace, rows("111111"), ["correctness"], llm)
    [check] = run.checks
    older = check.replace(metric=check.metric.replace(instructions="Is it right? {{prediction}}"))
    comparison = Comparisons(workspace).of(run.replace(checks=[older]), run)
    assert comparison.changes[0].test.difference == 0
    assert "was reworded" in conclusions.pairing(comparison)


def test_repeated_question_is_averaged_and_a_conversation_is_one_cluster(workspace):
    twice = rows("1" * 6) + rows("0" * 6)
    assert compared(workspace, rows("0" * 6), twice).changes[0].test.difference == 0.5
    talks = {
        "conversation": lambda n: str(n // 5),
        "history": lambda n: [Turn(query="Before?", answer=random.choice("ab"))] * (n % 5),
    }
    test = compared(workspace, rows("0" * 40, **talks), rows("1" * 40, **talks)).changes[0].test
    assert (test.rows, test.clusters) == (40, 8)


def test_margin_turns_cannot_tell_into_no_worse(workspace):
    ours, theirs = rows("10" + "1" * 98), rows("01" + "1" * 98)
    verdicts = [compared(workspace, ours, theirs, m).changes[0].verdict for m in (None, 0.1)]
    assert verdicts == ["cannot_tell", "no_worse"]


def test_higher_is_worse_is_respected(workspace):
    metric = workspace.metrics.get("exact_match").replace(higher_is_better=False)
    comparison = compared(workspace, rows("0" * 20), rows("1" * 20), metric=metric)
    assert (comparison.changes[0].test.difference, comparison.changes[0].verdict) == (1, "worse")
    assert len(comparison.worsened(metric)) == 20


def test_answering_less_cannot_win(workspace):
    (change,) = compared(workspace, rows("0" * 20 + "1" * 40), rows("1" * 20 + "-" * 40)).changes
    assert (change.test.difference, change.verdict) == (1, "cannot_tell")
    assert "40 fewer scored rows" in change.reason


def test_refusing_cannot_win_on_faithfulness(workspace, llm, stand_in):
    labels = [level.label for level in workspace.metrics.get("faithfulness").levels]

    def kind_to_refusals(request):
        rating = labels[-1 if "cannot answer" in request.prompt else 0]
        return completion({"justification": "So.", "rating": rating})

    stand_in.respond = kind_to_refusals
    refusals = rows("1" * 20, answer=lambda _: "I cannot answer that.")
    comparison = compared(workspace, rows("1" * 20), refusals, metric="faithfulness", judge=llm)
    assert (comparison.refusals, comparison.changes[0].verdict) == ((0, 1), "cannot_tell")
    assert "refuses more often" in comparison.changes[0].reason


def test_group_that_got_worse_is_found_and_saved(workspace):
    topic = {"category": lambda n: "billing" if n < 15 else "other"}
    ours, theirs = rows("1" * 15 + "0" * 45, **topic), rows("0" * 15 + "1" * 45, **topic)
    comparison = compared(workspace, ours, shuffled(theirs))
    metric = comparison.changes[0].metric
    groups = comparison.by_group(metric, "category")
    assert [(name, c.verdict) for name, c in groups.items()] == [
        ("billing", "worse"),
        ("other", "better"),
    ]
    saved = Comparisons(workspace).save_regressions(comparison, metric)
    assert {(s.category, s.answer) for s in workspace.datasets.samples(saved.id)} == {
        ("billing", "No")
    }


def test_other_judge_gives_no_verdict_until_the_baseline_is_judged_again(workspace, llm, stand_in):
    other = workspace.connections.judge("openai:other", stand_in.url)
    ours, theirs = (evaluate(workspace, rows("1" * 8), ["correctness"], j) for j in (other, llm))
    (change,) = Comparisons(workspace).of(ours, theirs).changes
    assert (change.verdict, change.test, change.other_instrument) == (None, None, True)
    again = workspace.runs.rejudge(ours, like=theirs)
    workspace.runs.work(again.id)
    (change,) = Comparisons(workspace).of(workspace.runs.get(again.id), theirs).changes
    assert change.verdict == "cannot_tell"


def test_runs_that_cannot_be_compared_are_explained(workspace):
    run = evaluate(workspace, rows("111"), ["exact_match"], EMBEDDED)
    elsewhere = rows("111", query=lambda n: f"Other {n}")
    for other, cause in (
        (evaluate(workspace, elsewhere, ["exact_match"], EMBEDDED), "no question in common"),
        (evaluate(workspace, rows("111"), ["token_f1"], EMBEDDED), "no metric in common"),
        (queue_run(workspace, rows("111"), ["exact_match"], EMBEDDED), "not completed"),
    ):
        with pytest.raises(UserError, match=cause):
            Comparisons(workspace).paired(run, other)
    (change,) = Comparisons(workspace).of(run, run).changes
    assert (change.test, "Too few" in change.reason) == (None, True)


def test_command_prints_b_minus_a(workspace):
    ours, theirs = compared(workspace, rows("1" * 20), rows("1" * 5 + "0" * 15)).runs
    found = json.loads(in_process("compare", ours.id, theirs.id, "--json").stdout)["metrics"]
    figures = found["exact_match"]
    assert (figures["difference"], figures["pairs"], figures["verdict"]) == (-0.75, 20, "worse")
    assert figures["low"] < -0.75 < figures["high"] < 0


def test_head_to_head_counts_a_split_as_a_tie(workspace, llm, stand_in):
    def pick(request):
        first = request.prompt.partition("First answer:")[2].partition("Second answer:")[0]
        biased = "Question 0?" in request.prompt
        rating = "First" if biased or "Yes" in first else "Second"
        return completion({"justification": "So.", "rating": rating})

    stand_in.respond = pick
    comparison = compared(workspace, rows("0" * 8 + "11"), shuffled(rows("1" * 8 + "00")))
    job = Jobs(workspace).start(Comparisons(workspace).head_to_head(comparison, llm, "", 100))
    workspace.runs.work(job.id)
    found = Comparisons(workspace).outcome(job)
    assert (found.wins, found.losses, found.ties, found.order_mattered) == (7, 2, 1, 1)
    assert found.rate[1] < found.rate[0] == 0.75 < found.rate[2]
    assert workspace.runs.count() == 2


def test_the_repeat_that_got_worse_is_the_one_shown_and_saved(workspace):
    ours = rows("1" * 10) * 3
    comparison = compared(workspace, ours, ours[:20] + rows("0" * 8 + "11"))
    metric = comparison.changes[0].metric
    shown = comparison.rows(comparison.worsened(metric), metric)
    assert [(a.sample.answer, b.sample.answer) for a, b in shown] == [("Yes", "No")] * 8
    saved = Comparisons(workspace).save_regressions(comparison, metric)
    assert {sample.answer for sample in workspace.datasets.samples(saved.id)} == {"No"}


def test_the_verdict_says_when_the_runs_differ_in_language(workspace):
    def asked(*answers):
        return [
            Sample(row=n + 1, query=f"Question {n}?", answer=text, contexts=[Passage(text=text)])
            for n, text in enumerate(answers)
        ]

    english, japanese = "Shipping is free.", "送料は無料です。"
    before, after = asked(english, english), asked(english, japanese)
    shifted = compared(workspace, before, after, metric="groundedness")
    assert "not in English went from 0% to 50%" in conclusions.conclusion(shifted)
    assert shifted.as_json()["language_shift"] == {"baseline": 0, "candidate": 0.5}
    alike = compared(workspace, after, after, metric="groundedness")
    assert "English" not in conclusions.conclusion(alike)


def test_what_holds_for_several_metrics_and_categories_is_said_once(workspace):
    topic = {"category": lambda n: ("billing", "export", "other", "rest")[n // 15]}
    runs = [
        evaluate(workspace, rows(marks, **topic), ["exact_match", "token_f1"], CODE)
        for marks in ("1" * 30 + "0" * 30, "0" * 30 + "1" * 30)
    ]
    comparison = Comparisons(workspace).of(*runs)
    both = " and ".join(metric.title for metric in runs[0].metrics)
    said = conclusions.on_categories(comparison)
    assert said == f"It is worse on {both} in “billing” and “export”."
    assert [line.partition(":")[0] for line in conclusions.all_advice(comparison)] == [both]
    assert conclusions.on_problems(comparison) == "Rows with a problem stayed at 50%."
