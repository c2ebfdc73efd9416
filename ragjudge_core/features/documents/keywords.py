"""Keyword search is BM25 over words, or over pairs of characters in scripts without spaces."""

import logging
import unicodedata
from collections.abc import Iterable

import numpy as np
import regex
import Stemmer
from numpy.typing import NDArray

# Korean has spaces, but joins particles to its words.
_PAIRED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_RUN = regex.compile(rf"[{_PAIRED}]+")
_WORD = regex.compile(rf"[\w--[_{_PAIRED}]]+", regex.V1)
_WORD_ALONE = regex.compile(r"[\p{Han}\p{Hangul}]")
_ACCENT = regex.compile(r"(?<=\p{Latin})\p{Mn}+")


class Keywords:
    def __init__(self, texts: Iterable[str]) -> None:
        import bm25s.stopwords

        logging.getLogger("bm25s").setLevel(logging.WARNING)  # It sets itself to DEBUG.
        self._stop_words = frozenset(bm25s.stopwords.STOPWORDS_EN_PLUS)
        stemmer = Stemmer.Stemmer("english")
        self._numbers: dict[str, int] = {"": 0}
        # bm25s needs every text to have a term.
        numbered = [
            [
                self._numbers.setdefault(term, len(self._numbers))
                for term in self._terms(text, stemmer)
            ]
            or [0]
            for text in texts
        ]
        self._bm25 = bm25s.BM25()
        self._bm25.index((numbered, self._numbers), show_progress=False)

    def scores(self, query: str) -> NDArray[np.float32]:
        """Score each text for a query. A text that has none of its terms scores 0."""
        terms = self._terms(query, Stemmer.Stemmer("english"))  # A stemmer is not safe in threads.
        known = [self._numbers[term] for term in terms if term in self._numbers]
        return np.asarray(self._bm25.get_scores_from_ids(known))

    def _terms(self, text: str, stemmer: Stemmer.Stemmer) -> list[str]:
        text = text.casefold()
        terms = []
        if not text.isascii():
            text = unicodedata.normalize(
                "NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text))
            )
            terms = _WORD_ALONE.findall(text)
            terms += [run[n : n + 2] for run in _RUN.findall(text) for n in range(len(run) - 1)]
        return [
            *terms,
            *stemmer.stemWords([x for x in _WORD.findall(text) if x not in self._stop_words]),
        ]
