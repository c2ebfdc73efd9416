import traceback

import pytest

from ragjudge_core.errors import JudgeUnavailable
from ragjudge_core.providers.presets import PRESETS
from ragjudge_core.records import Connection
from tests.support.dialects import ANTHROPIC, BEDROCK, KEY, OPENAI, PROMPT, model_at, rating

VARIABLES = [
    ("openai", "OPENAI_API_KEY"),
    ("azure", "AZURE_OPENAI_API_KEY"),
    ("anthropic", "ANTHROPIC_API_KEY"),
    ("bedrock", "AWS_BEARER_TOKEN_BEDROCK"),
    ("gemini", "GEMINI_API_KEY"),
    ("gemini", "GOOGLE_API_KEY"),
    ("openrouter", "OPENROUTER_API_KEY"),
    ("ollama", "OLLAMA_API_KEY"),
    ("vllm", "VLLM_API_KEY"),
    ("llamacpp", "LLAMA_API_KEY"),
]


@pytest.mark.parametrize(("provider", "variable"), VARIABLES)
def test_key_in_the_environment_goes_only_where_the_operator_sends_it(
    workspace, stand_in, monkeypatch, provider, variable
):
    dialect = {"anthropic": ANTHROPIC, "bedrock": BEDROCK}.get(provider, OPENAI)
    stand_in.respond = lambda _: dialect.reply('{"justification": "So.", "rating": "Right"}')
    monkeypatch.setenv(variable, f"{KEY}\n")
    from_command = workspace.connections.judge(f"{provider}:m", stand_in.url).connection
    workspace.connections.test(from_command)
    workspace.connections.test(workspace.connections.save(from_command.replace(name="Saved")))
    assert [KEY in str(request.headers) for request in stand_in.requests] == [True, False]


@pytest.mark.parametrize(("provider", "variable"), VARIABLES)
def test_saved_preset_takes_the_key_in_the_environment(workspace, monkeypatch, provider, variable):
    monkeypatch.setenv(variable, KEY)
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", "https://example.invalid/")
    draft = Connection(name="c", provider=provider, base_url="", model="m")
    saved = workspace.connections.save(draft)
    assert workspace.connections.key_source(saved) == f"Key from {variable}"


@pytest.mark.parametrize(
    ("provider", "variable", "value", "url"),
    [
        ("ollama", "OLLAMA_HOST", "box", "http://box:11434/v1"),
        ("ollama", "OLLAMA_HOST", "box:99", "http://box:99/v1"),
        ("openai", "OPENAI_BASE_URL", "http://box/v1/", "http://box/v1"),
        ("bedrock", "AWS_REGION", "eu-west-1", "https://bedrock-runtime.eu-west-1.amazonaws.com"),
    ],
)
def test_address_comes_from_the_environment(monkeypatch, provider, variable, value, url):
    monkeypatch.setenv(variable, value)
    assert PRESETS[provider].base_url == url


@pytest.mark.parametrize("status", [200, 400, 401, 402, 403, 404, 413, 429, 500])
def test_key_that_a_server_quotes_is_never_shown(stand_in, dialect, status):
    response = dialect.error(status, f"Trouble with {KEY}.")
    response.headers = {"retry-after": 3600} if status == 429 else {}
    stand_in.respond = lambda _: response
    try:
        exchange = model_at(stand_in, dialect.provider).ask(PROMPT, rating)
        shown = repr(exchange)
        assert exchange.failure
    except JudgeUnavailable as fault:
        shown = "".join(traceback.format_exception(fault))
    assert KEY not in shown


def test_key_in_a_reply_is_hidden(stand_in, dialect):
    stand_in.script = [dialect.reply(f"It is {KEY}.")]
    assert model_at(stand_in, dialect.provider).ask(PROMPT, str).result == "It is [key]."


@pytest.mark.parametrize("key", [f"{KEY}\nmore", f"“{KEY}”"])
def test_key_that_cannot_be_sent_is_refused_without_being_shown(stand_in, key):
    with pytest.raises(JudgeUnavailable, match="OPENAI_API_KEY") as refusal:
        model_at(stand_in, "openai", key)
    assert KEY not in str(refusal.value)
