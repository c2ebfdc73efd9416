import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragjudge_core.errors import JudgeUnavailable
from ragjudge_core.features.remote_systems import service
from ragjudge_core.features.remote_systems.service import problems
from ragjudge_core.records import Sample, Service, System, Turn
from tests.support.rag_service import DOCUMENTS, SECRETS, TOKEN, retrieve_and_answer
from tests.support.stand_in import DROP, Response

SOURCES = [
    {"id": "a", "title": "A", "text": "First."},
    {"id": "b", "title": "B", "text": "Second."},
]


@pytest.fixture
def ask(workspace, rag):
    def ask(*script, secrets=SECRETS, **changes):
        rag.script = list(script)
        system = workspace.systems.save(rag.system(**changes), secrets)
        return workspace.systems.test(system, "Are returns free?", lambda *_: None)

    return ask


def reply(**fields):
    return Response(200, {"answer": "Yes.", "sources": SOURCES, "cited": []} | fields)


def test_answer_passages_and_citations_are_picked_after_a_throttle(ask):
    output = ask(Response(429, "Slow down."), Response(503, "Starting."))
    assert output.answer == json.loads(output.reply)["answer"] == DOCUMENTS["returns.md"]
    assert [passage.name for passage in output.contexts] == ["returns.md", "shipping.md"]
    assert output.citations[0].passages == output.contexts[:1]


@settings(derandomize=True, max_examples=50)
@given(st.text() | st.sampled_from(["{{chat_history}}", '", "admin": "', r"\1"]))
def test_question_stays_text_wherever_it_is_put(question):
    template = """{"a": {{prompt}}, "b": ["{{ prompt }}"], "c": "\\"{{prompt}}\\" {{chat_history}}",
        "d": {"e": {{chat_history}}}}"""
    sample = Sample(row=1, query=question, history=[Turn(query="Hi", answer="Yes?")])
    assert service.filled(service.parsed(template), sample, {}) == {
        "a": question,
        "b": [question],
        "c": f'"{question}" User: Hi\nAssistant: Yes?',
        "d": {"e": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes?"}]},
    }


@pytest.mark.parametrize(
    ("cited", "first", "part"),
    [
        ([2], 1, "Yes."),
        ([1], 0, "Yes."),
        (["[2]"], 1, "Yes."),
        ("B", 1, "Yes."),
        ([{"index": 2}], 1, "Yes."),
        ([{"id": "b"}], 1, "Yes."),
        ([{"text": "Second."}], 1, "Yes."),
        ([{"text": "Ye", "document_ids": ["b"]}], 1, "Ye"),
    ],
)
def test_citation_shapes(ask, cited, first, part):
    (citation,) = ask(reply(cited=cited), first_number=first).citations
    assert (citation.text, [each.text for each in citation.passages]) == (part, ["Second."])


@pytest.mark.parametrize(
    ("response", "reason", "kept"),
    [
        (Response(200, "<html>Log in"), "not a JSON", "<html>Log in"),
        (Response(200, "x" * 5 * 2**20), "larger than 4 MB", "xxx…"),
        (Response(200, "[" * 99 + "]" * 99), "too deeply", "[[["),
        (Response(200, {"text": "Yes."}), "no answer at answer", "Yes."),
        (reply(answer={"text": "Yes."}), "list or object", "Yes."),
        (reply(sources=[{"excerpt": "First."}]), "has no text", "excerpt"),
        (reply(cited=[0]), "counting from 1", "cited"),
        (Response(422, {"detail": f"Bad {TOKEN}"}), "HTTP 422", "Bad [secret]"),
    ],
)
def test_bad_reply_fails_the_row_and_is_kept(ask, response, reason, kept):
    output = ask(response)
    assert output.status == "failed" and reason in output.reason and kept in output.reply
    assert TOKEN not in output.model_dump_json()


def test_echoed_secret_is_hidden_in_an_answer(ask):
    output = ask(reply(answer=f"You sent {TOKEN}.\x00\ud800"))
    assert output.answer == "You sent [secret].\ufffd" and TOKEN not in output.model_dump_json()


def test_row_that_breaks_a_live_service_fails_alone(ask, rag):
    broken = Response(500, "Traceback")
    rag.respond = lambda r: broken if "returns" in r.body["question"] else retrieve_and_answer(r)
    output = ask()
    assert (output.status, output.reply) == ("failed", "Traceback")


def test_wrong_secret_pauses_without_being_quoted(ask):
    with pytest.raises(JudgeUnavailable, match="denied access") as raised:
        ask(secrets={"Authorization": "Bearer stale"})
    assert "stale" not in str(raised.value)


def test_redirect_is_not_followed(ask, stand_in):
    with pytest.raises(JudgeUnavailable, match="redirects"):
        ask(Response(307, "", {"location": stand_in.url}))
    assert not stand_in.requests


def test_dead_service_pauses(ask, rag):
    rag.respond = lambda _: DROP
    with pytest.raises(JudgeUnavailable, match="cannot be reached"):
        ask()


@pytest.mark.parametrize(
    ("field", "changes"),
    [
        ("url", {"url": "localhost:8000"}),
        ("url", {"url": "http://me:pw@localhost/ask"}),
        ("url", {"url": "http://localhost/ask?api_key=1"}),
        ("headers", {"headers": {"X Team": "a"}}),
        ("headers", {"headers": {"X-Team": "a\nb"}}),
        ("headers", {"headers": {"Authorization": "Bearer a"}}),
        ("headers", {"headers": {"x-key": "a"}, "secret_headers": ["X-Key"]}),
        ("body", {"body": '{"q": {{prompt}},}'}),
        ("body", {"body": '{"q": {{question}}}'}),
        ("body", {"body": '{"q": "Hi"}'}),
        ("paths", {"answer_path": "a[."}),
        ("paths", {"answer_path": ""}),
    ],
)
def test_problem_is_tied_to_its_field(field, changes):
    sound = Service(url="http://localhost/ask?index=a", answer_path="answer")
    system = System(name="Ours", kind="service", service=sound.replace(**changes))
    assert list(problems(system)) == [field]
