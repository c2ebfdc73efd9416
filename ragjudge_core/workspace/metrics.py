from bisect import bisect_left
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from difflib import get_close_matches
from functools import partial
from itertools import count

from ragjudge_core.errors import Conflict, Invalid, NotFound
from ragjudge_core.metrics import catalogue, custom, scoring
from ragjudge_core.providers.embedded import Models
from ragjudge_core.records import (
    Check,
    Dataset,
    Judge,
    JudgeKind,
    Metric,
    Sample,
    Score,
    columns_in,
)
from ragjudge_core.runs.judges import chat_model
from ragjudge_core.workspace.datasets import Datasets
from ragjudge_core.workspace.use_cases import UseCases, needs

TRIED_ROWS = 5
SEARCHED_ROWS = 100  # For the last turns of conversations.
COPIED_NAME = 55  # A copy keeps this much of the name.
NOT_COPIED = {"aliases", "built_in", "computation", "embedded", "embedded_needs", "group"}
NOT_COPIED |= {"creator", "version", *catalogue.ROLE_FIELDS}


class Metrics(UseCases):
    def all(self) -> list[Metric]:
        return [*self._store.metrics.latest(), *catalogue.built_in()]

    def grouped(self) -> dict[str, list[Metric]]:
        groups: dict[str, list[Metric]] = {}
        for metric in self.all():
            groups.setdefault(metric.group, []).append(metric)
        return groups

    def get(self, name: str) -> Metric:
        """Find a metric by name or alias. `ndcg@5` is a ranking metric with a cut-off."""
        base, at, k = name.partition("@")
        if at and k.isdecimal() and 0 < len(k) < 6 and int(k) > 0:
            return catalogue.at_k(self.get(base), int(k))
        known = self.all()
        if found := [metric for metric in known if metric.answers_to(name)]:
            return found[0]
        names = [each for metric in known for each in (metric.name, *metric.aliases)]
        nearest = get_close_matches(name, names, n=1)
        hint = f"Did you mean {nearest[0]}?" if nearest else "`ragjudge metrics` lists them."
        raise NotFound(f"There is no metric {name}. {hint}")

    def saved(self, name: str) -> Metric | None:
        """Find the latest version of a user's own metric, unless it was deleted."""
        return next((each for each in self._store.metrics.latest() if each.answers_to(name)), None)

    def versions(self, name: str) -> list[Metric]:
        return self._store.metrics.versions(name)

    def judges_of(self, metric: Metric) -> list[JudgeKind]:
        return scoring.judges_of(metric)

    def starters(self) -> list[Metric]:
        """List the drafts to start from: the templates, then a copy of each built-in rubric."""
        rubrics = [metric for metric in catalogue.built_in() if self.can_copy(metric)]
        return [*catalogue.starters(), *map(self.copy, rubrics)]

    def can_copy(self, metric: Metric) -> bool:
        return metric.method in ("rubric", "rule")

    def copy(self, metric: Metric) -> Metric:
        """Make a draft like a metric, under a name that no other has."""
        draft = Metric.model_validate(metric.model_dump(exclude=NOT_COPIED))
        names = (f"{metric.name[:COPIED_NAME]}_copy{n if n > 1 else ''}" for n in count(1))
        name = next(name for name in names if not self._name_taken(name))
        return draft.replace(name=name, title=f"Copy of {metric.title}")

    def columns(self) -> list[str]:
        """List the columns of all the datasets. Each can be a variable."""
        listed = self._store.datasets.listed()
        return sorted({"category", *(name for dataset in listed for name in dataset.columns)})

    def problems(self, draft: Metric) -> dict[str, str]:
        return custom.problems(draft, self._columns_for(draft))

    def finish(self, draft: Metric, columns: Collection[str]) -> Metric:
        return custom.finish(draft, columns)

    def prompt(self, check: Check, sample: Sample) -> str:
        """Return the whole prompt that an LLM judge would get, or why it would get none."""
        asked = scoring.question(custom.with_needs(check.metric), sample, check.judge.language)
        return asked.rationale if isinstance(asked, Score) else asked.prompt.text

    def rows_to_try(self, draft: Metric, dataset: Dataset, first: int) -> list[Sample]:
        """Give rows from the one with this number in its file on, or else the last."""
        rows = partial(Datasets(self._store, self._person).samples, dataset.id)
        places = range(dataset.size - 1)
        start = bisect_left(places, first, key=lambda at: rows(at, 1)[0].row)
        found = rows(start, TRIED_ROWS)
        if custom.with_needs(draft).scope == "conversation":
            found = list(filter(scoring.is_last_turn, rows(start, SEARCHED_ROWS))) or found
        return found[:TRIED_ROWS]

    @needs("editor")
    def try_out(self, check: Check, samples: list[Sample]) -> list[Score]:
        """Score a few rows at once, and store nothing."""
        check = check.replace(metric=custom.with_needs(check.metric))
        with ThreadPoolExecutor(TRIED_ROWS) as pool:
            return list(pool.map(partial(self.scorer(check.judge), check), samples))

    @needs("editor")
    def scorer(self, judge: Judge) -> Callable[[Check, Sample], Score]:
        model = chat_model(self._store, judge.connection) if judge.connection else Models()
        return partial(scoring.score, model=model)

    @needs("editor")
    def save(self, draft: Metric, *, new: bool) -> Metric:
        """Save a metric. An edit makes a new version, unless it changes nothing.

        The draft's version is the one that it was edited from, which must still be the latest.
        """
        metric = custom.finish(draft, self._columns_for(draft)).replace(creator=self._person.name)
        if new:
            if taken := self._name_taken(metric.name):
                raise Invalid({"name": taken})
            return self._store.metrics.add_version(metric, after=None)
        if (latest := self.saved(metric.name)) is None:
            raise Conflict("Someone has deleted this metric. Yours is not saved.")
        if latest == metric.replace(version=latest.version, creator=latest.creator):
            return latest
        if latest.version != draft.version:
            raise Conflict(
                f"{latest.creator or 'Someone'} saved version {latest.version} of this metric "
                "while you were editing. Yours is not saved."
            )
        return self._store.metrics.add_version(metric, after=draft.version)

    @needs("editor")
    def restore(self, old: Metric, latest: Metric) -> Metric:
        """Save an old version again, as the one that follows `latest`."""
        return self.save(old.replace(version=latest.version), new=False)

    @needs("editor")
    def delete(self, name: str) -> None:
        self._store.trash.put("metric", name, self.get(name).title, self._person.name)

    def _name_taken(self, name: str) -> str | None:
        if saved := self.saved(name):
            return f"There is already a metric named {saved.name}. Choose another name."
        if self._store.trash.holds("metric", name):
            return f"A metric named {name} is in the trash. Restore it, or rename this."
        return None

    def _columns_for(self, draft: Metric) -> list[str]:
        """List the columns that a draft may use, including its own from deleted datasets."""
        return [*self.columns(), *columns_in(draft.needs + draft.optional)]
