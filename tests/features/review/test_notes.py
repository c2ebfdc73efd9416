import csv
import io

import pytest

from ragjudge_core.errors import Conflict, Forbidden, UserError
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.features.review.marks import match
from ragjudge_core.features.review.mode_metrics import ModeMetrics
from ragjudge_core.features.review.notes import Notes
from ragjudge_core.records import CODE, Check, Person
from ragjudge_core.workspace import Workspace
from tests.support.comparisons import rows
from tests.support.product import evaluate
from tests.support.stand_in import completion


@pytest.fixture
def run(workspace):
    return evaluate(workspace, rows("1100"), ["exact_match"], CODE)


def test_two_peoples_remarks_on_one_row_both_stay(either_database, workspace, run):
    notes = Notes(workspace)
    for author, opinion, mode in (("one", "bad", "Old prices"), ("two", "good", "too long")):
        notes.mark(run, 0, author, opinion)
        notes.write(run, 0, author, f"Said by {author}.")
        notes.write(run, 0, author, f"Said by {author}.")
        notes.set_modes(run, 0, author, seen=[], names=[mode])
    remarks = notes.of(run)[0]
    assert remarks.marks == {"one": "bad", "two": "good"}
    assert [note.text for note in remarks.notes] == ["Said by one.", "Said by two."]
    assert remarks.modes == {"Old prices": "one", "too long": "two"}
    assert remarks.opinion == "bad"
    with pytest.raises(UserError, match="Only one can"):
        notes.delete(run, remarks.notes[0], "two")
    notes.mark(run, 0, "one", None)
    assert notes.of(run)[0].opinion == "good"


def test_modes_are_shared_renamed_and_merged(either_database, workspace, run):
    notes, other = Notes(workspace), evaluate(workspace, rows("10"), ["exact_match"], CODE)
    notes.set_modes(run, 0, "one", [], ["Old prices", "stale"])
    notes.set_modes(run, 1, "one", [], ["stale"])
    notes.set_modes(other, 0, "one", [], ["OLD  PRICES"])
    notes.mark(run, 2, "one", "good")
    old, stale = notes.modes()
    assert notes.reading(run) == (3, 2, [("stale", 2), ("Old prices", 1)])
    notes.rename_mode(stale, "old prices")
    notes.rename_mode(old, "Outdated")
    assert notes.reading(run).modes == [("Outdated", 2)]
    assert notes.reading(other).modes == [("Outdated", 1)]
    with pytest.raises(Conflict):
        notes.rename_mode(old, "Mine")


def test_remarks_go_to_the_trash_and_come_back_with_their_run(workspace, run):
    notes = Notes(workspace)
    notes.set_modes(run, 0, "one", [], ["stale"])
    workspace.runs.delete(run.id)
    assert notes.modes() == []
    with pytest.raises(UserError, match="deleted"):
        notes.write(run, 0, "one", "Too late.")
    workspace.trash.restore(workspace.trash.all()[0])
    assert [mode.name for mode in notes.modes()] == ["stale"]


def test_a_viewer_changes_nothing(run):
    notes = Notes(Workspace(Person(name="viewer", role="viewer")))
    for change in (
        lambda: notes.mark(run, 0, "viewer", "bad"),
        lambda: notes.write(run, 0, "viewer", "No."),
        lambda: notes.set_modes(run, 0, "viewer", [], ["stale"]),
    ):
        with pytest.raises(Forbidden):
            change()
    assert notes.of(run) == {}


def test_marks_give_the_judges_agreement(workspace, run):
    for position, opinion in enumerate(["good", "bad", "bad"]):
        Notes(workspace).mark(run, position, "one", opinion)
    assert match(workspace.store, run) == (2, 1, 1, 0)


def test_exports_hold_the_chosen_rows_with_their_remarks(workspace, run):
    notes, files = Notes(workspace), ResultFiles(workspace)
    notes.mark(run, 2, "one", "bad")
    notes.write(run, 2, "one", "=It is <b>wrong</b>")
    notes.set_modes(run, 2, "two", [], ["stale"])
    sheet = csv.DictReader(io.StringIO(files.export(run, "csv", [2, 3]).decode("utf-8-sig")))
    assert [(x["row"], x["marks"], x["failure_modes"], x["notes"]) for x in sheet] == [
        ("3", "bad (one)", "stale (two)", "'=It is <b>wrong</b> (one)"),
        ("4", "", "", ""),
    ]
    written = files.export(run, "jsonl", [2, 3])
    again = files.import_results("Again", io.BytesIO(written), "again.jsonl")
    assert again.size == 2
    assert notes.of(again)[0].text == notes.of(run)[2].text
    report = files.report(run).decode()
    assert "stale" in report
    assert "=It is &lt;b&gt;wrong" in report


def test_a_modes_rubric_is_tried_on_rows_that_it_does_not_quote(workspace, llm, stand_in):
    run, notes = evaluate(workspace, rows("000011"), ["exact_match"], CODE), Notes(workspace)
    for position in range(4):
        notes.set_modes(run, position, "one", [], ["says {{no}}"])
        notes.write(run, position, "one", f"Note number {position}.")
    for position in (4, 5):
        notes.mark(run, position, "one", "good")
    [mode] = notes.modes()
    draft = ModeMetrics(workspace).draft(mode)
    assert workspace.metrics.problems(draft) == {}

    def respond(request):
        flagged = "Question 2?" in request.prompt or "Question 5?" in request.prompt
        rating = "Has the fault" if flagged else "Free of it"
        return completion({"justification": "So.", "rating": rating})

    stand_in.respond = respond
    trial = ModeMetrics(workspace).try_out(mode, Check(metric=draft, judge=llm))
    assert trial.sentence == (
        "It catches 1 of 2 rows with this failure mode, and flags 1 of 2 good rows. "
        "Left out, since the rubric quotes them: 2 rows."
    )
    assert sorted(marked.row.position for marked, _ in trial.mistakes) == [3, 5]
