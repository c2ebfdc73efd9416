"""The passages that the marks in an answer cite."""

from collections.abc import Iterable
from functools import lru_cache

import regex

from ragjudge_core.metrics.reading import marks, without_thinking
from ragjudge_core.records import Passage

_FOOTER = regex.compile(rf"^{marks.SOURCES.pattern}", marks.SOURCES.flags)
_ENTRY = regex.compile(r"^[^\w\n]{0,6}(\d{1,3})\W(.*)", regex.MULTILINE)
_NAME_KEYS = ("id", "document_id", "doc_id", "chunk_id", "name", "title", "source", "url")

Names = tuple[frozenset[str], ...]


class Citations:
    """A mark cites a passage by its name, by its entry in a list of sources, or by its place."""

    def __init__(self, answer: str, names: Names) -> None:
        answer = without_thinking(answer)
        footer = _FOOTER.search(answer)
        sources = marks.folded(answer[footer.end() :]) if footer else ""
        labels = marks.labels(answer)
        self._names = names
        self._entries = {int(n): self._named(entry) for n, entry in _ENTRY.findall(sources)}
        self._first = 0 if any(map(marks.counts_from_zero, labels)) else 1
        # A place may lie outside the passages, since a model can cite one that does not exist.
        self.places = self._places(labels) | self._named(sources)

    def places_in(self, stretch: str) -> set[int]:
        return self._places(marks.labels(stretch))

    def _places(self, labels: Iterable[str]) -> set[int]:
        return {at for label in labels for at in self._named(label) or self._numbered(label)}

    def _numbered(self, label: str) -> set[int]:
        return {
            at for n in marks.numbers(label) for at in self._entries.get(n) or [n - self._first]
        }

    def _named(self, text: str) -> set[int]:
        return {at for at, own in enumerate(self._names) if text in own or _holds(text, own)}


def read(answer: str, passages: list[Passage]) -> Citations:
    return _read(answer, tuple(map(_names, passages)))


_read = lru_cache(maxsize=8)(Citations)  # Each verdict of a row asks for the same.


def _names(passage: Passage) -> frozenset[str]:
    given = (passage.name, *(passage.metadata.get(key) for key in _NAME_KEYS))
    names = {marks.folded(str(name)) for name in given if name}
    # A number is more often a passage's place than its id.
    return frozenset(
        name
        for name in names | {name.rstrip("/").rpartition("/")[2] for name in names}
        if name and not (name.isdigit() and len(name) < 3)
    )


def _holds(text: str, names: frozenset[str]) -> bool:
    """Tell whether a text holds one of the names. A mere number could be a page's."""
    return any(
        regex.search(rf"(?<![\w-]){regex.escape(name)}(?![\w-])", text)
        for name in names
        if name in text and not name.isdigit()
    )
