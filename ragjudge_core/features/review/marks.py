"""Where people's marks meet the rows' verdicts: each outranks the judge's, and is set beside it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from ragjudge_core.errors import NotFound
from ragjudge_core.features.review.records import Label
from ragjudge_core.features.review.store import LabelStore, RemarkStore
from ragjudge_core.records import Mark, Row, Run
from ragjudge_core.results.deciding import decide_marked
from ragjudge_core.results.diagnosis import CAUSES, TITLES
from ragjudge_core.results.wording import counted
from ragjudge_core.store import Store


def agreed(store: Store, run: Run, positions: Sequence[int]) -> dict[int, Mark]:
    """Give what most people said of each of these rows."""
    return {
        at: Mark(opinion=x.opinion, by=", ".join(x.authors), run_id=run.id)
        for at, x in RemarkStore(store.engine).of(run, positions).items()
        if x.opinion
    }


def save(store: Store, labels: Sequence[Label]) -> None:
    LabelStore(store.engine).save(labels)
    follow(store, labels)


def delete(store: Store, labels: Sequence[Label]) -> None:
    LabelStore(store.engine).delete(labels)
    follow(store, labels)


def follow(store: Store, labels: Iterable[Label]) -> None:
    """Bring the verdicts of these labels' rows up to date."""
    rows = defaultdict(set)
    for label in labels:
        rows[label.run_id].add(label.position)
    for run_id, positions in rows.items():
        decide_marked(store, store.runs.get(run_id), sorted(positions))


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
        rows = counted(self.rows, "row")
        agreed = f"Of {rows} that people chose to mark, the judge agrees on {self.agreed:,}."
        return f"{agreed} It finds fault with {', and '.join(faulted)}."


def match(store: Store, run: Run, but: Collection[int] = ()) -> Match | None:
    """Set the judge beside people on the marked rows, leaving out those in `but`."""
    judged = store.verdicts.column(run.id, "judged", but="none")
    both = Counter(
        (opinion, judged.get(at) in CAUSES)
        for at, opinion in store.verdicts.column(run.id, "opinion").items()
        if at not in but and judged.get(at) != "unjudged"
    )
    bad, good = (both[said, False] + both[said, True] for said in ("bad", "good"))
    return Match(bad, both["bad", True], good, both["good", True]) if both else None


def origin(store: Store, run: Run, row: Row) -> str:
    """Say where a row's mark came from, if not from here, and what the judge had said."""
    if not (row.verdict and (mark := row.verdict.mark)):
        return ""
    sentences = []
    if not mark.run_id:
        sentences.append(f"The file's feedback calls it {mark.opinion}.")
    elif mark.run_id != run.id:
        try:
            where = f"“{store.runs.get(mark.run_id).name}”"
        except NotFound:
            where = "a run that is now deleted"
        sentences.append(f"{mark.by} marked this same answer {mark.opinion} in {where}.")
    if row.verdict.judged != row.outcome:
        sentences.append(f"The judge had said: {TITLES[row.verdict.judged].lower()}.")
    return " ".join(sentences)
