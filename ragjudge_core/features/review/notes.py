"""The use cases that say why a row is good or bad: marks, notes and failure modes."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from ragjudge_core.errors import Conflict, Invalid, UserError
from ragjudge_core.features.review import marks
from ragjudge_core.features.review.records import (
    CANNOT_SAY,
    GOOD_OR_BAD,
    WHOLE_ANSWER,
    FailureMode,
    Label,
    Note,
    Remarks,
    level_named,
    make_label,
)
from ragjudge_core.features.review.store import LabelStore, RemarkStore
from ragjudge_core.records import Metric, Opinion, Run
from ragjudge_core.results.deciding import decide_marked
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
        return RemarkStore(self._store.engine).of(run, positions)

    def reading(self, run: Run) -> Reading:
        read = self.of(run).values()
        modes = Counter(name for remarks in read for name in remarks.modes)
        return Reading(len(read), sum(x.opinion == "bad" for x in read), modes.most_common())

    def modes(self) -> list[FailureMode]:
        return RemarkStore(self._store.engine).modes()

    @needs("editor")
    def mark(self, run: Run, position: int, author: str, opinion: Opinion | None) -> None:
        """Set a person's mark on a row, or take it back. Other people's marks stay."""
        self.label(run, position, author, GOOD_OR_BAD, opinion)

    @needs("editor")
    def label(self, run: Run, at: int, author: str, metric: Metric, level: str | None) -> None:
        """Rate a row that the person chose, or take that back. A blind label of it stays."""
        rating = level_named(metric, level or "") or CANNOT_SAY
        label = make_label(run, at, metric, self._author(run, author), rating, "", random=False)
        (marks.save if level else marks.delete)(self._store, [label])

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
        decide_marked(self._store, run, [position])

    @needs("editor")
    def rename_mode(self, seen: FailureMode, name: str) -> None:
        """Rename a failure mode in every run. The name of another mode merges the two."""
        RemarkStore(self._store.engine).rename_mode(seen, checked_name(name, "failure mode"))

    @needs("editor")
    def restore(self, run: Run, position: int, remarks: Remarks) -> None:
        """Store the remarks that a results file holds, under their own authors."""
        place: dict[str, Any] = {"run_id": run.id, "position": position}
        place |= {"metric": WHOLE_ANSWER, "random": False}
        LabelStore(self._store.engine).save(
            Label(**place, reviewer=author, level=mark) for author, mark in remarks.marks.items()
        )
        for note in remarks.notes:
            RemarkStore(self._store.engine).add_note(run.id, position, note)
        for name, author in remarks.modes.items():
            RemarkStore(self._store.engine).give_mode(
                run.id, position, checked_name(name, "failure mode"), author
            )

    def _author(self, run: Run, typed: str) -> str:
        # Since the page was drawn, the run may have been deleted, or its rows may have moved.
        if self._workspace.runs.get(run.id).size != run.size:
            raise Conflict("Some of this run's rows have just been erased. Look again.")
        return checked_name(typed, "author")
