"""The share of rows with a problem over time, whether it has changed, and on which topics."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from functools import cached_property
from itertools import pairwise
from statistics import median
from typing import Any, NamedTuple

from ragjudge_core.features.projects import drops, tallies
from ragjudge_core.features.projects.drops import By, Change, Tally
from ragjudge_core.features.projects.store import ProjectStore
from ragjudge_core.features.projects.tallies import Day
from ragjudge_core.features.topics.store import StoredTopic, TopicStore
from ragjudge_core.records import Row, Run
from ragjudge_core.records.verdicts import PROBLEMS
from ragjudge_core.results.wording import counted, share
from ragjudge_core.workspace import Workspace

ROWS_FOR_DAYS = 50  # With fewer on a usual day, only weeks tell much.
MIN_ROWS = 3  # No topic is named on fewer.
MOVED = 2.5  # In standard errors.
SHOWN = 3
VERDICTS = {
    "worse": "That is worse than {before}.",
    "better": "That is better than {before}.",
    "steady": "That is in line with {before}.",
    "cannot_tell": "It is too early to tell whether that differs from {before}.",
}


class Point(NamedTuple):
    start: date
    days: list[Day]
    has_new_judge: bool

    @property
    def tally(self) -> Tally:
        return drops.total(day.tally for day in self.days)


class Finding(NamedTuple):
    """What is said of a topic, and the day on which to read most of it."""

    topic_id: str
    name: str
    evidence: str
    day: Day
    is_worse: bool = True


class Trend:
    def __init__(self, workspace: Workspace, days: Sequence[Day], by: By | None = None) -> None:
        """Without `by`, go by days if they have rows enough."""
        self._store, self.project = workspace.store, ProjectStore(workspace.store).get()
        self.days = sorted((x for x in days if x.tally.rows), key=lambda x: (x.day, x.started))
        recent = [point.tally.rows for point in _points(self.days, "day")[-28:]]
        self.by: By = by or ("day" if recent and median(recent) >= ROWS_FOR_DAYS else "week")
        self.points = _points(self.days, self.by)
        # Only the latest judge's rows are tested, so a change of judge is never a drop.
        self._alike = _points([x for x in self.days if x.judge == self.days[-1].judge], self.by)

    @classmethod
    def of_traffic(cls, workspace: Workspace, by: By | None = None) -> "Trend":
        project = ProjectStore(workspace.store).get()
        return cls(workspace, tallies.stored_days(workspace.store, project), by)

    @classmethod
    def of_runs(cls, workspace: Workspace, runs: Sequence[Run], by: By | None = None) -> "Trend":
        """Go by the rows' own dates. A day that several runs have is taken from the first."""
        project = ProjectStore(workspace.store).get()
        by_day: dict[date, Day] = {}
        for run in reversed(runs):
            by_day |= {x.day: x for x in tallies.days_of(workspace.store, run, project)}
        return cls(workspace, list(by_day.values()), by)

    @cached_property
    def change(self) -> Change:
        return drops.latest_change([point.tally for point in self._alike], self.by)

    @property
    def latest(self) -> list[Day]:
        return [day for point in self._alike[-self.change.periods :] for day in point.days]

    @property
    def sentence(self) -> str:
        change, points = self.change, self._alike[-self.change.periods :]
        when = " and ".join(f"{x.start.day} {x.start:%b}" for x in points)
        lead = "On" if self.by == "day" else "In the weeks of" if points[1:] else "In the week of"
        rows = f"{change.latest.problems:,} of {change.latest.rows:,}"
        said = f"{lead} {when} {points[-1].start:%Y}, {share(change.latest.share)} of rows"
        said += f" had a problem ({rows})."
        if change.earlier:
            before = (
                f"{share(change.before.share)} in the {counted(change.earlier, self.by)} before"
            )
            return f"{said} {VERDICTS[change.verdict].format(before=before)}"
        if self.days[0].judge != self.days[-1].judge:
            return f"{said} The judge has changed, so there is nothing to compare that with yet."
        return said

    def label(self, point: Point) -> str:
        return f"{'Week of ' * (self.by == 'week')}{point.start.day} {point.start:%b %Y}"

    def moved(self) -> list[Finding]:
        """List the topics whose problems rose or fell by more than chance, the rises first."""
        change = self.change
        earlier = self._alike[: -change.periods][-change.earlier :] if change.earlier else []
        # A day that is not grouped yet would make every topic look new.
        before = [day for point in earlier for day in point.days if day.asked]
        latest = [day for day in self.latest if day.asked]
        if not (before and latest):
            return []
        scale = sum(x.tally.rows for x in latest) / sum(x.tally.rows for x in before)
        now, then = self._by_topic(latest, "problems"), self._by_topic(before, "problems")
        asked, was_asked = self._by_topic(latest, "asked"), self._by_topic(before, "asked")
        excess = {id: now[id] - scale * then[id] for id in now + then}
        found = []
        for id in sorted(excess, key=lambda id: -excess[id]):
            if abs(excess[id]) >= max(
                MIN_ROWS - 0.5, MOVED * math.sqrt(scale * (now[id] + then[id]))
            ):
                was = (
                    f"{then[id]:,} of {was_asked[id]:,} before"
                    if was_asked[id]
                    else "never asked before"
                )
                evidence = f"{now[id]:,} of {asked[id]:,} with a problem; {was}"
                found.append(
                    self._finding(id, evidence, latest, "problems")._replace(
                        is_worse=excess[id] > 0
                    )
                )
        return found[:SHOWN]

    def to_write(self) -> list[Finding]:
        """List the topics of the last seven days on which no passage held the answer."""
        days = [day for day in self.days if day.day > self.days[-1].day - timedelta(7)]
        lacking, asked = self._by_topic(days, "unanswered"), self._by_topic(days, "asked")
        return [
            self._finding(id, f"{count:,} of {counted(asked[id], 'question')}", days, "unanswered")
            for id, count in lacking.most_common(SHOWN)
            if count >= MIN_ROWS
        ]

    def to_read(self) -> list[tuple[Run, Row]]:
        """List the worst rows of the latest runs that no one has marked."""
        found: list[tuple[Run, Row]] = []
        for run_id in dict.fromkeys(x.run_id for x in reversed(self.latest) if x.run_id):
            run = self._store.runs.get(run_id)
            by_day = tallies.positions_by_day(self._store, run, self.project)
            wanted = {at for day in self.latest for at in by_day.get(day.day, ())}
            wanted -= self._store.verdicts.column(run_id, "marked_in").keys()
            worst = [
                at for at in self._store.verdicts.worst_first(run_id, PROBLEMS) if at in wanted
            ]
            found += [
                (run, row) for row in self._store.results.rows(run, worst[: SHOWN - len(found)])
            ]
            if len(found) == SHOWN:
                break
        return found

    def rows_of(self, point: Point, run_id: str) -> dict[str, str]:
        """Give the reader's address for one run's rows of a point."""
        if all(day.day in {x.day for x in point.days} for day in self.days if day.run_id == run_id):
            return {"run": run_id}
        start = datetime.combine(point.start, time(), self.project.zone)
        end = start + timedelta(1 if self.by == "day" else 7)
        return {"run": run_id, "during": f"{start.isoformat()}/{end.isoformat()}"}

    def as_json(self) -> dict[str, Any]:
        points = [
            {"period": str(point.start), **_figures(point.tally), "new_judge": point.has_new_judge}
            for point in self.points
        ]
        found = {"project": self.project.name, "by": self.by, "points": points}
        if not points:
            return found | {"verdict": "cannot_tell"}
        return found | {
            "verdict": self.change.verdict,
            "sentence": self.sentence,
            "topics": [each.name for each in self.moved()],
        }

    @cached_property
    def _topics(self) -> dict[str, StoredTopic]:
        return {topic.id: topic for topic in TopicStore(self._store.engine).all()}

    def _by_topic(self, days: Sequence[Day], field: str) -> Counter[str]:
        """Add up a count, following topics that were merged since."""
        found: Counter[str] = Counter()
        for day in days:
            for id, count in getattr(day, field).items():
                if topic := self._topics.get(id):
                    found[topic.shown_as] += count
        return found

    def _finding(self, id: str, evidence: str, days: Sequence[Day], field: str) -> Finding:
        most = max(reversed(days), key=lambda day: self._by_topic([day], field)[id])
        return Finding(id, self._topics[id].name, evidence, most)


def _figures(tally: Tally) -> dict[str, float]:
    low, high = tally.likely_range
    counts = {"rows": tally.rows, "problems": tally.problems, "conversations": tally.conversations}
    return counts | {"share": round(tally.share, 4), "low": round(low, 4), "high": round(high, 4)}


def start_of(day: date, by: By) -> date:
    return day - timedelta(day.weekday()) if by == "week" else day


def _points(days: Sequence[Day], by: By) -> list[Point]:
    by_start = defaultdict(list)
    for day in days:
        by_start[start_of(day.day, by)].append(day)
    changes = {start_of(b.day, by) for a, b in pairwise(days) if a.judge != b.judge}
    return [Point(start, its, start in changes) for start, its in by_start.items()]
