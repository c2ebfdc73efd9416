"""The part of the Review page that tunes the embedded judge to people's marks."""

from functools import partial

import streamlit as st

from pages._shared import forms, layout, links
from ragjudge_core.features.review.tuning import MIN_MARKS, Trial, Tuner, described
from ragjudge_core.records import Run
from ragjudge_core.workspace import Workspace


def offer(workspace: Workspace, run: Run) -> None:
    if run.tuning:
        with layout.row(border=True):
            st.markdown(
                f"**This run's judge is tuned to {run.tuning.marks:,} marks.** "
                f"{' '.join(described(run.tuning))} Run again keeps that, and New run offers it.",
                width="stretch",
            )
            undo = partial(workspace.runs.tune, run.id, None)
            forms.once("Undo", undo, "The judge is as it was.", f"untune-{run.id}")
    if len(rows := Tuner(workspace).marked_rows(run)) < MIN_MARKS:
        st.info(f"Tuning takes {MIN_MARKS} rows marked good or bad, and there are {len(rows)}.")
        links.to("rows", "Read and mark the rows", run=run.id)
        return
    with st.spinner("Trying the marks"):
        trial = Tuner(workspace).trial(run, rows)
    if not trial.tuning:
        which = "other tuning" if run.tuning else "tuning"
        st.info(f"No {which} does better on these {len(rows):,} marks than the judge does now.")
        return
    _before_and_after(trial)
    st.text(" ".join(described(trial.tuning)))
    apply = partial(workspace.runs.tune, run.id, trial.tuning)
    forms.once("Apply", apply, "The judge is tuned.", f"tune-{run.id}", type="primary")


def _before_and_after(trial: Trial) -> None:
    st.markdown("**Tuning moves the judge's line between good and bad.** The scores stay.")
    cells = [
        {
            "Judge": name,
            f"False alarms, in {trial.good:,} good rows": mistakes.false_alarms,
            f"Misses, in {trial.bad:,} bad rows": mistakes.misses,
        }
        for name, mistakes in (("Now", trial.before), ("Tuned", trial.after))
    ]
    st.table(cells, hide_index=True, border="horizontal", width="content")
    st.caption("Each mark was tried on a judge that was fitted to the other marks only.")
