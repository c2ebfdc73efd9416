"""What people say of a row: labels on one metric, and marks, notes and failure modes."""

from datetime import datetime
from typing import Literal

from ragjudge_core.records import Record
from ragjudge_core.records.metrics import Level, Metric

# These levels serve a metric that is a share of something, and so has none of its own.
SHARES = [
    Level(label=label, value=n / 4)
    for n, label in enumerate(["None", "A little", "About half", "Most", "All"])
]
CANNOT_SAY = Level(label="Cannot say", not_applicable=True)


class Label(Record):
    """A person's verdict on a row. It stands beside the score, never in its place."""

    run_id: str
    metric: str
    position: int
    reviewer: str
    random: bool  # It came from the blind queue. Otherwise it disputes a score that was shown.
    level: str
    note: str = ""
    upload: str = ""  # The spreadsheet that it came in, if it did.

    def is_by(self, reviewer: str) -> bool:
        return self.reviewer.casefold() == reviewer.casefold()


def review_scale(metric: Metric) -> list[Level]:
    """List the levels that a reviewer rates with, the lowest first."""
    return metric.rated_levels or SHARES


WHOLE_ANSWER = ""  # A mark is stored as a label, with this in place of a metric's name.
Opinion = Literal["good", "bad"]


class Note(Record):
    id: str = ""  # A note that came with a label has none, and is changed with its label.
    author: str
    text: str
    created: datetime
    about: str = ""  # The metric and level of such a label.


class FailureMode(Record):
    """A team's own name for a kind of bad row. All runs share them."""

    id: str
    name: str


class Remarks(Record):
    marks: dict[str, Opinion] = {}  # By author.
    notes: list[Note] = []
    modes: dict[str, str] = {}  # By name, who gave it to the row.

    @property
    def opinion(self) -> Opinion | None:
        """Give what most people said. A tie is bad, and so is a failure mode with no mark."""
        good = sum(mark == "good" for mark in self.marks.values())
        if 2 * good > len(self.marks):
            return "good"
        return "bad" if self.marks or self.modes else None

    @property
    def text(self) -> str:
        """Join all that a search should find."""
        notes = (f"{note.author}: {note.text}" for note in self.notes)
        marks = (f"{author}: {mark}" for author, mark in self.marks.items())
        return "\n".join([*notes, *marks, *self.modes, *self.modes.values()])
