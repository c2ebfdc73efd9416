"""The finding of a judge's quote in the passages, whatever its widths, tags and escapes."""

from collections.abc import Callable
from functools import cache
from html import unescape
from unicodedata import normalize

import regex

from ragjudge_core.metrics.reading.markup import ENTITY
from ragjudge_core.metrics.text import PADDING, decoded
from ragjudge_core.records import Passage, Span

_GAP = regex.compile(r"\.{3,}|…|\n")
_PASSAGE_NUMBER = regex.compile(r"\A\s*\[\d+\]")
_TAG = regex.compile(r"</?[a-zA-Z][\w:-]*+(?:\s++[\w:-]++=[^<>]*+)?\s*+/?>")
_CHARACTER = regex.compile(rf"{PADDING}*+(.?)", regex.DOTALL)
# A point or comma between digits is part of a number: "1.5" is no quote of "15".
_LETTER = regex.compile(r"[^\W_]|(?<=\d)[.,](?=\d)")
_View = Callable[[str], str]


class QuoteFinder:
    def __init__(self, passages: list[Passage]) -> None:
        self._passages = cache(lambda view: [_located(view(x.text)) for x in passages])

    def find(self, quote: str) -> list[Span]:
        """Locate each stretch of the quote, or give an empty list if any is missing."""
        stretches = [_PASSAGE_NUMBER.sub("", stretch) for stretch in _GAP.split(quote)]
        stretches = [x for x in stretches if _LETTER.search(_as_shown(x))]
        # A quote that starts or ends inside a tag is found only in the text as it stands.
        found = [self._find(x, _as_shown) or self._find(x, str) for x in stretches]
        return [span for span in found if span] if all(found) else []

    def _find(self, stretch: str, view: _View) -> Span | None:
        wanted, _ = _located(view(stretch))
        for index, (held, spans) in enumerate(self._passages(view)):
            if wanted and (at := held.find(wanted)) >= 0:
                start, end = spans[at][0], spans[at + len(wanted) - 1][1]
                return Span(field="contexts", passage=index, start=start, end=end)
        return None


def _as_shown(text: str) -> str:
    """Decode escapes and entities and blank out tags, keeping the length."""
    text = _TAG.sub(lambda tag: " " * len(tag[0]), decoded(text))
    return ENTITY.sub(lambda entity: unescape(entity[0]).rjust(len(entity[0]), PADDING), text)


def _located(text: str) -> tuple[str, list[tuple[int, int]]]:
    """Give a text's letters, and the span of the character or escape that each came from."""
    found = [
        (folded, character.span())
        for character in _CHARACTER.finditer(text)
        for folded in normalize("NFKD", character[1]).casefold()
    ]
    kept = [found[x.start()] for x in _LETTER.finditer("".join(x for x, _ in found))]
    return "".join(letter for letter, _ in kept), [span for _, span in kept]
