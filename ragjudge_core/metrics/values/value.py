"""A number, date or time, apart from its spelling."""

from decimal import Decimal
from itertools import product
from math import isclose
from typing import Literal, NamedTuple

from ragjudge_core.metrics.values import units

ROUNDING = 0.05  # The share of a figure that may be rounded away without saying so.


class Value(NamedTuple):
    kind: Literal["number", "date", "time"]
    written: str
    # What it may mean, the likeliest first: "-1.5", "17:00", "2027/3/4", or "/3/4" with no year.
    meanings: tuple[str, ...]
    unit: str = ""
    in_range: bool = False  # Its unit or scale may be written at the range's other end.

    @classmethod
    def of(cls, amount: float, unit: str = "") -> "Value":
        return cls("number", "", (f"{amount:.15g}",), unit)

    @property
    def amount(self) -> float:
        """A number's size, or a time's hours since midnight."""
        whole, _, minutes = self.meanings[0].partition(":")
        return float(whole) + int(minutes or 0) / 60

    @property
    def is_year(self) -> bool:
        is_plain = not self.sort and "," not in self.written
        return is_plain and self.amount.is_integer() and 1000 <= self.amount <= 2100

    @property
    def numbers(self) -> list["Value"]:
        """A number itself, or a date's year and day."""
        if self.kind == "date":
            return [Value.of(int(part)) for part in self.meanings[0].split("/")[::2] if part]
        return [self] if self.kind == "number" else []

    @property
    def moments(self) -> list[str]:
        """The times it may be, or the dates and the vaguer dates that those imply."""
        if self.kind != "date":
            return list(self.meanings) if self.kind == "time" else []
        dates = (meaning.split("/") for meaning in self.meanings)
        return [
            f"{a}/{month}/{b}" for year, month, day in dates for a in (year, "") for b in (day, "")
        ]

    @property
    def step(self) -> float:
        """The place of the last digit that counts, which is 100 for 4,300."""
        return 10.0 ** int(Decimal(self.meanings[0]).normalize().as_tuple().exponent)

    @property
    def sort(self) -> str:
        """What it measures. A plain number has no sort."""
        return units.SORTS.get(self.unit, "") if self.kind == "number" else self.kind

    @property
    def keys(self) -> tuple[str, ...]:
        """Its keywords. A time's is on the 12-hour clock, since "pm" is often left out."""
        if self.kind == "date":
            year, month, day = self.meanings[0].split("/")
            return tuple(filter(None, (year, f"month{month}", day)))
        if self.kind == "time":
            hour, minute = self.meanings[0].split(":")
            time = f"{int(hour) % 12 or 12}:{minute}"
            return (time,) if minute == "00" else (time, f"minute{minute}")
        return self.meanings

    def matches(self, other: "Value") -> bool:
        """Tell whether they may be equal. 5 matches $5, and March 4 that day of any year."""
        if self.kind == other.kind == "number":
            return self.restates(other) or other.restates(self)
        return self.kind == other.kind and any(
            all(a == b or "" in (a, b) for a, b in zip(my.split("/"), its.split("/"), strict=True))
            for my, its in product(self.meanings, other.meanings)
        )

    def restates(self, other: "Value") -> bool:
        """Tell whether this number is the other, rounded only if its conversion is uneven."""
        if not self.unit or not other.unit or self._units() & other._units():
            return self.meanings == other.meanings
        for factor, offset in units.rates(other.unit, self.unit):
            ratio = max(factor, 1 / factor)
            slack = min(self.step / 2, 0.5 if offset else ROUNDING * abs(self.amount))
            slack *= not isclose(ratio, round(ratio))
            if isclose(self.amount, other.amount * factor + offset, abs_tol=slack):
                return True
        return False

    def _units(self) -> set[str]:
        twofold = {"¥": "元", "￥": "元", "pound": "£", "ポンド": "£"}
        return {self.unit, *(unit for sign, unit in twofold.items() if sign in self.written)}
