"""Retrieving passages for a question, and having an LLM answer from them."""

import threading
import time

from ragjudge_core.errors import JudgeUnavailable, NotFound
from ragjudge_core.metrics.text import is_english
from ragjudge_core.providers.chat import ChatModel
from ragjudge_core.providers.embedded import Models
from ragjudge_core.providers.embedded.catalog import Progress
from ragjudge_core.records import Generator, Output, Sample, Search
from ragjudge_core.store import Store
from ragjudge_core.systems.documents import citing
from ragjudge_core.systems.documents.index import shared_index
from ragjudge_core.systems.documents.language import NotEnglish, caveat
from ragjudge_core.systems.model import generate


class Retriever:
    line = None

    def __init__(
        self, store: Store, search: Search, progress: Progress, halt: threading.Event
    ) -> None:
        self._index = shared_index(store, search.library_id, search.chunk_size, search.overlap)
        self._search = search
        self._progress = progress
        self._halt = halt

    def answer(self, sample: Sample, previous: Output | None) -> Output:
        search = self._search
        try:
            self._index.prepare(search, self._progress, self._halt)
            note = "" if self._index.english else caveat(search, "The documents are")
        except (NotFound, NotEnglish) as error:
            raise JudgeUnavailable(str(error)) from None
        # A follow-up seldom names its subject.
        query = " ".join([*(turn.query for turn in sample.history[-1:]), sample.query])
        if not note and not is_english(query):
            try:
                note = caveat(search, "The question is")
            except NotEnglish as error:
                return Output(status="failed", reason=str(error))
        if note:
            search = search.replace(method="keyword", rerank=False)
        started = time.perf_counter()
        found = self._index.find(query, search, Models(self._progress))
        return Output(contexts=found, note=note, seconds=time.perf_counter() - started)


class CitingAnswerer:
    def __init__(self, retriever: Retriever, chat: ChatModel, generator: Generator) -> None:
        self.line = chat.line
        self._retriever = retriever
        self._chat = chat
        self._generator = generator

    def answer(self, sample: Sample, previous: Output | None) -> Output:
        found = self._retriever.answer(sample, previous)
        if found.contexts is None:
            return found
        request = citing.request(sample.query, found.contexts)
        output = generate(self._chat, self._generator, sample, request)
        output = output.replace(contexts=found.contexts, note=found.note)
        if output.answer is None:
            return output
        answer, citations = citing.cited(output.answer, found.contexts)
        seconds = (found.seconds or 0) + (output.seconds or 0)
        return output.replace(answer=answer, citations=citations, seconds=seconds)
