"""The reading of an answer or a passage as a person does it, for every judge alike."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

import regex

from ragjudge_core.metrics.reading import fields, markdown, tool_results
from ragjudge_core.metrics.reading.parts import Part, plain
from ragjudge_core.metrics.thinking import without_thinking

__all__ = ["Part", "cut", "parts", "pieces", "plain", "without_thinking"]


_REMEMBERED = 32  # Texts. Each metric of a row reads the same ones.


@lru_cache(maxsize=_REMEMBERED)
def parts(text: str) -> tuple[Part, ...]:
    """List the sentences, list items and table cells of an answer, in order."""
    text = without_thinking(text)
    found = fields.read(text)
    first_at: dict[int, Part] = {}  # A cell that spans several rows is one claim.
    for part in markdown.read(text) if found is None else found:
        first_at.setdefault(part.start, part)
    return tuple(first_at.values())


@lru_cache(maxsize=_REMEMBERED)
def pieces(text: str, longest: int = 700) -> tuple[Part, ...]:
    """List the parts of a passage, none of them very long."""
    return tuple(cut(tool_results.read(without_thinking(text)), text, longest))


def cut(found: Iterable[Part], text: str, longest: int) -> Iterator[Part]:
    """Cut any part of a text that runs on and on, between words."""
    for part in found:
        if len(part.text) <= longest:
            yield part
            continue
        run = rf"(?s)\S.{{0,{longest}}}(?<=\S)(?!\S)|\S{{1,{longest}}}"
        for piece in regex.finditer(run, text, pos=part.start, endpos=part.end):
            yield part._replace(start=piece.start(), end=piece.end(), text=plain(piece[0]))
