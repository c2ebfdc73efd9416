"""The records that every format gives, and the readers through which features make rows of them."""

import pkgutil
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any, NamedTuple

from ragjudge_core import registry
from ragjudge_core.records import RowNotice


class RawRow(NamedTuple):
    """A record as its file has it. Once it has `cells`, it stands for one sample."""

    number: int
    source: Any  # A mapped path starts here.
    text: str = ""  # As typed, where that is known.
    cells: dict[str, Any] = {}
    fields: Mapping[str, Any] = {}  # The sample's fields that need no column, such as history.
    scores: Any = None  # In a results file.
    shape: str = ""  # The title of the kind of record that a reader knew it as.


RawRows = Iterator[RawRow | RowNotice]


class LargeDocument(NamedTuple):
    """A JSON document that a reader may stream, where its `rows` would parse it whole."""

    opening: Any  # Its first part, parsed.
    listed_under: Callable[[Collection[str]], RawRows]  # The items of the lists with these keys.


@dataclass
class Records:
    """A file's records, still to be read."""

    name: str
    format: str
    unit: str  # What the user calls a record of this format.
    rows: RawRows
    progress: Callable[[], float]
    notes: list[str] = field(default_factory=list)  # A sentence for each choice that was made.
    columns: list[str] | None = None  # Only a table has them. Its cells are all text.
    reopen: Callable[[], RawRows] = lambda: iter(())  # A table's rows, from the first.
    sheets: list[str] = field(default_factory=list)
    sheet: str | None = None
    header_row: int | None = None
    document: LargeDocument | None = None
    provisional: bool = False  # A hasty reader stopped early, so rows may be missing or partial.

    def peek(self, count: int) -> list[RawRow | RowNotice]:
        head = list(islice(self.rows, count))
        self.rows = chain(head, self.rows)
        return head

    def peek_objects(self, count: int) -> list[dict[str, Any]]:
        sources = (row.source for row in self.peek(count) if isinstance(row, RawRow))
        return [source for source in sources if isinstance(source, dict)]

    def numbered(self, format: str, rows: RawRows) -> "Records":
        """Count the records from 1, where lines cannot tell them apart."""
        counted = (
            row._replace(number=number) if isinstance(row, RawRow) else row.replace(row=number)
            for number, row in enumerate(rows, 1)
        )
        return replace(self, format=format, unit="Record", rows=counted)


class Reader(NamedTuple):
    """What a feature knows of records that are not one question each. The steps run in order."""

    # It takes every file's records, the user's mapping, and whether only first rows are wanted.
    regroup: Callable[[list[Records], dict[str, str], bool], list[Records]]
    # It makes a record's rows, or gives None to leave that to the next reader. Tables skip it.
    split: Callable[[RawRow], list[RawRow] | None]
    shapes: Sequence[str]  # A file is named after the first of these that its first rows have.
    # It replaces a row's values, by field, with what they wrap. It also takes the mapping.
    unwrap: Callable[[dict[str, Any], dict[str, str]], None] | None = None


def readers() -> list[Reader]:
    return [pkgutil.resolve_name(name) for name in registry.READERS]


class BadRow(Exception):
    """A row that cannot be used. The message continues "Row 3 of tickets.csv ..."."""

    def at(self, unit: str, number: int, name: str, cells: dict[str, str]) -> RowNotice:
        message = f"{unit} {number} of {name} {self}"
        return RowNotice(row=number, message=message, blocking=True, cells=cells)
