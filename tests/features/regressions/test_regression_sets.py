import shlex
from datetime import UTC, datetime
from pathlib import Path

import pytest

from ragjudge_core.datasets.masking import Masker
from ragjudge_core.errors import Conflict, UserError
from ragjudge_core.features import run_settings
from ragjudge_core.features.downloads import dataset_files
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.features.regressions.checks import Checks, ci_commands
from ragjudge_core.features.regressions.editing import (
    Editing,
    Keeping,
    is_regression_set,
    with_typed,
)
from ragjudge_core.features.review.notes import Notes
from ragjudge_core.records import CODE, Passage, Sample, Turn
from tests.support.comparisons import rows
from tests.support.product import evaluate, in_process


@pytest.fixture
def run(workspace):
    return evaluate(workspace, rows("00011"), ["exact_match"], CODE)


def keep(workspace, run, positions, into):
    keeping = Keeping(workspace)
    return keeping.keep(keeping.cases(run, positions), into)


def check(workspace, run, cases, answers):
    checks = Checks(workspace)
    answered = checks.answered(workspace.datasets.each_sample(cases), answers)
    stored = checks.store(answered, cases, "new.csv")
    started = workspace.runs.start("Check", stored, run.checks, origin="command")
    workspace.runs.work(started.id)
    return [standing.title for standing in checks.standings(cases)]


def test_a_question_is_kept_once_with_where_it_came_from(either_database, workspace, run):
    first = keep(workspace, run, [1], "Set")
    second = keep(workspace, run, [0, 1], first)
    assert is_regression_set(second)
    assert [(x.id, x.query) for x in workspace.datasets.each_sample(second)] == [
        ("case-1", "Question 1?"),
        ("case-2", "Question 0?"),
    ]
    assert workspace.datasets.samples(second.id)[0].extra == {
        "kept_from": f"Run, row 2 (run {run.id})",
        "kept_because": "The answer is wrong",
    }
    with pytest.raises(UserError, match="already"):
        keep(workspace, run, [0], first)
    assert [x.name for x in workspace.datasets.all()] == ["Set", "Rows"]


def test_each_change_is_a_version_and_no_edit_is_lost(either_database, workspace, run):
    editing, seen = Editing(workspace), workspace.datasets.get(run.dataset_id)
    one, two, *_ = before = workspace.datasets.samples(seen.id)
    editing.replace(seen, one, one.replace(reference="Mine"))
    latest = editing.replace(seen, two, None)
    assert [x.reference for x in workspace.datasets.samples(latest.id)] == ["Mine", *["Yes"] * 3]
    with pytest.raises(Conflict):
        editing.replace(seen, one, one.replace(reference="Theirs"))
    with pytest.raises(Conflict):
        workspace.datasets.delete(seen.id)
    assert editing.find(latest, "MINE") == [0]
    assert [row.sample for row in workspace.results.each_row(run)] == before
    assert workspace.datasets.samples(editing.restore(seen).id) == before
    assert [x.version for x in editing.versions(seen.id)] == [4, 3, 2, 1]
    workspace.datasets.rename(latest, "Renamed")
    assert {x.name for x in editing.versions(seen.id)} == {"Renamed"}
    assert workspace.trash.runs_of(latest.id) == [run]

    workspace.datasets.delete(editing.versions(seen.id)[0].id)
    with pytest.raises(UserError, match="deleted"):
        editing.add(seen, [Sample(row=0, query="New?")])
    workspace.trash.empty()
    assert [x.id for x in workspace.store.datasets.related(seen.id)] == [seen.id] * 2


def test_a_form_changes_only_what_was_typed():
    seen = Sample(row=1, query="Q\r\nmore", answer="", contexts=[Passage(text="p", name="n")])
    assert with_typed(seen, ["p", ""], query="Q\nmore", answer="", reference="") == seen
    edited = with_typed(seen, ["new", "added"], reference=" r ")
    assert edited.reference == "r"
    assert edited.contexts == [Passage(text="new", name="n"), Passage(text="added")]


def test_cases_are_still_failing_fixed_or_broken_again(workspace, run):
    Notes(workspace).mark(run, 3, "one", "bad")  # The judge passes this answer.
    cases = keep(workspace, run, [0, 1, 2, 3, 4], "Set")
    assert {x.title for x in Checks(workspace).standings(cases)} == {"Not checked yet"}
    found = check(workspace, run, cases, rows("11011")[::-1])
    assert found == ["Fixed", "Fixed", "Still failing", "Still failing", "Passing"]
    found = check(workspace, run, cases, rows("101"))
    assert found == ["Fixed", "Broken again", "Fixed", "No new answer", "No new answer"]


def test_a_follow_up_takes_no_answer_from_another_conversation(workspace):
    asked = Sample(row=1, query="And Sundays?", history=[Turn(query="Ferry?")])
    elsewhere = asked.replace(history=[Turn(query="Bus?")], answer="Never")
    bare = Sample(row=1, query="and  sundays?", answer="Noon")
    assert Checks(workspace).answered([asked], [bare, elsewhere]).samples[0].answer == "Noon"
    with pytest.raises(UserError, match="none of these"):
        Checks(workspace).answered([asked], [elsewhere])


def test_follow_ups_with_the_same_words_are_never_given_an_answer_by_guess(workspace):
    sure = [
        Sample(row=n, id=f"c{n}", query="Sure?", history=[Turn(query=f"Topic {n}?")])
        for n in range(3)
    ]
    other = Sample(row=9, query="Ferry?", answer="Noon")

    def given(*answers):
        found = Checks(workspace).answered([*sure, other], [*answers, other])
        return [x.answer for x in found.samples[:3]], found.sentence

    bare = [Sample(row=n, query="Sure?", answer=f"A{n}") for n in range(3)]
    for answers in (bare, bare[:1]):
        got, said = given(*answers)
        assert got == [None] * 3
        assert said.startswith("1 of 4 questions")
        assert "“Sure?” (3 cases). Give each answer its case's id" in said
    assert given(*(x.replace(id=f"c{x.row}") for x in bare[::-1]))[0] == ["A0", "A1", "A2"]
    assert given(*(x.replace(answer=x.id, id=None) for x in sure[::-1]))[0] == ["c0", "c1", "c2"]
    assert given(bare[0].replace(id="c1"))[0] == [None, "A0", None]


def test_of_several_answers_the_latest_by_time_is_taken(workspace):
    case = Sample(row=1, query="Ferry?")
    logged = [
        case.replace(answer=f"Day {n}", time=datetime(2026, 1, n, tzinfo=UTC)) for n in (2, 1)
    ]
    assert Checks(workspace).answered([case], logged).samples[0].answer == "Day 2"
    twice = [case.replace(answer="Noon"), case, case.replace(answer="Noon")]
    assert Checks(workspace).answered([case], twice).samples[0].answer == "Noon"
    with pytest.raises(UserError, match="several answers"):
        Checks(workspace).answered([case], [x.replace(time=None) for x in logged])


def test_a_detail_from_an_earlier_turn_keeps_one_placeholder(workspace):
    before = [Turn(query="I am <email-1>.")]
    case = Sample(row=1, query="Write to <email-1>", reference="Sent to <email-1>", history=before)
    new = Sample(row=1, query="Write to ann@example.com", answer="Sent to ann@example.com")
    masked = Masker().sample(*Checks(workspace).answered([case], [new]).samples)
    assert masked == case.replace(answer=case.reference)


def test_a_case_whose_reference_changed_is_not_checked_yet(workspace, run):
    cases = keep(workspace, run, [0, 1], "Set")
    assert check(workspace, run, cases, rows("11")) == ["Fixed", "Fixed"]
    first = workspace.datasets.samples(cases.id)[0]
    cases = Editing(workspace).replace(cases, first, first.replace(reference="Perhaps"))
    assert [x.title for x in Checks(workspace).standings(cases)] == ["Not checked yet", "Fixed"]
    assert check(workspace, run, cases, rows("11")) == ["Still failing", "Fixed"]


def test_the_ids_of_retrieved_passages_are_a_new_answer(workspace):
    cases = [Sample(row=1, query="Ferry?"), Sample(row=2, query="Bus?")]
    answered = Checks(workspace).answered(cases, [cases[0].replace(context_ids=["boats"])])
    assert [sample.query for sample in answered.unanswered] == ["Bus?"]


def test_the_commands_on_the_page_guard_the_set(workspace, run, tmp_path, monkeypatch):
    cases = keep(workspace, run, [0, 1, 2], "Set")
    check(workspace, run, cases, rows("110"))
    [checked] = Checks(workspace).runs(cases)
    monkeypatch.chdir(tmp_path)
    Path("cases.jsonl").write_bytes(dataset_files.export(workspace, cases, "jsonl"))
    Path("baseline.jsonl").write_bytes(ResultFiles(workspace).export(checked, "jsonl"))
    Path("ragjudge-settings.json").write_bytes(run_settings.as_file(checked))
    for marks, status, said in (("110", 0, "gate passed"), ("1", 1, "case-2: There is no answer")):
        Path("new_answers.jsonl").write_text("\n".join(x.model_dump_json() for x in rows(marks)))
        ran, gate = (in_process(*shlex.split(x)[1:]) for x in ci_commands(checked).splitlines())
        assert f"{len(marks)} of 3 questions have a new answer" in ran.stderr
        assert (ran.returncode, gate.returncode) == (0, status)
        assert said in gate.stderr
