import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragjudge_core.errors import UserError
from ragjudge_core.records import Sample, Turn
from tests.support.dataset_files import jsonl, opened, samples, texts


def says(role, content, **keys):
    return {"role": role, "content": content, **keys}


MESSAGES = [
    says("system", "Be brief."),
    says("user", "a"),
    says("assistant", "b", context={"citations": [{"id": "p", "content": "x"}]}),
    says("user", [{"type": "text", "text": "c"}]),
    says("assistant", None),
    says("tool", "42"),
    says("assistant", "d", context="y"),
]


@pytest.mark.parametrize(
    "record",
    [
        {"conversation": {"messages": MESSAGES}},
        {"turns": MESSAGES},
        {"user_input": MESSAGES},
        {"inputs": {"messages": MESSAGES}},
    ],
)
def test_each_question_of_a_conversation_is_a_sample(record):
    found = samples(jsonl(record | {"reference": "r"}))
    assert [(x.query, x.answer, texts(x.contexts), x.reference) for x in found] == [
        ("a", "b", ["x"], None),
        ("c", "d", ["y"], "r"),
    ]
    assert (found[1].conversation, found[1].history) == ("1", [Turn(query="a", answer="b")])


SPAN = {"mlflow.spanType": '"RETRIEVER"', "mlflow.spanOutputs": '[{"page_content": "x"}]'}


@pytest.mark.parametrize(
    "record",
    [
        {
            "inputs": {"question": "q", "top_k": 3},
            "outputs": {"response": "a", "retrieved_context": [{"doc_uri": "u", "content": "x"}]},
            "expectations": {
                "expected_response": "r",
                "expected_retrieved_context": [{"doc_uri": "u"}],
            },
        },
        {
            "request": {"messages": [says("user", "q")]},
            "response": {"choices": [{"message": says("assistant", "a")}]},
            "expectations": {"expected_facts": ["r"]},
            "trace": json.dumps({"data": {"spans": [{"attributes": SPAN}]}}),
        },
        {"input": {"ask": "q"}, "output": "a", "context": "x", "expected": {"answer": "r"}},
    ],
)
def test_nested_fields_are_found(record):
    [x] = samples(jsonl(record))
    assert (x.query, x.answer, texts(x.contexts), x.reference) == ("q", "a", ["x"], "r")


def test_mlflow_objects_in_a_table_are_opened():
    cells = [{"question": "q"}, "a", {"expected_facts": ["r", "s"]}]
    [x] = samples("inputs\toutputs\texpectations\n" + "\t".join(map(str, cells)))
    assert (x.query, x.answer, x.references) == ("q", "a", ["r\ns"])


def test_an_answer_that_is_an_object_is_kept_whole():
    assert samples(jsonl({"query": "q", "response": {"total": 3}}))[0].answer == '{"total": 3}'


def test_models_on_one_line_get_distinct_names():
    responses = [{"response": "a", "modelIdentifier": x} for x in ("m", "m", None)]
    found = samples(jsonl({"prompt": "q", "modelResponses": responses}))
    assert [x.model for x in found] == ["m", "m (2)", "model 3"]


def test_a_bedrock_model_result_gives_its_response_once():
    responses = {"modelResponses": [{"response": "a", "modelIdentifier": "m"}]}
    record = {"automatedEvaluationResult": {}, "inputRecord": {"prompt": "q"} | responses}
    assert [(x.query, x.answer) for x in samples(jsonl(record | responses))] == [("q", "a")]


KEYS = """query inputs outputs expectations expected_facts expected_retrieved_context conversation
    messages role content text context context_1 citations choices message trace data spans
    conversationTurns prompt output modelResponses modelIdentifier inputRecord history extra row"""
keys = st.sampled_from(KEYS.split())
values = st.recursive(
    st.sampled_from([None, 1, 1.5, True, "", "user", "assistant", "{'a': 1}", "[1", *MESSAGES]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.dictionaries(keys, values, max_size=4),
    st.integers(0, 200),
    st.text('{}[]",\\\n', max_size=2),
)
def test_any_record_gives_samples_or_a_user_error(record, at, damage):
    line = jsonl(record)
    for data in (line, jsonl({"query": "q"} | record), line[:at] + damage + line[at:]):
        with suppress(UserError):
            for x in opened(jsonl({"query": "q"}) + data):
                if isinstance(x, Sample):
                    assert Sample.model_validate_json(x.model_dump_json()) == x


def test_a_bedrock_metric_is_not_taken_for_a_dataset():
    with pytest.raises(UserError, match="custom metric, not a dataset"):
        opened(jsonl({"customMetricDefinition": {}}))
