import io
import json

import pytest

from ragjudge_core import datasets
from ragjudge_core.features.downloads import dataset_files
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.records import CODE, Check, Generator, Sample, System, Turn
from ragjudge_core.store.tables import outputs, samples, score_bodies
from tests.support.stand_in import completion

TURNS = [Turn(query=f"Question {n}?", answer=f"Reply {n}.\nThat is all.") for n in range(30)]
SAMPLES = [
    Sample(row=1, conversation="c", query=turn.query, answer=turn.answer, history=TURNS[:n])
    for n, turn in enumerate(TURNS)
]
HISTORIES = [sample.history for sample in SAMPLES]


def read(data, format):
    return list(datasets.read(io.BytesIO(data), f"a.{format}"))


def histories(items):
    return [each.history for each in items if isinstance(each, Sample)]


@pytest.mark.usefixtures("either_database")
def test_late_turn_is_stored_and_exported_once_and_read_back_whole(workspace, llm, stand_in):
    dataset = workspace.datasets.add("Chat", SAMPLES)
    checks = [Check(metric=workspace.metrics.get("helpfulness"), judge=llm)]
    run = workspace.runs.start("Run", dataset, checks, origin="command")
    workspace.runs.work(run.id)
    run, store, files = workspace.runs.get(run.id), workspace.store, ResultFiles(workspace)
    with store.engine.connect() as db:
        for table in (samples, score_bodies):
            assert sum("Question 15?" in row.body for row in db.execute(table.select())) == 1
    assert store.datasets.at(dataset.id, [3, 29]) == [SAMPLES[3], SAMPLES[29]]

    data = files.export(run, "jsonl")
    assert data.count(b"Question 15?") == 2  # In its own row, and in that row's prompt.
    for each in (run, files.import_results("Again", io.BytesIO(data), "a.jsonl")):
        (last,) = store.results.rows(each, [29])
        (sent,) = [x.prompt for x in stand_in.requests if "Question 29?" in x.prompt]
        assert last.sample.history == TURNS[:29]
        assert sent in last.scores["helpfulness"].prompt
    for format in ("csv", "xlsx"):
        assert histories(read(files.export(run, format), format)) == HISTORIES


def test_a_systems_own_answers_are_not_repeated_either(workspace, llm, stand_in):
    stand_in.respond = lambda x: completion(f"Said {len(x.body['messages']) // 2}.")
    unanswered = [turn.replace(answer=None) for turn in TURNS]
    asked = (
        x.replace(answer=None, reference="So.", history=unanswered[:n])
        for n, x in enumerate(SAMPLES)
    )
    system = System(name="Bot", kind="model", generator=Generator(connection=llm.connection))
    checks = [Check(metric=workspace.metrics.get("exact_match"), judge=CODE)]
    dataset = workspace.datasets.add("Chat", asked)
    run = workspace.runs.start("Run", dataset, checks, system=system, origin="command")
    workspace.runs.work(run.id)
    with workspace.store.engine.connect() as db:
        assert sum("Said 15." in row.body for row in db.execute(outputs.select())) == 2
    (last,) = workspace.store.results.rows(workspace.runs.get(run.id), [29])
    assert last.sample.history == [x.replace(answer=f"Said {n}.") for n, x in enumerate(TURNS[:29])]


@pytest.mark.parametrize("format", ["csv", "xlsx", "jsonl"])
def test_dataset_file_reads_back(format):
    assert histories(read(dataset_files.write(SAMPLES, format), format)) == HISTORIES


def test_pointer_to_rows_that_were_changed_is_said():
    lines = dataset_files.write(SAMPLES, "jsonl").splitlines()
    lines[28] = json.dumps(json.loads(lines[28]) | {"answer": "Edited."}).encode()
    items = read(b"\n".join(lines), "jsonl")
    (notice,) = [each for each in items if not isinstance(each, Sample)]
    assert (notice.row, "changed or moved" in notice.message) == (30, True)
    assert histories(items) == [*HISTORIES[:29], []]
