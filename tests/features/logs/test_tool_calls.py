import io
import json

import pandas as pd
import pytest

from ragjudge_core.datasets.masking import Masker
from ragjudge_core.features.downloads.dataset_files import write
from ragjudge_core.records import Turn
from ragjudge_core.records.datasets import ToolCall
from tests.features.logs.test_traces import REPLY, USER, A, Q, chat, span, step
from tests.support.dataset_files import jsonl, problems, samples

ARGS = {"order": 7}
SPELT = json.dumps(ARGS)
FIND = ToolCall(name="find", arguments=ARGS, result="Sent.")


def says(role, content, **keys):
    return {"role": role, "content": content, **keys}


def calling(name="find", arguments=ARGS, id="1"):
    call = {"id": id, "function": {"name": name, "arguments": json.dumps(arguments)}}
    return says("assistant", None, tool_calls=[call])


def part(role, kind, **keys):
    return says(role, [{"type": kind, **keys}])


DIALECTS = {
    "openai": [calling(), says("tool", "Sent.", tool_call_id="1")],
    "functions": [
        says("assistant", None, function_call={"name": "find", "arguments": SPELT}),
        says("function", "Sent.", name="find"),
    ],
    "responses": [
        {"type": "function_call", "call_id": "1", "name": "find", "arguments": SPELT},
        {"type": "function_call_output", "call_id": "1", "output": "Sent."},
    ],
    "anthropic": [
        part("assistant", "tool_use", id="1", name="find", input=ARGS),
        part("user", "tool_result", tool_use_id="1", content=[{"type": "text", "text": "Sent."}]),
    ],
    "converse": [
        says("assistant", [{"toolUse": {"toolUseId": "1", "name": "find", "input": ARGS}}]),
        says("user", [{"toolResult": {"toolUseId": "1", "content": [{"text": "Sent."}]}}]),
    ],
    "gemini": [
        {"role": "model", "parts": [{"functionCall": {"name": "find", "args": ARGS}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "find", "response": "Sent."}}]},
    ],
    "langchain": [
        part("ai", "tool_use", name="find", input=ARGS)
        | {"tool_calls": [{"name": "find", "args": ARGS}], "additional_kwargs": calling()},
        {"type": "tool", "content": "Sent.", "status": "success"},
    ],
    "genai": [
        part("assistant", "tool_call", id="1", name="find", arguments=ARGS),
        part("tool", "tool_call_response", id="1", response="Sent."),
    ],
    "pydantic": [
        {
            "kind": "response",
            "parts": [{"part_kind": "tool-call", "tool_name": "find", "args": SPELT}],
        },
        {"kind": "request", "parts": [{"part_kind": "tool-return", "content": "Sent."}]},
    ],
    "vercel": [part("assistant", "tool-find", toolCallId="1", input=ARGS, output="Sent.")],
    "librechat": [
        part("assistant", "tool_call", tool_call={"name": "find", "args": SPELT, "output": "Sent."})
    ],
    "sharegpt": [
        {"from": "function_call", "value": json.dumps({"name": "find", "arguments": ARGS})},
        {"from": "observation", "value": "Sent."},
    ],
}


@pytest.mark.parametrize("name", DIALECTS)
def test_each_dialect_gives_the_same_call(name):
    [x] = samples(jsonl({"messages": [USER, *DIALECTS[name], REPLY]}))
    assert (x.answer, x.tool_calls, x.extra) == (A, [FIND], {})
    assert [(each.name, each.text) for each in x.contexts] == [("find", "Sent.")]


def test_results_go_to_their_calls_and_the_answer_follows_them():
    uses = [{"type": "tool_use", "id": x, "name": "find", "input": x} for x in "ab"]
    results = [{"type": "tool_result", "tool_use_id": x, "content": x.upper()} for x in "ba"]
    whole = says("assistant", [{"text": "One moment."}, *uses, *results, {"text": A}])
    [x] = samples(jsonl({"messages": [USER, whole]}))
    assert (x.answer, [(c.arguments, c.result) for c in x.tool_calls]) == (
        A,
        [("a", "A"), ("b", "B")],
    )


@pytest.mark.parametrize(
    ("keys", "error"),
    [
        ({"content": "No.", "is_error": True}, "No."),
        ({"content": "No.", "status": "error"}, "No."),
        ({"content": "Error: no order"}, "Error: no order"),
        ({"content": "SQL Error: no table"}, "SQL Error: no table"),
        ({"content": '{"error": "No."}'}, "No."),
        ({"content": '{"error": null}'}, None),
        ({"content": '{"error": "No.", "orders": [1]}'}, None),
        ({"content": "Errors are listed below."}, None),
    ],
)
def test_a_failed_call_has_its_error(keys, error):
    [x] = samples(jsonl({"messages": [USER, calling(), {"role": "tool", **keys}]}))
    assert (x.answer, x.tool_calls[0].error) == (None, error)


ROOT = span(1, None, step("AGENT", Q, A))
GENAI = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.call.arguments": SPELT}
INFERENCE = {
    "0.message.role": "user",
    "0.message.content": Q,
    "1.message.role": "assistant",
    "1.message.tool_calls.0.tool_call.function.name": "find",
    "1.message.tool_calls.0.tool_call.function.arguments": SPELT,
    "2.message.role": "tool",
    "2.message.content": "Sent.",
}
MLFLOW = {"mlflow.spanType": '"TOOL"', "mlflow.spanInputs": SPELT, "mlflow.spanOutputs": '"Sent."'}
RUN = {
    "trace_id": "t",
    "id": "t",
    "run_type": "chain",
    "inputs": {"q": Q},
    "outputs": {"answer": A},
}
SEEN = {"traceId": "t", "id": "t", "type": "SPAN", "startTime": "", "input": Q, "output": A}
TRACES = {
    "openinference": [ROOT, span(2, 1, step("TOOL", SPELT, "Sent.") | {"tool.name": "find"})],
    "genai": [
        ROOT,
        span(2, 1, GENAI | {"gen_ai.tool.call.result": "Sent."}, name="execute_tool find"),
    ],
    "mlflow": [ROOT, span(2, 1, MLFLOW, name="find")],
    "genai messages": [ROOT, span(2, 1, chat([USER, *DIALECTS["genai"]], [REPLY]))],
    "openinference messages": [
        ROOT,
        span(2, 1, step("LLM") | {f"llm.input_messages.{k}": x for k, x in INFERENCE.items()}),
    ],
    "langsmith": [
        RUN,
        RUN
        | {"id": "2", "parent_run_id": "t", "run_type": "tool", "name": "find"}
        | {"inputs": {"input": str(ARGS)}, "outputs": {"output": DIALECTS["langchain"][1]}},
    ],
    "langfuse": [
        SEEN,
        SEEN
        | {"id": "2", "parentObservationId": "t", "type": "TOOL", "name": "find"}
        | {"input": SPELT, "output": "Sent."},
    ],
}


@pytest.mark.parametrize("name", TRACES)
def test_each_kind_of_trace_gives_the_same_call(name):
    [x] = samples(jsonl(*TRACES[name]))
    assert (x.query, x.answer, x.tool_calls) == (Q, A, [FIND])
    assert [(each.name, each.text) for each in x.contexts] == [("find", "Sent.")]


def test_traces_of_one_conversation_are_linked():
    session, failed = {"session.id": "c"}, {"status": {"code": 2, "message": "Timed out"}}
    first, last = samples(
        jsonl(
            span(1, None, step("AGENT", Q, A) | session),
            span(2, 1, step("TOOL", SPELT), name="find", **failed),
            span(3, None, step("AGENT", "No!") | session, "t2"),
        )
    )
    assert first.tool_calls == [FIND.replace(result=None, error="Timed out")]
    assert (first.next_message, last.tool_calls) == ("No!", [])
    assert last.lead_up == [Turn(query=Q, answer=A, tool_calls=first.tool_calls)]


@pytest.mark.parametrize(
    ("cell", "names"),
    [("a, b", "ab"), ("a\nb", "ab"), ('["a", "b"]', "ab"), ('[{"name": "a"}]', "a"), ("[]", "")],
)
def test_calls_may_be_given_by_name(cell, names):
    table = pd.DataFrame({"query": ["q"], "Tool calls": [""], "expected_tool_calls": [cell]})
    [x] = samples(table.to_csv(index=False))
    assert (x.expected_tool_calls, x.tool_calls) == ([ToolCall(name=name) for name in names], [])


def test_calls_that_cannot_be_read_are_kept_as_text_with_a_warning():
    data = jsonl({"query": "q", "expected_tool_calls": "find(order=7)"})
    assert samples(data)[0].extra == {"expected_tool_calls": "find(order=7)"}
    assert "could not be read" in problems(data)[0].message


def conversation():
    thanks = [says("user", "And now?"), says("assistant", "Done."), says("user", "No!"), REPLY]
    messages = [USER, *DIALECTS["openai"], REPLY, *thanks]
    return {
        "messages": messages,
        "expected_tool_calls": [{"name": "find", "arguments": ARGS}, "pay"],
    }


def linked(rows):
    return [
        [x.tool_calls, x.expected_tool_calls, x.expects_of_all_turns, x.next_message, x.lead_up]
        for x in rows
    ]


def test_a_conversation_s_last_row_has_all_of_it():
    made = FIND.replace(result=None)
    before = [
        Turn(query=Q, answer=A, tool_calls=[made]),
        Turn(query="And now?", answer="Done.", tool_calls=[]),
    ]
    assert linked(samples(jsonl({"query": "q", "answer": "a"}, conversation()))) == [
        [None, None, False, None, None],
        [[FIND], None, False, "And now?", None],
        [[], None, False, "No!", None],
        [[], [made, ToolCall(name="pay")], True, None, before],
    ]


@pytest.mark.parametrize("format", ["jsonl", "csv", "xlsx", "parquet"])
def test_a_download_reads_back_the_same(format):
    other = {"messages": [USER, calling("pay", {"sum": 1.5}), says("tool", "Error"), REPLY]}
    given = samples(jsonl(conversation(), other, {"messages": [USER, REPLY]}))
    data = write(given, format.replace("parquet", "jsonl"))
    if format == "parquet":
        frame = pd.read_json(io.BytesIO(data), lines=True, dtype=False)
        data = (
            frame.drop(columns=["extra", "contexts", "conversation"])
            .assign(conversation_id=frame.conversation)
            .to_parquet()
        )
    assert linked(samples(data)) == linked(given)


def test_some_rows_of_a_conversation_read_back_the_same_from_jsonl():
    given = samples(jsonl(conversation()))
    for some in (given[:1], given[2:]):
        assert samples(write(some, "jsonl")) == some


def test_flat_rows_are_linked_in_order_of_time_whatever_is_taken():
    days = range(15, 0, -1)
    data = "query,answer,session_id,date,expected_tool_calls\n"
    data += "".join(f"q{day},a,c,2026-03-{day:02},find\n" for day in days)
    last, *earlier = samples(data)
    assert [turn.query for turn in last.lead_up] == [f"q{day}" for day in range(1, 15)]
    assert (
        not any(x.lead_up or x.expects_of_all_turns for x in earlier)
        and not last.expects_of_all_turns
    )
    [first] = samples(data, until="2026-03-01")
    assert (first.next_message, first.lead_up) == ("q2", None)


def test_a_turn_that_has_no_row_is_still_the_next_message():
    history = [{"query": x, "answer": "a"} for x in "ab"]
    rows = [{"query": "a", "history": []}, {"query": "c", "history": history}]
    first, last = samples(jsonl(*(row | {"answer": "a", "session_id": "c"} for row in rows)))
    assert (first.next_message, [turn.query for turn in last.lead_up]) == ("b", ["a", "b"])


def test_calls_are_masked_as_the_conversation_is():
    given = {"card": 4111111111111111, "to": 4155552671, "order_id": 5555555555554444, "n": 2}
    messages = [
        says("user", "My phone is 415-555-2671."),
        calling(arguments=given),
        says("tool", "Wrote to pat@gmail.com"),
        REPLY,
        says("user", "Not pat@gmail.com!"),
    ]
    record = {"messages": messages, "expected_tool_calls": [{"name": "find", "arguments": given}]}
    first, last = Masker().each(samples(jsonl(record)))
    [call] = first.tool_calls
    assert call.arguments == given | {"card": "<card-1>", "to": "<phone-1>"}
    assert (call.result, first.next_message) == ("Wrote to <email-1>", "Not <email-1>!")
    assert last.expected_tool_calls == last.lead_up[0].tool_calls == [call.replace(result=None)]
