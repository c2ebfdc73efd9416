"""Both sides of each call are checked against botocore's service model."""

import pytest

from ragjudge_core.errors import JudgeUnavailable
from ragjudge_core.features.remote_systems.bedrock import BedrockAnswerer, endpoint, problems
from ragjudge_core.providers.pacing import CallPolicy
from ragjudge_core.records import Output, Sample, System, Turn
from tests.support.knowledge_base import BASE, TEXT, knowledge_base
from tests.support.stand_in import Response

QUESTION = Sample(row=1, query="Free?")
FOLLOW_UP = Sample(row=1, query="Always?", history=[Turn(query="Free?")])


@pytest.fixture
def live(stand_in, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "AKIDUMMY")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy")
    monkeypatch.setenv("AWS_SESSION_TOKEN", "dummy-session-token")
    monkeypatch.setenv("AWS_ENDPOINT_URL_BEDROCK_AGENT_RUNTIME", stand_in.url.removesuffix("v1"))
    stand_in.respond = knowledge_base
    system = System(name="Base", kind="bedrock", bedrock=BASE)
    return lambda **changes: BedrockAnswerer(system.replace(**changes), CallPolicy())


def test_retrieve_is_signed_and_keeps_results_that_are_not_text(live, stand_in):
    output = live(retrieve_only=True).answer(QUESTION, None)
    assert [each.text for each in output.contexts] == ["Free.", "days: 30", "[image with no text]"]
    assert (output.contexts[0].name, output.answer) == ("s3://b/a", None)
    (request,) = stand_in.requests
    assert "/eu-west-1/bedrock/aws4_request" in request.headers["authorization"]
    search = request.body["retrievalConfiguration"]["vectorSearchConfiguration"]
    assert search == {"numberOfResults": 3, "overrideSearchType": "HYBRID"}


def test_answer_comes_with_citations_and_every_passage(live):
    output = live().answer(QUESTION, None)
    assert (output.answer, output.session, output.calls) == ("Yes.", "s1", 2)
    (citation,) = output.citations
    assert (citation.text, citation.passages[0].text, len(output.contexts)) == ("Yes", "Free.", 3)


def test_results_are_gathered_from_every_page(live, stand_in):
    stand_in.script = [Response(200, {"retrievalResults": [TEXT], "nextToken": "more"})]
    output = live(retrieve_only=True).answer(QUESTION, None)
    assert [each.text for each in output.contexts] == ["Free.", "Free.", "days: 30"]
    assert [request.body.get("nextToken") for request in stand_in.requests] == [None, "more"]


def test_sovereign_region_has_its_own_domain():
    assert endpoint("eusc-de-east-1") == "https://bedrock-agent-runtime.eusc-de-east-1.amazonaws.eu"


@pytest.mark.parametrize(
    ("previous", "asked"),
    [
        (Output(session="s0"), [("Always?", "s0")]),
        (None, [("Free?", None), ("Always?", "s1")]),
        (Output(session="expired"), [("Always?", "expired"), ("Free?", None), ("Always?", "s1")]),
    ],
)
def test_follow_up_has_a_session_that_heard_the_earlier_turns(live, stand_in, previous, asked):
    assert live().answer(FOLLOW_UP, previous).answer == "Yes."
    bodies = [request.body for request in stand_in.requests[1:]]
    assert [(body["input"]["text"], body.get("sessionId")) for body in bodies] == asked


def test_long_question_fails_without_a_call_unless_only_retrieving(live, stand_in):
    long = QUESTION.replace(query="?" * 1001)
    assert "up to 1,000 characters" in live().answer(long, None).reason
    assert not stand_in.requests
    assert live(retrieve_only=True).answer(long, None).status == "answered"


def test_strange_reply_fails_the_row_and_a_missing_base_pauses(live, stand_in):
    stand_in.script = [Response(200, {"echo": "dummy-session-token"}), Response(404, {})]
    output = live().answer(QUESTION, None)
    assert output.status == "failed" and '"echo": "[secret]"' in output.reply
    with pytest.raises(JudgeUnavailable, match="id and region"):
        live().answer(QUESTION, None)


def test_problems_are_tied_to_their_fields():
    bad = {"knowledge_base_id": "a/b", "region": "Ireland", "results": 101, "model_arn": "a b"}
    sound = System(name="Base", kind="bedrock", bedrock=BASE)
    assert problems(sound) == {}
    assert list(problems(sound.replace(bedrock=BASE.replace(**bad)))) == list(bad)


def managed(request):
    if "vectorSearchConfiguration" not in str(request.body):
        return knowledge_base(request)
    message = "vectorSearchConfiguration is not supported for managed knowledge bases."
    return Response(400, {"message": f"Incompatible configuration: {message}"})


def test_managed_knowledge_base_is_recognised_once(live, stand_in):
    stand_in.respond, answerer = managed, live(retrieve_only=True)
    outputs = [answerer.answer(QUESTION, None) for _ in range(2)]
    assert [(len(each.contexts), each.calls) for each in outputs] == [(3, 2), (3, 1)]
    search = stand_in.requests[-1].body["retrievalConfiguration"]
    assert search == {"managedSearchConfiguration": {"numberOfResults": 3}}


def test_what_a_managed_knowledge_base_cannot_do_pauses_the_run(live, stand_in):
    stand_in.respond = managed
    with pytest.raises(JudgeUnavailable, match="writes no answers"):
        live().answer(QUESTION, None)
    with pytest.raises(JudgeUnavailable, match="always hybrid"):
        live(retrieve_only=True, bedrock=BASE.replace(search_type="SEMANTIC")).answer(
            QUESTION, None
        )
