import pytest
from botocore.validate import validate_parameters

from ragjudge_core.providers import pacing
from ragjudge_core.records import Generator, Sample, Turn
from ragjudge_core.systems import generate
from tests.support.dialects import BEDROCK, DIALECTS, PROMPT, converse, model_at, rating
from tests.support.stand_in import error

pytestmark = pytest.mark.parametrize("dialect", DIALECTS, ids=lambda dialect: dialect.provider)


def ask(chat, history=(), **settings):
    generator = Generator(connection=chat.connection, **settings)
    return generate(chat, generator, Sample(row=1, query="Now?", history=list(history)), "Now?")


def temperature(request):
    return request.body.get("inferenceConfig", request.body).get("temperature")


def test_history_goes_as_alternating_turns_with_the_models_own_settings(stand_in, dialect):
    stand_in.script = [dialect.reply("Yes.")]
    history = [Turn(query="One?"), Turn(query="Two?", answer="Both."), Turn(query="3?", answer=" ")]
    output = ask(model_at(stand_in, dialect.provider), history, temperature=0.7, most_tokens=50)
    (request,) = stand_in.requests
    said = [
        (each["role"], each["content"][0]["text"] if dialect is BEDROCK else each["content"])
        for each in request.body["messages"]
    ]
    assert said == [("user", "One?\n\nTwo?"), ("assistant", "Both."), ("user", "3?\n\nNow?")]
    assert (temperature(request), dialect.room(request.body)) == (0.7, 50)
    assert (output.answer, output.calls, output.input_tokens) == ("Yes.", 1, 100)
    assert output.seconds > 0 and output.reply is None
    if dialect is BEDROCK:
        validate_parameters(request.body | {"modelId": "m"}, converse().input_shape)


def test_cut_off_reply_stands_and_a_judge_keeps_its_temperature(stand_in, dialect):
    stand_in.script = [dialect.reply("It is", dialect.cut_off), dialect.reply()]
    chat = model_at(stand_in, dialect.provider)
    assert ask(chat).answer == "It is"
    assert chat.ask(PROMPT, rating).result == "Good"
    assert [temperature(request) for request in stand_in.requests] == [None, 0]


@pytest.mark.parametrize("complaint", ["temperature is not supported", "max_tokens is too large"])
def test_chosen_setting_is_never_dropped(stand_in, dialect, complaint):
    stand_in.respond = lambda _: dialect.error(400, complaint)
    output = ask(model_at(stand_in, dialect.provider), temperature=0.5, most_tokens=9000)
    assert (output.status, len(stand_in.requests)) == ("failed", 1)
    assert complaint in output.reason and "judge" not in output.reason


def test_seconds_leave_out_the_wait(stand_in, dialect, monkeypatch):
    clock, real = [0], pacing.time.monotonic
    monkeypatch.setattr(pacing.time, "monotonic", lambda: real() + clock[0])

    def slow_fault_then_reply(_):
        if clock[0]:
            return dialect.reply("Yes.")
        clock[0] = 200
        return error(500)

    stand_in.respond = slow_fault_then_reply
    assert ask(model_at(stand_in, dialect.provider)).seconds < 200
