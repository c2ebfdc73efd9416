"""People's good or bad on whole answers, beside the judge's pass or fail."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from ragjudge_core.features.review.store import RemarkStore
from ragjudge_core.records import Metric, Run
from ragjudge_core.results.wording import counted
from ragjudge_core.workspace import Feature


class Match(NamedTuple):
    """A match counts the rows that both people and the judge called good or bad."""

    bad: int
    caught: int  # The judge failed this many of the bad rows.
    good: int
    flagged: int  # The judge failed this many of the good rows.

    @property
    def rows(self) -> int:
        return self.bad + self.good

    @property
    def agreed(self) -> int:
        return self.caught + self.good - self.flagged

    @property
    def sentence(self) -> str:
        faulted = [
            f"{some:,} of the {total:,} that they called {word}"
            for some, total, word in (
                (self.caught, self.bad, "bad"),
                (self.flagged, self.good, "good"),
            )
            if total
        ]
        agreed = f"The judge agrees with people on {self.agreed:,} of {counted(self.rows, 'row')}."
        return f"{agreed} It finds fault with {', and '.join(faulted)}."


class Opinions(Feature):
    def of(self, run: Run) -> dict[int, bool]:
        """Map each position that people judged to whether they called it good."""
        remarks = RemarkStore(self._store.engine).of(run.id).items()
        marked = {at: x.opinion == "good" for at, x in remarks if x.opinion}
        return self._from_file(run) | marked

    def on_problems(self, run: Run, metrics: list[Metric]) -> Match | None:
        if not (people := self.of(run)):
            return None
        diagnosis = self._workspace.results.diagnosis(run, metrics)
        judged = people.keys() - set(diagnosis.unjudged)
        return _match(people, {at: at not in diagnosis.cause_at for at in judged})

    def on_metric(self, run: Run, metric: Metric) -> Match | None:
        if not metric.can_pass or not (people := self.of(run)):
            return None
        values = self._store.results.values(run, metric)
        passes = metric.passes if metric.scale == "numeric" else bool
        scored = {at: x for at in people if (x := values[at][0]) is not None}
        return _match(people, {at: passes(value) for at, value in scored.items()})

    def _from_file(self, run: Run) -> dict[int, bool]:
        # The file's feedback is about the file's answers, which a live system replaces.
        if run.system or "feedback" not in self._store.datasets.get(run.dataset_id).supplied:
            return {}
        given = self._store.datasets.logged(run.dataset_id, "feedback")[: run.size]
        return {at: feedback == "good" for at, feedback in enumerate(given) if feedback}


def _match(people: Mapping[int, bool], judge: Mapping[int, bool]) -> Match | None:
    both = Counter((people[at], passed) for at, passed in judge.items())
    bad, good = (both[said, False] + both[said, True] for said in (False, True))
    return Match(bad, both[False, False], good, both[True, False]) if both else None
