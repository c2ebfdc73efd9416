import json

import pytest

from ragjudge_core.providers.chat import ChatModel
from tests.support.dialects import KEY, OPENAI, PROMPT, connection_to, model_at, rating
from tests.support.stand_in import error


def rejecting(dialect, word, message):
    def respond(request):
        sent = word in json.dumps(request.body)
        return dialect.error(400, message) if sent else dialect.reply()

    return respond


def test_rejected_temperature_is_dropped_recorded_and_remembered(stand_in, dialect):
    stand_in.respond = rejecting(dialect, "temperature", "`temperature` is deprecated here.")
    model = model_at(stand_in, dialect.provider)
    for exchange in (model.ask(PROMPT, rating), model.ask(PROMPT, rating)):
        assert (exchange.result, exchange.settings) == ("Good", "JSON schema, default temperature")
    assert len(stand_in.requests) == 3


def test_format_steps_down_to_plain_text_that_describes_the_schema(stand_in, dialect):
    field = {"openai": "response_format", "anthropic": "output_config", "bedrock": "outputConfig"}
    word = field[dialect.provider]
    stand_in.respond = rejecting(dialect, word, f"This model does not support {word}.")
    exchange = model_at(stand_in, dialect.provider).ask(PROMPT, rating)
    assert (exchange.result, exchange.settings) == ("Good", "plain text, temperature 0")
    assert len(stand_in.requests) == (3 if dialect is OPENAI else 2)
    assert "Good" in str(stand_in.requests[-1].prompt)


def test_json_mode_comes_before_plain_text_and_its_prompt_says_json(stand_in):
    stand_in.respond = rejecting(OPENAI, "json_schema", "json_schema is not supported.")
    assert model_at(stand_in, "openai").ask(PROMPT, rating).settings == "JSON mode, temperature 0"
    assert stand_in.requests[-1].body["response_format"] == {"type": "json_object"}
    assert "JSON" in stand_in.requests[-1].prompt


@pytest.mark.parametrize(
    ("provider", "first", "then"),
    [
        ("openai", "max_tokens", "max_completion_tokens"),
        ("azure", "max_completion_tokens", "max_tokens"),
    ],
)
def test_output_limit_takes_its_other_name(stand_in, provider, first, then):
    stand_in.script = [error(400, "Unsupported parameter.", param=first), OPENAI.reply()]
    assert model_at(stand_in, provider).ask(PROMPT, rating).result == "Good"
    limits = [[name for name in each.body if name.startswith("max")] for each in stand_in.requests]
    assert limits == [[first], [then]]


def test_output_limit_above_the_models_is_lowered(stand_in, dialect):
    stand_in.script = [dialect.error(400, "max_tokens: 2048 > 1024, the most for this model")]
    assert model_at(stand_in, dialect.provider).ask(PROMPT, rating).result == "Good"
    assert dialect.room(stand_in.requests[-1].body) == 1024


def test_rejected_system_prompt_moves_into_the_question(stand_in, dialect):
    stand_in.respond = rejecting(dialect, '"system"', "This model doesn't support system messages.")
    assert model_at(stand_in, dialect.provider).ask(PROMPT, rating).result == "Good"
    assert PROMPT.system in str(stand_in.requests[-1].prompt)


def test_openrouter_keeps_the_temperature_when_the_format_was_at_fault(stand_in):
    nameless = error(404, "No endpoints found that can handle the requested parameters.")
    stand_in.respond = lambda request: nameless if request.schema else OPENAI.reply()
    exchange = model_at(stand_in, "openrouter").ask(PROMPT, rating)
    assert exchange.settings == "JSON mode, temperature 0"
    last = stand_in.requests[-1].body
    assert last["provider"] == {"require_parameters": True}
    assert last["plugins"] == [{"id": "context-compression", "enabled": False}]


def test_rejection_that_nothing_cures_fails_one_score_and_teaches_nothing(stand_in, dialect):
    stand_in.script = [dialect.error(400, "Bad temperature.")] * 2
    model = model_at(stand_in, dialect.provider)
    assert "Bad temperature." in model.ask(PROMPT, rating).failure
    assert model.ask(PROMPT, rating).settings == "JSON schema, temperature 0"


@pytest.mark.parametrize(
    "message",
    [
        "The specified schema produces a constraint that has too many states for serving.",
        "Request contains an invalid argument.",
    ],
)
def test_schema_that_gemini_cannot_take_steps_down(stand_in, message):
    stand_in.respond = rejecting(OPENAI, "json_schema", message)
    assert model_at(stand_in, "gemini").ask(PROMPT, rating).settings == "JSON mode, temperature 0"


@pytest.mark.parametrize(
    ("provider", "model", "sent"),
    [("azure", "ours", True), ("openrouter", "openai/gpt-5.6-sol", True), ("openai", "m", False)],
)
def test_cache_writes_that_cost_extra_are_turned_off(stand_in, provider, model, sent):
    stand_in.respond = rejecting(OPENAI, "explicit", "prompt_cache_options is not supported.")
    judge = ChatModel(connection_to(stand_in, provider).replace(model=model), KEY)
    assert [judge.ask(PROMPT, rating).result for _ in range(2)] == ["Good"] * 2
    options = [request.body.get("prompt_cache_options") for request in stand_in.requests]
    assert options == [{"mode": "explicit"}] * sent + [None, None]


def test_error_that_asks_for_more_room_gets_it_and_the_limit_stays(stand_in):
    full = "Could not finish the message because max_tokens or model output limit was reached."
    stand_in.respond = lambda r: error(400, full) if OPENAI.room(r.body) < 9000 else OPENAI.reply()
    assert model_at(stand_in, "openai").ask(PROMPT, rating).result == "Good"
    assert [request.body["max_tokens"] for request in stand_in.requests] == [2048, 8192, 32768]
