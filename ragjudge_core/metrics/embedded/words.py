"""The words that carry a text's meaning, what it denies, and what a follow-up refers to."""

import unicodedata
from functools import lru_cache
from itertools import pairwise

import regex
import Stemmer

from ragjudge_core.metrics import values
from ragjudge_core.metrics.text import is_english
from ragjudge_core.records import Sample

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


# English denies the word after, and Japanese and Korean the word before. A condition denies
# nothing, and nor do set phrases such as "must" and "sorry".
_DENIAL = regex.compile(
    r"""(?P<next>\b(?:not(?!\ only|\ just|\ always)|never|cannot)\b|n't)
      (?<!\b(?:if|unless|whether|when|long\ as|(?:en)?sure)\b[^,]{0,60})
    | (?<!ば(?:なり|いけ)|かもしれ|すみ|申し訳(?:ござい|あり))ません
    | (?<![少危]|かもしれ|ば(?:なら|いけ))な(?:い|かった)(?=です|[。.]|$)
    | (?:않|없)(?=[는습았었]?니?다) | 아닙니다""",
    regex.IGNORECASE | regex.VERBOSE,
)
# A passage has more ways to say the same.
_NEGATIVE = regex.compile(
    r"""(?P<next>\b(?:not|never|cannot|no|non|none|neither|nor|without|unable|avoid|except|unless)\b
    | n't | [不無非未])
    | ません | な[いくかけし] | (?<!ま)[ずぬ] | 不可 | 禁止 | 対象外 | 않 | 없 | 아[니닙] | 못""",
    regex.IGNORECASE | regex.VERBOSE,
)
_WHILE_NOT = regex.compile(
    r"\b(?:as long as|so long as|if|while) (?:no|((?:\w+ ){1,4}?\w+)(?: not|n't)) "
)
_UNTIL = regex.compile(r"\b(?:until|unless)\b")
_REACH = 60  # Characters.


def denied(sentence: str) -> frozenset[str]:
    """Give the keyword that each plain denial is about."""
    return _scopes(_DENIAL, sentence, 1)


def negated(sentence: str) -> frozenset[str]:
    """Give the keywords near any negative word."""
    return _scopes(_NEGATIVE, sentence, 2)


def conditions_alike(claim: str, text: str) -> str:
    """Write "if it is not" as the text's "unless it is", which the model takes for the opposite."""
    if until := _UNTIL.search(text):
        return _WHILE_NOT.sub(lambda found: f"{until[0]} {found[1] or ''}".strip() + " ", claim)
    return claim


def is_negative(sentence: str) -> bool:
    return bool(_DENIAL.search(sentence) or regex.search(r"(?i)\b(?:no|none|neither)\b", sentence))


def _scopes(pattern: "regex.Pattern[str]", sentence: str, size: int) -> frozenset[str]:
    found: list[str] = []
    for cue in pattern.finditer(sentence):
        after = words_in(sentence[cue.end() : cue.end() + _REACH])[:size]
        before = words_in(sentence[max(cue.start() - _REACH, 0) : cue.start()])[-size:]
        found += (cue["next"] and after) or before
    return frozenset(found)


_MAX_EARLIER = 2
_MAX_CHARACTERS = 300  # Of each earlier question, so that a pasted document stays cheap.
_FEW_KEYWORDS = 2
_SHORT = 50  # Characters. Other languages have no list of words that point back.
_POINTS_BACK = regex.compile(
    r"""^\W*(?:and|but|or|also|so|then|(?:what|how)\ about|what\ if|I\ meant?)\b
    | \b(?:its?|they|them|their|he|him|his|she|her|this|these|those|ones?|same|else|instead|too
          |former|latter)\b
    | \b(?:is|was|does|did|do|would|will|can|about|of|for|with|to|after|before)\ that\b
    | \b(?:that|there|then)\W*$""",
    regex.IGNORECASE | regex.VERBOSE,
)


def question_in_context(sample: Sample) -> str:
    """Put before a follow-up the earlier questions, back to one that stands alone."""
    questions = [sample.query]
    for turn in reversed(sample.history[-_MAX_EARLIER:]):
        if not _is_follow_up(questions[0]):
            break
        questions.insert(0, turn.query.strip()[-_MAX_CHARACTERS:])
    return " ".join(filter(None, questions))


def _is_follow_up(question: str) -> bool:
    if not is_english(question):
        return len(question) <= _SHORT
    return len(keywords(question)) <= _FEW_KEYWORDS or bool(_POINTS_BACK.search(question))
