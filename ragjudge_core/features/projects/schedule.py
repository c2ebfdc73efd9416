"""What the server does for each project, over and over. One server at a time does it."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import timedelta
from functools import partial
from pathlib import Path

from ragjudge_core.errors import Cancelled, StoreUnavailable
from ragjudge_core.features.projects import sources
from ragjudge_core.features.projects.alerts import Alerts
from ragjudge_core.features.projects.expiry import expire
from ragjudge_core.features.projects.intake import Intake
from ragjudge_core.features.projects.records import Project, Source
from ragjudge_core.features.projects.scoring import Scoring
from ragjudge_core.features.projects.store import ProjectStore
from ragjudge_core.features.topics.topics import Topics
from ragjudge_core.runs.background import Work
from ragjudge_core.runs.lane import reason_for
from ragjudge_core.runs.lifecycle import lease
from ragjudge_core.store import Store
from ragjudge_core.store.tables import now
from ragjudge_core.workspace import Workspace

log = logging.getLogger(__name__)
ROUND_SECONDS = 5
TURN_SECONDS = 0.5
AFTER_MIDNIGHT = timedelta(minutes=30)  # Conversations end, and the last pull comes, meanwhile.
QUIET_SECONDS = 20  # A past day's rows may come in many pieces, and all should be in the draw.


class Schedule(Work):
    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._due: dict[str, float] = {}

    def waiting(self) -> list[str]:
        return [project.id for project in ProjectStore(self._store).stored()]

    def attend(self, id: str, shutdown: threading.Event) -> None:
        workspace = Workspace(project=id)
        with in_charge(workspace) as held:
            if held and id in self.waiting():
                if time.monotonic() >= self._due.get(id, 0):
                    tend(workspace, shutdown)
                    self._due[id] = time.monotonic() + ROUND_SECONDS
                Scoring(workspace).take_turns()
                Topics(workspace).start_for_traffic()
        shutdown.wait(TURN_SECONDS)

    def fail(self, id: str, reason: str) -> None:
        log.warning("The schedule of project %s failed: %s", id, reason)
        self._due[id] = time.monotonic() + ROUND_SECONDS


def in_charge(workspace: Workspace, wait: float = 0) -> AbstractContextManager[object]:
    return lease(workspace.store, f"schedule-{workspace.store.project}", wait)


def tend(workspace: Workspace, shutdown: threading.Event) -> None:
    """Take in what has come, score the days that have ended, and tell of them."""
    project, intake = ProjectStore(workspace.store).get(), Intake(workspace)

    def step(source: Source, act: Callable[[], object]) -> None:
        try:
            act()
        except (Cancelled, StoreUnavailable):
            raise
        except Exception as error:
            intake.report(source, reason_for(error))

    if project.folder:
        step("folder", partial(sources.read_folder, workspace, Path(project.folder)))
    if project.server:
        step("pull", partial(sources.pull, workspace, project.server, shutdown))
    for source in ("pull", "otlp"):
        step(source, partial(intake.read_traces, source))
    step("schedule", partial(_score, workspace, project))
    Alerts(workspace).tell()
    expire(workspace.store, project)


def _score(workspace: Workspace, project: Project) -> None:
    Scoring(workspace).score_days(
        project.day_of(now() - AFTER_MIDNIGHT) - timedelta(1), QUIET_SECONDS
    )
    Intake(workspace).report("schedule")
