"""The use cases that make and change projects. All but a few act on the workspace's own."""

from pathlib import Path
from zoneinfo import available_timezones

import sqlalchemy as sa

from ragjudge_core.auth.api_tokens import ApiTokens
from ragjudge_core.datasets.masking import Masker
from ragjudge_core.errors import Invalid, NotFound, UserError
from ragjudge_core.features.projects import pulls, webhooks
from ragjudge_core.features.projects.records import SOURCES, Project, Source, Status
from ragjudge_core.features.projects.store import ProjectStore, arrivals
from ragjudge_core.features.run_settings import FromSettings
from ragjudge_core.records import FIRST_PROJECT
from ragjudge_core.store.database import read_column
from ragjudge_core.store.tables import new_id
from ragjudge_core.workspace import Feature
from ragjudge_core.workspace.imports import require_may_keep
from ragjudge_core.workspace.use_cases import checked_name, needs

SET_BY_ADMINS = {"folder", "server", "webhook", "link", "keep_days"}


class Projects(Feature):
    def all(self) -> list[Project]:
        """List the projects. The first is left out while it is unused and there are others."""
        first, *others = self._saved.all()
        its = self._store.within(first.id)
        is_used = first.version or not others or its.runs.count() or its.datasets.listed()
        return [first, *others] if is_used else others

    def current(self) -> Project:
        return self._saved.get()

    def named(self, name: str) -> Project:
        for project in (every := self._saved.all()):
            if project.name.casefold() == " ".join(name.split()).casefold():
                return project
        names = ", ".join(f"“{each.name}”" for each in every)
        raise NotFound(f"There is no project “{name}”. The projects are {names}.")

    def draft(self, name: str) -> Project:
        """Give the project of this name, or one that is yet to be saved."""
        try:
            return self.named(name)
        except NotFound:
            return Project(id=new_id(), name=checked_name(name, "project"))

    def has_traffic(self) -> bool:
        """Tell whether any row has arrived, even if it has expired or is not scored yet."""
        query = sa.select(arrivals.c.key).where(arrivals.c.project == self._store.project)
        return bool(read_column(self._store.engine, query.limit(1)))

    @needs("admin")
    def is_connected(self) -> bool:
        project, tokens = self.current(), ApiTokens(self._workspace).all()
        return bool(
            project.folder or project.server or any(x.project == project.id for x in tokens)
        )

    def statuses(self) -> dict[Source, Status]:
        found = {source: self._saved.state(source, Status) for source in SOURCES}
        return {source: status for source, status in found.items() if status != Status()}

    @needs("editor")
    def create(self, name: str) -> Project:
        return self.save(Project(id=new_id(), name=name))

    @needs("editor")
    def save(self, project: Project, **secrets: str) -> Project:
        """Save a project, unless someone has changed it since the version that it names."""
        project = project.replace(name=checked_name(project.name, "project"))
        namesake = self.draft(project.name)
        if namesake.id != project.id and namesake in self._saved.all():
            raise Invalid({"name": f"There is a project “{namesake.name}” already."})
        blank = Project(id=project.id, name=project.name)
        before = next((each for each in self._saved.all() if each.id == project.id), blank)
        if secrets or any(getattr(project, x) != getattr(before, x) for x in SET_BY_ADMINS):
            self._person.require("admin")
        if project.reading.time_zone not in {before.reading.time_zone, *available_timezones()}:
            raise Invalid({"time_zone": "Give a time zone such as Asia/Tokyo or UTC."})
        if project.reading.personal_data == "kept":
            require_may_keep()
        Masker(project.reading)  # It refuses a bad pattern.
        if project.settings != before.settings:
            FromSettings(self._workspace.within(project.id)).prepare(project.settings)
        return self._saved.save(project, **secrets)

    @needs("admin")
    def issue_token(self, project: Project, name: str) -> str:
        """Save the project, and give a token that can only add rows to it."""
        self.save(project)
        return ApiTokens(self._workspace).issue(name, "editor", project.id)

    @needs("admin")
    def watch(self, project: Project, folder: str) -> None:
        """Watch a folder on the server, or with "" none."""
        path, home = Path(folder.strip().strip('"')).expanduser(), self._store.home
        if folder and not (path.is_absolute() and path.is_dir()):
            raise Invalid({"folder": "Give the whole path of a folder on the server."})
        if folder and (home.is_relative_to(path.resolve()) or path.resolve().is_relative_to(home)):
            raise Invalid({"folder": "Name a folder apart from ragjudge's own data folder."})
        self.save(project.replace(folder=folder and str(path)))
        self._saved.forget("folder", "files")

    @needs("admin")
    def pull_from(self, project: Project, server: pulls.Server | None, key: str = "") -> None:
        """Pull from a trace server, or from none. The saved key is never sent to another."""
        server, key = server and pulls.checked(server), key.strip()
        is_same = server and project.server and server.url == project.server.url
        self.save(project.replace(server=server), **({} if is_same and not key else {"key": key}))
        self._saved.forget("pull", "pulled")

    @needs("admin")
    def tell_to(self, project: Project, url: str = "") -> None:
        """Save where messages go. A blank address keeps the saved one."""
        if project.webhook:
            webhooks.check_address(url := url.strip() or self._saved.secret("webhook"))
        self.save(project, webhook=url if project.webhook else "")

    @needs("admin")
    def delete(self) -> None:
        """Delete the project. Its datasets and runs go to the trash, and come back in the first."""
        if (project := self.current()).id == FIRST_PROJECT:
            raise UserError("The first project cannot be deleted.")
        workspace, tokens = self._workspace, ApiTokens(self._workspace)
        workspace.runs.delete(*(run.id for run in workspace.runs.newest()))
        for dataset in workspace.datasets.all():
            workspace.datasets.delete(dataset.id)
        for token in (each for each in tokens.all() if each.project == project.id):
            tokens.revoke(token.name)
        self._saved.delete()

    @property
    def _saved(self) -> ProjectStore:
        return ProjectStore(self._store)
