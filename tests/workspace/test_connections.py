import pytest

from ragjudge_core.errors import Invalid, UserError
from ragjudge_core.records import Connection
from tests.support.product import free_port
from tests.support.stand_in import StandIn, completion


def test_key_is_sent_but_stored_only_encrypted(workspace, llm, stand_in, home):
    assert workspace.connections.test(llm.connection).label == "Right"
    assert stand_in.requests[0].headers["authorization"] == "Bearer sk-test-key"
    assert not any(b"sk-test-key" in path.read_bytes() for path in home.glob("*.*"))


def test_blank_key_is_kept_until_the_address_changes(workspace, llm, stand_in):
    workspace.connections.test(workspace.connections.save(llm.connection.replace(model="other")))
    assert "authorization" in stand_in.requests[0].headers
    with StandIn() as elsewhere:
        moved = workspace.connections.save(llm.connection.replace(base_url=elsewhere.url))
        workspace.connections.test(moved)
    assert "authorization" not in elsewhere.requests[0].headers


def test_key_in_the_environment_does_not_go_to_an_address_saved_on_a_page(
    workspace, stand_in, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-from-environment")
    draft = Connection(name="c", provider="openai", base_url=stand_in.url, model="m")
    workspace.connections.test(workspace.connections.save(draft))
    workspace.connections.test(workspace.connections.judge("openai:m", stand_in.url).connection)
    sent = [request.headers.get("authorization") for request in stand_in.requests]
    assert sent == [None, "Bearer sk-from-environment"]


def test_connection_test_fails_on_an_empty_reply(workspace, llm, stand_in):
    stand_in.respond = lambda _: completion("")
    with pytest.raises(UserError):
        workspace.connections.test(llm.connection)


def test_dead_endpoint_is_named(workspace):
    url = f"http://127.0.0.1:{free_port()}/v1"
    with pytest.raises(UserError, match=url):
        workspace.connections.test(workspace.connections.judge("openai:m", url).connection)


@pytest.mark.parametrize(
    "url", ["localhost:8000", "ftp://x", "http://", "http://x:port", "http://u:p@x"]
)
def test_unusable_url_is_refused(workspace, url):
    with pytest.raises(Invalid) as refusal:
        workspace.connections.save(Connection(name="c", provider="openai", base_url=url, model="m"))
    assert list(refusal.value.problems) == ["base_url"]


def test_a_judge_is_found_in_any_letter_case(workspace, llm):
    assert workspace.connections.judge(" Stand-In ") == llm
    assert workspace.connections.judge("EMBEDDED").kind == "embedded"
