import base64
import csv
import io
import json
import random

import pytest

from ragjudge_core.datasets.records import RawRow, Records
from ragjudge_core.errors import UserError
from ragjudge_core.features.logs import traces
from ragjudge_core.features.logs.spans import tool_of
from tests.support.dataset_files import jsonl, opened, samples, texts

Q, A, P = "How long do refunds take?", "Five days.", "Refunds take five days."
START = 1_767_225_600 * 10**9
USER, REPLY = {"role": "user", "content": Q}, {"role": "assistant", "content": A}


def read(*records):
    found = (RawRow(*numbered) for numbered in enumerate(records, 1))
    [regrouped] = traces.regroup([Records("log.json", "JSONL", "Line", found, float)], hasty=False)
    items = list(regrouped.rows)
    rows = [item for item in items if isinstance(item, RawRow)]
    return rows, [item.message for item in items if not isinstance(item, RawRow)]


def cells(*records):
    return [row.cells for row in read(*records)[0]]


def gist(*records):
    return [
        (
            x.get("query"),
            x.get("answer"),
            [p["text"] for p in x["contexts"]] if "contexts" in x else None,
        )
        for x in cells(*records)
    ]


def pairs(attributes):
    return [{"key": key, "value": typed(x)} for key, x in attributes.items()]


def typed(value):
    if isinstance(value, list):
        return {"arrayValue": {"values": [typed(x) for x in value]}}
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    return {"stringValue": value}


def span(number, parent, attributes, trace="t1", **more):
    return {
        "traceId": trace,
        "spanId": f"s{number}",
        "parentSpanId": f"s{parent}" if parent else "",
        "startTimeUnixNano": str(START + number * 10**9),
        "attributes": pairs(attributes),
        **more,
    }


def otlp(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def step(kind, given=None, made=None):
    values = {"openinference.span.kind": kind, "input.value": given, "output.value": made}
    return {key: x for key, x in values.items() if x}


def search(*texts):
    found = {f"retrieval.documents.{n}.document.content": x for n, x in enumerate(texts)}
    return step("RETRIEVER", Q) | found


def chat(asked, answered):
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": json.dumps(asked),
        "gen_ai.output.messages": json.dumps(answered),
    }


def pipeline(trace="t1"):
    return [
        span(1, None, {"session.id": "c1"}, trace),
        span(2, 1, step("CHAIN", Q, json.dumps({"input": Q, "answer": A})), trace),
        span(3, 2, search(P), trace),
        span(4, 2, step("CHAIN", Q, "The passages, joined."), trace),
        span(5, 2, step("LLM", f"Use this: {P} {Q}", A), trace),
    ]


def test_a_trace_is_read_from_the_topmost_span_that_has_a_question():
    (row,), notices = read(otlp(*pipeline()))
    assert row.cells == {
        "id": "t1",
        "query": Q,
        "answer": A,
        "contexts": [{"text": P}],
        "conversation_id": "c1",
        "timestamp": "2026-01-01T00:00:01+00:00",
    }
    assert (row.shape, row.source["spanId"], notices) == ("OpenTelemetry traces", "s2", [])


def test_a_trace_that_lacks_its_root_is_one_row():
    assert gist(*pipeline()[2:]) == [(Q, A, [P])]


def test_a_step_on_the_way_is_not_taken_for_a_missing_answer():
    failed = [
        span(1, None, step("CHAIN", Q)),
        span(2, 1, step("LLM", Q, "refund duration")),
        span(3, 1, search(P)),
        span(4, 1, step("CHAIN", Q, "The passages, joined.")),
    ]
    assert gist(*failed) == [(Q, None, [P])]
    assert gist(failed[0], *failed[2:]) == [(Q, None, [P])]


def test_a_retriever_that_found_nothing_differs_from_no_retriever():
    root = span(1, None, step("CHAIN", Q, A))
    assert gist(root, span(2, 1, search())) == [(Q, A, [])]
    assert gist(root) == [(Q, A, None)]
    assert gist(span(1, None, search(P))) == [(Q, None, [P])]


def test_passages_keep_their_rank_and_come_from_the_outermost_retrievers():
    texts = [f"Passage {n}" for n in range(12)]
    spans = [
        span(1, None, step("CHAIN", Q, A)),
        span(2, 1, search(*texts)),
        span(3, 2, search("Filtered out")),
        span(4, 1, search(texts[0], P)),
    ]
    assert gist(*spans) == [(Q, A, [*texts, P])]


def rerank(offered, kept):
    sides = {"input": offered, "output": kept}
    return step("RERANKER") | {
        f"reranker.{side}_documents.{n}.document.content": text
        for side, listed in sides.items()
        for n, text in enumerate(listed)
    }


@pytest.mark.parametrize(
    ("steps", "seen"),
    [
        ([search("a", "b", "c"), rerank("abc", "ca")], "ca"),
        ([search("a", "b"), search("c"), rerank("", "c")], "c"),
        ([search("a", "b"), search("c"), rerank("ab", "b")], "cb"),
        ([search("a", "b"), rerank("", "b"), search("b", "c"), rerank("", "cb")], "bc"),
        ([search("a", "b", "c"), rerank("", "ab"), rerank("", "b")], "b"),
        ([search("a", "b"), rerank("ab", "")], ""),
        ([search("a", "b"), rerank("", "")], "ab"),
        ([search("a", "b"), step("RERANKER", Q, '{"results": [{"index": 1, "score": 1}]}')], "b"),
    ],
)
def test_the_passages_are_those_that_a_reranker_kept(steps, seen):
    spans = [span(n, 1, attributes) for n, attributes in enumerate(steps, 2)]
    assert gist(span(1, None, step("CHAIN", Q, A)), *spans) == [(Q, A, list(seen))]


def test_a_passage_is_named_by_the_title_in_its_metadata():
    about = {"id": "d1", "metadata": '{"title": "Refunds"}'}
    found = search(P) | {f"retrieval.documents.0.document.{key}": x for key, x in about.items()}
    [passage] = cells(span(1, None, found))[0]["contexts"]
    assert (passage["name"], passage["metadata"]["id"]) == ("Refunds", "d1")


def test_documents_with_no_text_give_ids_and_no_passages():
    found = {"gen_ai.retrieval.documents": '[{"id": "doc_123", "score": 0.95}]'}
    [row] = samples(jsonl(span(1, None, step("CHAIN", Q, A)), span(2, 1, found)))
    assert (row.contexts, row.context_ids) == (None, ["doc_123"])


def test_a_hidden_value_is_not_supplied():
    hidden = "__REDACTED__"
    reader = opened(jsonl(span(1, None, step("CHAIN", Q, hidden)), span(2, 1, search(hidden))))
    assert [(x.query, x.answer, x.contexts) for x in reader] == [(Q, None, None)]
    assert f'2 values with "{hidden}"' in reader.notes[0]


def test_a_failed_trace_has_its_error_and_no_answer():
    failed = {"status": {"code": 2, "message": "Timed out"}}
    call = step("LLM", Q, "refund duration")
    [row] = samples(jsonl(span(1, None, step("CHAIN", Q), **failed), span(2, 1, call)))
    assert (row.answer, row.extra["error"]) == (None, "Timed out")
    assert "error" not in cells(span(1, None, step("CHAIN", Q, A)), span(2, 1, call, **failed))[0]
    assert cells(langsmith_runs()[0] | {"outputs": None, "error": "Boom"})[0]["error"] == "Boom"


def test_an_agent_is_answered_by_its_last_call_with_tool_results_as_passages():
    call = {"role": "assistant", "parts": [{"type": "tool_call", "name": "look"}]}
    spans = [
        span(1, None, {"gen_ai.operation.name": "invoke_agent"}),
        span(2, 1, chat([USER], [call])),
        span(3, 1, {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.call.result": P}),
        span(4, 1, chat([USER, call, {"role": "tool", "content": P}], [REPLY])),
        span(5, 1, step("EVALUATOR")),
        span(6, 5, chat([{"role": "user", "content": "Grade it."}], [REPLY | {"content": "9"}])),
    ]
    assert gist(*spans) == [(Q, A, [P])]


def test_each_user_turn_of_one_trace_is_a_row():
    again = [USER, REPLY, {"role": "user", "content": "And abroad?"}]
    spans = [
        span(2, 1, chat([USER], [REPLY])),
        span(3, 1, chat(again, [REPLY | {"content": "Ten."}])),
    ]
    first, second = cells(*spans)
    assert (first["answer"], second["query"], second["answer"]) == (A, "And abroad?", "Ten.")
    assert second["history"] == [{"query": Q, "answer": A}]
    assert first["conversation_id"] == second["conversation_id"] == "t1"


def event(name, attributes):
    return {"name": name, "attributes": pairs(attributes)}


def parts(role, text):
    return [{"role": role, "parts": [{"type": "text", "content": text}]}]


@pytest.mark.parametrize(
    ("attributes", "events"),
    [
        (
            {
                "gen_ai.input.messages": parts("user", Q),
                "gen_ai.output.messages": parts("assistant", A),
            },
            [],
        ),
        (
            {
                "gen_ai.prompt.0.role": "system",
                "gen_ai.prompt.0.content": "Be brief.",
                "gen_ai.prompt.1.role": "user",
                "gen_ai.prompt.1.content": Q,
                "gen_ai.completion.0.role": "assistant",
                "gen_ai.completion.0.content": A,
            },
            [],
        ),
        ({"gen_ai.prompt.0.content": Q, "gen_ai.completion.0.content": A}, []),
        (
            {
                "llm.input_messages.0.message.role": "user",
                "llm.input_messages.0.message.contents.0.message_content.text": Q,
                "llm.output_messages.0.message.role": "assistant",
                "llm.output_messages.0.message.content": A,
            },
            [],
        ),
        (
            {
                "traceloop.entity.input": json.dumps({"args": [Q], "kwargs": {}}),
                "traceloop.entity.output": json.dumps(A),
            },
            [],
        ),
        (
            {
                "traceloop.entity.input": json.dumps({"inputs": Q, "kwargs": {"name": "chain"}}),
                "traceloop.entity.output": json.dumps({"outputs": A, "kwargs": {"tags": []}}),
            },
            [],
        ),
        (
            {
                "gcp.vertex.agent.llm_request": json.dumps(
                    {"contents": [{"role": "user", "parts": [{"text": Q}]}]}
                ),
                "gcp.vertex.agent.llm_response": json.dumps(
                    {"content": {"role": "model", "parts": [{"text": A}]}}
                ),
            },
            [],
        ),
        (
            {},
            [
                event("gen_ai.user.message", {"content": json.dumps([{"text": Q}])}),
                event("gen_ai.choice", {"message": A}),
            ],
        ),
        (
            {},
            [
                event("gen_ai.content.prompt", {"gen_ai.prompt": json.dumps([USER])}),
                event("gen_ai.content.completion", {"gen_ai.completion": json.dumps([REPLY])}),
            ],
        ),
    ],
)
def test_each_convention_for_a_question_and_its_answer_is_read(attributes, events):
    assert gist(otlp(span(1, None, attributes, events=events))) == [(Q, A, None)]


def test_each_envelope_and_spelling_of_an_id_gives_the_same_trace():
    id_, attributes = "ab" * 16, step("CHAIN", Q, A)
    one = span(1, None, attributes, base64.b64encode(bytes.fromhex(id_)).decode())
    tempo = {"batches": [{"instrumentationLibrarySpans": [{"spans": [one]}]}]}
    console = {"context": {"trace_id": f"0x{id_}", "span_id": "0x01"}, "attributes": attributes}
    tags = [{"key": key, "type": "string", "value": x} for key, x in attributes.items()]
    jaeger = {"traceID": id_, "spanID": "1", "operationName": "ask", "tags": tags}
    for record in (otlp(one), tempo, console, {"data": [{"traceID": id_, "spans": [jaeger]}]}):
        assert tool_of(record) == "OpenTelemetry traces"
        assert [(x["id"], x["query"]) for x in cells(record)] == [(id_, Q)]


def as_csv(*records):
    text = io.StringIO()
    writer = csv.DictWriter(text, list({key: None for x in records for key in x}))
    writer.writeheader()
    writer.writerows(records)
    return list(csv.DictReader(io.StringIO(text.getvalue())))


def test_phoenix_spans_are_read_flat_nested_or_as_csv():
    root = {"context.trace_id": "t1", "context.span_id": "a", "span_kind": "CHAIN"}
    child = root | {"context.span_id": "b", "parent_id": "a", "span_kind": "RETRIEVER"}
    flat = [
        root | {"attributes.input.value": Q, "attributes.output.value": A},
        child | {"attributes.retrieval.documents": [{"document.content": P}]},
    ]
    nested = [
        root | {"attributes": {"input": {"value": Q}, "output": {"value": A}}},
        child | {"attributes": {"retrieval": {"documents": [{"document": {"content": P}}]}}},
    ]
    for records in (flat, nested, as_csv(*flat), as_csv(*nested)):
        assert tool_of(records[0]) == "Phoenix spans"
        assert gist(*records) == [(Q, A, [P])]


@pytest.mark.parametrize("recased", [str.upper, str.title])
def test_a_csv_of_spans_is_read_in_any_letter_case(recased):
    titles = "context.trace_id,context.span_id,parent_id,span_kind,attributes.input.value"
    titles += ",attributes.output.value,attributes.retrieval.documents"
    found = [{"document.content": P}]
    [row] = samples(f"{recased(titles)}\nt,a,,CHAIN,{Q},{A},\nt,b,a,RETRIEVER,{Q},,{found}\n")
    assert (row.query, row.answer, texts(row.contexts)) == (Q, A, [P])


@pytest.mark.parametrize(
    ("starts", "day"),
    [
        (["46085.5"], "2026-03-04"),
        (["04/03/2026", "25/03/2026"], "2026-03-04"),
        (["04/03/2026"], None),
    ],
)
def test_a_spreadsheets_dates_on_spans_are_read_like_any_others(starts, day):
    rows = [f"t{n},a,CHAIN,{start},Q{n}\n" for n, start in enumerate(starts)]
    titles = "context.trace_id,context.span_id,span_kind,start_time,attributes.input.value\n"
    times = {x.query: x.time and str(x.time.date()) for x in samples(titles + "".join(rows))}
    assert times["Q0"] == day


def mlflow_span(number, parent, kind, given, made):
    values = {"spanType": kind, "spanInputs": given, "spanOutputs": made, "traceRequestId": "tr-1"}
    attributes = {f"mlflow.{key}": json.dumps(x) for key, x in values.items()}
    return {"span_id": number, "parent_span_id": parent, "attributes": attributes}


def test_an_mlflow_trace_gives_a_persons_feedback_and_not_a_judges():
    spans = [
        mlflow_span("a", None, "CHAIN", {"question": Q}, A),
        mlflow_span("b", "a", "RETRIEVER", {"query": Q}, [{"page_content": P, "metadata": {}}]),
    ]
    marks = [
        {
            "assessment_name": "a",
            "source": {"source_type": "LLM_JUDGE"},
            "feedback": {"value": "yes"},
        },
        {"assessment_name": "b", "source": {"source_type": "HUMAN"}, "feedback": {"value": False}},
        {"assessment_name": "expected_response", "expectation": {"value": "Five."}},
    ]
    info = {
        "trace_id": "tr-1",
        "request_time": 1_767_225_600_000,
        "request_preview": "How lo...",
        "trace_metadata": {"mlflow.trace.session": "c1"},
        "assessments": marks,
    }
    (table,) = as_csv(info | {"request": {"question": Q}, "response": A, "spans": spans})
    for record in ({"info": info, "data": {"spans": spans}}, table):
        assert tool_of(record) == "MLflow traces"
        assert gist(record) == [(Q, A, [P])]
        (row,) = cells(record)
        assert (row["feedback"], row["reference_answer"]) == (False, "Five.")
        assert (row["id"], row["conversation_id"]) == ("tr-1", "c1")
        assert row["timestamp"].startswith("2026-01-01")
    assert gist({"spans": spans}) == [(Q, A, [P])]


@pytest.mark.parametrize(
    "given",
    [
        {"context": "<app.Context object at 0x13>", "messages": [USER]},
        {"request": {"input": [USER], "context": None}},
        {"question": Q, "context": {"user": "u1"}, "kwargs": {}},
        {"args": ["<app.Bot object at 0x13>", Q], "kwargs": {}},
        {"args": [], "kwargs": {"question": Q}},
    ],
)
def test_a_functions_other_arguments_are_neither_question_nor_passage(given):
    assert gist(mlflow_span("a", None, "CHAIN", given, A)) == [(Q, A, None)]


@pytest.mark.parametrize(
    "found",
    [
        [[{"page_content": P}, 0.8]],
        [{"node": {"text": P}, "score": 0.8}],
        [{"lc": 1, "kwargs": {"page_content": P}}],
        {"documents": [f"page_content='{P}' metadata={{'source': 'a.txt'}}"]},
        {"count": 1, "hits": [{"payload": {"text": P}}]},
    ],
)
def test_each_spelling_of_a_retrievers_output_gives_its_text(found):
    assert gist(mlflow_span("a", None, "RETRIEVER", Q, found)) == [(Q, None, [P])]


def langfuse(id_="t1", **more):
    given, made = json.dumps({"message": Q}), json.dumps({"response": A})
    return {
        "id": id_,
        "sessionId": "c1",
        "timestamp": "2026-01-01",
        "input": given,
        "output": made,
    } | more


def test_langfuse_is_read_as_a_table_a_page_a_download_or_observations():
    made = json.dumps({"answer": A, "contexts": [P]})
    root = {
        "id": "a",
        "traceId": "t1",
        "type": "SPAN",
        "startTime": "2026-01-01",
        "input": Q,
        "output": A,
    }
    child = root | {"id": "b", "parentObservationId": "a", "type": "RETRIEVER", "output": [P]}
    trace = {"id": "t1", "input": json.dumps(Q), "output": json.dumps(A)}
    for records in (
        as_csv(langfuse(output=made)),
        [langfuse(contexts=[{"text": P}])],
        [{"data": [langfuse(observations=[child])], "meta": {}}],
        [{"trace": trace, "observations": [child]}],
        [child, root],
        [child | {"type": "SPAN", "name": "retrieve_docs"}, langfuse()],
    ):
        assert tool_of(records[0]) == "Langfuse traces"
        assert gist(*records) == [(Q, A, [P])]


def test_a_download_without_its_observations_contents_supplies_no_passages():
    record = {"trace": langfuse(), "observations": [{"type": "RETRIEVER", "output": None}]}
    assert gist(record) == [(Q, A, None)]


def test_whole_traces_keep_the_order_of_the_file():
    later, earlier = langfuse("b", timestamp="2026-02-01"), langfuse("a")
    assert [x["id"] for x in cells(later, earlier)] == ["b", "a"]


@pytest.mark.parametrize(
    ("name", "source", "taken"),
    [
        ("quality", "ANNOTATION", 0),
        ("user-feedback", "API", 0),
        ("user-feedback", "EVAL", None),
        ("faithfulness", "API", None),
        ("hallucination", "ANNOTATION", None),
    ],
)
def test_only_a_persons_score_of_quality_is_feedback(name, source, taken):
    (row,) = cells(langfuse(scores=[{"name": name, "source": source, "value": 0}]))
    assert row.get("feedback") == taken


def test_a_link_is_kept_only_if_it_names_its_host():
    link = "https://traces.example/t1"
    found = cells(langfuse("a", htmlPath="/project/p/traces/a"), langfuse("b", url=link))
    assert [x.get("trace_link") for x in found] == [None, link]


def langsmith_runs(trace="r1"):
    root = {
        "id": trace,
        "trace_id": trace,
        "run_type": "chain",
        "session_id": "the project",
        "extra": {"metadata": {"thread_id": "c1"}},
        "feedback_stats": {"correctness": {"avg": 1}, "user_score": {"avg": 0}},
        "inputs": {"question": Q},
        "outputs": {"output": A},
    }
    child = {"id": "r2", "trace_id": trace, "parent_run_id": trace, "run_type": "retriever"}
    return [root, child | {"inputs": {"query": Q}, "outputs": {"documents": [{"page_content": P}]}}]


def posted_and_patched(runs):
    ids = ("id", "trace_id", "parent_run_id")
    patches = [{key: run.get(key) for key in (*ids, "outputs")} for run in runs]
    return [run | {"outputs": {}} for run in runs] + patches


def test_langsmith_runs_are_read_flat_nested_or_as_a_stream():
    root, child = runs = langsmith_runs()
    for records in (
        runs,
        [root | {"child_runs": [child]}],
        posted_and_patched(runs),
        as_csv(*runs),
    ):
        assert tool_of(records[0]) == "LangSmith runs"
        assert gist(*records) == [(Q, A, [P])]
        assert [(x["conversation_id"], x["feedback"]) for x in cells(*records)] == [("c1", 0)]


def test_langsmith_runs_may_list_their_ancestors():
    root, outer = langsmith_runs()
    outer |= {"parent_run_id": None, "parent_run_ids": ["r1"], "run_type": "RETRIEVER"}
    inner = outer | {"id": "r3", "parent_run_ids": ["r1", "r2"], "outputs": {"documents": ["Cut"]}}
    assert gist(root, outer, inner) == gist(*as_csv(root, outer, inner)) == [(Q, A, [P])]


@pytest.mark.parametrize(
    "record",
    [
        {"trace_id": "t", "span_id": "s", "question": Q, "answer": A},
        {"id": "1", "inputs": {"question": Q}, "outputs": {"answer": A}},
        {"id": "1", "session_id": "c", "timestamp": "2026-01-01", "input": Q, "output": A},
        {"context.trace_id": "t", "input": Q, "reference": P},
        {"data": [{"question": Q}]},
        {"question": Q, "answer": A, "trace": {"info": {"trace_id": "t"}, "data": {"spans": []}}},
        {"question": Q, "answer": A, "spans": [span(1, None, step("LLM", Q, A))]},
    ],
)
def test_other_records_are_not_traces(record):
    assert tool_of(record) is None


def test_what_gave_no_row_is_counted():
    silent = [span(1, None, {"http.route": "/health"}, f"h{n}") for n in range(2)]
    rows, notices = read(*pipeline(), *silent, {"level": "info"})
    assert len(rows) == 1
    assert "1 record with no span or trace" in notices[0]
    assert "2 traces with no question" in notices[1]


def test_traces_with_no_known_question_still_give_rows_to_map():
    (row,), notices = read(span(1, None, {}), span(2, 1, {"app.asked": Q}))
    assert "query" not in row.cells
    assert (row.source["attributes"]["app.asked"], notices) == (Q, [])


def test_a_very_deep_or_circular_trace_is_read():
    deep = [span(n, n - 1, {}) for n in range(1, 1500)]
    assert gist(*deep, span(1500, 1499, step("LLM", Q, A))) == [(Q, A, None)]
    assert gist(span(1, 2, step("CHAIN", Q, A)), span(2, 1, search(P))) == [(Q, A, [P])]


@pytest.mark.parametrize("seed", range(20))
def test_shuffling_or_splitting_spans_changes_no_row(seed):
    chance = random.Random(seed)
    spans = [x for n in range(4) for x in pipeline(f"t{n}") if chance.random() < 0.8]
    runs = posted_and_patched(langsmith_runs("r1") + langsmith_runs("r3"))
    expected = read(otlp(*spans), *runs)
    chance.shuffle(spans)
    cut = chance.randrange(1, len(spans))
    records = [otlp(*spans[:cut]), *spans[cut:], *runs]
    chance.shuffle(records)
    assert len(expected[0]) > 2
    assert read(*records) == expected


def mutated(value, chance):
    if chance.random() < 0.04:
        return chance.choice(
            [None, "", 0, 1.5, True, [], {}, [[]], [None], "[", '"', {"a": [1]}, Q]
        )
    if isinstance(value, dict):
        return {key: mutated(x, chance) for key, x in value.items()}
    return [mutated(x, chance) for x in value] if isinstance(value, list) else value


def test_no_mutated_trace_ends_in_a_traceback():
    marked = langfuse(scores=[{"name": "thumbs", "source": "API", "value": 1}])
    info = {
        "info": {"trace_id": "m"},
        "data": {"spans": [mlflow_span("a", None, "LLM", [USER], A)]},
    }
    talk = span(1, None, {"gen_ai.input.messages": parts("user", Q)}, "g")
    records = [otlp(*pipeline(), talk), *langsmith_runs(), marked, info]
    for seed in range(200):
        chance = random.Random(seed)
        changed = [x for record in records if isinstance(x := mutated(record, chance), dict)]
        assert all(isinstance(row.cells["query"], str) for row in read(*changed)[0])


def test_a_limit_passed_inside_a_span_names_the_trace():
    with pytest.raises(UserError, match=r"Trace t1 of log\.json is nested deeper"):
        read(span(1, None, step("CHAIN", "[" * 60 + "]" * 60)))
