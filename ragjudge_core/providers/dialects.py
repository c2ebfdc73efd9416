"""The APIs of OpenAI, Anthropic and Bedrock: their addresses, keys, requests and replies."""

import json
import re
from abc import ABC, abstractmethod
from typing import Any
from urllib.parse import quote

from ragjudge_core.errors import JudgeFailed, JudgeUnavailable, needs_extra
from ragjudge_core.providers import http, network
from ragjudge_core.providers.addresses import AWS_REGION, BEDROCK_HOST
from ragjudge_core.providers.presets import PRESETS, from_environment, signs
from ragjudge_core.providers.prompts import Ending, Feature, Parameters, Prompt, Reply
from ragjudge_core.records import Connection

SECONDS_TO_LIST = 5
AZURE_VERSION = "api-version=2024-10-21"
ANTHROPIC_VERSION = "2023-06-01"  # The later one takes no temperature from any model.
USE_A_KEY = ", or use a Bedrock API key, on the Connections page or in AWS_BEARER_TOKEN_BEDROCK"
# From GPT-5.6, a long prompt is cached unasked, for a quarter more than its price.
CACHE_FEE = re.compile(r"gpt-(5\.[6-9]|5\.\d\d|[6-9])")
# No reason for a reply to end means one thing in one API and another in the next.
ENDINGS: dict[str, Ending] = {
    "length": "cut_off",
    "max_tokens": "cut_off",
    "model_context_window_exceeded": "overflow",
    "refusal": "refused",
    "content_filter": "filtered",
    "content_filtered": "filtered",
    "guardrail_intervened": "filtered",
    "error": "garbled",
    "schema_enforcement_failed": "garbled",
    "malformed_model_output": "garbled",
    "malformed_tool_use": "garbled",
}


class Dialect(ABC):
    lacks: frozenset[Feature] = frozenset(["json_mode"])

    def __init__(self, connection: Connection, key: str | None) -> None:
        if key and not (key.isascii() and key.isprintable()):
            variable = PRESETS[connection.provider].key_variable
            raise JudgeUnavailable(f"The key holds characters that no key has. Check {variable}.")
        self.connection, self.key = connection, key
        self.signer = Signer(connection.base_url) if signs(connection, key) else None

    def headers(self, url: str, content: bytes, method: str = "POST") -> dict[str, str]:
        if self.signer:
            return self.signer.headers(url, content, method)
        return {"authorization": f"Bearer {self.key}"} if self.key else {}

    def _get(self, url: str) -> Any:
        """Fetch once. An error's text is never quoted, since it may hold the key."""
        place, headers = url.partition("?")[0], self.headers(url, b"", "GET")
        try:
            status, _, body, _ = http.post(url, headers, b"", SECONDS_TO_LIST, method="GET")
        except http.Transient as fault:
            late = f"{place} did not answer within {SECONDS_TO_LIST:g} seconds."
            away = f"{place} cannot be reached. Check the base URL."
            raise JudgeUnavailable(late if fault.slow else away) from None
        if status >= 400:
            doubt = "the key and " + ("what it may do" if status in (401, 403) else "the base URL")
            raise JudgeUnavailable(f"{place} answered with HTTP {status}. Check {doubt}.")
        return body

    @abstractmethod
    def url(self) -> str: ...
    @abstractmethod
    def body(self, prompt: Prompt, parameters: Parameters) -> dict[str, Any]: ...
    @abstractmethod
    def reply(self, response: Any) -> Reply: ...
    @abstractmethod
    def models(self) -> list[Any]: ...


class OpenAI(Dialect):
    """Chat completions, which Azure, Gemini, OpenRouter and the local servers also speak."""

    lacks = frozenset()

    def url(self, path: str = "/chat/completions") -> str:
        base, _, query = self.connection.base_url.partition("?")
        if self.connection.provider == "azure" and "/deployments/" in base:
            query = query or AZURE_VERSION
        return f"{base.removesuffix('/chat/completions')}{path}?{query}".removesuffix("?")

    def headers(self, url: str, content: bytes, method: str = "POST") -> dict[str, str]:
        # An Entra token has three parts, and goes as a bearer token.
        if self.key and self.connection.provider == "azure" and self.key.count(".") != 2:
            return {"api-key": self.key}
        return super().headers(url, content, method)

    def body(self, prompt: Prompt, parameters: Parameters) -> dict[str, Any]:
        provider = self.connection.provider
        messages = [{"role": "system", "content": prompt.system}] if prompt.system else []
        messages += [{"role": role, "content": text} for role, text in prompt.messages]
        request: dict[str, Any] = {"model": self.connection.model, "messages": messages}
        is_own = provider == "azure" or "api.openai.com" in self.connection.base_url
        if parameters.has("cache_options") and (is_own or CACHE_FEE.search(request["model"])):
            request["prompt_cache_options"] = {"mode": "explicit"}
        if parameters.has("limit"):
            # Compatible servers may ignore the newer name without a word.
            as_newer = is_own == parameters.has("limit_name")
            request["max_completion_tokens" if as_newer else "max_tokens"] = parameters.room
        if parameters.has("temperature"):
            request["temperature"] = parameters.temperature
        if parameters.format(prompt) == "JSON schema":
            schema = {"name": "verdict", "strict": True, "schema": prompt.schema}
            request["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif parameters.format(prompt) == "JSON mode":
            request["response_format"] = {"type": "json_object"}
        if provider == "openrouter" and parameters.has("routing"):
            # Otherwise it may drop the schema, or the middle of a long prompt.
            request["provider"] = {"require_parameters": True}
            request["plugins"] = [{"id": "context-compression", "enabled": False}]
        return request

    def reply(self, response: Any) -> Reply:
        choice = response["choices"][0]
        message = choice.get("message") or {}
        text = message.get("content") or ""
        if isinstance(text, list):
            text = "".join(part["text"] for part in text if part["type"] == "text")
        # Gemini adds its cause, as in "content_filter: PROHIBITED_CONTENT".
        ending = ENDINGS.get(str(choice.get("finish_reason")).partition(":")[0], "complete")
        if message.get("refusal"):
            text, ending = message["refusal"], "refused"
        read, written = _tokens(response, "prompt_tokens"), _tokens(response, "completion_tokens")
        # Some servers count hidden reasoning in the total alone.
        written = max(written, _tokens(response, "total_tokens") - read)
        return Reply(str(text), ending, read, written)

    def models(self) -> list[Any]:
        if self.connection.provider == "azure":
            raise JudgeUnavailable("Azure lists your deployments only in its portal.")
        names = [model["id"] for model in self._get(self.url("/models"))["data"] or []]
        is_gemini = self.connection.provider == "gemini"
        return [name.removeprefix("models/") for name in names] if is_gemini else names


class Anthropic(Dialect):
    """The Messages API."""

    INPUTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")

    def url(self) -> str:
        return f"{self.connection.base_url}/v1/messages"

    def headers(self, url: str, content: bytes, method: str = "POST") -> dict[str, str]:
        key = {"x-api-key": self.key} if self.key else {}
        return {"anthropic-version": ANTHROPIC_VERSION} | key

    def body(self, prompt: Prompt, parameters: Parameters) -> dict[str, Any]:
        request: dict[str, Any] = {
            "model": self.connection.model,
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

    def reply(self, response: Any) -> Reply:
        text = "".join(block["text"] for block in response["content"] if block["type"] == "text")
        ending = ENDINGS.get(response.get("stop_reason"), "complete")
        read, written = _tokens(response, *self.INPUTS), _tokens(response, "output_tokens")
        return Reply(text, ending, read, written)

    def models(self) -> list[Any]:
        listed = self._get(f"{self.connection.base_url}/v1/models?limit=1000")
        return [model["id"] for model in listed["data"]]


class Bedrock(Dialect):
    """The Converse API."""

    INPUTS = ("inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")

    def url(self) -> str:
        return f"{self.connection.base_url}/model/{quote(self.connection.model, safe='')}/converse"

    def body(self, prompt: Prompt, parameters: Parameters) -> dict[str, Any]:
        messages = [{"role": role, "content": [{"text": text}]} for role, text in prompt.messages]
        settings: dict[str, Any] = {"maxTokens": parameters.room}
        request: dict[str, Any] = {"messages": messages, "inferenceConfig": settings}
        if prompt.system:
            request["system"] = [{"text": prompt.system}]
        if parameters.has("temperature"):
            settings["temperature"] = parameters.temperature
        if parameters.format(prompt) == "JSON schema":
            schema = {"jsonSchema": {"name": "verdict", "schema": json.dumps(prompt.schema)}}
            request["outputConfig"] = {"textFormat": {"type": "json_schema", "structure": schema}}
        return request

    def reply(self, response: Any) -> Reply:
        text = "".join(block.get("text", "") for block in response["output"]["message"]["content"])
        ending = ENDINGS.get(response.get("stopReason"), "complete")
        read, written = _tokens(response, *self.INPUTS), _tokens(response, "outputTokens")
        return Reply(text, ending, read, written)

    def models(self) -> list[Any]:
        base = self.connection.base_url
        if BEDROCK_HOST.fullmatch(base):
            if self.key:
                raise JudgeUnavailable(
                    "Bedrock lists its models at another address, and a key goes only to the base "
                    "URL."
                )
            base = base.replace("bedrock-runtime", "bedrock")
        profiles = self._get(f"{base}/inference-profiles?maxResults=1000")
        models = self._get(
            f"{base}/foundation-models?byInferenceType=ON_DEMAND&byOutputModality=TEXT"
        )
        names = [profile["inferenceProfileId"] for profile in profiles["inferenceProfileSummaries"]]
        return names + [model["modelId"] for model in models["modelSummaries"]]


def dialect_of(connection: Connection, key: str | None) -> Dialect:
    own: dict[str, type[Dialect]] = {"anthropic": Anthropic, "bedrock": Bedrock}
    return own.get(connection.provider, OpenAI)(connection, key)


def model_names(connection: Connection, key: str | None) -> list[str]:
    """Ask which models there are, since any list of our own would go out of date."""
    try:
        listed = dialect_of(connection, key).models()
    except (LookupError, TypeError, AttributeError, JudgeFailed):
        raise JudgeUnavailable(f"What {connection.base_url} sent is no list of models.") from None
    names = {name for name in listed if isinstance(name, str) and name and name.isprintable()}
    if not names:
        raise JudgeUnavailable(f"{connection.base_url} lists no models.")
    return sorted(names)


def _tokens(response: Any, *names: str) -> int:
    return sum(int((response.get("usage") or {}).get(name) or 0) for name in names)


class Signer:
    """The signing of requests with the machine's AWS credentials. It needs the `aws` extra."""

    def __init__(self, base_url: str, *, takes_key: bool = True) -> None:
        self._otherwise = USE_A_KEY if takes_key else ""
        try:
            from botocore.exceptions import BotoCoreError, ClientError
            from botocore.session import Session
        except ImportError:
            install = needs_extra("Using AWS credentials", "aws").removesuffix(".")
            raise JudgeUnavailable(f"{install}{self._otherwise}.") from None
        self._faults = (BotoCoreError, ClientError, RuntimeError)
        try:
            session = Session()
            session.set_config_variable("ca_bundle", network.bundle_file())  # For STS and SSO.
            self._credentials = session.get_credentials()
            usual = from_environment("AWS_REGION")[1] or session.get_config_variable("region")
        except self._faults as error:
            raise self._unusable(error) from None
        if self._credentials is None:
            raise JudgeUnavailable(
                f"No AWS credentials were found. Set AWS_PROFILE or AWS_ACCESS_KEY_ID"
                f"{self._otherwise}."
            )
        in_url = AWS_REGION.findall(base_url)
        self._region = in_url[-1] if in_url else usual or "us-east-1"

    def headers(self, url: str, content: bytes, method: str = "POST") -> dict[str, str]:
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest

        try:
            credentials = self._credentials.get_frozen_credentials()  # Renews expiring ones.
        except self._faults as error:
            raise self._unusable(error) from None
        request = AWSRequest(method, url, data=content)
        SigV4Auth(credentials, "bedrock", self._region).add_auth(request)
        return {name.lower(): value for name, value in request.headers.items()}

    def _unusable(self, error: Exception) -> JudgeUnavailable:
        return JudgeUnavailable(
            f"The AWS credentials cannot be used ({error}). Renew them{self._otherwise}."
        )
