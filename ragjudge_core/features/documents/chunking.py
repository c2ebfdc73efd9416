"""This module cuts documents into passages."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator

from ragjudge_core.metrics.text import sentences
from ragjudge_core.records import Passage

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
