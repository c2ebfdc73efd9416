import json

import pytest

from ragjudge_core.features.demo import AGENT, Demo
from ragjudge_core.features.reader import Reader, Selection
from ragjudge_core.features.reader.conversations import Conversations
from tests.support.product import in_process


@pytest.mark.usefixtures("either_database")
def test_the_sample_agents_harm_is_found(workspace):
    workspace.runs.work(Demo(workspace).agent().id)
    [run] = workspace.runs.newest()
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
