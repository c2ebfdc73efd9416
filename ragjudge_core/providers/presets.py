"""The providers that ragjudge knows, and where each is usually found."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Preset:
    title: str
    base_url: str
    key_variable: str


PRESETS = {
    "openai": Preset("OpenAI or compatible", "https://api.openai.com/v1", "OPENAI_API_KEY"),
}
