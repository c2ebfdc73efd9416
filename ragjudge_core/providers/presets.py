"""The providers that ragjudge knows, and where each is usually found."""

import os
from dataclasses import dataclass

from ragjudge_core.providers.addresses import BEDROCK_HOST, normalised, same_server
from ragjudge_core.records import Connection


@dataclass(frozen=True, kw_only=True)
class Preset:
    name: str
    title: str
    hint: str
    key_variable: str
    other_key_variables: tuple[str, ...] = ()
    usual_url: str = ""
    url_variables: tuple[str, ...] = ()
    local: bool = False

    @property
    def base_url(self) -> str:
        """Give the URL in the operator's environment, or else the usual one. It may be empty."""
        url = from_environment(*self.url_variables)[1]
        if not url and self.name == "bedrock":
            url = from_environment("AWS_REGION", "AWS_DEFAULT_REGION")[1]
        if url and self.name == "ollama" and "://" not in url:  # As OLLAMA_HOST is written.
            url = f"http://{url}" if ":" in url else f"http://{url}:11434"
        if self.name == "ollama":  # Ollama listens on this address, which Windows cannot call.
            url = url.replace("//0.0.0.0", "//127.0.0.1").replace("//:", "//127.0.0.1:")
        return normalised(self.name, url) if url else self.usual_url


def from_environment(*variables: str) -> tuple[str, str]:
    """Give the first of these variables that is set, and its value. Both are empty if none is."""
    for variable in variables:
        if value := os.environ.get(variable, "").strip():
            return variable, value
    return "", ""


_PRESETS = [
    Preset(
        name="openai",
        title="OpenAI or compatible",
        hint="For another service that speaks OpenAI's API, change the base URL.",
        key_variable="OPENAI_API_KEY",
        usual_url="https://api.openai.com/v1",
        url_variables=("OPENAI_BASE_URL",),
    ),
    Preset(
        name="azure",
        title="Azure OpenAI",
        hint="Paste the endpoint from the Azure portal, and give your deployment as the model.",
        key_variable="AZURE_OPENAI_API_KEY",
        url_variables=("AZURE_OPENAI_ENDPOINT",),
    ),
    Preset(
        name="anthropic",
        title="Anthropic",
        hint="Create a key in the Claude Console.",
        key_variable="ANTHROPIC_API_KEY",
        usual_url="https://api.anthropic.com",
        url_variables=("ANTHROPIC_BASE_URL",),
    ),
    Preset(
        name="bedrock",
        title="Amazon Bedrock",
        hint="Give a region such as us-east-1 as the base URL, and leave the key blank to use "
        "the server's AWS credentials.",
        key_variable="AWS_BEARER_TOKEN_BEDROCK",
        url_variables=("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "AWS_ENDPOINT_URL"),
    ),
    Preset(
        name="gemini",
        title="Google Gemini",
        hint="Create a key in Google AI Studio.",
        key_variable="GEMINI_API_KEY",
        other_key_variables=("GOOGLE_API_KEY",),
        usual_url="https://generativelanguage.googleapis.com/v1beta/openai",
    ),
    Preset(
        name="openrouter",
        title="OpenRouter",
        hint="Name the model as OpenRouter lists it, with its maker in front.",
        key_variable="OPENROUTER_API_KEY",
        usual_url="https://openrouter.ai/api/v1",
    ),
    Preset(
        name="ollama",
        title="Ollama",
        hint="No key is needed; for long passages, start Ollama with OLLAMA_CONTEXT_LENGTH=16384.",
        key_variable="OLLAMA_API_KEY",
        usual_url="http://localhost:11434/v1",
        url_variables=("OLLAMA_HOST",),
        local=True,
    ),
    Preset(
        name="vllm",
        title="vLLM",
        hint="A key is needed only if the server was started with one.",
        key_variable="VLLM_API_KEY",
        usual_url="http://localhost:8000/v1",
        local=True,
    ),
    Preset(
        name="llamacpp",
        title="llama.cpp",
        hint="A server with one model accepts any name for it.",
        key_variable="LLAMA_API_KEY",
        usual_url="http://localhost:8080/v1",
        local=True,
    ),
]
PRESETS = {preset.name: preset for preset in _PRESETS}


def may_use_environment(connection: Connection) -> bool:
    """Allow the operator's credentials only for their provider, or where the operator sends them.

    A connection without an id comes from the operator's command. Anyone with the dashboard can
    save one, to any address, and anyone with a pull request can change a settings file.
    """
    preset, url = PRESETS[connection.provider], connection.base_url
    return (
        (connection.id is None and not connection.from_file)
        or same_server(url, preset.usual_url)
        or same_server(url, preset.base_url)
        or (preset.name == "bedrock" and BEDROCK_HOST.fullmatch(url) is not None)
    )


def signs(connection: Connection, key: str | None) -> bool:
    """Tell whether requests are signed with the machine's AWS credentials."""
    return connection.provider == "bedrock" and not key and may_use_environment(connection)
