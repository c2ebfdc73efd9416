import json

import numpy as np
import pytest

import ragjudge_core
from ragjudge_core.features.compare import conclusions
from ragjudge_core.features.compare.changes import PROBLEMS
from ragjudge_core.features.compare.comparisons import Comparisons
from ragjudge_core.features.compare.moves import TopicMoves
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.features.topics.store import StoredTopic, TopicStore
from ragjudge_core.records import EMBEDDED, Turn
from tests.support.comparisons import compared, scored, week
from tests.support.planted import plant
from tests.support.product import in_process

GOOD, BAD = week("one", "1" * 45 + "0" * 5), week("two", "1" * 30 + "0" * 30)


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
    workspace.runs.set_pass_marks(theirs.id, {"token_f1": 0.9})
    comparison = Comparisons(workspace).of(ours, workspace.runs.get(theirs.id))
    assert comparison.problems.means == (1, 1)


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


def test_a_comparison_keeps_nothing_that_it_imported(workspace, tmp_path):
    files = [tmp_path / "a.jsonl", tmp_path / "b.jsonl"]
    for file, run in zip(files, scored(workspace, GOOD, BAD), strict=True):
        file.write_bytes(ResultFiles(workspace).export(run, "jsonl"))
    ragjudge_core.load_run(files[0])
    before = workspace.runs.newest(), workspace.datasets.all()
    assert in_process("compare", *files).returncode == 2
    assert in_process("compare", files[1], "no-such-run").returncode == 2
    assert (workspace.runs.newest(), workspace.datasets.all()) == before
    assert in_process("compare", *files, "--unpaired").returncode == 0
    assert workspace.runs.count() == len(before[0])


def centre(topic):
    """Topics whose names begin alike are close."""
    vector = np.zeros(256, np.float32)
    vector[[ord(topic[0]), 128 + ord(topic[-1])]] = 3, 1
    return vector.tobytes()


def with_topics(workspace, *weeks):
    """Compare two weeks, each given as the marks of each of its topics."""
    runs = scored(workspace, *(week(n, "".join(its.values())) for n, its in enumerate(weeks)))
    new = [StoredTopic(x, "all", "", x, x) for x in weeks[0] | weeks[1]]
    for run, its in zip(runs, weeks, strict=True):
        ids = [topic for topic, marks in its.items() for _ in marks]
        TopicStore(workspace.store.engine).save(run.id, new, ids, {x: centre(x) for x in its})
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


def test_a_subject_that_was_cut_into_small_topics_is_named(workspace):
    others = dict.fromkeys(("billing", "export", "login", "sharing", "teams"), "1111110" * 4)
    before = {
        "delivery a": "1" * 9 + "0",
        "delivery b": "1" * 8 + "00",
        "delivery c": "1" * 8 + "0",
    }
    after = {
        "delivery a": "1111" + "0" * 5,
        "delivery b": "111" + "0" * 6,
        "delivery c": "11100000",
    }
    found = with_topics(workspace, others | before, others | after)
    assert [[move.topic.name[:-2] for move in moves] for moves in found.subjects] == [
        ["delivery"] * 3
    ]
    assert "taken together" in found.sentence
    assert [row[-1] for row in found.table[:3]] == ["Worse, with related topics"] * 3


def test_a_topic_that_is_now_declined_is_no_improvement(workspace):
    def rows_of(name, tax):
        grounded = {"groundedness": 1, "reference": None}
        asked = [grounded | tax] * 11 + [grounded] * 30
        return [row | {"query": f"Question {n} of {name}?"} for n, row in enumerate(asked)]

    declined = {"groundedness": None, "answer": "I could not find that in the documents."}
    weeks = rows_of("one", {"groundedness": 0}), rows_of("two", declined)
    runs = [plant(workspace, EMBEDDED, *each) for each in weeks]
    new = [StoredTopic(x, "all", "", x, x) for x in ("tax", "rest")]
    for run, topics in zip(runs, (new, []), strict=True):
        ids, centres = ["tax"] * 11 + ["rest"] * 30, {x.id: centre(x.id) for x in new}
        TopicStore(workspace.store.engine).save(run.id, topics, ids, centres)
    found = TopicMoves(workspace).of(Comparisons(workspace).of(*runs), PROBLEMS)
    assert found.table[-1][::4] == ["tax", "Mostly declined"]
    assert found.sentence.endswith("It declines most questions on “tax”.")
