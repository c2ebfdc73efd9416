import json

import pytest

from ragjudge_core.records import Citation, Passage, Turn
from tests.support.dataset_files import jsonl, opened, problems, samples, texts
from tests.support.product import FIXTURES

FIXTURE = FIXTURES / "bedrock_rag.jsonl"
RESULTS = {"retrievalResults": [{"name": "p2", "content": {"text": "c"}, "metadata": {"n": "2"}}]}


def said(text):
    return {"content": [{"text": text}]}


def turn(question="q", **keys):
    return {"prompt": said(question), **keys}


def line(*turns):
    return {"conversationTurns": list(turns)}


def test_a_model_evaluation_line_may_lack_its_response():
    asked = {"prompt": "q", "referenceResponse": "r", "category": "c"}
    data = jsonl(asked, asked | {"modelResponses": [{"response": "a", "modelIdentifier": "m"}]})
    assert opened(data).format == "Bedrock model evaluation JSONL"
    assert [(x.query, x.answer, x.reference, x.category, x.model) for x in samples(data)] == [
        ("q", None, "r", "c", None),
        ("q", "a", "r", "c", "m"),
    ]


def test_several_model_responses_are_all_kept_with_a_warning():
    responses = [{"response": x, "modelIdentifier": x} for x in "ab"]
    data = jsonl({"prompt": "q", "modelResponses": responses})
    assert [x.model for x in samples(data)] == ["a", "b"]


def test_a_live_line_supplies_no_answer_or_passages():
    data = jsonl(
        line(turn(referenceResponses=[said("r"), said("s")], referenceContexts=[said("c")]))
    )
    [sample] = samples(data)
    assert opened(data).format == "Bedrock RAG questions JSONL"
    assert sample.supplied == ["query", "reference", "reference_contexts"]
    assert (sample.references, texts(sample.reference_contexts)) == (["r", "s"], ["c"])


def test_a_retrieve_only_line_has_passages_and_no_answer():
    data = jsonl(line(turn(output={"knowledgeBaseIdentifier": "k", "retrievedResults": RESULTS})))
    [sample] = samples(data)
    assert opened(data).format == "Bedrock retrieve-only JSONL"
    assert (sample.answer, sample.knowledge_base, sample.extra) == (None, "k", {})
    assert sample.contexts == [Passage(text="c", name="p2", metadata={"n": "2"})]


def test_a_search_that_found_nothing_is_empty():
    data = jsonl(line(turn(output={"text": "a", "retrievedPassages": {"retrievalResults": []}})))
    assert samples(data)[0].contexts == []


def test_a_retrieve_and_generate_file_gives_answers_passages_and_citations():
    data = FIXTURE.read_bytes()
    found = samples(data)
    assert opened(data).format == "Bedrock retrieve-and-generate JSONL"
    assert [(x.row, len(x.contexts)) for x in found] == [(row, 2) for row in range(1, 7)]
    assert (found[0].model, found[0].conversation, found[0].extra) == ("harbour-llm", None, {})
    cited = Passage(text="The last ferry leaves the north pier at 22:40.")
    assert found[0].citations == [Citation(text=found[0].answer, passages=[cited])]
    assert samples(data, mapping=opened(data).mapping) == found


def test_each_turn_is_a_sample_with_the_turns_before_it():
    first, second = samples(jsonl(line(turn("a", output={"text": "b"}), turn("c"))))
    assert (first.history, second.history) == ([], [Turn(query="a", answer="b")])
    assert (first.row, first.conversation) == (second.row, second.conversation) == (1, "1")


def test_a_singular_reference_response_is_read():
    assert samples(jsonl(line(turn(referenceResponse=said("r")))))[0].reference == "r"


def test_a_result_line_is_read_as_a_dataset():
    [sample] = samples(jsonl(line({"inputRecord": turn(), "output": {"text": "a"}})))
    assert (sample.query, sample.answer) == ("q", "a")


def test_a_stray_brace_in_a_pretty_printed_record_names_its_line():
    good = json.dumps(line(turn(referenceResponses=[said("r")])), indent=2) + "\n"
    data = good.replace('"referenceResponses"', '{"referenceResponses"') + good
    [problem] = problems(data)
    assert problem.blocking and "at line 11," in problem.message
    assert [x.row for x in samples(data)] == [good.count("\n") + 1]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (line(), "no turn"),
        (line("hello"), "needs an object"),
        (line(turn(), {}), "no question in turn 2"),
        (line(turn(output={"retrievedPassages": {"docs": ["c"]}})), 'no "retrievalResults"'),
        (line(turn(output={"retrievedPassages": [{"name": "p"}]})), "a passage with no text"),
    ],
)
def test_a_misshapen_line_gives_a_problem_and_no_sample(record, message):
    data = jsonl(line(turn(output={"retrievedPassages": RESULTS})), record)
    [problem] = problems(data)
    assert (problem.row, problem.blocking) == (2, True) and message in problem.message
    assert len(samples(data)) == 1
