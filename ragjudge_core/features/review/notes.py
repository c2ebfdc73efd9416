"""The use cases that say why a row is good or bad: marks, notes and failure modes."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from ragjudge_core.errors import Invalid, UserError
from ragjudge_core.features.review.records import (
    WHOLE_ANSWER,
    FailureMode,
    Label,
    Note,
    Opinion,
    Remarks,
)
from ragjudge_core.features.review.store import LabelStore, RemarkStore
from ragjudge_core.records import Metric, Run
from ragjudge_core.results.wording import counted
from ragjudge_core.store.tables import now
from ragjudge_core.workspace import Feature
from ragjudge_core.workspace.use_cases import checked_name, needs

MAX_NOTE_LENGTH = 2000


class Reading(NamedTuple):
    """What people found in the rows that they have read, which are those with any remark."""

    rows: int
    bad: int
    modes: list[tuple[str, int]]  # The commonest comes first.

    @property
    def sentence(self) -> str:
        return f"People have read {counted(self.rows, 'row')}, and found {self.bad:,} bad."


class Notes(Feature):
    def of(self, run: Run, positions: Collection[int] | None = None) -> dict[int, Remarks]:
        return RemarkStore(self._store.engine).of(run.id, positions)

    def reading(self, run: Run) -> Reading:
        read = self.of(run).values()
        modes = Counter(name for remarks in read for name in remarks.modes)
        return Reading(len(read), sum(x.opinion == "bad" for x in read), modes.most_common())

    def modes(self) -> list[FailureMode]:
        return RemarkStore(self._store.engine).modes()

    @needs("editor")
    def mark(self, run: Run, position: int, author: str, opinion: Opinion | None) -> None:
        """Set a person's mark on a row, or take it back. Other people's marks stay."""
        label = mark_label(run, position, self._author(run, author), opinion or "bad")
        if opinion:
            LabelStore(self._store.engine).save([label])
        else:
            LabelStore(self._store.engine).delete([label])

    @needs("editor")
    def write(self, run: Run, position: int, author: str, text: str) -> None:
        if len(text := text.strip()) > MAX_NOTE_LENGTH:
            raise Invalid({"note": f"Keep a note to {MAX_NOTE_LENGTH:,} characters."})
        note = Note(author=self._author(run, author), text=text, created=now())
        there = self.of(run, [position]).get(position, Remarks()).notes
        if text and not any((x.author, x.text) == (note.author, text) for x in there):
            RemarkStore(self._store.engine).add_note(run.id, position, note)

    @needs("editor")
    def delete(self, run: Run, note: Note, author: str) -> None:
        if note.author.casefold() != self._author(run, author).casefold():
            raise UserError(f"Only {note.author} can delete this note.")
        RemarkStore(self._store.engine).delete_note(run.id, note.id)

    @needs("editor")
    def set_modes(
        self, run: Run, position: int, author: str, seen: Iterable[str], names: Iterable[str]
    ) -> None:
        """Change a row's failure modes from those that were `seen`, keeping any added since."""
        author, wanted = self._author(run, author), [checked_name(x, "failure mode") for x in names]
        for name in set(seen) - set(wanted):
            RemarkStore(self._store.engine).take_mode(run.id, position, name)
        for name in (x for x in wanted if x not in seen):
            RemarkStore(self._store.engine).give_mode(run.id, position, name, author)

    @needs("editor")
    def rename_mode(self, seen: FailureMode, name: str) -> None:
        """Rename a failure mode in every run. The name of another mode merges the two."""
        RemarkStore(self._store.engine).rename_mode(seen, checked_name(name, "failure mode"))

    @needs("editor")
    def restore(self, run: Run, position: int, remarks: Remarks) -> None:
        """Store the remarks that a results file holds, under their own authors."""
        LabelStore(self._store.engine).save(
            mark_label(run, position, *mark) for mark in remarks.marks.items()
        )
        for note in remarks.notes:
            RemarkStore(self._store.engine).add_note(run.id, position, note)
        for name, author in remarks.modes.items():
            RemarkStore(self._store.engine).give_mode(
                run.id, position, checked_name(name, "failure mode"), author
            )

    def _author(self, run: Run, typed: str) -> str:
        self._workspace.runs.get(run.id)  # It may have been deleted since the page was drawn.
        return checked_name(typed, "author")


def mark_label(run: Run, position: int, author: str, opinion: Opinion) -> Label:
    place = {"run_id": run.id, "metric": WHOLE_ANSWER, "position": position}
    return Label.model_validate(place | {"reviewer": author, "random": False, "level": opinion})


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
