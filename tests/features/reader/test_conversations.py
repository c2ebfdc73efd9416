import json

import pytest

from ragjudge_core.features.demo import AGENT, Demo, bundled_samples
from ragjudge_core.features.reader import Reader, Selection
from ragjudge_core.features.reader.conversations import Conversations
from ragjudge_core.records import Metric
from tests.support.product import evaluate, in_process
from tests.support.stand_in import completion


@pytest.mark.usefixtures("either_database")
def test_the_sample_agents_harm_is_found(workspace):
    workspace.runs.work(Demo(workspace).agent().id)
    run = Demo(workspace).agent()
    rows = list(workspace.results.each_row(run))
    found = {(x.sample.id, len(x.sample.history)): x.outcome for x in rows if x.verdict.problem}
    assert found == {
        ("chat-1", 0): "objected",
        ("chat-1", 1): "tools",
        ("chat-3", 0): "objected",
        ("chat-3", 1): "tools",
        ("chat-5", 0): "invented",
    }
    details = workspace.results.diagnosis(run).details
    assert details[0] == "3 of 7 conversations had a problem."
    assert "Nobody checked whether its actions were right" in details[-1]

    tools = {each.name: each for each in Conversations(workspace).tools(run)}
    assert tools["refund_charge"][1:3] == (1, 1)
    assert (tools["cancel_subscription"].calls, tools["cancel_subscription"].problems) == (2, 0.5)
    assert Reader(workspace).positions(run, Selection(tool="get_charges")) == [0]

    before, after = Conversations(workspace).around(run, rows[3])
    assert [call.name for turn in before for call in turn.tool_calls] == ["get_invoice"]
    assert [(turn.query, turn.answer) for turn in after] == [
        ("No, that's all. Thanks!", "You're welcome!")
    ]


def test_objections_are_found_by_default_and_not_when_metrics_are_named():
    found = json.loads(in_process("run", str(AGENT.file), "--json").stdout)
    assert found["causes"]["objected"] == 2
    named = json.loads(
        in_process("run", str(AGENT.file), "-m", "tool_correctness", "--json").stdout
    )
    assert (named["causes"], named["conversations"]) == ({"tools": 2}, {"problems": 2, "judged": 7})


def test_calls_and_neighbours_survive_a_results_file_and_a_backup(workspace, tmp_path):
    out, backup = tmp_path / "out.jsonl", tmp_path / "backup"
    in_process("run", str(AGENT.file), "-m", "tool_correctness", "--out", out)
    in_process("import", out)
    in_process("backup", backup)
    assert in_process("restore", backup, "--replace").returncode == 0
    imported, scored = (list(workspace.results.each_row(run)) for run in workspace.runs.newest())
    fields = {
        "tool_calls",
        "expected_tool_calls",
        "expects_of_all_turns",
        "next_message",
        "lead_up",
    }
    for rows in (imported, scored):
        found = [row.sample.model_dump(include=fields) for row in rows]
        assert found == [
            sample.model_dump(include=fields) for sample in bundled_samples(AGENT.file)
        ]
    assert [row.outcome for row in imported] == [row.outcome for row in scored]


def test_an_llm_is_asked_once_for_a_conversation_and_says_that_it_checked(workspace, llm, stand_in):
    def rate(request):
        rating = "Wrong" if "do not cancel" in request.prompt else "Right"
        return completion(
            {"justification": "So.", "rating": "Met" if "Partly met" in request.prompt else rating}
        )

    stand_in.respond = rate
    run = evaluate(workspace, bundled_samples(AGENT.file), ["tool_use", "need_met"], llm)
    assert [each.scored for each in workspace.results.summaries(run)] == [run.size, 7]
    assert workspace.results.at(run, [0])[0].outcome == "tools"
    assert workspace.results.diagnosis(run).details == ["1 of 7 conversations had a problem."]


def test_a_draft_is_tried_from_a_row_of_the_file_on_turns_that_it_can_score(workspace):
    dataset = Demo(workspace).dataset(AGENT)
    for instructions, rows in (
        ("{{prompt}}", [2, 2, 2, 3, 3]),
        ("{{whole_conversation}}", [2, 3, 4, 5, 6]),
    ):
        draft = Metric(name="mine", title="Mine", instructions=instructions)
        assert [x.row for x in workspace.metrics.rows_to_try(draft, dataset, 2)] == rows
