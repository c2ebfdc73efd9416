"""The words that carry a text's meaning, for finding evidence and measuring overlap."""

import unicodedata
from functools import lru_cache
from itertools import pairwise

import regex
import Stemmer

from ragjudge_core.metrics import values

_MAX_REMEMBERED = 1000  # Characters. Each metric asks for the words of the same sentences.
# Pairs of characters stand for the words of these scripts. Korean joins particles to its words.
_PAIRED = r"\p{Han}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# Hiragana is mostly grammar, like the filler words of English.
_WORD = regex.compile(
    rf"(?P<paired>[[{_PAIRED}]&&[\p{{L}}\p{{M}}]]+)|\d+|[\p{{L}}--[{_PAIRED}\p{{Hiragana}}]]+",
    regex.V1,
)
_HIRAGANA = regex.compile(r"\p{Hiragana}{2,}")
_ACCENT = regex.compile(r"[\u0300-\u036f]")
_NAME = regex.compile(r"\b\p{Lu}\w*+(?: \p{Lu}\w*+)*+")
_CAPITALISED = regex.compile(r"(?<=[^\s:] )\p{Lu}\p{Latin}+")
_FILLER = regex.compile(
    r"an?|the|of|to|in|on|at|by|for|from|with|as|and|or|but|if|so|then|than|also|is|are|was|were|be"
    r"|been|being|am|do|does|did|has|have|had|can|could|will|would|may|might|should|it|its|this"
    r"|that|these|those|there|i|me|my|we|us|our|you|your|he|she|his|her|they|them|their|who|what"
    r"|which|when|where|why|how|s|t|ll|re|ve|st|nd|rd|th|please"
)


def keywords(text: str) -> frozenset[str]:
    """Give a text's stems and numbers, whatever their case, width, accents or spelling."""
    return _keywords(text) if len(text) > _MAX_REMEMBERED else _remembered(text)


def _keywords(text: str) -> frozenset[str]:
    found: list[str] = []
    for part in values.split(text):
        found += words_in(part) if isinstance(part, str) else part.keys
    return frozenset(found or _HIRAGANA.findall(text))


_remembered = lru_cache(maxsize=4096)(_keywords)


def words_in(text: str) -> list[str]:
    """List the stems in order."""
    unaccented = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    found = []
    for word in _WORD.finditer(unicodedata.normalize("NFC", unaccented).lower()):
        if word["paired"]:
            found += [first + second for first, second in pairwise(word[0])] or [word[0]]
        elif not _FILLER.fullmatch(word[0]):
            found.append(word[0])
    return list(Stemmer.Stemmer("english", 0).stemWords(found))  # Threads cannot share a stemmer.


def names(sentence: str) -> frozenset[str]:
    """Give the keywords with a capital, leaving out the first word, which always has one."""
    words = " ".join(part for part in values.split(sentence) if isinstance(part, str))
    return keywords(" ".join(_CAPITALISED.findall(words)))


def share_found(wanted: frozenset[str], among: frozenset[str]) -> float:
    """Give the share found, halved if a number is missing, as one wrong figure spoils a claim."""
    if not wanted:
        return 0.0
    share = len(wanted & among) / len(wanted)
    return share / 2 if figures(wanted - among) else share


def figures(words: frozenset[str]) -> frozenset[str]:
    return frozenset(word for word in words if word[-1].isdigit())


def facts(sentence: str) -> frozenset[str]:
    """Give the keywords that have no synonym, which are the names and the numbers."""
    return names(sentence) | figures(keywords(sentence))


def clashes(claim: str, text: str) -> bool:
    """Tell whether they differ in a way that the model often misses."""
    return values.conflict(claim, text) or swaps_roles(claim, text)


def swaps_roles(claim: str, text: str) -> bool:
    """Tell whether the claim says "B bought A" where the text says only "A bought B"."""
    stated = _relations(text)
    return any((b, link, a) in stated for a, link, b in _relations(claim) - stated)


def _relations(text: str) -> set[tuple[frozenset[str], str, frozenset[str]]]:
    return {
        (keywords(a[0]), link, keywords(b[0]))
        for a, b in pairwise(_NAME.finditer(text))
        if keywords(link := text[a.end() : b.start()].removesuffix("the "))
    }
