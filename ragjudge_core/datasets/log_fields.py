"""What only the whole of a log shows: its times, its feedback, its conversations and a sample."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from statistics import fmean
from typing import Any, Literal
from zoneinfo import ZoneInfo

from ragjudge_core.datasets import conversations, paths
from ragjudge_core.datasets.cells import Entry
from ragjudge_core.datasets.column_names import OWN_NAMES, normalize
from ragjudge_core.datasets.files import InputFile, spooled
from ragjudge_core.datasets.limits import LimitExceeded
from ragjudge_core.errors import UserError
from ragjudge_core.records import RowNotice, Sample

FIELDS = ("conversation", "time", "feedback")
MAX_MEAN_TURNS = 20  # An id that more rows share names a batch or a project.


Feedback = Literal["good", "bad"]

_GOOD = """good up thumbsup thumbup upvote like liked positive yes y true pass passed correct right
    helpful ok accept accepted approved satisfied"""
_BAD = """bad down thumbsdown thumbdown downvote dislike disliked negative no n false fail failed
    incorrect wrong unhelpful nothelpful reject rejected unsatisfied dissatisfied"""
_WORDS: dict[str, Feedback] = {}
_WORDS |= dict.fromkeys([*_GOOD.split(), *"👍✅✓✔○◯"], "good")
_WORDS |= dict.fromkeys([*_BAD.split(), *"👎❌✗✘"], "bad")
_RATING = re.compile(
    r"([-+]?\d{1,3}(?:[.,]\d+)?(?:e[-+]?0?\d)?)\s*(?:stars?|/\s*\d+|of \d+)?", re.IGNORECASE
)
# The middle of a scale, between these shares of it, is neither.
BAD_UP_TO, GOOD_FROM = 0.35, 0.65
DAY_AND_MONTH = re.compile(r"\s*(\d\d?)([./-])(\d\d?)\2\d\d")
_NUMBER = re.compile(r"\d{9,19}(\.\d*)?|\d\.\d{6,}[eE]\+?(0?9|1\d)")
_DECIMAL = re.compile(r"\d+([.,]\d+)?([eE]\+?0?\d)?")
_EXCEL_EPOCH = datetime(1899, 12, 30)
_EXCEL_DAYS = (36_526, 73_051)  # The years 2000 to 2099.
_ASIAN_UNITS = str.maketrans(dict.fromkeys("年月년월", "-") | dict.fromkeys("日일", " "))
_JAVASCRIPT_ZONE = re.compile(r"GMT([+-]\d{4})(?: \(.*\))?$")  # dateutil would turn its sign.
_BLANKS: tuple[Any, ...] = (None, "", "--", "[]", [], {})
_EPOCH_SECONDS = 1e10  # A larger number counts thousandths of a second, or smaller parts.


class Log:
    """A reader of every row before it gives one. The rows wait on disk meanwhile."""

    def __init__(self, file: InputFile, mapping: dict[str, str]) -> None:
        """Take the fields in `mapping`, which loses any that was guessed and proves wrong."""
        self.size, self.has_doubtful_dates = 0, False
        self._name, self._mapping, self._chosen, self._options = (
            file.name,
            mapping,
            file.chosen,
            file.options,
        )
        self._cells: dict[str, list[Any]] = {field: [] for field in FIELDS}
        self._places: dict[int, conversations.Place] = {}

    def read(self, items: Iterable[Entry | RowNotice]) -> Iterator[Sample | RowNotice]:
        notices: list[RowNotice] = []
        with spooled(self._noted(items, notices)) as samples:
            yield from notices
            said: list[str] = []
            # A column under any other name is kept as text already.
            own = {x: OWN_NAMES[x] for x in FIELDS if self._mapping.get(x) == OWN_NAMES[x]}
            zone = ZoneInfo(self._options.time_zone)
            moments, doubt = read_times(self._cells["time"], self._options.date_order, zone)
            times, marks = self._times(moments, doubt, said), self._feedback(said)
            ids = self._conversations(said)
            misread = {field: column for field, column in own.items() if field not in self._mapping}
            groups = self._groups(ids, moments)  # Either reading of a date orders one day's turns.
            kept = self._sampled(self._within_dates(groups, times))
            if len(kept) < self.size:
                said.append(f"{len(kept):,} of the {self.size:,} rows of {self._name} were taken.")
            yield from (RowNotice(message=message) for message in said)
            links: dict[int, dict[str, Any]] = {}
            for group in (group for group in groups if ids[group[0]]):
                links |= conversations.links(
                    {x: self._places[x] for x in group if x in self._places}
                )
            for at, sample in enumerate(samples()):
                if at in kept:
                    sample = self._with_cells(sample, at, misread).replace(**links.get(at, {}))
                    yield sample.replace(conversation=ids[at], time=times[at], feedback=marks[at])

    def _noted(
        self, items: Iterable[Entry | RowNotice], notices: list[RowNotice]
    ) -> Iterator[Sample]:
        for item in items:
            if isinstance(item, RowNotice):
                notices.append(item)
                continue
            sample = item.sample
            linked = "conversation" in item.values and "history" not in self._chosen
            # Our own files say what came before and after, though they may lack those rows.
            if (
                sample.conversation or "conversation" in item.values
            ) and "lead_up" not in item.row.fields:
                self._places[self.size] = conversations.Place.of(sample, linked)
            self.size += 1
            for field, column in self._cells.items():
                column.append(item.values.get(field, getattr(sample, field)))
            yield sample

    def _with_cells(self, sample: Sample, at: int, columns: dict[str, str]) -> Sample:
        """Keep as text the columns that were wrongly taken for these fields."""
        cells = {column: self._cells[field][at] for field, column in columns.items()}
        texts = {column: str(cell) for column, cell in cells.items() if cell not in (None, "")}
        return sample.replace(extra=sample.extra | texts) if texts else sample

    def _times(
        self, found: list[datetime | None], doubt: int | None, said: list[str]
    ) -> list[datetime | None]:
        if doubt is None:
            self._holds("time", found, "dates", said)
            return found
        self.has_doubtful_dates = True
        cause = (
            f'The dates under "{self._mapping.pop("time", "time")}" in {self._name}, such as'
            f' "{self._cells["time"][doubt]}", could be day first or month first'
        )
        remedy = (
            "Write them as year-month-day, or give their order on the page or with --date-order."
        )
        if self._options.since or self._options.until:
            raise UserError(f"{cause}. {remedy}")
        said.append(f"{cause}, so they were kept only as text. {remedy}")
        return [None] * self.size

    def _feedback(self, said: list[str]) -> list[Feedback | None]:
        found, rule = read_feedback(self._cells["feedback"])
        if self._holds("feedback", found, "good or bad", said):
            said.append(
                f'"{self._mapping["feedback"]}" was read as what people said of the answers:'
                f" {found.count('good'):,} good and {found.count('bad'):,} bad."
                f"{f' {rule}' if rule else ''} If a model gave these, leave the feedback out."
            )
        return found

    def _holds(self, field: str, found: list[Any], what: str, said: list[str]) -> bool:
        """Tell whether a column gave any values, and say how many of its cells gave none."""
        if field not in self._mapping:
            return False
        pairs = zip(self._cells[field], found, strict=True)
        if unread := [cell for cell, value in pairs if cell not in _BLANKS and value is None]:
            said.append(
                f'In "{self._mapping[field]}", {len(unread):,} of the cells were not read as'
                f' {what}, such as "{str(unread[0])[:40]}".'
            )
        if not any(found) and field not in self._chosen:
            del self._mapping[field]
        return any(found)

    def _conversations(self, said: list[str]) -> list[str | None]:
        ids = [
            None if cell is None else str(cell).strip() or None
            for cell in self._cells["conversation"]
        ]
        # Rows that bring their own history show that the id is a conversation's.
        given = [(ids[at], x.model) for at, x in self._places.items() if ids[at] and not x.history]
        guessed = "conversation" in self._mapping.keys() - self._chosen.keys()
        if guessed and len(given) > MAX_MEAN_TURNS * len(set(given)):
            column = self._mapping.pop("conversation")
            said.append(
                f'"{column}" was not read as the conversation, because so many rows share each'
                " value. If it is, map it to that field."
            )
            return [None] * self.size
        return ids

    def _groups(self, ids: list[str | None], moments: list[datetime | None]) -> list[list[int]]:
        """Group the rows by conversation, each in the order in which it was held."""
        groups: dict[str | int, list[int]] = defaultdict(list)
        for at, conversation in enumerate(ids):
            groups[conversation or at].append(at)
        for group in groups.values():
            if all(moments[at] for at in group):
                group.sort(key=lambda at: moments[at] or datetime.min)
        return list(groups.values())

    def _within_dates(
        self, groups: list[list[int]], moments: list[datetime | None]
    ) -> list[list[int]]:
        since, until = self._options.since, self._options.until
        if not (since or until) or not groups:
            return groups
        if not (days := {at: moment.date() for at, moment in enumerate(moments) if moment}):
            raise UserError(f"{self._name} has no dates to choose by. Map its time column.")
        wanted = {at for at, day in days.items() if (since or day) <= day <= (until or day)}
        if not wanted:
            raise UserError(
                f"No row of {self._name} is within those dates. Its rows are from"
                f" {min(days.values())} to {max(days.values())}."
            )
        return [kept for group in groups if (kept := [at for at in group if at in wanted])]

    def _sampled(self, groups: list[list[int]]) -> set[int]:
        """Take conversations at random while they fit, and the shortest one if none does."""
        room, kept = self._options.sample or self.size, set[int]()
        for group in random.Random(self._options.seed).sample(groups, len(groups)):
            if len(kept) + len(group) <= room:
                kept.update(group)
        return kept or set(min(groups, key=len, default=()))


def read_feedback(cells: Sequence[Any]) -> tuple[list[Feedback | None], str | None]:
    """Give each row's feedback, and the rule that was followed if there are numbers."""
    cells = [_rating(cell) for cell in cells]
    numbers = [_number(cell) for cell in cells]
    words = [_word(cell) for cell in cells]
    if not (given := [rating for rating in numbers if rating is not None]):
        return words, None
    low, high = _scale(min(given), max(given))
    bad, good = (low + share * (high - low) for share in (BAD_UP_TO, GOOD_FROM))
    found: list[Feedback | None] = [
        word if rating is None else "good" if rating >= good else "bad" if rating <= bad else None
        for rating, word in zip(numbers, words, strict=True)
    ]
    last_bad = max((rating for rating in given if rating <= bad), default=low)
    first_good = min((rating for rating in given if rating >= good), default=high)
    rule = f"{last_bad:g} or less is bad, and {first_good:g} or more is good."
    return found, f"On a scale from {low:g} to {high:g}, {rule}"


def _rating(cell: Any) -> Any:
    """Take a rating out of the object that a chat product keeps it in."""
    with suppress(LimitExceeded):
        found = paths.first(cell, "rating [-1].rating")
        return cell if found is None else found
    return cell


def _scale(least: float, most: float) -> tuple[float, float]:
    if least < 0:
        return -max(most, -least), max(most, -least)
    high = next((top for top in (1, 2, 3, 4, 5, 10, 100) if most <= top), most)
    return (1 if least >= 1 and high > 1 else 0), high


def _word(cell: Any) -> Feedback | None:
    text = str(cell).strip()
    return _WORDS.get(normalize(text) or text[:1]) if len(text) < 30 else None


def _number(cell: Any) -> float | None:
    try:
        several = paths.decoded(cell)
    except LimitExceeded:  # It is reported with the other cells that hold no rating.
        return None
    if isinstance(several, list):
        each = [rating for item in several if (rating := _number(item)) is not None]
        return fmean(each) if each else None
    found = _RATING.fullmatch(str(cell).strip())
    return float(found[1].replace(",", ".")) if found else None


def read_times(
    cells: Sequence[Any], order: str | None = None, zone: tzinfo = UTC
) -> tuple[list[datetime | None], int | None]:
    """Give the times, in `zone` unless they name one, and the place of one with two readings."""
    texts = ["" if cell is None else str(cell).strip() for cell in cells]
    dates = {at: found for at, text in enumerate(texts) if (found := DAY_AND_MONTH.match(text))}
    day_first = any(int(date[1]) > 12 or date[2] == "." for date in dates.values())
    doubt = None
    if day_first == any(int(date[3]) > 12 for date in dates.values()):  # No sign, or both signs.
        day_first = order == "day first"
        either = (at for at, x in dates.items() if 12 >= int(x[1]) != int(x[3]) <= 12)
        doubt = None if order else next(either, None)
    known = {text: parse_time(text, day_first, zone) for text in set(texts)}
    days = {text: float(text.replace(",", ".")) for text in known if _DECIMAL.fullmatch(text)}
    # Among other numbers, such as milliseconds taken, 46085 is no day.
    if all(_EXCEL_DAYS[0] <= day < _EXCEL_DAYS[1] for day in days.values()):
        epoch = _EXCEL_EPOCH.replace(tzinfo=zone)
        known |= {x: epoch + timedelta(seconds=round(day * 86_400)) for x, day in days.items()}
    return [known[text] for text in texts], doubt


def parse_time(text: str, day_first: bool = False, zone: tzinfo = UTC) -> datetime | None:
    with suppress(ValueError, OverflowError, OSError):
        if _NUMBER.fullmatch(text):
            seconds = float(text)
            while seconds > _EPOCH_SECONDS:
                seconds /= 1000
            return datetime.fromtimestamp(seconds, UTC)
        try:
            moment = datetime.fromisoformat(text)  # Many times quicker, for what logs mostly hold.
        except ValueError:
            from dateutil.parser import parse

            day_first = day_first and bool(DAY_AND_MONTH.match(text))
            text = _JAVASCRIPT_ZONE.sub(r"\1", text)
            text = re.sub(r"- (?=\d)", "-", text.translate(_ASIAN_UNITS))
            if len(text) > 60 or len(re.findall(r"[^\W_]+", text)) < 3:  # A part is missing.
                return None
            moment = parse(
                text,
                default=datetime.min,
                dayfirst=day_first,
                tzinfos=lambda name, offset: 0 if name and not offset else offset,
            )
        if 1970 < moment.year < 2200:
            return moment if moment.utcoffset() is not None else moment.replace(tzinfo=zone)
    return None
