"""Ollama drops the start of a prompt that is too long, and still answers with a 200."""

import re

from ragjudge_core.providers.prompts import Prompt
from ragjudge_core.records import Connection

ADVICE = "Restart Ollama with a larger OLLAMA_CONTEXT_LENGTH, then retry the failed scores."
# Tokenizers hardly ever join two of these: a word, three digits or ideographs, some punctuation.
PIECE = re.compile(r"[\u3040-\ud7af]{1,3}|\d{1,3}|[^\W\d\u3040-\ud7af]+|[^\w\s]+")
CAUTION = 0.7
ALWAYS_FITS = 1000


def serves(connection: Connection) -> bool:
    return connection.provider == "ollama" or ":11434" in connection.base_url


def shortened(prompt: Prompt, tokens_read: int) -> bool:
    """The only sign is a token count far below what was sent."""
    fewest = CAUTION * len(PIECE.findall(prompt.text))
    return fewest > ALWAYS_FITS and 0 < tokens_read < fewest
