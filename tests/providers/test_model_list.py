import threading

import pytest
from botocore.session import Session

from ragjudge_core.errors import UserError
from ragjudge_core.providers import dialects
from ragjudge_core.records import Connection
from tests.support.dialects import KEY, connection_to
from tests.support.stand_in import DROP, Response, StandIn, error

LIST = Response(200, {"data": [{"id": "models/b"}, {"id": "a"}]})


@pytest.mark.parametrize(
    ("provider", "path", "header", "last"),
    [
        ("openai", "/v1/models", "authorization", "models/b"),
        ("gemini", "/v1beta/openai/models", "authorization", "b"),
        ("anthropic", "/v1/models?limit=1000", "x-api-key", "models/b"),
    ],
)
def test_each_dialect_lists_its_models(workspace, stand_in, provider, path, header, last):
    stand_in.script = [LIST]
    assert workspace.connections.models(connection_to(stand_in, provider), KEY) == ["a", last]
    (request,) = stand_in.requests
    assert (request.path, request.headers[header].endswith(KEY)) == (path, True)


def test_bedrock_lists_profiles_and_models_with_signed_requests(workspace, stand_in, monkeypatch):
    draft = connection_to(stand_in, "bedrock")
    monkeypatch.setenv("AWS_ENDPOINT_URL", draft.base_url)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "AKIDUMMY")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    stand_in.script = [
        Response(200, {"inferenceProfileSummaries": [{"inferenceProfileId": "us.p"}]}),
        Response(200, {"modelSummaries": [{"modelId": "m"}]}),
    ]
    assert workspace.connections.models(draft) == ["m", "us.p"]
    service = Session().get_service_model("bedrock")
    names = ("ListInferenceProfiles", "ListFoundationModels")
    for request, name in zip(stand_in.requests, names, strict=True):
        assert request.path.partition("?")[0] == service.operation_model(name).http["requestUri"]
        assert "AKIDUMMY" in request.headers["authorization"]


def test_saved_and_the_servers_keys_go_to_no_other_address(workspace, llm, stand_in, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-from-environment")
    stand_in.script = [LIST]
    workspace.connections.models(llm.connection)
    assert stand_in.requests[0].headers["authorization"] == "Bearer sk-test-key"
    with StandIn() as elsewhere:
        elsewhere.respond = lambda _: LIST
        moved = llm.connection.replace(base_url=elsewhere.url)
        for draft in moved, moved.replace(id=None):
            workspace.connections.models(draft)
            assert workspace.connections.key_source(draft) == "No key"
    assert [request.headers.get("authorization") for request in elsewhere.requests] == [None] * 2


def test_bedrock_key_does_not_go_to_the_address_of_the_list(monkeypatch):
    monkeypatch.setattr(dialects.http, "post", lambda *_, **__: pytest.fail("A request was sent."))
    url = "https://bedrock-runtime.us-east-1.amazonaws.com"
    with pytest.raises(UserError, match="another address"):
        dialects.model_names(Connection(name="", provider="bedrock", base_url=url, model=""), KEY)


@pytest.mark.parametrize(
    ("response", "said"),
    [
        (error(401, f"Bad key {KEY}"), "HTTP 401"),
        (Response(302, "", {"location": "/elsewhere"}), "HTTP 302"),
        (Response(200, "<html>"), "no list of models"),
        (Response(200, {"data": [{"id": 3}]}), "lists no models"),
        (DROP, "cannot be reached"),
        (None, "did not answer"),
    ],
)
def test_failure_is_said_after_one_request(workspace, stand_in, monkeypatch, response, said):
    if response is None:
        monkeypatch.setattr(dialects, "SECONDS_TO_LIST", 0.2)
    given_up = threading.Event()
    stand_in.respond = lambda _: response or (given_up.wait() and DROP)
    with pytest.raises(UserError, match=said) as raised:
        workspace.connections.models(connection_to(stand_in, "openai"), KEY)
    given_up.set()
    assert KEY not in str(raised.value) and len(stand_in.requests) <= 1
