import gzip
import re
from pathlib import Path

import pytest

from ragjudge_core.errors import Conflict
from ragjudge_core.features.backups import Backups
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.features.privacy.erasing import Erasing
from ragjudge_core.features.regressions.editing import Editing
from ragjudge_core.features.review.notes import Notes
from ragjudge_core.features.topics.store import StoredTopic, TopicStore
from ragjudge_core.records import CODE, Sample, Turn
from ragjudge_core.store import backup, revisions
from tests.support.comparisons import rows, scored
from tests.support.dataset_files import jsonl, samples
from tests.support.privacy import holds
from tests.support.product import evaluate, in_process, queue_run

NAME = "Zelda Quorn"


def log():
    first = Turn(query=f"I am {NAME}, from Xanadu. Refund?", answer="No")
    samples = rows("10101010")
    samples[1] = samples[1].replace(query=first.query, conversation="c")
    samples[2] = samples[2].replace(history=[first], conversation="c")
    samples[4] = samples[4].replace(extra={"customer": NAME.upper()})
    samples[5] = samples[5].replace(answer="Ask Zelda Quornish")  # Another customer.
    return samples


def name_topic(workspace, run, name):
    topics = [StoredTopic("t", "all", "", name, "t"), StoredTopic("all", "all", "", "Other", "all")]
    TopicStore(workspace.store.engine).save(run.id, topics, ["t"] * run.size, {"t": b""})


@pytest.mark.usefixtures("either_database")
def test_a_customer_goes_from_everything_and_the_rest_stays_whole(workspace, home, llm, tmp_path):
    run, notes = evaluate(workspace, log(), ["exact_match", "helpfulness"], llm), Notes(workspace)
    dataset = workspace.datasets.get(run.dataset_id)
    latest = Editing(workspace).add(dataset, [Sample(row=1, query="Another?")])
    alone = evaluate(workspace, [log()[1]], ["exact_match"], CODE)
    notes.write(run, 1, "reader", "She lives in Xanadu.")
    notes.write(run, 7, "reader", f"The same as for {NAME}.")
    notes.mark(run, 7, "reader", "good")
    name_topic(workspace, run, "Xanadu, question")
    workspace.runs.describe(run, f"For {NAME}", "", [])

    refused = in_process("erase", NAME.lower())
    assert refused.returncode == 2
    assert "“Rows”: 2 of 8 rows, in 1 run, and from the history of 1" in refused.stderr
    assert "Earlier backups and downloads" in in_process("erase", NAME.lower(), "--yes").stderr

    Backups(workspace).write(tmp_path / "after.backup")
    everything = gzip.decompress((tmp_path / "after.backup").read_bytes()).lower()
    assert not re.search(rb"quorn(?!ish)|xanadu", everything)
    assert not holds(home, "Xanadu")
    run = workspace.runs.get(run.id)
    left = list(workspace.results.each_row(run))
    assert [row.sample.row for row in left] == [1, 3, 4, 6, 7, 8]
    assert [row.scores["exact_match"].value for row in left] == [1, 1, 0, 0, 1, 0]
    assert (run.size, run.done, left[1].sample.history) == (6, 12, [])
    assert workspace.results.diagnosis(run).outcomes.total() == 6
    assert notes.of(run)[5].notes[0].text == "The same as for <erased>."
    assert left[5].verdict.mark.opinion == "good"
    assert [x.name for x in TopicStore(workspace.store.engine).of(run)] == ["<erased>, question"]
    assert [x.size for x in workspace.datasets.all()] == [latest.size - 2]
    assert alone.id not in [each.id for each in workspace.runs.newest()]
    assert b"What to fix" in ResultFiles(workspace).report(run)


def test_the_text_goes_from_calls_and_from_what_other_turns_quote(workspace, home):
    def turn(query, **arguments):
        calls = [{"name": "find", "arguments": arguments}]
        return {"query": query, "answer": "a", "session_id": "c", "tool_calls": calls}

    turns = [turn("Hello"), turn("From Xanadu", customer=770123), turn("Bye")]
    run = evaluate(workspace, samples(jsonl(*turns)), ["exact_match"], CODE)
    Erasing(workspace).erase("770123")
    first, last = (row.sample for row in workspace.results.each_row(workspace.runs.get(run.id)))
    assert (first.next_message, [each.query for each in last.lead_up]) == (None, ["Hello"])
    assert not holds(home, "770123") and not holds(home, "Xanadu")


def test_rows_that_are_being_scored_are_not_erased(workspace):
    queue_run(workspace, log(), ["exact_match"], CODE)
    with pytest.raises(Conflict, match="is at work"):
        Erasing(workspace).erase(NAME)


def test_the_emptied_trash_leaves_no_byte(workspace, home):
    [run] = scored(workspace, log())
    name_topic(workspace, run, "Xanadu")
    Notes(workspace).set_modes(run, 0, "reader", [], ["Rude to Xanadu"])
    assert [each.id for each in workspace.trash.runs_of(run.dataset_id)] == [run.id]
    workspace.datasets.delete(run.dataset_id)
    workspace.runs.delete(run.id)
    assert holds(home, "Xanadu")
    workspace.trash.empty()
    assert not holds(home, "Xanadu")


@pytest.mark.parametrize(
    "command", [["report", "--out", "r.html"], ["compare", "r.jsonl"], ["topics"]], ids=str
)
def test_a_command_that_reads_a_results_file_leaves_no_copy(
    workspace, tmp_path, monkeypatch, command
):
    [run] = scored(workspace, log())
    monkeypatch.chdir(tmp_path)
    Path("r.jsonl").write_bytes(ResultFiles(workspace).export(run, "jsonl"))
    monkeypatch.setenv("RAGJUDGE_HOME", "empty")
    assert in_process(command[0], "r.jsonl", *command[1:]).returncode == 0
    assert not holds("empty", "Xanadu")


def test_a_restore_never_has_the_unpacked_store_under_a_name(workspace, tmp_path, monkeypatch):
    scored(workspace, log())
    Backups(workspace).write(tmp_path / "store.backup")
    (folder := tmp_path / "other").mkdir()
    seen = []
    monkeypatch.setattr(revisions, "upgrade", lambda _: seen.append(list(folder.iterdir())))
    backup.require_restorable(tmp_path / "store.backup", folder)
    assert seen == [[]]
