"""Drafting a rubric from a failure mode, and trying it on the rows that people marked."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ragjudge_core.errors import UserError
from ragjudge_core.features.review.notes import Notes
from ragjudge_core.features.review.records import FailureMode
from ragjudge_core.features.review.store import RemarkStore
from ragjudge_core.records import Check, Level, Metric, Row, Run, Score
from ragjudge_core.results.wording import counted
from ragjudge_core.workspace import Feature
from ragjudge_core.workspace.use_cases import needs

MAX_QUOTED = 4
MAX_TRIED = 20  # This many bad rows are tried, and as many good ones.
MIN_QUOTE_LENGTH = 12  # A shorter text may be in a rubric by chance.
QUOTE_LENGTH = 300
INSTRUCTIONS = """\
Judge whether an answer has this fault: {name}.
{notes}
Look for this fault only. An answer that is bad in some other way does not have it.

Question: {{{{prompt}}}}
{passages}
Answer to judge: {{{{prediction}}}}"""
LEVELS = [
    Level(label="Has the fault", value=0, definition="The answer clearly has this fault."),
    Level(label="Free of it", value=1, definition="The answer does not have this fault."),
]


class Marked(NamedTuple):
    run: Run
    row: Row
    notes: list[str]
    bad: bool


class Trial(NamedTuple):
    check: Check
    results: list[tuple[Marked, Score]]
    quoted: int  # Rows left out, since the rubric quotes them.

    @property
    def mistakes(self) -> list[tuple[Marked, Score]]:
        """List the rows that the rubric got wrong, or could not judge."""
        return [(x, s) for x, s in self.results if s.passes(self.check.metric) in (x.bad, None)]

    @property
    def sentence(self) -> str:
        passes = [(x.bad, score.passes(self.check.metric)) for x, score in self.results]
        bad, good = (
            [p for b, p in passes if b == kind and p is not None] for kind in (True, False)
        )
        said = [
            f"It catches {bad.count(False)} of {counted(len(bad), 'row')} with this failure mode, "
            f"and flags {good.count(False)} of {counted(len(good), 'good row')}."
        ]
        if unscored := len(passes) - len(bad) - len(good):
            said.append(f"{counted(unscored, 'row')} got no score.")
        if self.quoted:
            said.append(f"Left out, since the rubric quotes them: {counted(self.quoted, 'row')}.")
        return " ".join(said)


class ModeMetrics(Feature):
    def draft(self, mode: FailureMode) -> Metric:
        """Write a rubric. It quotes at most half the rows, to leave some for a trial."""
        rows = self._marked(RemarkStore(self._store.engine).rows_with(mode), bad=True)
        quoted = [each.notes[0] for each in rows if each.notes][: min(MAX_QUOTED, len(rows) // 2)]
        notes = "".join(f"- {_as_quoted(note)}\n" for note in dict.fromkeys(quoted))
        instructions = INSTRUCTIONS.format(
            name=_as_quoted(mode.name).rstrip("."),
            notes=f"\nReviewers wrote this about answers that have it:\n{notes}" if notes else "",
            passages="\nPassages: {{context}}\n"
            if all(x.row.sample.contexts for x in rows)
            else "",
        )
        return Metric(
            name="_".join(["avoids", *re.findall("[a-z0-9]+", mode.name.lower())])[:40],
            title=f"Avoids: {mode.name}"[:60],
            description=f"Whether the answer is free of the failure mode “{mode.name}”.",
            instructions=instructions,
            levels=LEVELS,
        )

    def rows_to_try(self, mode: FailureMode, metric: Metric) -> tuple[list[Marked], int]:
        """Give rows with the mode and good rows of the same runs, and how many are left out."""
        bad = RemarkStore(self._store.engine).rows_with(mode)
        good = [
            (run_id, position)
            for run_id in sorted({run_id for run_id, _ in bad})
            for position, said in Notes(self._workspace)
            .of(self._workspace.runs.get(run_id))
            .items()
            if said.opinion == "good" and mode.name not in said.modes
        ]
        both = [self._marked(bad, bad=True), self._marked(good, bad=False)]
        fair = [[each for each in rows if not _quotes(metric, each)] for rows in both]
        tried = [random.Random(0).sample(rows, min(len(rows), MAX_TRIED)) for rows in fair]
        return tried[0] + tried[1], sum(map(len, both)) - sum(map(len, fair))

    @needs("editor")
    def try_out(self, mode: FailureMode, check: Check) -> Trial:
        if not check.metric.can_pass:
            raise UserError("This scale has no pass or fail, so it cannot catch a row.")
        rows, quoted = self.rows_to_try(mode, check.metric)
        if not any(each.bad for each in rows):
            raise UserError("The rubric quotes every row with this failure mode. Mark a few more.")
        scores = self._workspace.metrics.try_out(check, [each.row.sample for each in rows])
        return Trial(check, list(zip(rows, scores, strict=True)), quoted)

    def _marked(self, places: Iterable[tuple[str, int]], *, bad: bool) -> list[Marked]:
        by_run, found = defaultdict(list), []
        for run_id, position in places:
            by_run[run_id].append(position)
        for run_id, positions in by_run.items():
            run = self._workspace.runs.get(run_id)
            remarks = Notes(self._workspace).of(run)
            for row in self._store.results.each_row(run, positions):
                found.append(Marked(run, row, [x.text for x in remarks[row.position].notes], bad))
        return found


def _as_quoted(text: str) -> str:
    """Put a person's words on one line, with no braces that could name a variable."""
    return " ".join(text.replace("{", "(").replace("}", ")").split())[:QUOTE_LENGTH]


def _quotes(metric: Metric, marked: Marked) -> bool:
    rubric = "\n".join([metric.instructions, *(level.definition for level in metric.levels)])
    sample, words = marked.row.sample, " ".join(rubric.split()).casefold()
    texts = (_as_quoted(x).casefold() for x in (*marked.notes, sample.query, sample.answer or ""))
    return any(
        text[:60] in words if len(text) >= MIN_QUOTE_LENGTH else f"- {text}\n" in rubric.casefold()
        for text in texts
    )
