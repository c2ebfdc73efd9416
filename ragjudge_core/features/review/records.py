"""What people say of a row: labels on one metric, and marks, notes and failure modes."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from pydantic import Field

from ragjudge_core.errors import Invalid
from ragjudge_core.records import Level, Metric, Opinion, Record, Run
from ragjudge_core.store.tables import now
from ragjudge_core.workspace.use_cases import checked_name

# These levels serve a metric that is a share of something, and so has none of its own.
SHARES = [
    Level(label=label, value=n / 4)
    for n, label in enumerate(["None", "A little", "About half", "Most", "All"])
]
CANNOT_SAY = Level(label="Cannot say", not_applicable=True)


class Label(Record):
    """A person's rating of a row. It stands beside the score, never in its place."""

    run_id: str
    metric: str
    position: int
    reviewer: str
    random: bool  # It came from the blind queue. Otherwise its reviewer chose the row.
    level: str
    note: str = ""
    upload: str = ""  # The spreadsheet that it came in, if it did.
    created: str = Field(default_factory=lambda: now().isoformat())  # Its copies share this.

    def is_by(self, reviewer: str) -> bool:
        return self.reviewer.casefold() == reviewer.casefold()


def review_scale(metric: Metric) -> list[Level]:
    """List the levels that a reviewer rates with, the lowest first."""
    return metric.rated_levels or SHARES


WHOLE_ANSWER = ""  # A mark is stored as a label, with this in place of a metric's name.
GOOD_OR_BAD = Metric(
    name=WHOLE_ANSWER,
    title="Good or bad",
    description="Was the person who asked well served? One wrong fact makes an answer bad.",
    levels=[Level(label="bad"), Level(label="good", passing=True)],
)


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
    marks: dict[str, Opinion] = {}  # By author, as given or as their labels imply.
    labels: list[Label] = Field([], exclude=True)  # The oldest comes first.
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
    def authors(self) -> list[str]:
        """List the people whose opinion that is."""
        agreeing = [author for author, mark in self.marks.items() if mark == self.opinion]
        return agreeing or list(dict.fromkeys(self.modes.values()))

    @property
    def text(self) -> str:
        """Join all that a search should find."""
        notes = (f"{note.author}: {note.text}" for note in self.notes)
        marks = (f"{author}: {mark}" for author, mark in self.marks.items())
        return "\n".join([*notes, *marks, *self.modes, *self.modes.values()])


def marks_from(labels: Sequence[Label], metrics: Sequence[Metric]) -> dict[str, Opinion]:
    """Give each reviewer's mark of one row: the latest that they gave, or what their labels imply.

    Failing any metric that judges the answer is bad, and passing them all is good.
    """
    graded = [metric for metric in metrics if metric.can_pass]
    deciding = [metric for metric in graded if not metric.is_about_retrieval] or graded
    scales = {metric.name: metric for metric in (GOOD_OR_BAD, *deciding)}
    names, said = {}, defaultdict[str, dict[str, bool]](dict)
    for label in labels:
        if (metric := scales.get(label.metric)) and (level := level_named(metric, label.level)):
            names[label.reviewer.casefold()] = label.reviewer
            said[label.reviewer.casefold()][metric.name] = level_passes(metric, level)
    found: dict[str, Opinion] = {}
    for name, passes in said.items():
        if WHOLE_ANSWER in passes or not all(passes.values()) or len(passes) == len(deciding):
            is_good = passes.get(WHOLE_ANSWER, all(passes.values()))
            found[names[name]] = "good" if is_good else "bad"
    return found


def level_named(metric: Metric, name: str) -> Level | None:
    return next((level for level in review_scale(metric) if level.label == name), None)


def level_passes(metric: Metric, level: Level) -> bool:
    value = metric.value_of(level)
    return level.passing if value is None else metric.passes(value)


def make_label(
    run: Run, position: int, metric: Metric, reviewer: str, level: Level, note: str, *, random: bool
) -> Label:
    if level not in [*review_scale(metric), CANNOT_SAY]:
        raise Invalid({"level": f"“{level.label}” is not on the scale of {metric.title}."})
    return Label(
        run_id=run.id,
        metric=metric.name,
        position=position,
        reviewer=checked_name(reviewer, "reviewer"),
        random=random,
        level=level.label,
        note=note.strip(),
    )
