import json

import pytest

from ragjudge_core.metrics import catalogue, custom, scoring
from ragjudge_core.providers.embedded import Models
from ragjudge_core.records import CODE, EMBEDDED, Check, Metric, Passage, Sample, ToolCall, Turn

METRICS = {metric.name: metric for metric in catalogue.built_in()}
ASKED = Sample(row=1, query="Refund it.", answer="Done.")


def call(name, error=None, **arguments):
    return ToolCall(name=name, arguments=arguments or None, error=error)


def scored(name, **fields):
    return scoring.score(Check(metric=METRICS[name], judge=CODE), ASKED.replace(**fields), Models())


@pytest.mark.parametrize(
    ("expected", "made", "value", "said"),
    [
        ([call("refund", id=7)], [call("refund", id="7", note="x")], 1, "1 of 1"),
        ([call("refund", sum=2)], [call("Refund", sum=2.0)], 1, "1 of 1"),
        ([call("refund", id=1)], [call("refund", id=True)], 0, "id “true”, not “1”"),
        ([call("refund", id=7)], [call("refund", id=8)], 0, "refund had id “8”, not “7”."),
        ([call("book", legs=[1, 2])], [call("book", legs=[1])], 0, "legs “[1]”, not “[1, 2]”"),
        ([call("book", legs=[{"n": 1}])], [call("book", legs=[{"n": 2}])], 0, "legs[0].n “2”"),
        ([call("refund"), call("mail")], [call("mail", to="x")], 0.5, "refund was not called."),
        ([call("pay"), call("pay", id=1)], [call("pay", id=1), call("pay", id=2)], 1, "2 of 2"),
        ([call("pay"), call("pay")], [call("pay")], 0.5, "pay was not called."),
        ([call("refund")], [call("refund"), call("cancel")], 0.5, "cancel was called, but not"),
        ([call("refund")], [call("refund"), call("refund")], 0.5, "refund was called, but not"),
        ([call("refund")], [call("refund", "Error"), call("refund")], 1, "1 of 1"),
        ([], [call("getOrder"), call("shop__list_items"), call("web_search")], 1, "0 of 0"),
        ([], [call("add_to_list")], 0, "add_to_list was called"),
        ([call("refund")], [], 0, "refund was not called."),
    ],
)
def test_calls_are_held_against_the_expected_ones(expected, made, value, said):
    score = scored("tool_correctness", expected_tool_calls=expected, tool_calls=made)
    assert score.value == value
    assert said in score.rationale


def test_earlier_turns_count_only_if_the_calls_are_expected_of_them_all():
    before = [Turn(query="Hello", tool_calls=[call("refund")])]
    fields = {"expected_tool_calls": [call("refund")], "lead_up": before}
    assert scored("tool_correctness", **fields, expects_of_all_turns=True).value == 1
    assert scored("tool_correctness", **fields, tool_calls=[]).value == 0
    assert scored("tool_correctness", **fields).status == "not_applicable"


@pytest.mark.parametrize(
    ("message", "value"),
    [
        ("No! I wanted a refund. Get me a human", 1),
        ("No, that's all", 0),
        ("違います。返金をお願いしたんです。", 1),
        ("いいえ、大丈夫です。ありがとうございました。", 0),
    ],
)
def test_an_objection_is_quoted(message, value):
    score = scored("objection", next_message=message)
    assert (score.value, message in score.rationale) == (value, True)


def test_a_rubric_on_the_whole_conversation_is_asked_once_with_every_turn():
    own = custom.finish(Metric(name="mine", title="Mine", instructions="{{whole_conversation}}"))
    turns = [Turn(query=f"Q{n}.", tool_calls=[call(f"tool_{n}")]) for n in range(30)]
    middle = ASKED.replace(conversation="c", history=turns[-10:], next_message="Wrong!")
    for metric in (own, METRICS["need_met"]):
        assert scoring.question(metric, middle).status == "not_applicable"
        prompt = scoring.question(metric, middle.replace(lead_up=turns)).prompt.user
        assert [prompt.count(x) for x in ("Q0.", "tool_0", "Q29.", "Done.", "Wrong!")] == [1] * 5


def test_a_rubric_reads_the_calls_as_fenced_data():
    made = [ToolCall(name="cancel", arguments={"id": "{{prompt}}"}, result="解約しました")]
    prompt = scoring.question(METRICS["tool_use"], ASKED.replace(tool_calls=made)).prompt.user
    assert (
        '>[1] {"name":"cancel","arguments":{"id":"{{prompt}}"},"result":"解約しました"}</' in prompt
    )


def test_an_agents_later_turn_is_not_faulted_for_what_it_may_have_learned_before():
    def grounded(result, history=("Hello",)):
        sample = Sample(
            row=1,
            query="And order 482?",
            answer="Order 482 has shipped.",
            contexts=[Passage(text=result)],
            tool_calls=[ToolCall(name="get_order", result=result)],
            history=[Turn(query=query) for query in history],
        )
        check = Check(metric=METRICS["groundedness"], judge=EMBEDDED)
        return scoring.score(check, sample, Models())

    cancelled = {"order_id": 482, "status": "cancelled"}
    assert grounded(json.dumps(cancelled)).value < 0.5
    assert grounded("Deliveries are paused this week. " * 20).wrong_facts()
    assert grounded("329.0", history=()).wrong_facts()
    assert grounded("329.0").status == "not_applicable"
    assert "Only an LLM" in grounded(json.dumps([cancelled] * 20)).rationale
