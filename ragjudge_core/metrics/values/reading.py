"""The finding of values in a text."""

from collections.abc import Iterator
from decimal import Decimal
from functools import cache, lru_cache
from math import prod

import regex

from ragjudge_core.metrics.values import numerals, units
from ragjudge_core.metrics.values.value import Value

_MONTH_NAMES = """january february march april may june july august september october november
    december"""
MONTHS = {"sept": 9} | {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name[:3], name)
}
_SCALES = {
    "dozen": 12, "十": 10, "百": 100, "hundred": 100, "千": 10**3, "k": 10**3, "thousand": 10**3,
    "万": 10**4, "m": 10**6, "mn": 10**6, "million": 10**6, "億": 10**8, "b": 10**9, "bn": 10**9,
    "billion": 10**9, "兆": 10**12, "trillion": 10**12,
}  # fmt: skip
_PER_WHOLE = {"second": 60, "minute": 60, "month": 12, "inch": 12}
_TO = r"(?:\ ?(?:[-–~〜]|から|에서|至|到)\ ?|-?\ (?:to|or)\ |(?<=between\ \S{1,12})\ and\ )"
_CURRENCY = r"(?P<unit>(?:\bUS)?\$|[€£¥₩]|\b(?:usd|eur|gbp|jpy|krw|cny|rmb))\ ?"
_DIGITS = r"""(?:[1-9]\d{0,2}(?:(?:,\d{3}){1,6}(?:\.\d{1,12})?|(?:['\ ]\d{3}){1,6}(?:[.,]\d\d?)?
                              |(?:\.\d{3}){2,6}(?:,\d\d?)?|\.\d{3},\d\d?)(?!\d)
    |\d{1,20}(?:(?<!\d,\d{1,20}),\d\d?(?!,?\d)|\.\d{1,12})?|(?<![\w.)])\.\d{1,12})"""
_SCALE = r"""(?:[\ -]?(?:hundred|thousand|[mb]illion|trillion|dozen|bn|mn)\b|(?<!40[13])k\b
    |(?-i:[MB])\b|(?<=[$€£¥][\d.,]{1,12})[mb]\b
    |\ ?[十百千万萬億亿兆]{1,2}(?![葉博])|(?<!제\ ?\d{1,3})[십백천만억조]{1,2})"""
_UNIT = r"""[\ -]?(?!(?-i:G)\b|分の\d|분의|[$€£¥₩]\d|won\ (?:the|an?)\b)
    (?P<unit>\L<units>)(?:(?<![a-z])|(?:(?<=[a-z]{2})s)?(?![a-zà-ž&\d]))"""
_DAY_HALF = r"(?P<half>午前|午後|上午|下午|早上|晚上|오전|오후|朝|夜|夕方|아침|저녁|밤)の?\ ?"
# The libraries parse one value. This finds where each one stands.
_VALUE = rf"""
      \b(?P<numeric>\d{{4}}(?P<mark>[-/.])\d\d?(?P=mark)\d\d?
        |\d\d?(?P<mark>[-/.])\d\d?(?P=mark)\d{{4}}|\d\d?/\d\d?/\d\d)(?!\d)
    | (?:(?P<year>\d{{3,4}})\ ?[年년]\ ?)?(?P<month>1[0-2]|0?[1-9])\ ?[月월]
      (?:\ ?(?P<day>[0-3]?\d)\ ?[日일号])?
    | \b(?:(?P<day>[0-3]?\d)(?:st|nd|rd|th|er|\.)?(?:\ of|\ de)?
         [\ -](?!(?-i:may)\ [a-z])(?P<month>\L<months>)\b(?![à-ž])
         |(?P<month>\L<months>)\.?\ (?:the\ )?(?P<day>[0-3]?\d)(?:st|nd|rd|th)?\b
          (?![.,:]\d{{1,3}}\b))
      (?:\.?(?:\ ?,\ ?|\ de\ |[\ -])(?P<year>[12]\d{{3}})\b)?
    | \b(?P<month>\L<months>)(?:[.,]|\ of)?\ (?P<year>[12]\d{{3}})\b
    | \b(?P<hour>1[0-2]|0?[1-9])(?:[:.](?P<minute>[0-5]\d)(?::\d\d)?)?
      (?:\s?(?P<half>[ap])(?:m\b|\.m\b\.?)
        |(?={_TO}(?P<until>\d\d?)(?::\d\d)?\ ?(?P<half>[ap])\.?m\b))
    | (?:{_DAY_HALF})?(?<![\d.]|\d:)(?P<hour>2[0-4]|[01]?\d)
      (?:(?:[:h]|\ :\ )(?P<minute>[0-5]\d)(?::\d\d(?:\.\d+)?)?(?![\d:]|\ ?m(?:in)?\b)
        |(?=\ Uhr\b)|\ o'clock
        |(?:\ ?[時时시](?![間间간代点期])|点(?(half)|(?=[半钟]))钟?)
         (?:\ ?(?P<minute>[0-5]?\d)[分분]|\ ?(?P<thirty>[半반]))?
        |(?={_TO}\d\d?[時시](?![間간])))
    | \b(?:12\ )?(?P<named>noon|midday|midnight)\b|(?P<named>正午|정오|자정)
    | (?P<year>(?<![\d.,])\d{{3,4}})\ ?[年년](?![間前後간]|以上|\ 동안)
    | (?P<minus>(?<![\w%°)\]./+-]|[\d%°]\w?\ |\d[^\x00-\x7f]{{1,3}})[-−–]|\b(?:minus|negative)[ ]
        |[▲△]|マイナス|氷点下|零下|영하\ ?)?
      (?:{_CURRENCY}(?P<minus>[-−])?|(?P<scale_of>摂氏|華氏|섭씨|화씨)\ ?
        |(?<={_CURRENCY}[\d.,]{{1,12}}{_SCALE}?{_TO})
        |(?P<whole>\d{{1,3}})\ ?  # The hours of "1 hour and 30 minutes".
         (?:(?:hours?|hrs?|h|時間|시간|小时)(?:\ and)?\ ?(?=\d\d?\ ?(?:min|[分분]))
           |(?:minutes?|min|[分분])(?:\ and)?\ ?(?=\d\d?\ ?(?:sec|[秒초]))
           |(?:years?|[年년])(?:\ and)?\ ?(?=\d\d?\ ?(?:month|[かヶヵカケ箇个]月|개월))
           |(?:feet|foot|ft)\ (?=\d\d?\ inch)))?
      (?P<number>{_DIGITS})(?:st\b|nd\b|rd\b|th\b|(?P<and_half>\ and\ a\ half|\ 1/2\b|\ ?½))?
      (?P<scale>{_SCALE})?
      (?:(?<!\d(?:st|nd|rd|th))(?!(?<=(?<!\d)1)(?:日|[かヶヵカ]月)(?:に?\d|[あ当]たり)){_UNIT}
         (?:(?<=割)(?P<tenth>\d)分
           |(?P<and_half>半(?![ば期導])|\ ?반(?![가-힣]{{3}})|\ and\ a\ half))?
        |(?(scale_of)[度도]|(?!))
        |(?={_TO}[$€£¥₩]?(?P<upper>{_DIGITS})(?P<upper_scale>{_SCALE})?
            (?:{_UNIT.replace("<unit>", "<upper_unit>")})?))?
"""


def split(text: str) -> Iterator[str | Value]:
    """Give the text as its values and the stretches between them, a stretch first and last."""
    plain, places = numerals.in_digits(text)
    end, in_range = 0, False
    for match in _pattern().finditer(plain):
        start, stop = places[match.start()], places[match.end()]
        value = _date(match) or _time(match) or _number(match)
        opens_range = bool(match["upper"] or match["until"])
        yield text[end:start]
        yield value._replace(written=text[start:stop], in_range=in_range or opens_range)
        end, in_range = stop, opens_range
    yield text[end:]


@lru_cache(maxsize=256)
def pieces(text: str) -> tuple[str | Value, ...]:
    return tuple(split(text))


def found(text: str) -> list[Value]:
    return [piece for piece in pieces(text) if isinstance(piece, Value)]


def _number(match: "regex.Match[str]") -> Value:
    amount = _decimal(match["number"] or match["year"])
    scale, spelling = match["scale"], match["unit"]
    if match["upper"]:
        is_rising = amount < _decimal(match["upper"])
        scale = scale or (match["upper_scale"] if is_rising else "")
        if is_rising or match["upper_scale"]:
            spelling = spelling or match["upper_unit"]
    if match["scale_of"]:
        spelling = "°C" if match["scale_of"] in ("摂氏", "섭씨") else "°F"
    unit, size = units.SPELLINGS.get((spelling or "").lower(), ("", "1"))
    amount += Decimal(5 if match["and_half"] else match["tenth"] or 0) / 10
    amount += int(match["whole"] or 0) * _PER_WHOLE.get(unit, 0)
    names = regex.findall(r"[a-z]+|\w", (scale or "").lower().translate(numerals.KANJI))
    amount *= prod(_SCALES[name] for name in names) * Decimal(size)
    sign = "-" if match["minus"] and amount else ""
    return Value("number", "", (f"{sign}{amount.normalize():f}",), unit)


def _decimal(digits: str) -> Decimal:
    """Read a number with any grouping marks. 1.200 is a little over one."""
    marks = r"[' ]|,(?=\d{3})" if digits.count(".") < 2 and not digits[-3:].count(",") else r"[' .]"
    return Decimal(regex.sub(marks, "", digits).replace(",", "."))


def _date(match: "regex.Match[str]") -> Value | None:
    if month := match["month"]:
        number = MONTHS.get(month.lower()) or int(month)
        return Value(
            "date", "", (f"{match['year'] or ''}/{number}/{int(match['day'] or 0) or ''}",)
        )
    if not (numeric := match["numeric"]):
        return None
    from dateutil.parser import parse

    orders = [False] if numeric[:4].isdigit() else ["." in numeric, "." not in numeric]
    try:
        dates = dict.fromkeys(parse(numeric, dayfirst=day_first) for day_first in orders)
    except ValueError:  # No calendar has it, so it equals only itself.
        return Value("date", "", ("/".join(regex.findall(r"\d+", numeric)),))
    return Value("date", "", tuple(f"{date.year}/{date.month}/{date.day}" for date in dates))


def _time(match: "regex.Match[str]") -> Value | None:
    if named := match["named"]:
        return Value("time", "", ("0:00" if named.lower() in ("midnight", "자정") else "12:00",))
    if not match["hour"]:
        return None
    hour, minute = int(match["hour"]), 30 if match["thirty"] else int(match["minute"] or 0)
    half = (match["half"] or "").lower()
    if half in ("夜", "晚上", "밤") and hour % 12 < 5:
        hours = [hour % 12]
    elif half and hour <= 12:
        # The "pm" of "2-5 pm" goes for both ends, and that of "9-5 pm" does not.
        crosses = hour % 12 > int(match["until"] or hour) % 12
        is_morning = half in ("a", "午前", "上午", "早上", "오전", "朝", "아침")
        hours = [hour % 12 + 12 * (is_morning == crosses)]
    else:
        hours = [hour, hour + 12] if 0 < hour < 12 and match[0][0] != "0" else [hour % 24]
    return Value("time", "", tuple(f"{hour}:{minute:02}" for hour in hours))


@cache
def _pattern() -> "regex.Pattern[str]":
    return numerals.compiled(_VALUE, months=list(MONTHS))
