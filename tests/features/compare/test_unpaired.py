import json
from datetime import UTC, datetime, timedelta

import pytest

import ragjudge_core
from ragjudge_core.features.compare import conclusions, trends
from ragjudge_core.features.compare.changes import PROBLEMS
from ragjudge_core.features.compare.comparisons import Comparisons
from ragjudge_core.features.compare.moves import TopicMoves
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.features.topics.store import StoredTopic, TopicStore
from ragjudge_core.records import Turn
from tests.support.comparisons import compared, rows, scored, week
from tests.support.product import in_process

GOOD, BAD = week("one", "1" * 45 + "0" * 5), week("two", "1" * 30 + "0" * 30)
MONDAY = datetime(2026, 3, 2, tzinfo=UTC)


def dated(name, passes, first_day):
    return week(name, passes, time=lambda n: MONDAY + timedelta(first_day + n % 5))


@pytest.mark.usefixtures("either_database")
def test_different_questions_are_compared_as_wholes(workspace):
    comparison = compared(workspace, GOOD, BAD)
    assert [(x.verdict, x.means) for x in comparison.changes] == [("worse", (0.9, 0.5))]
    assert "50% of its rows have a problem, against 10%" in conclusions.conclusion(comparison)
    assert "ask different questions" in conclusions.pairing(comparison)


def test_a_few_shared_questions_do_not_make_a_pairing_but_a_subset_does(workspace):
    assert not compared(workspace, GOOD, GOOD[:6] + BAD).is_paired
    assert compared(workspace, GOOD, GOOD[:6]).is_paired


@pytest.mark.parametrize(
    "turns",
    [
        {"conversation": lambda n: str(n // 10)},
        {"history": lambda n: [Turn(query=f"Opening {n // 10}?")]},
    ],
)
def test_turns_of_a_few_conversations_settle_nothing(workspace, turns):
    both = week("one", "1" * 40 + "0" * 10, **turns), week("two", "1" * 20 + "0" * 30, **turns)
    (change,) = compared(workspace, *both).changes
    assert (change.test.clusters, change.verdict) == (5, "cannot_tell")
    assert conclusions.advice(change).startswith("They are within 0.")
    assert conclusions.advice(change).endswith("rows in each run would probably settle it.")


def test_answering_less_cannot_win(workspace):
    (change,) = compared(workspace, BAD, week("three", "1" * 40 + "-" * 40)).changes
    assert (change.verdict, "40 fewer scored rows" in change.reason) == ("cannot_tell", True)


def test_a_moved_pass_mark_is_not_a_change_in_problems(workspace):
    half = {"answer": lambda _: "Yes and more"}
    ours, theirs = scored(
        workspace, week("a", "1" * 20, **half), week("b", "1" * 20, **half), metric="token_f1"
    )
    strict = [x.replace(metric=x.metric.replace(threshold=0.9)) for x in theirs.checks]
    assert Comparisons(workspace).of(ours, theirs.replace(checks=strict)).problems.means == (1, 1)


def test_the_command_and_python_go_unpaired_only_when_asked(workspace, tmp_path):
    ids = [run.id for run in scored(workspace, GOOD, BAD)]
    refused = in_process("compare", *ids)
    assert (refused.returncode, "--unpaired" in refused.stderr) == (2, True)
    done = in_process("compare", *ids, "--unpaired", "--json", "--fail-on-regression")
    found, paired = json.loads(done.stdout), in_process("compare", ids[0], ids[0], "--json")
    figures, like = found["metrics"]["exact_match"], json.loads(paired.stdout)
    assert (done.returncode, figures["pairs"], figures["verdict"]) == (1, None, "worse")
    assert (found.keys(), figures.keys()) == (like.keys(), like["metrics"]["exact_match"].keys())
    assert in_process("compare", *ids, "--unpaired", "--fail-on-broken-rows").returncode == 2
    out = tmp_path / "report.html"
    in_process("report", ids[1], "--against", ids[0], "--unpaired", "--out", out)
    assert "50% of its rows have a problem" in out.read_text()
    assert ragjudge_core.compare(*ids, unpaired=True)["exact_match"]["pairs"] is None
    with pytest.raises(ragjudge_core.UserError, match="unpaired=True"):
        ragjudge_core.compare(*ids)


def test_a_refused_comparison_keeps_nothing_that_it_imported(workspace, tmp_path):
    files = [tmp_path / "a.jsonl", tmp_path / "b.jsonl"]
    for file, run in zip(files, scored(workspace, GOOD, BAD), strict=True):
        file.write_bytes(ResultFiles(workspace).export(run, "jsonl"))
    ragjudge_core.load_run(files[0])
    before = workspace.runs.newest(), workspace.datasets.all()
    assert in_process("compare", *files).returncode == 2
    assert in_process("compare", files[1], "no-such-run").returncode == 2
    assert (workspace.runs.newest(), workspace.datasets.all()) == before
    assert in_process("compare", *files, "--unpaired").returncode == 0
    assert workspace.runs.count() == len(before[0]) + 1


def with_topics(workspace, *weeks):
    """Compare two weeks, each given as the marks of each of its topics."""
    runs = scored(workspace, *(week(n, "".join(its.values())) for n, its in enumerate(weeks)))
    new = [StoredTopic(x, "all", "", x, x) for x in weeks[0] | weeks[1]]
    for run, its in zip(runs, weeks, strict=True):
        ids = [topic for topic, marks in its.items() for _ in marks]
        TopicStore(workspace.store.engine).save(run.id, new, ids, dict.fromkeys(its, b""))
        new = []
    return TopicMoves(workspace).of(Comparisons(workspace).of(*runs))


@pytest.mark.parametrize(
    ("later", "answers", "questions", "said"),
    [
        ({"easy": "1" * 10, "hard": "10" * 45}, 0, 0.35, "what people asked, chiefly “hard”"),
        (
            {"easy": "10" * 40, "hard": "10" * 10},
            0.4,
            0,
            "answers on the same topics, chiefly “easy”",
        ),
        ({"easy": "1" * 40, "hard": "10" * 5, "tax": "0" * 50}, 0, 0.45, "the new topic “tax”"),
    ],
)
def test_a_change_is_traced_to_the_questions_or_the_answers(
    workspace, later, answers, questions, said
):
    found = with_topics(workspace, {"easy": "1" * 80, "hard": "10" * 10}, later)
    assert (found.from_answers, found.from_questions) == pytest.approx((answers, questions))
    assert answers + questions == pytest.approx(found.change.test.difference)
    assert said in found.sentence


def test_trend_marks_only_real_changes_over_runs_and_over_dates(workspace):
    marks = ["1" * 45 + "0" * 5, "1" * 43 + "0" * 7, "1" * 20 + "0" * 30]
    runs = scored(workspace, *(dated(n, its, 7 * n) for n, its in enumerate(marks)))
    found, metric = trends.Trends(workspace), runs[0].checks[0].metric
    by_week = found.over_dates([*runs, runs[0]], metric, "week")
    for points in (found.over_runs(runs[::-1], metric), found.over_runs(runs, PROBLEMS), by_week):
        assert [point.change.verdict for point in points] == [None, "cannot_tell", "worse"]
        assert all(
            x.level.low < x.level.value < x.level.high and x.level.rows == 50 for x in points
        )
    assert trends.sentence(by_week) == "It got worse at “Week of 16 Mar 2026”, from 0.86 to 0.40."
    assert len(found.over_dates(runs, metric, "day")) == 15


def test_the_previous_run_is_the_latest_related_one(workspace):
    first, second, test_set = scored(workspace, dated(1, "11", 0), dated(2, "11", 7), rows("11"))
    scored(workspace, dated(2, "11", 7), metric="token_f1")
    third, again = scored(workspace, dated(3, "11", 14), rows("10"))
    found = map(Comparisons(workspace).previous, (first, second, third, test_set, again))
    assert list(found) == [None, first, second, None, test_set]
