"""The sentences, words and escapes of a text, and whether it is in English."""

import json
import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Any

import regex

PADDING = "\u200b"  # It fills the room that a decoded escape leaves, and is never read.

_ESCAPE = regex.compile(
    r"(?:\\u[dD][89abAB]\p{AHex}{2}(?=\\u[dD][c-fC-F]\p{AHex}{2}))?\\u\p{AHex}{4}"
    r"""|\\x\p{AHex}{2}|\\\u200b?["'\\/bfnrt]"""
)
_LINE = regex.compile(r"[^\n\r\v\f\x85\u2028\u2029]+")
# Markers that need no space after them, and that Markdown does not know.
BULLET = r"(?:[•◦‣▪・･●■□◆◇▼▶](?![・･●■□◆◇])|[–○](?=\s)|-(?=[\p{Han}\p{Hiragana}\p{Katakana}]))"
NUMBER = r"(?:[①-⑳]|[(（]?\d\d?(?:[．）、](?!\d)|[.)](?=\p{L}{2}|[^\0-\x7f\d])))"
_MARKER = regex.compile(
    rf"\s*+(?:>\s*+)*+(?:(?:{BULLET}|{NUMBER})\s*+"
    r"|(?:[-*+]|#{1,6}|\(?(?:\d{1,2}|[a-z])[.)]|\d{3}\.)\s++(?:\[[ xX]\]\s++)?)?"
)
_NUMBERING = regex.compile(r"(?<!\S)(\d{1,2})[.)]\ ++(?=[\p{Lu}*\"])")
_CONTENT = regex.compile(r"[\p{L}\p{N}]")
# The splitter never ends a sentence inside a quotation, so what only looks like one is hidden.
_MISLEADING = regex.compile(
    r"""(?<=\w)['’] | (?<=\d)"(?=\ \p{Ll}) | [\0\p{Cs}]
    | (?<=\p{Lu})\.(?=\p{Lu}[.!]) | (?<=\b\p{Lu}\.\p{Lu})\.(?=\ )
    | [?!](?=["”]?\ \p{Ll}) | \.(?=["”]\ \p{Ll})  # As in: "Why?" she asked.
    | (?<=「[^「」]{0,200})[。！？](?=」\p{Hiragana})""",
    regex.VERBOSE,
)
_QUOTATION = regex.compile(r'"[^"]*+"|“[^“”]*+”')
_MAX_QUOTATION = 200  # A longer one, such as a whole passage in quotation marks, is split.
# The splitter takes the stop in "Jan. 5.", "vitamin C." or "No." for part of a number or a name.
_MISSED = regex.compile(
    r"(?<=\.\ \d{1,2}|\b\p{Lu}|\b[ap]\.m)\."
    r"(?=\ (?:The(?:[ny]|re|se)?|This|Its?|We|Our|Your?|He|She|If|In|But|However,?)\ )"
    r"|(?<=\w\.\p{Ll}{2,4}|\bNo)\.(?=\ (?:\p{Lu}\p{Ll}|[AI]\ ))"
)
# It also takes a digit or a small letter for a sign that the sentence goes on.
_AFTER_FULL_STOP = regex.compile(r"(?<=[。！？]\s?)[\d\p{Ll}]")
_EMPHASIS = regex.compile(r"[*`]|\b_++|_++\b")
# Emphasis and citation marks after a stop belong to the sentence before it.
_TRAILING = regex.compile(
    r"(?:(?<=\S)[*_`]++|\ ?(?:\[[^\[\]\n]{1,80}\](?!\()|【\d[^【】\n]{0,80}】))*+"
)
_MAX_BLOCK = 5000  # The splitter's time grows faster than a text full of quotation marks does.
_BLOCK = regex.compile(
    rf".{{1,{_MAX_BLOCK}}}\Z|.{{1,{_MAX_BLOCK}}}(?:[.!?]\s|。)"
    rf"|.{{1,{_MAX_BLOCK}}}\s|.{{{_MAX_BLOCK}}}",
    regex.DOTALL,
)
_ADDRESS = regex.compile(r"(?<!\S)(?=\S*?(?:[@/_]|\w\.\w))[!-~]++(?!\S)|`[^`\n]*+`")
_WORD = regex.compile(r"\p{Latin}[\p{Latin}\p{M}]*+(?:['’](?:ve|s|t|d|m|re|ll)\b)?")
_OTHER_SCRIPT = regex.compile(r"[^\P{L}\p{Latin}\p{Common}]")
_NAME = regex.compile(r"(?<=\S\ )(?:(?:d[aeiou]|de[lnrs]|l[ae]|v[ao]n|y|al|el)\ ){0,2}\p{Lu}\w*+")
_EVERYDAY = regex.compile(
    r"the|and|were|been|it|its|that|this|with|from|not|you|your|they|their|she|his|our|have|does"
    r"|can|would|what|who|how|when|where|which|why|.+['’](?:ve|re|ll)|.+n['’]t",
    regex.IGNORECASE,
)
_LATIN_SCRIPT = (
    "en es fr de it pt nl pl cs sk sl hr ro hu fi et lv lt sv da no tr id ms tl vi sw ca"
)
_MAX_IDENTIFIED = 4000  # Characters. More of a text does not change its language.
# Another language must beat English by these log odds. Jargon without a verb looks foreign.
_MARGIN_FOR_SENTENCES = 9
_MARGIN_FOR_PHRASES = 20
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# Korean has spaces, but joins particles to its words, so whole words seldom match.
_SINGLE = rf"[[{_UNSPACED}\p{{Hangul}}]&&\p{{L}}]"
# "1.5" is not "1 5", and "-3" is not "3". After a digit or a Latin letter, "-" is a hyphen.
_FIGURE = r"-(?<![a-z\dà-ÿ]-)\d+(?:[.,]\d+)*|\d+(?:[.,]\d+)+"
_TOKEN = regex.compile(
    rf"{_FIGURE}|{_SINGLE}\p{{M}}*|[\p{{L}}\p{{N}}][[\p{{L}}\p{{N}}\p{{M}}]--{_SINGLE}]*", regex.V1
)
_ASCII_TOKEN = re.compile(rf"[a-z][a-z0-9]*|{_FIGURE}|[a-z0-9]+")  # The same, only faster.
_COUNTED_WORD = regex.compile(
    rf"[[{_UNSPACED}]&&\p{{L}}]|[\p{{L}}\p{{N}}][^\s—、。，！？{_UNSPACED}]*", regex.V1
)


def decoded(string: str) -> str:
    """Decode a string's escapes, and keep its length so that spans point into the original."""

    def decode(escape: "regex.Match[str]") -> str:
        # Python has two more escapes, and JSON inside JSON has been padded once already.
        as_json = escape[0].replace("\\x", "\\u00").replace("\\'", "'").replace(PADDING, "")
        character: str = json.loads(f'"{as_json}"').encode(errors="replace").decode()
        return character.rjust(len(escape[0]), " " if character.isspace() else PADDING)

    return _ESCAPE.sub(decode, string)


def sentences(text: str) -> list[tuple[int, int]]:
    """Find where each sentence starts and ends, without the space or list marker around it."""
    found = []
    for start, end in (item for line in _lines(text) for item in _items(text, *line)):
        for cut in (*_cuts(text, start, end), end):
            piece = text[start:cut]
            if _CONTENT.search(piece):
                found.append((cut - len(piece.lstrip()), start + len(piece.rstrip())))
            start = max(start, cut)
    return found


def _lines(text: str) -> list[tuple[int, int]]:
    """Find the lines without their markers. Prose that was wrapped at a margin is joined again."""
    lines: list[tuple[int, int]] = []
    wrapped = False
    for line in _LINE.finditer(text):
        marker = _MARKER.match(line[0])
        prefix = marker[0] if marker else ""
        start = line.start() + len(prefix)
        adjacent = wrapped and text[lines[-1][1] : line.start()] in ("\n", "\r\n")
        if adjacent and not prefix.strip() and text[start : start + 1].islower():
            start = lines.pop()[0]
        lines.append((start, line.end()))
        wrapped = len(line[0]) >= 40 and "#" not in prefix and line[0][-1] not in ".!?:|"
    return lines


def _items(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Split a line that holds a whole numbered list, and leave out the numbers."""
    numbers = list(_NUMBERING.finditer(text, start, end))
    in_a_list = {one for a, b in pairwise(numbers) if int(a[1]) + 1 == int(b[1]) for one in (a, b)}
    for number in numbers:
        # A list's first number may have been taken off as the line's marker.
        if number in in_a_list or (number[1] == "2" and text.endswith("1. ", 0, start)):
            yield start, number.start()
            start = number.end()
    yield start, end


def _cuts(text: str, start: int, end: int) -> Iterator[int]:
    from sentencex import get_sentence_boundaries

    done = start
    for block in _BLOCK.finditer(text, start, end):
        clear = _QUOTATION.sub(_opened_if_long, _MISSED.sub("!", block[0]))
        clear = _AFTER_FULL_STOP.sub("X", _MISLEADING.sub("x", clear))
        shown = _EMPHASIS.sub(lambda mark: " " * len(mark[0]), clear)
        for sentence in get_sentence_boundaries("en", shown):
            cut = block.start() + sentence["start_index"] + len(sentence["text"].rstrip())
            if cut > done and (trailing := _TRAILING.match(text, cut, end)):
                done = trailing.end()
                yield done


def _opened_if_long(quotation: "regex.Match[str]") -> str:
    text = quotation[0]
    if len(text) <= _MAX_QUOTATION:
        return text
    # The stop moves past the closing mark, which then stays with its sentence.
    return f" {text[1:-2]}x." if text[-2] in ".!?" else f" {text[1:-1]} "


def is_english(text: str) -> bool:
    """Say no only on a sign of another language: numbers, names and addresses pass as English."""
    text = _ADDRESS.sub(" ", text[:_MAX_IDENTIFIED])
    words = _WORD.findall(text)
    everyday = sum(bool(_EVERYDAY.fullmatch(word)) for word in words)
    if len(_OTHER_SCRIPT.findall(text)) > max(len(words), 12 * everyday):
        return False
    # Most texts are settled here, which spares loading the identifier: a second and 100 MB.
    if everyday * 12 >= len(words):
        return True
    text = _NAME.sub("", text)
    ordinary = [word for word in _WORD.findall(text) if word.islower()]
    if not ordinary or (len(words) == 1 and words[0].isascii()):
        return True
    odds = dict(_identifier().rank(text.encode(errors="ignore").decode()))
    is_phrase = all(map(str.isascii, ordinary)) and not text.rstrip().endswith((".", "?", "!"))
    margin = _MARGIN_FOR_PHRASES if is_phrase else _MARGIN_FOR_SENTENCES
    return bool(max(odds.values()) - odds["en"] < margin)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages(_LATIN_SCRIPT.split())
    return identifier


def tokens(text: str) -> list[str]:
    """List the lower-case words and numbers, and each Chinese, Japanese or Korean character."""
    text = unicodedata.normalize("NFKC", text).casefold()
    return _ASCII_TOKEN.findall(text) if text.isascii() else _TOKEN.findall(text)


def word_count(text: str) -> int:
    """Count words as word processors do: by spaces, or by characters in a script that has none."""
    return len(_COUNTED_WORD.findall(text))


def character_count(text: str) -> int:
    """Count characters as a reader does: an accented letter or an emoji is one, however encoded."""
    return len(regex.findall(r"\X", text.strip()))
