"""Home, for a project that has traffic: how it stands, and what to do next."""

from functools import partial

import streamlit as st

from pages._shared import forms, layout, links, run_controls, text, trend
from ragjudge_core.features.projects.intake import Intake
from ragjudge_core.features.projects.projects import Projects
from ragjudge_core.features.projects.records import SOURCES
from ragjudge_core.features.projects.scoring import Scoring
from ragjudge_core.features.projects.trend import Finding, Trend
from ragjudge_core.features.topics.advice import question_of
from ragjudge_core.results import wording
from ragjudge_core.workspace import Workspace


def show(workspace: Workspace) -> None:
    troubles(workspace)
    is_busy = _follow(workspace)
    found = trend.show(partial(Trend.of_traffic, workspace))
    if not found.points:
        if not is_busy:
            waiting(workspace)
        return
    pending = "The topics are not all known yet." * is_busy
    moved, to_write, to_read = st.columns(3, border=True)
    with moved:
        st.header("Topics that moved", anchor=False)
        _topics(found.moved(), "any", pending or "No topic has changed by more than chance.")
    with to_write:
        st.header("What to write", anchor=False, help="No passage was found to hold these answers.")
        _topics(found.to_write(), "not_found", pending or "No topic stands out as lacking a page.")
    with to_read:
        st.header("Rows to read", anchor=False)
        for run, row in (rows := found.to_read()):
            links.to_row(run, row, text.plain(question_of(row)[:80]), problem="any")
        if not rows:
            st.caption("No row with a problem is waiting.")


def waiting(workspace: Workspace) -> None:
    """Say what has arrived and is not scored yet, and offer to score it at once."""
    rows, parts = Intake(workspace).waiting()
    said = f"Waiting to be scored: {wording.counted(rows, 'row')}" if rows else "No row is waiting"
    with layout.row():
        st.markdown(f"{said}. {'Traces are being read.' * bool(parts)}", width="content")
        if rows or parts:
            hint = "A day is scored by itself once it has ended. These count towards its limits."
            forms.once(
                "Score now", Scoring(workspace).score_now, lambda _: links.go("home"), help=hint
            )


def troubles(workspace: Workspace) -> None:
    for source, status in Projects(workspace).statuses().items():
        if status.error and source != "upload":
            links.to(
                "project",
                text.plain(f"{SOURCES[source]}: {status.error[:200]}"),
                ":material/warning:",
            )


def _topics(findings: list[Finding], problem: str, if_none: str) -> None:
    for each in findings:
        with st.container(gap=None):
            name = f"**{text.plain(each.name)}**"
            icon = ":material/arrow_forward:" if each.is_worse else ":material/check:"
            if each.day.run_id:
                links.to(
                    "rows", name, icon, run=each.day.run_id, topic=each.topic_id, problem=problem
                )
            else:
                st.markdown(name)
            text.facts(each.evidence)
    if not findings:
        st.caption(if_none)


def _follow(workspace: Workspace) -> bool:
    """Show what is being scored, and draw the page again when a run ends or gets its topics."""
    seen = Scoring(workspace).progress()

    @st.fragment(run_every=1 if seen.is_busy else 10)
    def draw() -> None:
        now = Scoring(workspace).progress()
        if now.stage != seen.stage:
            forms.refresh()
        if now.unfinished:
            run, *others = now.unfinished
            fraction, words = wording.progress(run)
            more = f". {len(others)} more will follow" if others else ""
            found = workspace.results.diagnosis(run)
            if found.judged:
                words += f". So far {found.problems:,} of {found.judged:,} rows have a problem"
            st.progress(fraction, text.plain(f"{run.name}: {words}{more}"))
        elif now.ungrouped:
            st.caption(f"Finding the topics of {wording.counted(now.ungrouped, 'run')}.")

    draw()
    if seen.paused:
        run_controls.status(workspace, seen.paused)
    return seen.is_busy
