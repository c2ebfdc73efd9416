"""The top of the Compare page: the wait for runs, their ranking, and the verdict on each metric."""

from typing import Literal

import streamlit as st

from pages._shared import forms, layout, links, run_controls, run_view, text
from ragjudge_core.features.compare import conclusions, moves, rescoring
from ragjudge_core.features.compare.changes import PROBLEMS, Change
from ragjudge_core.features.compare.comparison import Comparison
from ragjudge_core.features.compare.ranking import METHOD, Cell, Rankings
from ragjudge_core.features.compare.trends import Trends
from ragjudge_core.features.review.corrections import Corrections
from ragjudge_core.features.topics.topics import Topics
from ragjudge_core.records import Run
from ragjudge_core.workspace import Workspace


def wait_until_ready(workspace: Workspace, baseline: Run, candidates: list[Run]) -> None:
    """Stop the page while a run is being scored, or scored again."""
    runs = [baseline, *candidates]
    if any(run.active for run in runs):
        st.info("The comparison appears here as soon as these runs are scored.")
        for run in runs:
            if Trends(workspace).is_dated(run):  # Logs will be compared by topic.
                Topics(workspace).start_unasked(run)
            with st.container(border=True, gap="xsmall"):
                st.markdown(f"**{text.plain(run.name)}**")
                if run.active:
                    run_controls.live_progress(workspace, run)
                else:
                    run_controls.badge(run)
        st.stop()
    for candidate in candidates if workspace.person.may("editor") else []:
        for job in rescoring.Rescoring(workspace).start(baseline, candidate):
            st.info(text.plain(rescoring.notice(job)))
            run_controls.job_heading(workspace, job, "Scoring again")
            st.stop()


def ranking(workspace: Workspace, runs: list[Run]) -> bool:
    """Draw the ranking, or say why there is none. Return whether there is one."""
    with text.errors_shown():
        found = Rankings(workspace).of(runs)
        st.header(text.plain(found.conclusion), anchor=False, help=METHOD)
        cells = [
            dict(zip(map(text.plain, found.header), map(_cell, row), strict=True))
            for row in found.cells
        ]
        st.table(cells, hide_index=True, border="horizontal")
        if sentences := found.sentences:
            st.markdown("  \n".join(map(text.plain, sentences)))
        return True
    return False


def _cell(cell: Cell) -> str:
    likely = f" :gray[:small[{text.plain(cell.likely)}]]" if cell.likely else ""
    return text.plain(cell.text) + likely + (f" :blue-badge[{cell.mark}]" if cell.mark else "")


LOOKS: dict[str | None, tuple[Literal["blue", "orange", "gray"], str]] = {
    "better": ("blue", ":material/trending_up:"),
    "worse": ("orange", ":material/trending_down:"),
    "no_worse": ("blue", ":material/trending_flat:"),
    "cannot_tell": ("gray", ":material/question_mark:"),
    None: ("gray", ":material/block:"),
}


def show(workspace: Workspace, comparison: Comparison) -> None:
    st.header(text.plain(conclusions.conclusion(comparison)), anchor=False, help=conclusions.METHOD)
    changes = comparison.changes
    if not comparison.is_paired:
        _explain_by_topic(workspace, comparison)
        changes = [comparison.problems, *changes] if comparison.problems.test else changes
    elif problems := conclusions.on_problems(comparison):
        st.markdown(text.plain(problems))
    objections = Corrections(workspace).objections(comparison)
    for sentence in objections + conclusions.setback_sentences(comparison):
        st.warning(text.plain(sentence))
    for card, change in layout.cards(changes):
        with card:
            _card(comparison, change)
            correction = Corrections(workspace).of_change(comparison, change)
            run_view.corrected(correction, comparison.candidate, comparison.baseline)
    st.caption(text.plain(conclusions.pairing(comparison)))
    key = comparison.candidate.id
    if any(change.other_instrument for change in changes):
        hint = "Starts a run on the baseline's answers, with the candidate's metrics and judges."
        forms.once(
            workspace,
            "Judge the baseline again",
            lambda: workspace.runs.rejudge(*comparison.runs),
            lambda run: links.go("compare", baseline=run.id, run=key),
            f"rejudge-{key}",
            help=hint,
        )
    if comparison.is_paired and any(map(len, comparison.unpaired)):
        with st.expander("Rows that are in only one run"):
            for run, positions in zip(comparison.runs, comparison.unpaired, strict=True):
                rows = workspace.results.at(run, positions[:200].tolist())
                cells = [{"Row": row.sample.row, "Question": row.sample.query} for row in rows]
                if cells:
                    text.facts(f"Only in {run.name}", f"{len(cells)} of {len(positions):,} shown")
                    st.dataframe(cells, height=min(250, 38 + 35 * len(cells)))


def _card(comparison: Comparison, change: Change) -> None:
    metric = change.metric
    colour, icon = LOOKS[change.verdict]
    with layout.row():
        plainly = metric.higher_is_better or metric is PROBLEMS
        title = f"**{text.plain(metric.title)}**{'' if plainly else ' (lower is better)'}"
        st.markdown(title, width="stretch")
        st.badge(conclusions.VERDICTS[change.verdict], icon=icon, color=colour)
    if change.test:
        difference = text.plain(conclusions.difference(change))
        st.metric("Difference", difference, label_visibility="collapsed")
        what = "Mean from" if metric.scale == "numeric" else "Pass rate from"
        pairs = f" over {change.test.rows:,} pairs" if change.paired else ""
        st.markdown(
            f"{'From' if metric is PROBLEMS else what} {conclusions.means(change)}{pairs}. "
            f"Likely range {conclusions.likely_range(change)}."
        )
    if advice := conclusions.advice(change):
        st.markdown(text.plain(advice))
    if gaps := conclusions.left_out(comparison, change):
        st.caption(gaps)


def _explain_by_topic(workspace: Workspace, comparison: Comparison) -> None:
    """Say in a sentence where a real change comes from, once the topics are known."""
    for run in comparison.runs:
        Topics(workspace).start_unasked(run)
    if (found := moves.TopicMoves(workspace).of(comparison)) and found.change.is_real:
        st.markdown(text.plain(found.sentence), help=moves.METHOD)
