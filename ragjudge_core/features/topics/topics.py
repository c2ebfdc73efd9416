"""The use cases of topics. Grouping needs only a run's questions, and none of its scores."""

import math
import threading
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

import numpy as np

from ragjudge_core.errors import Cancelled, Invalid, UserError
from ragjudge_core.features.topics import clusters, grouping, naming
from ragjudge_core.features.topics.clusters import Vectors
from ragjudge_core.features.topics.store import Grouping, Topic, TopicStore
from ragjudge_core.providers.embedded.catalog import Progress
from ragjudge_core.records import Connection, Run
from ragjudge_core.runs.background import Work
from ragjudge_core.runs.judges import chat_model
from ragjudge_core.runs.lifecycle import lease
from ragjudge_core.store import Store
from ragjudge_core.workspace import Feature
from ragjudge_core.workspace.use_cases import checked_name, needs

MIN_ROWS = 20
MAX_UNASKED = 5000  # A larger run is grouped only on request, since that takes minutes.
TOO_FEW = f"There are too few rows to group by topic. That takes at least {MIN_ROWS}."
SHOWN_TO_MODEL = 15


class Topics(Feature):
    def of(self, run: Run) -> list[Topic] | None:
        """List the run's topics, the largest first. Every row is in one. None means not grouped."""
        return self._saved.of(run) or None

    def related(self, runs: Sequence[Run]) -> list[list[str]]:
        """List the sets of these runs' topics, by id, that are close enough to be one subject."""
        families: dict[str, dict[str, Vectors]] = defaultdict(dict)
        for id, family, vector in self._saved.vectors(runs):
            families[family][id] = families[family].get(id, 0) + np.frombuffer(vector, np.float32)
        return [
            [list(sums)[n] for n in numbers]
            for sums in families.values()
            for numbers in clusters.related(np.array(list(sums.values())))
        ]

    def progress(self, run: Run) -> Grouping | None:
        """Say how the grouping is getting on. None means that no one has asked for it."""
        return self._saved.grouping(run.id)

    def obstacle(self, run: Run) -> str | None:
        # A quiet day's few questions can still join the topics of other days.
        return TOO_FEW if run.size < MIN_ROWS and not run.is_traffic else None

    @needs("editor")
    def start(self, run: Run) -> None:
        """Have the server group the run in the background, or try again if that failed."""
        self._require_groupable(run)
        self._saved.request(run.id)

    def start_unasked(self, run: Run) -> None:
        """Start for an editor who opens a run, unless it is large or was started before."""
        is_due = run.status == "completed" and _is_small_job(run)
        if is_due and self._person.may("editor") and not self.progress(run):
            self.start(run)

    @needs("editor")
    def start_for_traffic(self) -> None:
        """Start on the project's latest traffic that is scored, one run at a time."""
        ungrouped = self._saved.ungrouped_traffic(self._store.project)
        if ungrouped and not {*ungrouped} & {*self._saved.waiting()}:
            self._saved.request(ungrouped[0])

    @needs("editor")
    def group(self, run: Run, progress: Progress = lambda line, fraction: None) -> list[Topic]:
        self._require_groupable(run)
        _group(self._store, run, progress)
        return self._saved.of(run)

    @needs("editor")
    def rename(self, run: Run, seen: Topic, name: str) -> None:
        name = checked_name(name.replace("\0", ""), "topic")
        if any(
            x.id != seen.id and x.name.casefold() == name.casefold() for x in self.of(run) or []
        ):
            raise Invalid({"name": f"There is a topic “{name}” already. Merge the two instead."})
        self._saved.rename([(seen, name)])

    @needs("editor")
    def merge(self, seen: Topic, into: Topic) -> None:
        if seen.id == into.id or seen.is_other or into.is_other:
            raise UserError("Choose two different topics. The other questions cannot be merged.")
        self._saved.merge(seen, into)

    @needs("editor")
    def name_with(self, run: Run, connection: Connection) -> None:
        """Have an LLM name each of the run's topics from some of its questions, all or none."""
        model = chat_model(self._store, connection)
        names: list[tuple[Topic, str]] = []
        for topic in (each for each in self.of(run) or [] if not each.is_other):
            some = topic.positions[:: math.ceil(len(topic.positions) / SHOWN_TO_MODEL)]
            samples = self._store.datasets.at(run.dataset_id, some)
            asked = [grouping.subject_of(each).asked[-grouping.OPENING :] for each in samples]
            taken = {name.casefold() for _, name in names}
            names.append((topic, naming.unused(naming.from_model(model, asked), taken)))
        self._saved.rename(names)

    @property
    def _saved(self) -> TopicStore:
        return TopicStore(self._store.engine)

    def _require_groupable(self, run: Run) -> None:
        if obstacle := self.obstacle(run):
            raise UserError(obstacle)


class WaitingGroupings(Work):
    def waiting(self) -> list[str]:
        return TopicStore(self._store.engine).waiting()

    def attend(self, id: str, shutdown: threading.Event) -> None:
        def progress(line: str, fraction: float | None) -> None:
            if shutdown.is_set():
                raise Cancelled
            TopicStore(self._store.engine).report(
                id, Grouping(message=line, fraction=fraction or 0)
            )

        _group(self._store, self._store.runs.get(id), progress)

    def fail(self, id: str, reason: str) -> None:
        TopicStore(self._store.engine).report(id, Grouping(state="failed", message=reason))


def _group(store: Store, run: Run, progress: Progress) -> None:
    """Group a run unless it is. The latest like it goes first, to show what is new."""
    saved = TopicStore(store.engine)
    if saved.is_grouped(run):
        return
    earlier = (x for x in store.within(run.project).runs.newest() if x.created < run.created)
    alike = (each for each in earlier if {*each.tags} == {*run.tags} and _is_small_job(each))
    for each in [*islice(alike, 1), run]:
        with lease(store, f"topics-{each.id}", wait=math.inf):
            if not saved.is_grouped(each):
                grouping.group(store, each, progress)


def _is_small_job(run: Run) -> bool:
    return MIN_ROWS <= run.size <= MAX_UNASKED and run.purpose == "evaluation"
