"""A project's settings, and what is known of its sources."""

from datetime import date, datetime
from typing import Literal
from zoneinfo import ZoneInfo

from ragjudge_core.features.projects.pulls import Server
from ragjudge_core.features.projects.webhooks import Format
from ragjudge_core.records import Connection, Metric, ReadOptions, Record, RunSettings
from ragjudge_core.store.tables import now

Source = Literal["otlp", "route", "folder", "pull", "upload", "schedule"]
SOURCES: dict[Source, str] = {
    "otlp": "OpenTelemetry",
    "route": "The route for rows",
    "folder": "The watched folder",
    "pull": "The trace server",
    "upload": "Uploads",
    "schedule": "Scoring",  # It brings no rows, but it can fail as a source can.
}
PROPOSED_DAYS = 90


class Project(Record):
    """One product, with how its traffic is read, scored and kept."""

    id: str
    name: str
    version: int = 0  # The number of saves, so that a stale one can be refused.
    settings: RunSettings = RunSettings()  # Its budget is for each day.
    reading: ReadOptions = ReadOptions()
    daily: int = 200  # The most conversations that are scored of each day.
    keep_days: int | None = None  # None keeps the rows' text for good.
    folder: str = ""
    server: Server | None = None
    webhook: Format | None = None  # Its address is a secret, and is stored apart.
    link: str = ""  # The address of the dashboard, for messages.
    silent_hours: int = 48

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.reading.time_zone)

    @property
    def today(self) -> date:
        return self.day_of(now())

    def day_of(self, moment: datetime) -> date:
        return moment.astimezone(self.zone).date()

    def like(self, settings: RunSettings, options: ReadOptions) -> "Project":
        """Take over a first run's metrics, judge and masking. Keeping details is never taken."""
        judge = settings.judge
        own = settings.model_dump(include={"custom_judge", "language", "budget"})
        metrics = settings.metrics and [
            each.name if isinstance(each, Metric) and each.built_in else each
            for each in settings.metrics
        ]
        judge = judge.name if isinstance(judge, Connection) and judge.id else judge
        reading = ReadOptions(
            date_order=options.date_order,
            mask_patterns=options.mask_patterns,
            mask_if_there=options.mask_columns,
        )
        return self.replace(
            settings=RunSettings(**own, metrics=metrics, judge=judge), reading=reading
        )

    def options(self, given: ReadOptions) -> ReadOptions:
        """Add the project's masking, and its way of reading dates, to a file's own options."""
        own = self.reading
        return given.replace(
            time_zone=own.time_zone,
            date_order=given.date_order or own.date_order,
            personal_data=given.personal_data or own.personal_data,
            mask_patterns=list(dict.fromkeys(given.mask_patterns + own.mask_patterns)),
            mask_if_there=own.mask_if_there,
        )


class Status(Record):
    """How a source is doing."""

    last_rows: datetime | None = None
    error: str = ""
