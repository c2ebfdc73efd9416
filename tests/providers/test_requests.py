"""What goes out, held against each provider's own description of its API."""

import hashlib
import hmac
import json
import sys
from urllib.parse import quote

import boto3
import pytest
from anthropic.types import message_create_params
from botocore.validate import validate_parameters
from openai.types.chat import completion_create_params
from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from ragjudge_core.errors import JudgeUnavailable
from ragjudge_core.providers.chat import ChatModel
from ragjudge_core.providers.prompts import Exchange, Parameters
from tests.support.dialects import (
    ANTHROPIC,
    BEDROCK,
    KEY,
    OPENAI,
    PROMPT,
    SCHEMA,
    connection_to,
    converse,
    model_at,
    rating,
)

CONCESSIONS = [(), ("schema", "limit_name"), ("schema", "json_mode", "temperature", "system")]
ARN = "arn:aws:bedrock:eu-west-1:123456789012:inference-profile/eu.amazon.nova-pro-v1:0"
SECRET, TOKEN = "dummy-secret", "dummy-session-token"


def sent(stand_in, dialect, without):
    stand_in.script = [dialect.reply()]
    model = model_at(stand_in, dialect.provider)
    model._send(PROMPT, Parameters(frozenset(without)), Exchange())
    return stand_in.requests[-1].body


def known_part(body, sdk_type):
    """Validation drops the fields that the type lacks, and checks lists only as they are read."""
    adapter = TypeAdapter(sdk_type)
    return to_jsonable_python(adapter.validate_python(body))


@pytest.mark.parametrize("without", CONCESSIONS)
def test_openai_request_fits_the_sdks_type(stand_in, without):
    body = sent(stand_in, OPENAI, without)
    assert known_part(body, completion_create_params.CompletionCreateParamsNonStreaming) == body


@pytest.mark.parametrize("without", CONCESSIONS)
def test_anthropic_request_fits_the_sdks_type(stand_in, without):
    body = sent(stand_in, ANTHROPIC, without)
    # The SDK describes a later API version, which has no temperature.
    assert stand_in.requests[0].headers["anthropic-version"] == "2023-06-01"
    assert body.pop("temperature", None) == (None if "temperature" in without else 0)
    assert known_part(body, message_create_params.MessageCreateParamsNonStreaming) == body


@pytest.mark.parametrize("without", CONCESSIONS)
def test_bedrock_request_fits_the_service_model(stand_in, without):
    validate_parameters(sent(stand_in, BEDROCK, without) | {"modelId": "m"}, converse().input_shape)


def test_json_is_asked_for_without_tools_or_prefill(stand_in, dialect):
    body = sent(stand_in, dialect, ())
    assert body["messages"][-1]["role"] == "user"
    assert not {"tools", "tool_choice", "toolConfig", "thinking"} & set(body)
    assert json.dumps(SCHEMA) in json.dumps(body).replace('\\"', '"')


BEARER = ("authorization", f"Bearer {KEY}")
DEPLOYMENT = "/openai/deployments/d/chat/completions"


@pytest.mark.parametrize(
    ("provider", "pasted", "path", "header"),
    [
        ("openai", "/v1/chat/completions", "/v1/chat/completions", BEARER),
        ("azure", "/", "/openai/v1/chat/completions", ("api-key", KEY)),
        ("azure", f"{DEPLOYMENT}?api-version=1", f"{DEPLOYMENT}?api-version=1", ("api-key", KEY)),
        ("azure", DEPLOYMENT, f"{DEPLOYMENT}?api-version=2024-10-21", ("api-key", KEY)),
        ("anthropic", "/v1", "/v1/messages", ("x-api-key", KEY)),
        ("bedrock", "", "/model/m/converse", BEARER),
        ("gemini", "/v1beta", "/v1beta/openai/chat/completions", BEARER),
        ("openrouter", "", "/api/v1/chat/completions", BEARER),
        ("ollama", "/api/chat", "/v1/chat/completions", BEARER),
        ("vllm", "", "/v1/chat/completions", BEARER),
    ],
)
def test_each_provider_gets_its_path_and_its_header(stand_in, provider, pasted, path, header):
    stand_in.script = [{"anthropic": ANTHROPIC, "bedrock": BEDROCK}.get(provider, OPENAI).reply()]
    assert model_at(stand_in, provider, path=pasted).ask(PROMPT, rating).result == "Good"
    (request,) = stand_in.requests
    assert request.path == path
    assert [pair for pair in request.headers.items() if KEY in pair[1]] == [header]


@pytest.fixture
def aws(monkeypatch, tmp_path, stand_in):
    for name, value in {
        "AWS_ACCESS_KEY_ID": "DUMMYID",
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_SESSION_TOKEN": TOKEN,
        "AWS_REGION": "eu-west-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": str(tmp_path / "none"),
        "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "none"),
    }.items():
        monkeypatch.setenv(name, value)
    stand_in.respond = lambda _: BEDROCK.reply()


def authorization_for(request):
    """Signature Version 4, worked out from what arrived, as the service would."""

    def digest(text):
        return hashlib.sha256(text.encode()).hexdigest()

    names, time = ["host", "x-amz-date", "x-amz-security-token"], request.headers["x-amz-date"]
    headers = "".join(f"{name}:{request.headers[name]}\n" for name in names)
    signed, scope = ";".join(names), f"{time[:8]}/eu-west-1/bedrock/aws4_request"
    canonical = ["POST", quote(request.path), "", headers, signed, digest(json.dumps(request.body))]
    statement = "\n".join(["AWS4-HMAC-SHA256", time, scope, digest("\n".join(canonical))])
    key = f"AWS4{SECRET}".encode()
    for part in [*scope.split("/"), statement]:
        key = hmac.digest(key, part.encode(), "sha256")
    credential = f"Credential=DUMMYID/{scope}"
    return f"AWS4-HMAC-SHA256 {credential}, SignedHeaders={signed}, Signature={key.hex()}"


def test_signed_request_is_the_one_that_boto3_sends(stand_in, aws):
    model = model_at(stand_in, "bedrock", key=None, model=ARN)
    assert model.ask(PROMPT, rating).result == "Good"
    client = boto3.Session().client(
        "bedrock-runtime", "eu-west-1", endpoint_url=model.connection.base_url
    )
    client.converse(modelId=ARN, **stand_in.requests[0].body)
    ours, theirs = stand_in.requests
    assert (ours.path, ours.body) == (theirs.path, theirs.body)
    assert ours.headers["authorization"] == authorization_for(ours)


def test_bedrock_key_wins_over_aws_credentials(stand_in, aws):
    model_at(stand_in, "bedrock").ask(PROMPT, rating)
    assert stand_in.requests[0].headers["authorization"] == f"Bearer {KEY}"


def test_aws_credentials_do_not_go_to_an_address_saved_on_a_page(stand_in, aws):
    saved = connection_to(stand_in, "bedrock").replace(id="saved")
    ChatModel(saved, None).ask(PROMPT, rating)
    assert not {"authorization", "x-amz-security-token"} & set(stand_in.requests[0].headers)


def test_session_token_that_an_error_quotes_is_hidden(stand_in, aws):
    stand_in.script = [BEDROCK.error(403, f"It should have been x-amz-security-token:{TOKEN}")] * 2
    with pytest.raises(JudgeUnavailable, match=r"token:\[key\]"):
        model_at(stand_in, "bedrock", key=None).ask(PROMPT, rating)


def test_unknown_aws_profile_is_named(stand_in, aws, monkeypatch):
    monkeypatch.setenv("AWS_PROFILE", "misspelt")
    with pytest.raises(JudgeUnavailable, match="misspelt"):
        model_at(stand_in, "bedrock", key=None)


def test_signing_without_the_extra_says_how_to_install_it(stand_in, aws, monkeypatch):
    monkeypatch.setitem(sys.modules, "botocore.session", None)
    with pytest.raises(JudgeUnavailable, match="aws extra"):
        model_at(stand_in, "bedrock", key=None)
