"""The rewriting of English, Japanese, Chinese and Korean numerals in digits."""

import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

import regex

from ragjudge_core.metrics.values import units

KANJI = str.maketrans(
    "일이삼사오육칠팔구십백천만억조两零亿萬", "一二三四五六七八九十百千万億兆二〇億万", ", "
)
_ERAS = {"明治": 1867, "大正": 1911, "昭和": 1925, "平成": 1988, "令和": 2018}
_ERAS |= {"S": 1925, "H": 1988, "R": 2018}
# Wide forms and other scripts' digits, each of which becomes one character.
_NARROW = {
    code: str(unicodedata.decimal(chr(code), unicodedata.normalize("NFKC", chr(code))))
    for code in (*range(0xFF01, 0xFF5F), *range(0x660, 0x66A), *range(0x6F0, 0x6FA),
                 *range(0x966, 0x970), *map(ord, "￥￦²µ\u3000\u00a0\u202f"))
}  # fmt: skip
_WORD = r"""(?:(?:twen|thir|for|fif|six|seven|eigh|nine)t(?:y|ieth)|zero|one|two|three|five|eight
    |(?:(?:thir|four|fif|six|seven|eigh|nine)teen|four|six|seven|ten|eleven)(?:th)?|nine|twelve
    |first|second|third|(?:fif|eigh|nin|twelf)th)\b"""
_SCALE = r"(?:hundred|thousand|[mb]illion|trillion|dozen)\b"
_PERIOD = r"(?:minute|hour|day|week|fortnight|month|year|decade)\b"
_NUMERAL = rf"""
      \b(?!(?:first|second)\b(?!\ of\ (?-i:[A-Z]))
        |one\b(?![\ -](?:\L<units>\b|{_SCALE}|point\ {_WORD}|and\ a\ half|[ap]\.?m\b)))
      (?P<words>{_WORD}(?:(?:(?<=ty)[\ -]|(?<=hundred|thousand|illion)(?:\ and)?\ |\ point\ )
                         {_WORD}(?<!and\ \w+(?=\ hundred))
                         |\ (?:hundred|thousand|million)\b){{0,12}})(?<!illion)
    | \b(?P<half>half\ an?|a\ half|(?<!\d\ )1/2)(?=[\ -](?:{_SCALE}|\L<units>\b))(?<!and\ a\ half)
    | \b(?P<one>an?)(?=\ {_SCALE}  # "Twice a day" is a rate.
        |\ {_PERIOD}(?<!(?:\d|{_WORD}|once|twice|times)\S{{0,9}}\ (?:\S{{1,12}}\ )?an?\ \w+))
    | (?P<half>半)(?=年|日|時間|个?小时)(?<![前後上下時間年月]半)
    | (?P<era>明治|大正|昭和|平成|令和|\b(?-i:[SHR])(?=\d\d?年))\ ?
      (?P<year>元|\d\d?|[一二三四五六七八九十]{{1,3}})(?=\ ?年)
    | (?P<kanji>(?<![\d.,])
                (?:\d[\d,.]{{0,12}}(?:[十百千万億亿兆]{{1,2}}|[십백천만억조]{{1,2}}\ ?)){{1,8}}
                \d(?:[\d,]{{0,6}}\d)?(?:[十百千万億亿兆]{{1,2}}|[십백천만억조]{{1,2}})?)
    | (?<![\d数何几〇一二两三四五六七八九十百千万億亿兆]|\d\ )
      (?!十分(?![間後前钟]|以[内上]|ほど|程度)|一[時点](?!間|半|\d|.{{1,3}}分)|[一万]一|一元[化的]|千歳
         |.日[市月酔]|五月雨|六本木|一人[一ひ]|一[度回番部体個つ]|[百千万]分)
      (?P<kanji>[〇零一二两三四五六七八九十百千万億亿兆]{{1,24}}+)
      (?:(?=\L<units>|[月時点人名件個个回台冊枚本歳岁階倍社泊つ条章位]|丁目|[かヶ][所国])
        |(?<=[十百千万億].[十百千]|[十百千].)(?<=[一二三四五六七八九十百千万億]{{3}})
        |(?<=[一二三四五六七八九十][十百千万億亿兆].?|十[一二三四五六七八九])(?![一-鿿]))
    | (?<![\d가-힣]|\d\ )
      (?P<kanji>(?:[일이삼사오육칠팔구]?[십백천만억조]{{1,2}}(?:(?<=[만억])\ )?){{1,8}})
      (?<!\ |[^십백천]조)(?=\ ?(?:원|달러|엔|유로))
    | (?P<sign>[℃℉㌀-㏿])
"""


def in_digits(text: str) -> tuple[str, list[int]]:
    """Rewrite the numerals, and list where each character of the result was in the text."""
    text = text.translate(_NARROW)
    pieces: list[str] = []
    places: list[int] = []
    end = 0
    for match in _pattern().finditer(text):
        with suppress(ValueError):  # A run of numerals need not be a number.
            digits = _digits(match)
            pieces += text[end : match.start()], digits
            places += [*range(end, match.start()), *[match.start()] * len(digits)]
            end = match.end()
    return "".join(pieces) + text[end:], [*places, *range(end, len(text) + 1)]


def _digits(match: "regex.Match[str]") -> str:
    from kanjize import kanji2number
    from text_to_num import alpha2digit

    if words := match["words"]:
        digits = str(alpha2digit(words.lower().replace("-", " "), "en", 0))
        if " " in digits:
            raise ValueError(words)
        return digits
    if era := match["era"]:
        return str(_ERAS[era] + kanji2number(match["year"].replace("元", "1")))
    if kanji := match["kanji"]:
        return str(kanji2number(regex.sub("^(?=[万億兆])", "1", kanji.translate(KANJI))))
    return (
        "0.5" if match["half"] else "1" if match["one"] else unicodedata.normalize("NFKC", match[0])
    )


@cache
def _pattern() -> "regex.Pattern[str]":
    return compiled(_NUMERAL)


def compiled(pattern: str, months: Iterable[str] = ()) -> "regex.Pattern[str]":
    """Compile a pattern that starts at no space and in no English word, which saves most time."""
    flags = regex.X | regex.I | regex.A  # With ASCII, a word ends where Japanese begins.
    pattern = rf"(?!\s|\B[a-z])(?:{pattern})"
    return regex.compile(pattern, flags, ignore_unused=True, units=units.SPELLINGS, months=months)
