"""The figures that some texts state, and those that follow from them."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations, pairwise, permutations
from math import isclose
from typing import NamedTuple

import regex

from ragjudge_core.metrics.values import units
from ragjudge_core.metrics.values.reading import MONTHS, found, pieces
from ragjudge_core.metrics.values.value import ROUNDING, Value

FEW = 6  # With more operands than this, almost any small number can be reached by chance.


def operands(values: Iterable[Value]) -> list[Value]:
    """Give the figures to reckon with, or none if there are too many. A bare 1 reaches too much."""
    distinct = {
        (number.meanings, number.unit): number
        for value in values
        for number in (value.numbers if value.kind == "date" else [value])
        if (value.kind != "date" or number.is_year) and number.amount > (0 if number.sort else 1)
    }
    return list(distinct.values()) if len(distinct) <= FEW else []


def spans(group: list[Value], wanted: Value) -> Iterator[float]:
    """Give the years between two years, the hours between two times, or a year moved on."""
    for a, b in permutations(group, 2):
        if a.is_year and b.is_year and wanted.unit in ("", "year"):
            yield a.amount - b.amount
        elif a.kind == b.kind == "time" and wanted.unit in ("hour", "minute"):
            yield (a.amount - b.amount) * (60 if wanted.unit == "minute" else 1)
        elif a.is_year and b.unit == "year" and wanted.is_year:
            yield from (a.amount + b.amount, a.amount - b.amount)


def products(a: Value, b: Value, wanted: Value) -> Iterator[float]:
    """Give the products, quotients and percentages that fit the wanted unit."""
    if a.kind != "number" or b.kind != "number":
        return
    if a.unit == b.unit != "%" and wanted.unit == "%":
        yield from (100 * a.amount / b.amount, 100 * abs(a.amount - b.amount) / b.amount)
    elif a.unit == b.unit != "" and not wanted.unit:
        yield a.amount / b.amount
    elif a.unit == wanted.unit or (not a.unit and wanted.sort == "money"):
        if b.unit == "%":
            yield from (a.amount * (base + b.amount / 100) for base in (0, 1, -1))
        elif not b.unit or (wanted.sort == "money" and b.sort != "money"):
            yield from (a.amount * b.amount, a.amount / b.amount)


def sums(group: list[Value], wanted: Value) -> Iterator[float]:
    """Give the differences and sums in the wanted unit, or of bare numbers as in JSON."""
    for unit in {wanted.unit, ""}:
        amounts = [each.amount for each in group if (each.kind, each.unit) == ("number", unit)]
        yield from (a - b for a, b in combinations(amounts, 2))
        yield from (sum(terms) for count in (2, 3, 4) for terms in combinations(amounts, count))


_SHORT = 400  # Characters.
_URL = regex.compile(r"(?:https?://|www\.)[!-~]+")
_STOP = regex.compile(r"[.!?]\s|[。\n]")
_QUESTION = regex.compile(r"(?:[?？]|か。?)\s*$")
_MONTH = regex.compile(r"\b\L<months>\b", months=[name.title() for name in MONTHS])
_MONTH_AND_DAY = regex.compile(r"(?<![\d/])([1-9]\d?)/([1-9]\d?)(?![\d/])")
_TABLE_SCALE = regex.compile(r"(?i)\bin (thousand|[mb]illion)s\b|単位[:：] ?([十百千万億]{1,2})")
_RECKONING = regex.compile(
    r"""(?ix)\b(?:total|sum\b|(?:al)?together|combined|in\ all|both|differen|sav(?:e|ing)|remain
    |left|(?:in|de)crease|(?:more|less|fewer)\b(?!\ than\ \W?\d)|[a-z]{3,}er\ than|cheaper|plus\b
    |minus|grew|rose|fell|comes?\ to|discount|how\ much\b.{1,80}\band)
    |[=×計差残増減]|合わせ|税込|割引|高い|安い|多い|少ない|합계|총|차이"""
)
_YEARLY = regex.compile(r"(?i)\b(?:year|annual)|年[間額]|[1１]年|연간")
# These look at the words around a figure, where "#" stands for the figure.
_ABOUT = regex.compile(
    r"(?i)(?:\b(?:about|around|roughly|approx\S*|nearly|almost|some|close to|estimated)"
    r"|[~≈約约약]|およそ|ほぼ) ?#|# ?(?:ほど|程度|前後|[くぐ]らい|近く|弱|정도|가량|左右)"
)
_OVER = regex.compile(r"(?i)\b(?:over|above|more than|at least) #|# ?(?:\+|以上|を?超|余|強|이상)")
_UNDER = regex.compile(r"(?i)\b(?:under|below|(?:less|fewer) than) #|# ?(?:未満|足らず|미만)")
_FIELD = regex.compile(r"""["']: ?["']?#""")
_RANGE_END = regex.compile(r"(?:[-–~〜～]|から|to|and) ?#|# ?(?:[-–~〜～]|to|and)")
_NUMBERING = regex.compile(r"(?i)(?:^\W*|[(\[]|(?:[:.;,]|and|or) )#[.):\]](?=\s*\S)|\bstep #")
_LETTERS = regex.compile(r"[a-z]+(?=-?#)|(?<=#)[a-z]+")
_COUNTED = regex.compile(
    r"(?<=# (?!(?:way|reason|step|thing|option|point|type|kind)s)|#つの(?!理由|方法))"
    r"(?:[a-z]{3,}s\b|\P{Latin}{2})|(?<=#)[人名台件回歳階種]"
)


class _Figure(NamedTuple):
    value: Value
    around: str = "#"


class Known:
    """The figures of a row's passages, question and earlier turns."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._by_unit: dict[str, list[_Figure]] = defaultdict(list)
        self._moments: set[str] = set()  # Dates and times.
        self._labels: set[str] = set()  # The letters of codes, and the things counted.
        self._question = ""
        self._short: list[list[Value]] = []
        self._sentences: dict[float, list[list[Value]]] = defaultdict(list)
        for text in texts:
            self._add_figures(text)
            self._add_operands(text)
        for figures in self._by_unit.values():
            figures.sort(key=lambda figure: figure.value.amount)

    def missing(self, claim: str) -> list[Value]:
        """List the claim's figures that no text states and that do not follow from them."""
        return [each.value for each in self._unexplained(claim) if not self._is_harmless(each)]

    def unexplained(self, claim: str) -> list[Value]:
        """List those that are missing, and also the small counts that `missing` lets pass."""
        return [figure.value for figure in self._unexplained(claim)]

    def derives(self, claim: str) -> bool:
        """Tell whether the claim has a figure that no text states, and each such one follows."""
        return not (all(map(self._states, _figures(claim))) or self._unexplained(claim))

    def _add_figures(self, text: str) -> None:
        self._moments.update(f"/{MONTHS[name.lower()]}/" for name in _MONTH.findall(text))
        for a, b in _MONTH_AND_DAY.findall(text):
            self._moments.update((f"/{a}/{b}", f"/{b}/{a}"))
        heading = _TABLE_SCALE.search(text)
        scales = found(f"1 {heading[1] or heading[2]}") if heading else []
        figures = _figures(text)
        for value, around in figures:
            self._labels.update(_LETTERS.findall(around), _COUNTED.findall(around))
            self._moments.update(value.moments)
            scaled = [Value.of(a.amount * b.amount, a.unit) for a in value.numbers for b in scales]
            for number in (*value.numbers, *scaled):
                self._by_unit[number.unit].append(_Figure(number, around))
        for pair in pairwise(figures):  # The 5 of "March 3-5" is a day in March.
            for (date, _), (day, around) in permutations(pair):
                if date.kind == "date" and day.kind == "number" and _RANGE_END.search(around):
                    self._moments.add(f"/{date.meanings[0].split('/')[1]}/{day.meanings[0]}")

    def _add_operands(self, text: str) -> None:
        sentences: list[list[Value]] = [[]]
        for piece in pieces(text):
            if isinstance(piece, Value):
                sentences[-1].append(piece)
            elif _STOP.search(piece):
                sentences.append([])
        for group in map(operands, sentences):
            for operand in group:
                self._sentences[operand.amount].append(group)
        if len(text) <= _SHORT and _QUESTION.search(text):
            self._question = f"{self._question} {text}"[-_SHORT:]
        elif len(text) <= _SHORT and len(self._short) < FEW:
            self._short += filter(None, [operands(found(text))])

    def _unexplained(self, claim: str) -> list[_Figure]:
        figures = _figures(_URL.sub(" ", claim))
        unstated = [figure for figure in figures if not self._states(figure)]
        for figure in list(unstated) if len(figures) <= 2 * FEW else ():
            others = [each.value for each in figures if each.value != figure.value]
            results = self._results(figure, claim, others, {each.value for each in unstated})
            if any(_is_result(figure, abs(result)) for result in results):
                unstated.remove(figure)
        return unstated

    def _states(self, figure: _Figure) -> bool:
        value = figure.value
        if value.kind != "number":
            year, _, rest = value.meanings[0].partition("/")  # A year may be given elsewhere.
            return not self._moments.isdisjoint(value.meanings) or (
                f"/{rest}" in self._moments and self._states(_Figure(Value.of(float(year))))
            )
        # "Fell by 5%" says the same as "-5%", and 15% as a rate of 0.15.
        forms = [] if value.sort == "temperature" else [Value.of(-value.amount, value.unit)]
        forms += [Value.of(value.amount / 100)] if value.unit == "%" and value.amount < 100 else []
        return any(
            form.restates(known.value)
            or (form is value and _may_round(known, value.unit) and _rounds(figure, amount))
            for form in (value, *forms)
            for known, amount in self._nearest(form)
        )

    def _nearest(self, value: Value) -> Iterator[tuple[_Figure, float]]:
        """Give the closest figures in each unit, and their amounts in the value's unit."""
        # Those that need no conversion come first, which often saves loading pint.
        for unit in sorted(self._by_unit, key=lambda unit: unit not in ("", value.unit)):
            figures = self._by_unit[unit]
            for factor, offset in units.rates(unit, value.unit) or [(1, 0)]:
                wanted = (value.amount - offset) / factor
                place = bisect(figures, wanted, key=lambda figure: figure.value.amount)
                for figure in figures[max(place - 1, 0) : place + 1]:
                    yield figure, figure.value.amount * factor + offset

    def _results(
        self, figure: _Figure, claim: str, others: list[Value], unstated: set[Value]
    ) -> Iterator[float]:
        """Reckon with figures tied to the claim, and more freely if its words say it reckons."""
        wanted = figure.value
        if wanted.kind != "number" or _LETTERS.search(figure.around):
            return
        words = f"{self._question} {claim}"
        reckons = bool(_RECKONING.search(words))
        months = [Value.of(12)] if wanted.sort == "money" and _YEARLY.search(words) else []
        tied = operands([*others, *found(self._question), *months]) or operands(others)
        beside = [group for each in tied for group in self._sentences[each.amount][:FEW]]
        for nearby in ([], *self._short, *(beside if reckons else ())):
            group = operands([*tied, *nearby]) or nearby
            sure = [operand for operand in group if operand not in unstated]
            yield from spans(sure, wanted)
            if reckons or (not nearby and wanted.sort == "money"):
                yield from sums(sure, wanted)
            for a, b in permutations(group, 2):
                is_tied = any(each.amount in (a.amount, b.amount) for each in tied)
                is_priced = "money" in (a.sort, b.sort, wanted.sort) or "%" in (b.unit, wanted.unit)
                is_likely = reckons or (is_tied and is_priced) or (not nearby and wanted.unit)
                if is_likely and (a in sure or b in sure):
                    yield from products(a, b, wanted)

    def _is_harmless(self, figure: _Figure) -> bool:
        """Tell whether it counts or numbers the answer's own items, or is part of a name."""
        value, around = figure
        in_words = not any(map(str.isdigit, value.written))
        if value.sort:
            is_period = in_words or bool(regex.search("#(?:に|あたり|当たり)", around))
            return is_period and value.meanings == ("1",)  # "One day", "in a minute".
        # CO2 and "two engines" pass, unless a text has those letters or things with another number.
        is_new = self._labels.isdisjoint([*_LETTERS.findall(around), *_COUNTED.findall(around)])
        if _LETTERS.search(around):
            return is_new and len(value.written) < 3
        is_count = is_new and (in_words or bool(regex.search("#(?:つ|点|種類|가지)", around)))
        is_small = 0 <= value.amount <= (30 if _NUMBERING.search(around) else 10 if is_count else 1)
        return is_small and value.amount.is_integer()


def _figures(text: str) -> list[_Figure]:
    parts = pieces(text)
    stretches = (part.replace("#", " ").lower() for part in parts if isinstance(part, str))
    return [
        _Figure(value, f"{before[-20:]}#{after[:20]}")
        for value, (before, after) in zip(found(text), pairwise(stretches), strict=True)
    ]


def _may_round(known: _Figure, unit: str) -> bool:
    """A limit is exact, and a bare number fits any unit only as a field of JSON."""
    if _OVER.search(known.around) or _UNDER.search(known.around):
        return False
    if not known.value.unit:
        return not unit or bool(_FIELD.search(known.around))
    return bool(unit and units.rates(known.value.unit, unit))


def _rounds(figure: _Figure, amount: float) -> bool:
    """Tell whether the figure is an honest rounding of the amount."""
    value, around = figure
    excess, size, step = amount - value.amount, abs(value.amount), value.step
    if _LETTERS.search(around):
        return False
    if _ABOUT.search(around):
        is_by_fives = value.meanings[0].rstrip("0").endswith("5") and size > 10 * step
        return abs(excess) <= min(step * (2.5 if is_by_fives else 0.5), 3 * ROUNDING * size)
    if _OVER.search(around) or _UNDER.search(around):
        return 0 < (excess if _OVER.search(around) else -excess) < min(step, size / 3)
    is_round = size <= 10 * step or size >= 1000 or not amount.is_integer()  # 120 is not 119.
    return is_round and not value.is_year and abs(excess) <= min(step / 2, ROUNDING * size)


def _is_result(figure: _Figure, result: float) -> bool:
    is_rounded = bool(_ABOUT.search(figure.around)) or figure.value.step < 10
    return isclose(abs(figure.value.amount), result) or (
        is_rounded and bool(figure.value.unit) and _rounds(figure, float(result))
    )
