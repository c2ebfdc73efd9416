"""Amazon Bedrock's Converse API."""

import json
from typing import Any
from urllib.parse import quote

from ragjudge_core.providers.parameters import Parameters
from ragjudge_core.providers.prompts import Ending, Prompt, Reply
from ragjudge_core.records import Connection

INPUTS = ("inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")
ENDINGS: dict[str, Ending] = {
    "max_tokens": "cut_off",
    "model_context_window_exceeded": "overflow",
    "guardrail_intervened": "filtered",
    "content_filtered": "filtered",
    "malformed_model_output": "garbled",
    "malformed_tool_use": "garbled",
}


def url(connection: Connection) -> str:
    return f"{connection.base_url}/model/{quote(connection.model, safe='')}/converse"


def headers(connection: Connection, key: str | None) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"} if key else {}


def body(connection: Connection, prompt: Prompt, parameters: Parameters) -> dict[str, Any]:
    request: dict[str, Any] = {
        "messages": [{"role": role, "content": [{"text": text}]} for role, text in prompt.messages],
        "inferenceConfig": {"maxTokens": parameters.room},
    }
    if prompt.system:
        request["system"] = [{"text": prompt.system}]
    if parameters.has("temperature"):
        request["inferenceConfig"]["temperature"] = parameters.temperature
    if parameters.format(prompt) == "JSON schema":
        structure = {"jsonSchema": {"name": "verdict", "schema": json.dumps(prompt.schema)}}
        request["outputConfig"] = {"textFormat": {"type": "json_schema", "structure": structure}}
    return request


def reply(response: Any) -> Reply:
    usage = response.get("usage") or {}
    return Reply(
        "".join(block.get("text", "") for block in response["output"]["message"]["content"]),
        ENDINGS.get(response.get("stopReason"), "complete"),
        sum(int(usage.get(name) or 0) for name in INPUTS),
        int(usage.get("outputTokens") or 0),
    )
