"""The words that carry a text's meaning, for finding evidence and measuring overlap."""

import unicodedata
from itertools import pairwise

import regex

_TOKEN = regex.compile(r"\d+(?:\.\d+)?|\p{L}+")
_NAME = regex.compile(r"\b\p{Lu}\w*+(?: \p{Lu}\w*+)*+")
_CAPITALISED = regex.compile(r"(?<=\S )\p{Lu}\w+")
_FILLER = regex.compile(
    r"an?|the|of|to|in|on|at|by|for|from|with|as|and|or|but|if|so|then|than|also|is|are|was|were|be"
    r"|been|being|am|do|does|did|has|have|had|can|could|will|would|may|might|should|it|its|this"
    r"|that|these|those|there|i|me|my|we|us|our|you|your|he|she|his|her|they|them|their|who|what"
    r"|which|when|where|why|how|s|t|ll|re|ve|st|nd|rd|th|please"
)
_NUMBERS = {
    "zero": "0", "two": "2", "three": "3", "four": "4", "five": "5", "six": "6", "seven": "7",
    "eight": "8", "nine": "9", "ten": "10", "eleven": "11", "twelve": "12", "fourteen": "14",
    "fifteen": "15", "twenty": "20", "thirty": "30", "forty": "40", "fifty": "50", "sixty": "60",
    "ninety": "90",
}  # fmt: skip


def keywords(text: str) -> frozenset[str]:
    """Stems and numbers, whatever their case, accents or thousands separators."""
    text = regex.sub(r"\p{M}|(?<=\d),(?=\d{3})", "", unicodedata.normalize("NFKD", text.lower()))
    return frozenset(_stem(word) for word in _TOKEN.findall(text) if not _FILLER.fullmatch(word))


def names(sentence: str) -> frozenset[str]:
    """The keywords with a capital, leaving out the first word, which always has one."""
    return keywords(" ".join(_CAPITALISED.findall(sentence)))


def share_found(wanted: frozenset[str], among: frozenset[str]) -> float:
    """Halved if a number is missing: one wrong figure spoils an otherwise matching sentence."""
    if not wanted:
        return 0.0
    share = len(wanted & among) / len(wanted)
    return share / 2 if any(word[0].isdigit() for word in wanted - among) else share


def swaps_roles(claim: str, text: str) -> bool:
    """Whether the claim says "B bought A" where the text says only "A bought B"."""
    stated = _relations(text)
    return any((b, link, a) in stated for a, link, b in _relations(claim) - stated)


def _relations(text: str) -> set[tuple[frozenset[str], str, frozenset[str]]]:
    return {
        (keywords(a[0]), link, keywords(b[0]))
        for a, b in pairwise(_NAME.finditer(text))
        if keywords(link := text[a.end() : b.start()].removesuffix("the "))
    }


def _stem(word: str) -> str:
    if word[0].isdigit():
        return regex.sub(r"\.0+$", "", word)
    return _NUMBERS.get(word) or regex.sub(r"(?<=...)(?:ing|ed|ies|es|e|y|ly|s)$", "", word)[:7]
