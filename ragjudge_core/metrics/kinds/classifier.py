"""Logistic regression on a text's embedding and its n-grams, with one head for each suite.

One more head has no embedding, for runs that use no embedded model. What customers say has heads
and examples of its own, in `CUSTOMER`.

The embedding carries over to new wordings and languages, but mostly sees the topic. The n-grams
see the form: "I can't say" against "I can't refund".
"""

import math
import unicodedata
from collections.abc import Container
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

import regex

from ragjudge_core.providers.embedded import Models
from ragjudge_core.providers.embedded.catalog import ENGLISH, Suite

Array = Any  # NumPy is slow to import, and a command may not need it.
Kind = Literal["claim", "yes", "no", "refusal", "question", "courtesy", "note", "referral"]

FOLDER = Path(__file__).parent
CUSTOMER = FOLDER / "customer"
RARE = "<rare>"
_PLAIN_CLAIM = 0.95
_EDGE_WEIGHT = 0.2
_MIN_CLAIM = 0.5  # Any higher and over 1% of real claims go unchecked. Lower brings false alarms.

# Scripts that have no spaces, or that join particles to words, are read a character at a time.
_TOKEN = regex.compile(r"(?V1)[\p{L}--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]]++|\S")
_JAPANESE = regex.compile(r"\p{Hiragana}")
_NUMBER = regex.compile(r"\d++")
# A mark inside "1,200", "9:30" or "https://" ends no clause.
_BREAK = regex.compile(r"[,;:]\s+|[、；：]\s*|，(?!\d)\s*|\s[-–]\s+|—\s*")


class Clause(NamedTuple):
    start: int
    end: int  # Before the mark that closes it.
    marked: str  # With the marks on both sides, which tell ", Tom" from the answer "Tom".


class Head(NamedTuple):
    """The fitted weights, with a column for each kind."""

    kinds: list[Any]
    bias: Array
    embedding: Array
    ngrams: dict[str, Array]

    def probabilities(self, text: str, vector: Array) -> dict[Any, float]:
        features = known(ngrams(text), self.ngrams)
        wording = sum(value * self.ngrams[name] for name, value in features.items())
        odds = [math.exp(logit) for logit in self.bias + vector @ self.embedding + wording]
        return {kind: share / sum(odds) for kind, share in zip(self.kinds, odds, strict=True)}


def probabilities(text: str, models: Models | None) -> dict[Kind, float]:
    by_words = head(None).probabilities(text, [])
    # An embedding takes time, and words are enough for a plain claim in a language that they know.
    is_known = (models and models.suite == ENGLISH) or _JAPANESE.search(text)
    if is_known and by_words["claim"] > _PLAIN_CLAIM:
        return by_words
    return head(models and models.suite).probabilities(text, vector_of(text, models))


def vector_of(text: str, models: Models | None) -> Array:
    # The tokeniser rejects a lone surrogate.
    return models.embed([text.encode(errors="replace").decode()])[0] if models else []


def decide(chances: dict[Kind, float]) -> Kind:
    if chances["claim"] >= _MIN_CLAIM:
        return "claim"
    return max((kind for kind in chances if kind != "claim"), key=chances.__getitem__)


def ngrams(text: str) -> dict[str, float]:
    """Weigh the runs of one to three tokens, and the text's opening and ending."""
    text = _NUMBER.sub("0", unicodedata.normalize("NFKC", text).lower().replace("’", "'"))
    tokens = ["<s>", *_TOKEN.findall(text.rstrip(" .。!")), "</s>"]
    runs = [" ".join(tokens[i : i + n]) for n in (1, 2, 3) for i in range(len(tokens) - n + 1)]
    # "I have no data on" settles a sentence however long it runs, so the edges are not diluted.
    edges = [" ".join(edge) for n in range(2, 7) for edge in (tokens[:n], tokens[-n:])]
    return dict.fromkeys(runs, len(set(runs)) ** -0.5) | dict.fromkeys(edges, _EDGE_WEIGHT)


def known(weighed: dict[str, float], vocabulary: Container[str]) -> dict[str, float]:
    """Pool the n-grams that have no weight. Unfamiliar words are a sign of a claim."""
    rare = sum(value**2 for name, value in weighed.items() if name not in vocabulary)
    return {name: value for name, value in weighed.items() if name in vocabulary} | {RARE: rare}


def clauses(text: str) -> list[Clause]:
    """Cut a text at its commas and the like."""
    found, opening, start = [], 0, 0
    for mark in _BREAK.finditer(text):
        if start < mark.start() and mark.end() < len(text):
            found.append(Clause(start, mark.start(), text[opening : mark.end()].strip()))
            opening, start = mark.span()
    return [*found, Clause(start, len(text), text[opening:].strip())]


def weights_file(suite: Suite | None, folder: Path = FOLDER) -> Path:
    return folder / f"{suite.name if suite else 'words'}.npz"


@cache
def head(suite: Suite | None, folder: Path = FOLDER) -> Head:
    import numpy as np

    with np.load(weights_file(suite, folder)) as saved:
        bias, embedding, wording = (
            saved[name].astype(np.float32) for name in ("bias", "embedding", "wording")
        )
        weights = dict(zip(saved["ngrams"].tolist(), wording, strict=True))
        return Head(saved["kinds"].tolist(), bias, embedding, weights)
