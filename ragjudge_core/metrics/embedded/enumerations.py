"""Compares the items of a list in a sentence, as in "France, Spain and Portugal"."""

from collections import Counter
from itertools import chain

import regex

from ragjudge_core.metrics import reading, values
from ragjudge_core.metrics.embedded.words import keywords

_SEPARATOR = regex.compile(
    r"[,;] (?:and |& )?| (?:and|&) |、|および|(?<=\P{Hiragana})と(?=\P{Hiragana})"
)
_AND = regex.compile(r" (?:and|&) |および|(?<=\P{Hiragana})と(?=\P{Hiragana})")
_ASKS_FOR_ONE = regex.compile(r"(?i)\b(?:where|when|address)\b")
_ONLY = regex.compile(r"(?i)(?<!not )\b(?:only|solely|exclusively)\b|^just\b|のみ|だけ(?!で[なは])")
_ITEM_WORDS = 4
_MAX_ITEMS = 50


def items(sentence: str, query: str = "") -> list[str]:
    """List the items, or nothing if the sentence holds no list."""
    if any(isinstance(x, values.Value) and "," in x.written for x in values.split(sentence)):
        sentence = regex.sub(r", (?=\d{4}\b)", " ", sentence)  # This comma is part of a date.
    pieces = [x.split() for x in _SEPARATOR.split(sentence.rstrip(".!"), _MAX_ITEMS) if x.strip()]
    # With no "and", the commas may be those of an address.
    if len(pieces) < 2 or not (_AND.search(sentence) or _is_series(pieces, query)):
        return []
    first, *middle, last = pieces
    # The rest of the sentence clings to the first item and to the last.
    size = max(map(len, middle or [min(first, last, key=len)]))
    if size > _ITEM_WORDS:
        return []
    found = [" ".join(words) for words in (first[-size:], *middle, last[:size])]
    return found if all(map(keywords, found)) else []


def left_out(wanted: list[str], said: frozenset[str]) -> list[str]:
    """List the items of which no word was said, going by the words that tell them apart."""
    words = [keywords(item) for item in wanted]
    counts = Counter(chain.from_iterable(words))
    telling = [{word for word in own if counts[word] == 1} or own for own in words]
    return [item for item, own in zip(wanted, telling, strict=True) if not own & said]


def added(reference: str, answer: str, sentence: str) -> list[str]:
    """List the items that an answer adds to a list which the reference says is complete."""
    if not _ONLY.search(reference):
        return []
    known, said = keywords(reference), _bullets(answer) or items(sentence)
    extra = [item for item in said if not keywords(item) & known]
    # An "and" after a single thing may begin a new clause, unless it joins names.
    is_list = items(reference) or all(map(is_name, said))
    return extra if is_list and len(extra) < len(said) else []


def _bullets(text: str) -> list[str]:
    """List the short items of a Markdown list."""
    found = (x.text for x in reading.parts(text) if x.kind == "item" and not x.excuse)
    return [item for item in found if len(item.split()) <= _ITEM_WORDS][:_MAX_ITEMS]


def is_name(item: str) -> bool:
    return any(word[0].isupper() or word[0].isdigit() for word in item.split())


def _is_series(pieces: list[list[str]], query: str) -> bool:
    return len(pieces) > 2 and not _ASKS_FOR_ONE.search(query)
