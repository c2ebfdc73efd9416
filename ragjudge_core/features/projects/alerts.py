"""Telling of a drop, a silent source or stalled scoring, once each, and with no row's text."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from typing import get_args

from ragjudge_core.errors import UserError
from ragjudge_core.features.projects import webhooks
from ragjudge_core.features.projects.drops import By
from ragjudge_core.features.projects.inbox import Arrivals
from ragjudge_core.features.projects.projects import Projects
from ragjudge_core.features.projects.records import SOURCES, Project, Status
from ragjudge_core.features.projects.scoring import TRAFFIC, Scoring
from ragjudge_core.features.projects.store import ProjectStore
from ragjudge_core.features.projects.trend import Trend, start_of
from ragjudge_core.features.projects.webhooks import Message
from ragjudge_core.records import Record
from ragjudge_core.store.tables import now
from ragjudge_core.workspace import Feature
from ragjudge_core.workspace.use_cases import needs

RETRY = timedelta(minutes=5)
NEWS = timedelta(days=14)  # A drop in older rows that are added now is history.


class Told(Record):
    about: dict[str, str] = {}  # By subject, what was last told of it.
    error: str = ""
    failed: datetime | None = None


class Alerts(Feature):
    def error(self) -> str:
        return self._saved.state("told", Told).error

    @needs("admin")
    def test(self) -> None:
        project = self._saved.get()
        lines = ["Drops in quality and silent sources will be told here."]
        self._send(project, Message("test", f"{project.name}: a test from ragjudge", lines, "", {}))

    @needs("admin")
    def tell(self) -> None:
        """Send what is new. It is recorded first, so that a crash never has it sent twice."""
        project, told = self._saved.get(), self._saved.state("told", Told)
        if not project.webhook or (told.failed and now() < told.failed + RETRY):
            return
        for subject, about, message in (*self._drop(project, told), *self._stalls(project)):
            if told.about.get(subject) != about:
                self._saved.set_state("told", sent := Told(about=told.about | {subject: about}))
                try:
                    self._send(project, message)
                except UserError as error:
                    self._saved.set_state("told", told.replace(error=str(error), failed=now()))
                    return
                told = sent

    def _drop(self, project: Project, told: Told) -> Iterator[tuple[str, str, Message]]:
        """Test the last whole day, and in a quiet project the last whole week too."""
        is_due = Arrivals(self._store, project).days(project.today - timedelta(1))
        if is_due or Scoring(self._workspace).progress().is_busy:
            return
        every = Trend.of_traffic(self._workspace)
        # A drop that was told is the new level to test against.
        since = date.fromisoformat(told.about.get("drop", str(date.min)))
        for by in (by for by in get_args(By) if by in ("day", every.by)):
            days = [x for x in every.days if since <= x.day < start_of(project.today, by)]
            trend = Trend(self._workspace, days, by)
            if days and days[-1].day >= project.today - NEWS and trend.change.verdict == "worse":
                yield "drop", str(trend.latest[0].day), _of_drop(trend)
                return

    def _stalls(self, project: Project) -> Iterator[tuple[str, str, Message]]:
        expected = {"otlp": True, "route": True, "folder": project.folder, "pull": project.server}
        limit = now() - timedelta(hours=project.silent_hours)
        for source, status in Projects(self._workspace).statuses().items():
            if expected.get(source) and (since := status.last_rows) and since < limit:
                when = f"{since.astimezone(project.zone):%d %b %Y, %H:%M %Z}"
                line = f"{SOURCES[source]}: no row has come since {when}."
                figures: dict[str, object] = {"source": source, "last_rows": since.isoformat()}
                title = f"{project.name}: no rows are arriving"
                yield source, str(since), Message("silence", title, [line], "", figures)
        # The reason can quote a model, so it is left for the page.
        if (
            Scoring(self._workspace).progress().paused
            or self._saved.state("schedule", Status).error
        ):
            worked = self._store.runs.newest(1, wanted=TRAFFIC.replace(status="completed"))
            title, lines = f"{project.name}: scoring has stopped", ["The dashboard says why."]
            yield (
                "schedule",
                "".join(x.id for x in worked),
                Message("stalled", title, lines, "", {}),
            )

    def _send(self, project: Project, message: Message) -> None:
        site = self._workspace.settings.site or project.link
        link = site and f"{site}/?project={project.id}"
        if not (project.webhook and (url := self._saved.secret("webhook"))):
            raise UserError("There is no address to send to. Enter the webhook's URL again.")
        figures = {"project": project.name} | message.figures
        webhooks.send(url, project.webhook, message._replace(link=link, figures=figures))

    @property
    def _saved(self) -> ProjectStore:
        return ProjectStore(self._store)


def _of_drop(trend: Trend) -> Message:
    latest, before = trend.change.latest, trend.change.before
    risen = [each for each in trend.moved() if each.is_worse]
    lines = [trend.sentence, *(f"Topic “{x.name}”: {x.evidence}." for x in risen)]
    figures = {
        "period": str(trend.points[-1].start),
        "rows": latest.rows,
        "problems": latest.problems,
        "share": round(latest.share, 4),
        "share_before": round(before.share, 4),
        "topic": risen[0].name if risen else None,
    }
    return Message("drop", f"{trend.project.name}: more answers have a problem", lines, "", figures)
