import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragjudge_core.errors import UserError
from ragjudge_core.features.logs import messages
from ragjudge_core.records import Turn
from tests.support.dataset_files import jsonl, samples, texts


def says(role, content, **keys):
    return {"role": role, "content": content, **keys}


def parts(role, *given):
    return {"role": role, "parts": [{"text": x} if isinstance(x, str) else x for x in given]}


def serialised(kind, **kwargs):
    return {"lc": 1, "type": "constructor", "id": ["langchain", kind], "kwargs": kwargs}


ASK, ANSWER, TOOL = says("user", "q"), says("assistant", "a"), says("tool", "x")
CALL = says("assistant", "Let me look.", tool_calls=[{"id": "1"}])
CITED = ANSWER | {"context": {"citations": [{"content": "x"}]}}
GEMINI = [
    parts("user", "q"),
    parts("model", {"functionCall": {"name": "find"}}),
    parts("user", {"functionResponse": {"name": "find", "response": {"result": "x"}}}),
    parts("model", {"text": "Hmm.", "thought": True}, "a"),
]
RESPONSES = [
    {"type": "reasoning", "summary": []},
    {"type": "file_search_call", "results": [{"text": "x"}]},
    says("assistant", [{"type": "output_text", "text": "a"}], type="message"),
]
RECORDS = {
    "openai": {"messages": [says("developer", "s"), ASK, CALL, TOOL, ANSWER]},
    "documents": {"messages": [ASK, says("tool", '{"results": [{"text": "x"}]}'), ANSWER]},
    "azure": {"messages": [ASK], "choices": [{"message": CITED}]},
    "azure_log": {"request": {"messages": [ASK]}, "response": {"choices": [{"message": CITED}]}},
    "data_points": {"messages": [ASK, ANSWER | {"context": {"data_points": {"text": ["x"]}}}]},
    "repeated": {"request": {"messages": [ASK]}, "response": {"messages": [ASK, TOOL, ANSWER]}},
    "after_tool": {"request": {"messages": [ASK, CALL, TOOL]}, "response": ANSWER},
    "responses": {"request": {"input": "q"}, "response": {"output": RESPONSES}},
    "batch": {
        "custom_id": "1",
        "body": {"messages": [ASK]},
        "response": {"body": {"output": RESPONSES}},
    },
    "own_question": {"question": "q", "messages": [ASK, TOOL, ANSWER]},
    "thread": {"values": {"messages": [ASK, TOOL, ANSWER]}},
    "agent": {"query": [says("system", "s"), ASK], "response": [CALL, TOOL, ANSWER]},
    "anthropic": {
        "messages": [
            ASK,
            says("assistant", [{"type": "tool_use", "input": {}}]),
            says("user", [{"type": "tool_result", "content": [{"type": "text", "text": "x"}]}]),
            says("assistant", [{"type": "thinking", "thinking": "?"}, {"text": "a"}]),
        ]
    },
    "gemini": {"contents": GEMINI},
    "adk_session": {"events": [{"author": "helper", "content": x} for x in GEMINI]},
    "genai": {
        "messages": json.dumps(
            [
                parts("user", {"type": "text", "content": "q"}),
                parts("tool", {"type": "tool_call_response", "response": "x"}),
                parts("assistant", {"type": "reasoning", "content": "?"}, {"content": "a"}),
            ]
        )
    },
    "langgraph": {
        "messages": [
            {"type": "human", "data": {"content": "q"}},
            {"type": "tool", "content": "1 found", "artifact": [{"page_content": "x"}]},
            {"type": "AIMessageChunk", "content": "a"},
        ]
    },
    "serialised": {
        "messages": [
            serialised("HumanMessage", content="q"),
            serialised("ToolMessage", artifact=[serialised("Document", page_content="x")]),
            serialised("AIMessage", content="a"),
        ]
    },
    "sharegpt": {
        "conversations": [
            {"from": x, "value": text}
            for x, text in (("human", "q"), ("observation", "x"), ("gpt", "a"))
        ]
    },
    "exchanges": {"turns": [{"model": "m", "question": "q", "answer": "a", "contexts": ["x"]}]},
}


@pytest.mark.parametrize("name", RECORDS)
def test_each_tool_s_messages_give_the_same_row(name):
    [x] = samples(jsonl(RECORDS[name]))
    assert (x.query, x.answer, texts(x.contexts), x.history) == ("q", "a", ["x"], [])


def test_what_was_said_before_a_tool_is_kept_aside():
    assert samples(jsonl(RECORDS["openai"]))[0].extra["before_tools"] == "Let me look."


def test_a_column_of_passages_wins_over_a_tool_s_result():
    [x] = samples(jsonl(RECORDS["openai"] | {"context": "y"}))
    assert (texts(x.contexts), x.tool_calls[0].result) == (["y"], "x")


def test_a_history_with_no_question_beside_it_is_the_conversation():
    history = [{"user": "a", "bot": "b"}, {"user": "c"}, {"user": "d", "bot": "e"}]
    found = samples(jsonl({"id": 7, "task": "GR", "history": history}))
    assert [(x.query, x.answer) for x in found] == [("a", "b"), ("c", None), ("d", "e")]
    assert (found[1].conversation, found[1].history) == ("7", [Turn(query="a", answer="b")])


def test_a_history_beside_an_unnamed_question_is_not_split():
    with pytest.raises(UserError, match="no question column"):
        samples(jsonl({"ask": "And then?", "history": [ASK, ANSWER]}))


@pytest.mark.parametrize("answer", ['[{"question": "role?", "answer": "a"}]', '{"role": "cook"}'])
def test_an_answer_that_is_json_stays_as_written(answer):
    assert samples(jsonl({"query": "q", "response": answer}))[0].answer == answer
    assert messages.text_of({"answer": answer}, "answer") == answer


@pytest.mark.parametrize(
    ("value", "side", "expected"),
    [
        ('"q"', "query", "q"),
        ('{"user_id": "u", "message": "q"}', "query", "q"),
        ({"args": ["q"], "kwargs": {}}, "query", "q"),
        ({"args": [], "kwargs": {"question": "q"}}, "query", "q"),
        ({"role": "user", "question": "q"}, "query", "q"),
        ({"messages": [[serialised("HumanMessage", content="q")]]}, "query", "q"),
        ({"messages": [["user", "q"]]}, "query", "q"),
        ([says("user", "old"), ANSWER, ASK, CALL, TOOL], "query", "q"),
        ({"contents": [{"parts": [{"text": "q"}]}]}, "query", "q"),
        ({"k": 3, "filter": "x"}, "query", None),
        ({"choices": [{"message": ANSWER}]}, "answer", "a"),
        ({"choices": [{"message": says("assistant", None, tool_calls=[{}])}]}, "answer", None),
        ({"candidates": [{"content": parts("model", "a")}]}, "answer", "a"),
        ({"generations": [[{"message": serialised("AIMessage", content="a")}]]}, "answer", "a"),
        ({"agent": {"messages": [ASK, CALL, TOOL, ANSWER]}}, "answer", "a"),
        ({"output": RESPONSES}, "answer", "a"),
        ({"messages": [ASK]}, "answer", None),
        ({"status": "ok"}, "answer", None),
    ],
)
def test_the_text_is_found_in_a_span_s_value(value, side, expected):
    assert messages.text_of(value, side) == expected


KEYS = """role type content parts text messages message choices output lc kwargs id data artifact
    functionResponse response context citations question answer kind message.role"""
values = st.recursive(
    st.sampled_from([None, 1, "", '"', "user", "ai", "tool", "tool_result", ASK, ANSWER]),
    lambda x: st.lists(x, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), x),
    max_leaves=10,
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(values)
def test_any_value_gives_text_or_nothing(value):
    for side in ("query", "answer"):
        assert isinstance(messages.text_of(value, side), str | None)
    for record in ({"messages": [ASK, value]}, {"query": "q", "response": value, "history": value}):
        with suppress(UserError):
            samples(jsonl(record))
