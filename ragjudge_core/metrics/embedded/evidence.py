"""The few sentences that a claim is checked against, so that long texts stay cheap."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import Any, Literal, NamedTuple

import regex

from ragjudge_core.metrics import reading
from ragjudge_core.metrics.embedded.claims import is_bare, stated
from ragjudge_core.metrics.embedded.words import figures, keywords, negated
from ragjudge_core.metrics.reading.markup import Part
from ragjudge_core.providers.embedded import Models
from ragjudge_core.records import Span

_COMMON = 200  # A word in more sentences than this says little about where to look.
_COMPARED = 8
_MAX_EMBEDDED = 400  # Later sentences are found by their words alone.
_WORTH_JOINING = 0.2  # The share of a claim's words that more sentences must add to come first.
# Under such a title, the rows are facts about one thing.
_ANY_VALUE = regex.compile(r"(?i)(?:value|detail|description|info(?:rmation)?|setting)s?|内容|値")

Field = Literal["contexts", "citations", "answer"]


class Window(NamedTuple):
    spans: list[Span]
    text: str
    words: frozenset[str]
    cell: Part | None = None  # Set if it is one cell of a row or record among others.


class Evidence:
    def __init__(self, field: Field, texts: list[str], models: Models) -> None:
        self._models = models
        self._sentences = [
            sentence for at, text in enumerate(texts) for sentence in _sentences(field, at, text)
        ]
        self._places: dict[str, list[int]] = defaultdict(list)
        for index, sentence in enumerate(self._sentences):
            for word in sentence.words:
                self._places[word].append(index)
        self.words = frozenset(self._places)
        self.is_empty = not self._sentences
        self.is_bare = len(self._sentences) == 1 and is_bare(self._sentences[0].text)

    def negated(self) -> frozenset[str]:
        return frozenset().union(*(negated(sentence.text) for sentence in self._sentences))

    def nearest(self, claim: str, without: Collection[int] = ()) -> tuple[int, float]:
        """Find the sentence that is closest in meaning, and its cosine."""
        vector = self._models.embed([claim])[0]
        cosines = dict(enumerate(self._vectors @ vector))
        for at in set(self._closest(keywords(claim), 1)) - cosines.keys():
            cosines[at] = self._models.embed([self._sentences[at].text])[0] @ vector
        at = max(cosines, key=lambda at: (at not in without, cosines[at]))
        return at, float(cosines[at])

    def windows(
        self, words: frozenset[str], without: Collection[int] = (), nearest: int = 0
    ) -> list[Window]:
        """List selections that may support a claim, the likeliest first."""
        if self.is_empty:
            return []
        best, *second = self._closest(words, 2, without) or [nearest]
        together = [best]
        for _ in range(2):
            together += self._closest(words - self._join(together).words, 1, without)
        gain = len(words & self._join(together).words - self._sentences[best].words)
        passage = self._sentences[best].spans[0].passage
        around = [
            index
            for index in range(max(best - 1, 0), min(best + 2, len(self._sentences)))
            if self._sentences[index].spans[0].passage == passage and index not in without
        ]
        first = together if gain > _WORTH_JOINING * len(words) else [best]
        choices = (first, [best], [nearest], together, around, second)
        return [*map(self._join, dict.fromkeys(tuple(sorted(each)) for each in choices if each))]

    def other_rows(self, words: frozenset[str]) -> set[int]:
        """Find the cells that a claim must not borrow from, since it names another row."""
        near = {at for word in words & self.words for at in self._places[word][:_COMMON]}
        cells = {at: cell for at in near if (cell := self._sentences[at].cell)}
        named = defaultdict(set)
        for cell in cells.values():
            named[cell.lead].add(keywords(cell.row) & words)
        return {
            at
            for at, cell in cells.items()
            if any(keywords(cell.row) & words < other for other in named[cell.lead])
        }

    def corrects(
        self, words: frozenset[str], given: frozenset[str], others: Collection[int]
    ) -> Window | None:
        """Find a row's own cell, if a claim about that row gives another row's as its value."""
        borrowed = {
            cell.lead
            for at in others
            if (cell := self._sentences[at].cell)
            and (value := keywords(cell.text))
            and value <= given
            and any(set(self._places[word]) <= set(others) for word in value)
        }
        if not borrowed:
            return None
        for at in self._closest(words | keywords(" ".join(borrowed)), _COMPARED, others):
            cell = self._sentences[at].cell
            if cell and cell.lead in borrowed and figures(keywords(cell.row)) <= words:
                return self._sentences[at]
        return None

    def about_others(
        self,
        claimed: frozenset[str],
        subject: frozenset[str],
        earlier: frozenset[str] = frozenset(),
    ) -> set[int]:
        """Find sentences that say of something else what another sentence says of the subject.

        "It opens at noon" must not rest on the library's hours if the subject is the museum.
        The words of earlier questions decide only between sentences that fit equally well.
        """

        def fits_better(a: frozenset[str], b: frozenset[str]) -> bool:
            return a & subject > b & subject or (
                a & subject == b & subject and a & earlier > b & earlier
            )

        on_point = [self._sentences[at] for at in self._closest(subject | earlier, _COMPARED)]
        rivals = [each for each in on_point if not claimed or not claimed <= each.words]
        return {
            at
            for at in self._closest(claimed | subject, _COMPARED)
            for own in [self._sentences[at]]
            # A row's id, as in "order 482", is a subject although it is a figure.
            if (own.words - keywords(own.cell.row if own.cell else "")) & claimed
            and any(
                fits_better(rival.words, own.words) and _are_parallel(rival, own)
                for rival in rivals
            )
        }

    @cached_property
    def _vectors(self) -> Any:
        return self._models.embed([each.text for each in self._sentences[:_MAX_EMBEDDED]])

    def _closest(
        self, words: frozenset[str], count: int, without: Collection[int] = ()
    ) -> list[int]:
        weights: Counter[int] = Counter()
        for word in sorted(words & self.words):
            places = self._places[word]
            rarity = round(100 * math.log(1 + len(self._sentences) / len(places)))
            weights.update(dict.fromkeys(places[:_COMMON], rarity))
        found = weights.keys() - without
        return sorted(found, key=lambda i: (-weights[i], len(self._sentences[i].text), i))[:count]

    def _join(self, indices: Iterable[int]) -> Window:
        parts = [self._sentences[index] for index in indices]
        return Window(
            [part.spans[0] for part in parts],
            " ".join(part.text for part in parts),
            frozenset().union(*(part.words for part in parts)),
        )


def _are_parallel(a: Window, b: Window) -> bool:
    """Tell whether two sentences have one frame, and the second a subject of its own."""
    if a.cell and b.cell:
        return a.cell.lead == b.cell.lead
    first, second = a.words - figures(a.words), b.words - figures(b.words)
    shared = len(first & second)
    return (
        (first == a.words) == (second == b.words)
        and 2 <= shared < len(second)
        and 2 * shared >= max(len(first), len(second))
    )


def _sentences(field: Field, passage: int, text: str) -> Iterator[Window]:
    """Leave out the titles and lead-ins that cells and items repeat, as they mislead the model."""
    found = [(part, stated(part)) for part in reading.pieces(text)]
    leads = {part.lead for part, said in found if said.startswith(part.lead)}
    has_cells = any(part.row for part, _ in found)
    for part, said in found:
        is_repeated = has_cells if part.kind == "cell" else said.rstrip(":： ") in leads
        if not (part.excuse and is_repeated):
            span = Span(field=field, passage=passage, start=part.start, end=part.end)
            has_rivals = part.row and not _ANY_VALUE.fullmatch(part.lead)
            yield Window([span], said, keywords(said), part if has_rivals else None)
