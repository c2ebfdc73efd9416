"""Sentences and language."""

from collections.abc import Iterator

import regex

_LINE = regex.compile(r"[^\n\r\v\f\x85\u2028\u2029]+")
_MARKER = regex.compile(r"\s*+(?:>\s*+)*+(?:(?:[-*+•◦‣–]|#{1,6}|\(?(?:\d{1,3}|[a-z])[.)])\s++)?")
_STOP = regex.compile(
    r"""
      (?P<stop>[.!?…।؟]++) ["'”’)\]*_`]*+ (?:\ ?\[\^?\d[\d,\ ]{0,20}\])*+ (?:\s++|$)
    | [。！？｡]++ (?![」』）)]) ["”’]*+ (?:\[\d{1,3}\])*+
    | (?<=[。！？][」』）]) (?![\p{Hiragana}、，。])
    | (?<=[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]) [.!?]++
      (?=[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}])
    | [.!?…。！？｡]++ (*SKIP)(*FAIL)
    """,
    regex.VERBOSE,
)
_LAST_WORD = regex.compile(r"(?r)(?<![\w.])[\p{Latin}.]{1,12}$")
_CONTENT = regex.compile(r"[\p{L}\p{N}]")

# These lead into a name or an example, so they never end a sentence.
_LEADING = regex.compile(
    r"Mr|Mrs|Ms|Dr|Prof|Rev|Gen|Sen|Rep|Gov|Lt|Col|Capt|Mt|[Ee]\.g|i\.e|vs?|cf"
)
# These end one only before a word that usually opens a sentence.
_SHORTENED = regex.compile(
    r"\p{Lu}|(?i:(?:\p{L}{1,2}\.)+\p{L}|etc|inc|ltd|corp|co|jr|sr|st|ave|dept|approx|al|incl|ext"
    r"|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec|mon|tue|wed|thu|fri|no|fig|vol|pp?|est|ca?)"
)
_OPENER = regex.compile(
    r"(?:The|Th[ie]se?|That|Those|There|They|Their|Then|It|Its|I|We|Our|You|Your|He|She|His|Her|An?"
    r"|In|On|At|If|For|To|After|Before|When|What|How|However|But|And|All|Each|Please|Only)\b(?!\.)"
)


def sentences(text: str) -> list[tuple[int, int]]:
    """Where each sentence starts and ends, without the space or list marker around it."""
    found = []
    for start, end in _blocks(text):
        for cut in (*_cuts(text, start, end), end):
            piece = text[start:cut]
            if _CONTENT.search(piece):
                found.append((cut - len(piece.lstrip()), start + len(piece.rstrip())))
            start = cut
    return found


def _blocks(text: str) -> list[tuple[int, int]]:
    """Lines without their markers. Prose that was wrapped at a margin is joined up again."""
    blocks: list[tuple[int, int]] = []
    wrapped = False
    for line in _LINE.finditer(text):
        marker = _MARKER.match(line[0])
        prefix = marker[0] if marker else ""
        start = line.start() + len(prefix)
        adjacent = wrapped and text[blocks[-1][1] : line.start()] in ("\n", "\r\n")
        if adjacent and not prefix.strip() and text[start : start + 1].islower():
            start = blocks.pop()[0]
        blocks.append((start, line.end()))
        wrapped = len(line[0]) >= 40 and "#" not in prefix and line[0][-1] not in ".!?:|"
    return blocks


def _cuts(text: str, start: int, end: int) -> Iterator[int]:
    for match in _STOP.finditer(text, start, end):
        if match["stop"] and match.end() < end:
            before = text[max(start, match.start() - 14) : match.start()]
            if not _ends_sentence(before, match[0].rstrip(), text[match.end() : match.end() + 12]):
                continue
        yield match.end()


def _ends_sentence(before: str, stop: str, after: str) -> bool:
    if stop != ".":
        return not after[0].islower()  # As in: "Why?" she asked.
    if regex.search(r"[:.]\s+\d{1,2}$", before) and not _OPENER.match(after):
        return False  # As in: Do this: 1. Open the app. 2. Sign in.
    word = match[0] if (match := _LAST_WORD.search(before)) else ""
    if _LEADING.fullmatch(word):
        return False
    return not _SHORTENED.fullmatch(word) or bool(_OPENER.match(after))


# Statistical detectors misread short answers and foreign names, so count everyday words instead.
_ENGLISH = regex.compile(
    r"the|of|and|to|is|are|was|were|be|been|it|its|that|this|with|for|from|by|at|or|not|you|your"
    r"|they|their|she|his|we|our|my|have|has|had|does|did|can|would|what|who|how|when|where|which|why"
    r"|.+'(?:ve|s|t|d|m|re|ll)"
)
_FOREIGN = regex.compile(
    r"el|la|los|las|de|del|que|es|en|un|una|por|é|para|con|se|su|al|lo|como|puedo|puede|tiene|hay"
    r"|le|les|des|du|est|et|une|dans|pour|sur|pas|je|vous|nous|il|sont|avec|au|aux|quel|quelle|qui"
    r"|der|die|das|den|dem|ist|und|nicht|ein|eine|ich|sie|wir|mit|von|zu|auf|wie|wird|werden|sind|im"
    r"|di|che|della|sono|gli|da|dos|os|um|uma|em|na|ao|qual|quanto|posso"
    r"|het|een|van|niet|zijn|voor|ik|hoe|wat|och|att|og|er|det|ikke|jeg|jag|har|ja|ei|ole|jest|nie|jak"
    r"|bir|ve|bu|yang|dan|untuk|tidak|dengan|adalah|dalam|saya|apa|ang|ng|mga|sa|ay|kwa|ya|ni|az|egy"
    r"|(?=..).*[^\p{ASCII}].*"
)
# English has these too, so one alone proves nothing.
_BORROWED = regex.compile(
    r"de|en|la|el|al|con|hay|die|den|pour|van|os|ole|et|est|im|em|um|da|na|ya|cafés?|résumés?|naïve"
)
_PARTICLE = regex.compile(r"d[aeiou]|de[lnrs]|l[ae]|v[ao]n|y|al|el")
_ADDRESS = regex.compile(r"(?<!\S)(?=\S*?(?:[@/_]|\w\.\w))[!-~]++(?!\S)|`[^`\n]*+`")
_WORD = regex.compile(r"\p{Latin}[\p{Latin}\p{M}]*+(?:'(?:ve|s|t|d|m|re|ll)\b)?")


def is_english(text: str) -> bool:
    """False only on a sign of another language: numbers, names and addresses pass as English."""
    text = _ADDRESS.sub(" ", text)
    words = _WORD.findall(text.replace("’", "'"))
    english = sum(bool(_ENGLISH.fullmatch(word.lower())) for word in words)
    other_script = len(regex.findall(r"[^\P{L}\p{Latin}\p{Common}]", text))
    if other_script > max(len(words), 6 * english):
        return False
    # Capitalised words are likely names, bar the first of a sentence.
    plain = [word for word in words if word.islower()]
    if all(_PARTICLE.fullmatch(word) for word in plain):
        return True  # A bare name, such as Ana de la Cruz.
    if len(words) > 1 and not words[0].islower() and words[0].isascii():
        plain.append(words[0].lower())
    foreign = [word for word in plain if _FOREIGN.fullmatch(word)] + regex.findall("[¿¡]", text)
    if len(foreign) == 1 and _BORROWED.fullmatch(foreign[0]):
        return True
    return len(foreign) <= 2 * english or len(foreign) * 8 < len(words)
