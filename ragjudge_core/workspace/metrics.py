from difflib import get_close_matches

from ragjudge_core.errors import Invalid, NotFound
from ragjudge_core.metrics import bedrock, catalogue, custom, scoring
from ragjudge_core.records import Metric, Sample, Score
from ragjudge_core.store import Store


class Metrics:
    def __init__(self, store: Store) -> None:
        self._store = store

    def all(self) -> list[Metric]:
        return [*catalogue.built_in(), *self._store.metrics.latest()]

    def starters(self) -> list[Metric]:
        return catalogue.starters()

    def get(self, name: str) -> Metric:
        known = self.all()
        if found := [metric for metric in known if metric.answers_to(name)]:
            return found[0]
        names = [each for metric in known for each in (metric.name, *metric.aliases)]
        nearest = get_close_matches(name, names, n=1)
        hint = f"Did you mean {nearest[0]}?" if nearest else "`ragjudge metrics` lists them."
        raise NotFound(f"There is no metric {name}. {hint}")

    def judges_of(self, metric: Metric) -> list[str]:
        return scoring.judges_of(metric)

    def problems(self, draft: Metric) -> dict[str, str]:
        return custom.problems(draft)

    def from_json(self, data: bytes, source: str) -> Metric:
        return custom.finish(bedrock.from_json(data, source))

    def prompt(self, metric: Metric, sample: Sample) -> str:
        """The whole prompt that an LLM judge would get, or why it would get none."""
        asked = scoring.question(metric, sample)
        return asked.rationale if isinstance(asked, Score) else asked.prompt.text

    def save(self, draft: Metric, *, new: bool) -> Metric:
        metric = custom.finish(draft)
        if new and any(known.answers_to(metric.name) for known in self.all()):
            raise Invalid({"name": f"There is already a metric named {metric.name}."})
        return self._store.metrics.add_version(metric)

    def delete(self, name: str) -> None:
        self._store.metrics.delete(name)
