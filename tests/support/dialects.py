"""Each provider's way of talking, for the stand-in. Replies are checked against its SDK's types."""

import json
from functools import cache
from uuid import uuid4

from anthropic.types import Message
from botocore.session import Session
from botocore.validate import validate_parameters
from openai.types.chat import ChatCompletion

from ragjudge_core.errors import JudgeFailed
from ragjudge_core.providers import addresses
from ragjudge_core.providers.chat import ChatModel
from ragjudge_core.providers.prompts import Prompt
from ragjudge_core.records import Connection
from tests.support.stand_in import Response, error

KEY = "sk-secret-0123456789"
SCHEMA = {
    "type": "object",
    "properties": {"rating": {"type": "string", "enum": ["Bad", "Good"]}},
    "required": ["rating"],
    "additionalProperties": False,
}
PROMPT = Prompt("You are a judge.", "Rate this: 回答.", SCHEMA)
VERDICT = '{"rating": "Good"}'
THOUGHT = 'Perhaps {"rating": "Bad"}.'


def connection_to(stand_in, provider, path="", model="m"):
    """Its name is new, so that nothing learnt in another test applies."""
    url = addresses.checked(provider, stand_in.url.removesuffix("/v1") + path)
    return Connection(name=uuid4().hex, provider=provider, base_url=url, model=model)


def model_at(stand_in, provider, key=KEY, **options):
    return ChatModel(connection_to(stand_in, provider, **options), key)


def rating(text):
    try:
        return json.loads(text)["rating"]
    except ValueError:
        raise JudgeFailed("The reply is not JSON.") from None


@cache
def converse():
    return Session().get_service_model("bedrock-runtime").operation_model("Converse")


# Each reply has hidden reasoning, 100 tokens in (30 of them cached) and `written` tokens out.


class OpenAI:
    provider, cut_off = "openai", "length"

    def reply(self, text=VERDICT, ending="stop", written=20, **fields):
        message = {"role": "assistant", "content": text, "reasoning_content": THOUGHT, **fields}
        usage = {"prompt_tokens": 100, "completion_tokens": written, "total_tokens": 100 + written}
        body = {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 1,
            "model": "m",
            "choices": [{"index": 0, "message": message, "finish_reason": ending}],
            "usage": usage | {"prompt_tokens_details": {"cached_tokens": 30}},
        }
        ChatCompletion.model_validate(body)
        return Response(200, body)

    def error(self, status, message):
        return error(status, message)

    def room(self, body):
        return body.get("max_tokens") or body["max_completion_tokens"]


class Anthropic:
    provider, cut_off = "anthropic", "max_tokens"

    def reply(self, text=VERDICT, ending="end_turn", written=20):
        blocks = [{"type": "thinking", "thinking": THOUGHT, "signature": "s"}]
        blocks += [{"type": "text", "text": part} for part in (text[:5], text[5:]) if part]
        cached = {"cache_read_input_tokens": 20, "cache_creation_input_tokens": 10}
        body = {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": "m",
            "content": blocks,
            "stop_reason": ending,
            "usage": {"input_tokens": 70, "output_tokens": written, **cached},
        }
        Message.model_validate(body)
        return Response(200, body)

    def error(self, status, message):
        return Response(status, {"type": "error", "error": {"type": "error", "message": message}})

    def room(self, body):
        return body["max_tokens"]


class Bedrock:
    provider, cut_off = "bedrock", "max_tokens"

    def reply(self, text=VERDICT, ending="end_turn", written=20):
        blocks = [{"reasoningContent": {"reasoningText": {"text": THOUGHT}}}]
        blocks += [{"text": text}] if text else []
        usage = {"inputTokens": 70, "outputTokens": written, "totalTokens": 100 + written}
        body = {
            "output": {"message": {"role": "assistant", "content": blocks}},
            "stopReason": ending,
            "usage": usage | {"cacheReadInputTokens": 20, "cacheWriteInputTokens": 10},
            "metrics": {"latencyMs": 5},
        }
        validate_parameters(body, converse().output_shape)
        assert ending in converse().output_shape.members["stopReason"].enum
        return Response(200, body)

    def error(self, status, message):
        return Response(status, {"message": message})

    def room(self, body):
        return body["inferenceConfig"]["maxTokens"]


DIALECTS = OPENAI, ANTHROPIC, BEDROCK = OpenAI(), Anthropic(), Bedrock()
