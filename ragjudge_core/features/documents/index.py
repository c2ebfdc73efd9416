"""The search of a library: its passages, BM25 over their words, and their vectors."""

import hashlib
import logging
import re
import sys
import threading
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache

import numpy as np
import regex
import Stemmer
from numpy.typing import NDArray

from ragjudge_core.errors import Cancelled
from ragjudge_core.features.documents.store import LibraryStore
from ragjudge_core.metrics.text import is_english, sentences
from ragjudge_core.providers.embedded import Models
from ragjudge_core.providers.embedded.catalog import Model, Progress
from ragjudge_core.records import Passage, Search
from ragjudge_core.settings import usable_cores
from ragjudge_core.store import Store

RERANKED = 20  # Or twice the number of results, if that is more.


class Keywords:
    def __init__(self, texts: Iterable[str]) -> None:
        import bm25s.stopwords

        logging.getLogger("bm25s").setLevel(logging.WARNING)  # It sets itself to DEBUG.
        self._stop_words = frozenset(bm25s.stopwords.STOPWORDS_EN_PLUS)
        stemmer, self._bm25 = Stemmer.Stemmer("english"), bm25s.BM25()
        # bm25s needs every text to have a term. Interned terms are held in memory only once.
        terms = [list(map(sys.intern, self._terms(text, stemmer))) or [""] for text in texts]
        self._bm25.index(terms, show_progress=False)

    def scores(self, query: str) -> NDArray[np.float32]:
        """Score each text for a query. A text that has none of its terms scores 0."""
        terms = self._terms(query, Stemmer.Stemmer("english"))  # A stemmer is not safe in threads.
        return np.asarray(self._bm25.get_scores_from_ids(self._bm25.get_tokens_ids(terms)))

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


class Index:
    """An index is empty until it is prepared. It is thread-safe."""

    english: bool
    _keywords: Keywords

    def __init__(self, store: Store, library_id: str, size: int, overlap: int) -> None:
        self.passages: list[Passage] = []
        self._vectors: dict[Model, NDArray[np.float32]] = {}
        self._store = store
        self._library_id = library_id
        self._sizes = (size, overlap)
        self._building = threading.Lock()

    def prepare(self, progress: Progress, cancelled: threading.Event) -> None:
        if not self.passages:
            with self._locked(cancelled):
                if not self.passages:
                    progress("Indexing the documents", None)
                    documents = LibraryStore(self._store.engine).documents(self._library_id)
                    passages = chunks(documents, *self._sizes)
                    self._keywords = Keywords(passage.text for passage in passages)
                    self.english = mostly_english(documents)
                    self.passages = passages

    def embed(self, model: Model, progress: Progress, cancelled: threading.Event) -> None:
        if model not in self._vectors:
            with self._locked(cancelled):
                if model not in self._vectors:
                    texts = [passage.text for passage in self.passages]
                    self._vectors[model] = embedded(self._store, texts, model, progress, cancelled)

    def find(self, query: str, search: Search, models: Models, embedder: Model) -> list[Passage]:
        """Find passages, best first. Keyword search leaves out those with none of the terms."""
        scores = np.zeros(len(self.passages), np.float32)
        if search.method != "semantic":
            scores += _scaled(self._keywords.scores(query))
        if search.method != "keyword":
            cosines = self._vectors[embedder] @ models.embed([query], embedder)[0]
            scores += _scaled(cosines - cosines.min())
        wanted = max(RERANKED, 2 * search.results) if search.rerank else search.results
        best = np.argsort(-scores, kind="stable")[:wanted]
        found = [self.passages[at] for at in best if scores[at] or search.method != "keyword"]
        if search.rerank:
            found.sort(key=lambda passage: -models.relevance(query, passage.text))
        return found[: search.results]

    @contextmanager
    def _locked(self, cancelled: threading.Event) -> Iterator[None]:
        """Hold the lock for indexing. A run that waits for it can still be stopped."""
        while not self._building.acquire(timeout=0.2):
            if cancelled.is_set():
                raise Cancelled
        try:
            yield
        finally:
            self._building.release()


shared_index = lru_cache(maxsize=3)(Index)


def _scaled(scores: NDArray[np.float32]) -> NDArray[np.float32]:
    """Scale scores so that the best is 1, and the two kinds of search have an equal say."""
    return np.asarray(scores / (scores.max() or 1))


BATCH = 64


def embedded(
    store: Store, texts: Sequence[str], model: Model, progress: Progress, cancelled: threading.Event
) -> NDArray[np.float32]:
    name = f"{model.repo} {model.revision}"
    keys = [hashlib.sha256(f"{name} {text}".encode()).hexdigest() for text in texts]
    wanted = dict(zip(keys, texts, strict=True))
    vectors = LibraryStore(store.engine).vectors(list(wanted))
    missing = [key for key in wanted if key not in vectors]
    models = Models(progress)
    with ThreadPoolExecutor(usable_cores()) as pool:
        for start in range(0, len(missing), BATCH):
            if cancelled.is_set():
                raise Cancelled
            done = len(vectors)
            progress(f"Embedding passages: {done:,} of {len(wanted):,}", done / len(wanted))
            batch = missing[start : start + BATCH]
            made = pool.map(lambda key: models.embed([wanted[key]], model).tobytes(), batch)
            new = dict(zip(batch, made, strict=True))
            LibraryStore(store.engine).add_vectors(new)
            vectors |= new
    return np.frombuffer(b"".join(vectors[key] for key in keys), np.float32).reshape(len(keys), -1)


SAMPLES = 200
SAMPLE_LENGTH = 500


def mostly_english(documents: Sequence[tuple[str, str]]) -> bool:
    whole = "\n".join(text for _, text in documents)
    starts = range(0, len(whole), max(SAMPLE_LENGTH, len(whole) // SAMPLES))
    return 2 * sum(is_english(whole[at : at + SAMPLE_LENGTH]) for at in starts) > len(starts)


def caveat(search: Search, what: str) -> str:
    """Say how the search changes because `what` is not English. It is empty if nothing does."""
    changes = []
    if search.method != "keyword":
        changes.append("the search uses multilingual embeddings")
    if search.rerank:
        changes.append("nothing is reranked")
    return f"{what} not in English, so {' and '.join(changes)}." if changes else ""


_PARAGRAPH = re.compile(r"\n[^\S\n]*\n")
_SPACE = re.compile(r"\s")


def chunks(documents: Iterable[tuple[str, str]], size: int, overlap: int) -> list[Passage]:
    """Cut passages of up to `size` characters, which repeat the sentences that fit in `overlap`."""
    return [
        Passage(text=piece, name=name)
        for name, text in documents
        for start, end in _spans(text, size, overlap)
        if (piece := text[start:end].strip())
    ]


def _spans(text: str, size: int, overlap: int) -> Iterator[tuple[int, int]]:
    paragraphs = [found.start() for found in _PARAGRAPH.finditer(text)]
    stops = [end for _, end in sentences(text)] if len(text) > size else []
    start = end = 0
    while (limit := start + size) < len(text):
        half = max(end, start + size // 2)
        edge = _last(paragraphs, half, limit) or _last(stops, max(end, start + size // 4), limit)
        if edge:
            following = bisect_left(stops, max(edge - overlap, start + 1))
            again = min([edge, *stops[following : following + 1]])
        else:  # A long sentence is cut between words, if it has any.
            spaces = [found.start() for found in _SPACE.finditer(text, start + 1, limit + 1)]
            edge = _last(spaces, half, limit) or limit
            least = max(edge - overlap, start + 1)
            again = next((at for at in spaces if least <= at <= edge), least)
        yield start, edge
        start, end = again, edge
    if text[end:].strip():
        yield start, len(text)


def _last(edges: list[int], after: int, limit: int) -> int | None:
    """Find the last edge that lies past `after` and no further than `limit`."""
    count = bisect_right(edges, limit)
    return edges[count - 1] if count and edges[count - 1] > after else None


# Korean has spaces, but joins particles to its words.
_PAIRED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_RUN = regex.compile(rf"[{_PAIRED}]+")
_WORD = regex.compile(rf"[\w--[_{_PAIRED}]]+", regex.V1)
_WORD_ALONE = regex.compile(r"[\p{Han}\p{Hangul}]")
_ACCENT = regex.compile(r"(?<=\p{Latin})\p{Mn}+")
