"""Anthropic's Messages API."""

from typing import Any

from ragjudge_core.providers.parameters import Parameters
from ragjudge_core.providers.prompts import Ending, Prompt, Reply
from ragjudge_core.records import Connection

VERSION = "2023-06-01"  # The later one takes no temperature from any model.
INPUTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
ENDINGS: dict[str, Ending] = {
    "max_tokens": "cut_off",
    "model_context_window_exceeded": "overflow",
    "refusal": "refused",
    "schema_enforcement_failed": "garbled",
}


def url(connection: Connection) -> str:
    return f"{connection.base_url}/v1/messages"


def headers(connection: Connection, key: str | None) -> dict[str, str]:
    return {"anthropic-version": VERSION} | ({"x-api-key": key} if key else {})


def body(connection: Connection, prompt: Prompt, parameters: Parameters) -> dict[str, Any]:
    request: dict[str, Any] = {
        "model": connection.model,
        "max_tokens": parameters.room,
        "messages": [{"role": role, "content": text} for role, text in prompt.messages],
    }
    if prompt.system:
        request["system"] = prompt.system
    if parameters.has("temperature"):
        request["temperature"] = parameters.temperature
    if parameters.format(prompt) == "JSON schema":
        request["output_config"] = {"format": {"type": "json_schema", "schema": prompt.schema}}
    return request


def reply(response: Any) -> Reply:
    usage = response.get("usage") or {}
    return Reply(
        "".join(block["text"] for block in response["content"] if block["type"] == "text"),
        ENDINGS.get(response.get("stop_reason"), "complete"),
        sum(int(usage.get(name) or 0) for name in INPUTS),
        int(usage.get("output_tokens") or 0),
    )
