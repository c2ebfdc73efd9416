"""The studio's right side: a draft tried on a few rows or on marked ones, and its exact prompt."""

from dataclasses import dataclass

import streamlit as st

from pages._shared import choices, forms, links, pickers, row_detail, text
from pages._shared.forms import Form
from ragjudge_core.features.demo import bundled_samples
from ragjudge_core.features.review.mode_metrics import ModeMetrics, Trial
from ragjudge_core.features.review.notes import Notes
from ragjudge_core.features.review.records import FailureMode
from ragjudge_core.records import CODE, Check, Judge, Metric, Sample, Score
from ragjudge_core.results import wording
from ragjudge_core.workspace import Workspace
from ragjudge_core.workspace.metrics import TRIED_ROWS


@dataclass
class Attempt:
    check: Check
    samples: list[Sample]
    scores: list[Score]


def show(workspace: Workspace, form: Form, draft: Metric, *, sound: bool) -> None:
    samples = _rows(workspace)
    judge = CODE if draft.rule else _judge(workspace)
    check = Check(metric=draft, judge=judge or CODE)
    tries: list[Attempt] = form.first("tries", [])

    def attempt() -> None:
        tries[:] = [*tries[-1:], Attempt(check, samples, workspace.metrics.try_out(check, samples))]

    def show_verdicts(_: None) -> None:
        st.session_state.studio_tab = "Verdicts"
        st.rerun()

    disabled, icon = not (sound and judge), ":material/play_arrow:"
    forms.once(workspace, "Try it", attempt, show_verdicts, icon=icon, disabled=disabled)
    modes = Notes(workspace).modes()
    offered = {"Prompt": not draft.rule, "Verdicts": True, "Marked rows": modes}
    titles = [title for title, applies in offered.items() if applies]
    first = "Marked rows" if modes and "mode" in st.query_params else None
    drawn = st.tabs(titles, default=first, key="studio_tab", on_change="rerun")
    tabs = dict(zip(titles, drawn, strict=True))
    if modes and tabs["Marked rows"].open:
        with tabs["Marked rows"]:
            _marked_rows(workspace, form, check, modes, ready=not disabled)
    if tab := tabs.get("Prompt"):
        if sound:
            tab.caption(f"Exactly what the judge reads for row {samples[0].row}.")
            tab.code(workspace.metrics.prompt(check, samples[0]), language=None, wrap_lines=True)
        else:
            tab.caption("The prompt appears once the messages on the left are dealt with.")
    with tabs["Verdicts"]:
        if not tries:
            st.caption(f"“Try it” scores {TRIED_ROWS} rows at once, and stores nothing.")
        else:
            _verdicts(tries[-1], tries[0] if len(tries) > 1 else None, check)


def _rows(workspace: Workspace) -> list[Sample]:
    left, right = st.columns([3, 1])
    with left:
        if datasets := workspace.datasets.all():
            dataset = pickers.dataset("Rows from", datasets, "trial-dataset") or st.stop()
        else:
            st.selectbox("Rows from", ["The bundled sample"])
    size = dataset.size if datasets else len(bundled_samples())
    with right:
        hint = "The first row to preview and try."
        first = (Form("studio-rows").whole_number("Start at", 1, most=size, help=hint) or 1) - 1
    if datasets:
        return workspace.datasets.samples(dataset.id, first, TRIED_ROWS)
    return bundled_samples()[first : first + TRIED_ROWS]


def _judge(workspace: Workspace) -> Judge | None:
    if judges := [judge for judge in workspace.connections.judges() if judge.kind == "llm"]:
        return pickers.judge("Judge", judges, "trial-judge")
    st.caption("A rubric needs an LLM to judge it, and there is no connection yet.")
    pickers.offer_connection(workspace)
    return None


def _verdicts(last: Attempt, before: Attempt | None, current: Check) -> None:
    now = [wording.outcome(score) for score in last.scores]
    was = now
    if before and before.samples == last.samples:
        was = [wording.outcome(score) for score in before.scores]
        changed = sum(old != new for old, new in zip(was, now, strict=True))
        edits = " and ".join(_edits(before.check, last.check)) or "nothing"
        st.markdown(
            f"Since the last try you changed {edits}. **{changed} of {len(now)} verdicts changed.**"
        )
    if _edits(last.check, current):
        st.caption("These verdicts are from before your latest edit.")
    for sample, score, old, new in zip(last.samples, last.scores, was, now, strict=True):
        with st.container(border=True, gap="xsmall"):
            row_detail.verdict(last.check.metric.replace(title=f"Row {sample.row}"), sample, score)
            if old != new:
                st.markdown(f":orange-background[Changed from {text.plain(old)}]")
            text.facts(f"Question: {sample.query[:200]}")
            text.facts(f"Answer: {(sample.answer or '')[:400]}")


def _edits(old: Check, new: Check) -> list[str]:
    differs = {
        "the instructions": old.metric.instructions != new.metric.instructions,
        "the scale": old.metric.levels != new.metric.levels,
        "the rule": old.metric.rule != new.metric.rule,
        "the judge": old.judge != new.judge,
    }
    return [part for part, changed in differs.items() if changed]


def _marked_rows(
    workspace: Workspace, form: Form, check: Check, modes: list[FailureMode], *, ready: bool
) -> None:
    titles = {mode.id: mode.name for mode in modes}
    if not (chosen := choices.one("Failure mode", titles, "tried-mode", modes[0].id, param="mode")):
        return
    mode, trials = FailureMode(id=chosen, name=titles[chosen]), ModeMetrics(workspace)
    tried: dict[str, Trial] = form.first("marked", {})
    rows, _ = trials.rows_to_try(mode, check.metric)
    forms.once(
        workspace,
        "Try it on the marked rows",
        lambda: tried.update({chosen: trials.try_out(mode, check)}),
        lambda _: st.rerun(),
        disabled=not ready,
    )
    if not (trial := tried.get(chosen)):
        st.caption(f"It judges {wording.counted(len(rows), 'row')}, and stores nothing.")
        return
    st.markdown(f"**{trial.sentence}**")
    if trial.check != check:
        st.caption("This is from before your latest edit.")
    for marked, score in trial.mistakes:
        with st.container(border=True, gap="xsmall"):
            mistake = "Missed" if marked.bad else "Flagged"
            outcome = mistake if score.status == "scored" else wording.outcome(score)
            question = text.plain(marked.row.sample.query[:100])
            links.to_row(marked.run, marked.row, f"**{outcome}:** {question}")
            st.text(score.rationale)
