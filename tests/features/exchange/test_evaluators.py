import json

import pytest

from ragjudge_core.records import Sample, Turn
from tests.support.dataset_files import opened, texts


def read(document):
    reader = opened(json.dumps(document, indent=1), "results.json")
    return reader.format, [x for x in reader if isinstance(x, Sample)]


def parts(text):
    return {"role": "user", "parts": [{"text": text, "function_call": None}]}


JUDGED = {"success": True, "metricsData": [{"name": "Relevancy", "score": 1}]}
CASE = {"input": "q", "actualOutput": "a", "expectedOutput": "r", "retrievalContext": ["x"]}
PROMPTFOO = {
    "vars": {"ticket": "q", "context": "x", "answer": "r"},
    "prompt": {"raw": "Be brief. q"},
    "provider": {"id": "openai:gpt", "label": ""},
    "response": {"output": "a"},
    "success": True,
    "score": 1,
}
AZURE = {
    "inputs.query": "q",
    "inputs.response": "old",
    "inputs.context": "old",
    "inputs.truth": "r",
    "outputs.response": "a",
    "outputs.context": [[{"id": "1", "content": "x"}]],
    "outputs.rating": 5,
}
RAGCHECKER = {"query_id": "0", "query": "q", "response": "a", "gt_answer": "r"}
TOOL_EVENT = {"content": {"parts": [{"function_response": {"response": {"result": "x"}}}]}}
ADK_RESULT = {
    "actual_invocation": {
        "user_content": parts("q"),
        "final_response": parts("a"),
        "intermediate_data": {"invocation_events": [TOOL_EVENT]},
    },
    "expected_invocation": {"final_response": parts("r")},
}
RESULTS = {
    "DeepEval": {"testRunData": {"testCases": [CASE | JUDGED], "conversationalTestCases": []}},
    "promptfoo": {"results": {"timestamp": "2026-01-02T00:00:00Z", "results": [PROMPTFOO]}},
    "Azure evaluation": {"rows": [AZURE], "metrics": {}, "studio_url": None},
    "RAGChecker": {"results": [RAGCHECKER | {"retrieved_context": [{"doc_id": "1", "text": "x"}]}]},
    "MLflow table": {
        "columns": ["inputs", "outputs", "source_documents", "ground_truth", "toxicity/v1/score"],
        "data": [["q", "a", [{"page_content": "x"}], "r", 1]],
    },
    "ADK": {
        "eval_case_results": [{"eval_id": "1", "eval_metric_result_per_invocation": [ADK_RESULT]}]
    },
}


@pytest.mark.parametrize("tool", RESULTS)
def test_each_tool_s_results_give_the_same_row_and_no_feedback(tool):
    format, [x] = read(RESULTS[tool])
    assert (x.query, x.answer, texts(x.contexts), x.reference) == ("q", "a", ["x"], "r")
    assert (format, x.feedback) == (tool, None)


def test_a_document_s_time_and_link_go_to_each_row():
    _, [x] = read(RESULTS["promptfoo"] | {"shareableUrl": "https://example.com/1"})
    assert (x.time.day, x.link, x.model) == (2, "https://example.com/1", "openai:gpt")


@pytest.mark.parametrize(
    "document",
    [
        {"examples": [{"query": "q", "reference_answer": "r", "reference_contexts": ["x"]}]},
        {"examples": [{"inputs": {"question": "q"}, "outputs": {"answer": "r", "context": "x"}}]},
        [{"dataset_id": "1", "inputs": {"text": "q"}, "outputs": {"a": "r", "context": "x"}}],
        [{"qid": "1", "query": "q", "generation_gt": ["r"], "retrieval_gt_contents": [["x"]]}],
    ],
)
def test_a_test_set_has_references_and_no_answer(document):
    _, [x] = read(document)
    assert (x.query, x.answer, x.contexts) == ("q", None, None)
    assert (x.reference, texts(x.reference_contexts)) == ("r", ["x"])


def test_an_eval_set_s_responses_are_references():
    turns = [{"userContent": parts(x), "finalResponse": parts(y)} for x, y in ("ab", "cd")]
    _, found = read({"evalCases": [{"evalId": "e", "conversation": turns}]})
    assert [(x.query, x.answer, x.reference) for x in found] == [("a", None, "b"), ("c", None, "d")]
    assert (found[1].conversation, found[1].history) == ("e", [Turn(query="a", answer="b")])


@pytest.mark.parametrize(
    "turns",
    [
        [CASE],
        [
            {"role": "user", "content": "q", "order": 0},
            {"role": "assistant", "content": "a", "retrievalContext": ["x"]},
        ],
    ],
)
def test_deepeval_s_conversations_follow_its_single_cases(turns):
    talk = JUDGED | {"turns": turns, "context": ["ideal"]}
    _, found = read({"testCases": [CASE | JUDGED], "conversationalTestCases": [talk]})
    assert [(x.query, x.answer, texts(x.contexts)) for x in found] == [("q", "a", ["x"])] * 2
    assert texts(found[1].reference_contexts) == ["ideal"]


def test_langsmith_s_outputs_are_answers_only_outside_a_dataset():
    record = {"inputs": {"question": "q"}, "outputs": {"answer": "a"}}
    example = record | {"metadata": {"dataset_split": ["base"]}}
    result = record | {"reference_outputs": {"answer": "r"}}
    found = [x for one in (example, result) for x in read([one])[1]]
    assert [(x.answer, x.reference) for x in found] == [(None, "a"), ("a", "r")]
