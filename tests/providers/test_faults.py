import threading
import time
from email.utils import formatdate

import pytest

from ragjudge_core.errors import Cancelled, JudgeUnavailable
from ragjudge_core.providers.chat import PING, ChatModel
from ragjudge_core.providers.http import retry_after
from ragjudge_core.providers.pacing import CallPolicy
from tests.support.dialects import (
    ANTHROPIC,
    BEDROCK,
    KEY,
    OPENAI,
    PROMPT,
    connection_to,
    model_at,
    rating,
)
from tests.support.stand_in import DROP, Response, StandIn, error


def gemini_quota(quota, delay="0.001s"):
    details = [{"violations": [{"quotaId": quota}]}, {"retryDelay": delay}]
    spent = error(429, "You exceeded your quota.", details=details)
    return Response(429, [spent.body])


@pytest.mark.parametrize(
    ("dialect", "response"),
    [
        (OPENAI, error(429, "Rate limit reached for tokens per min.", code="rate_limit_exceeded")),
        (OPENAI, gemini_quota("GenerateRequestsPerMinutePerProject")),
        (ANTHROPIC, ANTHROPIC.error(429, "This would exceed your rate limit.")),
        (BEDROCK, BEDROCK.error(429, "Too many tokens, please wait before trying again.")),
    ],
    indirect=["dialect"],
)
def test_throttling_is_outlasted(stand_in, dialect, response):
    stand_in.script = [response] * 7
    assert model_at(stand_in, dialect.provider).ask(PROMPT, rating).result == "Good"


@pytest.mark.parametrize("status", [408, 500, 503, 529])
def test_passing_faults_are_retried(stand_in, dialect, status):
    stand_in.script = [dialect.error(status, "Busy."), DROP, Response(502, "<html>")]
    assert model_at(stand_in, dialect.provider).ask(PROMPT, rating).result == "Good"


@pytest.mark.parametrize(
    ("provider", "response", "cause"),
    [
        ("openai", error(429, type="insufficient_quota"), "spent"),
        ("openai", error(429, code="credit_balance_exhausted"), "spent"),
        ("openai", error(429, code="project_spend_limit_exceeded"), "spent"),
        ("gemini", gemini_quota("GenerateRequestsPerDayPerProject"), "spent"),
        ("gemini", error(429, "Your prepayment credits are depleted."), "spent"),
        ("gemini", error(429, "Your project has exceeded its monthly spending cap."), "spent"),
        ("openrouter", error(402), "spent"),
        ("openrouter", error(200, code=402), "spent"),
        ("anthropic", error(429, details={"error_code": "enforced_spend_limit_reached"}), "spent"),
        ("anthropic", ANTHROPIC.error(400, "You have reached your API usage limits."), "spent"),
        ("bedrock", BEDROCK.error(429, "Too many tokens per day, please wait."), "spent"),
        ("openai", error(429, headers={"retry-after": 3600}), "too long to wait"),
        ("gemini", gemini_quota("RequestsPerMinute", "3600s"), "too long to wait"),
        ("anthropic", ANTHROPIC.error(401, "invalid x-api-key"), "ANTHROPIC_API_KEY"),
        ("gemini", error(400, "API key not valid."), "GEMINI_API_KEY"),
        ("azure", error(404, code="DeploymentNotFound"), "does not serve"),
        ("bedrock", BEDROCK.error(400, "on-demand throughput isn't supported"), "does not serve"),
    ],
)
def test_fault_that_every_row_would_meet_pauses_at_once(stand_in, provider, response, cause):
    stand_in.respond = lambda _: response
    with pytest.raises(JudgeUnavailable, match=cause):
        model_at(stand_in, provider).ask(PROMPT, rating)
    assert len(stand_in.requests) == 1


def test_denial_fails_one_score_unless_a_trivial_prompt_is_denied_too(stand_in, dialect):
    stand_in.script = [dialect.error(403, "Blocked.")] * 3
    stand_in.script.insert(1, dialect.reply())
    model = model_at(stand_in, dialect.provider)
    assert "turns this row away (HTTP 403: Blocked.)" in model.ask(PROMPT, rating).failure
    with pytest.raises(JudgeUnavailable, match=r"denied access.*Check the key"):
        model.ask(PROMPT, rating)


QUOTED_ROW = {"flagged_input": 'My "credit balance" shows an invalid API key.'}


@pytest.mark.parametrize(
    ("provider", "response", "cause"),
    [
        ("openai", error(400, code="context_length_exceeded"), "too long"),
        ("openai", Response(413, "<html>"), "too long"),
        ("vllm", error(400, "The input is longer than the model's context length."), "too long"),
        ("gemini", error(400, "It exceeds the maximum number of tokens allowed."), "too long"),
        ("anthropic", ANTHROPIC.error(400, "prompt is too long: 300000 tokens"), "too long"),
        ("bedrock", BEDROCK.error(400, "Too many input tokens."), "too long"),
        ("openai", error(429, "Request too large for m."), "larger than the account's limit"),
        ("azure", error(400, code="content_filter"), "content filter"),
        ("openrouter", error(403, "Flagged by moderation.", metadata=QUOTED_ROW), "content filter"),
    ],
)
def test_fault_of_one_row_fails_that_score_at_once(stand_in, provider, response, cause):
    stand_in.respond = lambda _: response
    exchange = model_at(stand_in, provider).ask(PROMPT, rating)
    assert (exchange.result, len(stand_in.requests)) == (None, 1)
    assert cause in exchange.failure


def test_prompt_that_fits_with_less_room_is_sent_whole(stand_in):
    complaint = "The maximum context length is 4096 tokens (3000 in the messages, 2048 more)."
    stand_in.script = [error(400, complaint), OPENAI.reply()]
    assert model_at(stand_in, "vllm").ask(PROMPT, rating).result == "Good"
    last = stand_in.requests[-1]
    assert (last.body["max_tokens"], last.prompt) == (1096, PROMPT.user)


def test_row_that_breaks_the_server_is_told_from_a_server_that_is_down(stand_in, dialect):
    crash, model = dialect.error(500, "Crashed."), model_at(stand_in, dialect.provider)
    stand_in.respond = lambda r: dialect.reply("OK") if PING.user in str(r.prompt) else crash
    assert "keeps failing on this row" in model.ask(PROMPT, rating).failure
    stand_in.respond = lambda _: crash
    with pytest.raises(JudgeUnavailable, match="Crashed"):
        model.ask(PROMPT, rating)


def test_stop_ends_a_long_wait(stand_in):
    cancelled = threading.Event()
    stand_in.respond = lambda _: cancelled.set() or error(429, headers={"retry-after": 600})
    with pytest.raises(Cancelled):
        ChatModel(connection_to(stand_in, "openai"), KEY, CallPolicy(cancelled, patience=900)).ask(
            PROMPT, rating
        )


def test_redirect_is_not_followed(stand_in):
    with StandIn() as elsewhere, pytest.raises(JudgeUnavailable, match="redirects"):
        stand_in.script = [Response(307, "", {"location": elsewhere.url})]
        model_at(stand_in, "anthropic").ask(PROMPT, rating)
    assert not elsewhere.requests


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after-ms": "250", "retry-after": "9"}, 0.25),
        ({"retry-after": "1.5"}, 1.5),
        ({"x-ratelimit-remaining-tokens": "0", "x-ratelimit-reset-tokens": "2s500ms"}, 2.5),
        *(({"retry-after": nonsense}, None) for nonsense in ("-1", "nan", "inf", "soon", "")),
    ],
)
def test_wait_is_read_from_the_headers(headers, seconds):
    assert retry_after(headers) == seconds


def test_wait_may_be_a_date():
    date = formatdate(time.time() + 1000, usegmt=True)
    assert retry_after({"retry-after": date}) == pytest.approx(1000, abs=30)
