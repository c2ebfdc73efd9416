"""Compare's tab in which an LLM picks the better of each two answers."""

import streamlit as st

from pages._shared import (
    forms,
    pickers,
    run_controls,
    run_view,
    text,
)
from ragjudge_core.features.compare.comparisons import Comparisons
from ragjudge_core.features.compare.head_to_head import CRITERION
from ragjudge_core.features.compare.paired import PairedComparison
from ragjudge_core.features.jobs import Jobs
from ragjudge_core.records import Run
from ragjudge_core.results import costs, wording
from ragjudge_core.workspace import Workspace

USUAL_ROWS, MAX_ROWS, LOSSES_SHOWN = 200, 5000, 20


def show(workspace: Workspace, comparison: PairedComparison) -> None:
    earlier = Jobs(workspace).about("head_to_head", *comparison.runs)
    for job in earlier:
        with st.container(border=True):
            run_controls.status(workspace, job, f"Judged by {job.checks[0].judge.name}")
            if not job.active:
                _outcome(workspace, comparison, job)
    with st.expander("Ask again") if earlier else st.container():
        st.markdown(
            "An LLM picks the better of the two answers. It is asked twice, with the order "
            "swapped, and if it changes its mind the pair is a tie."
        )
        if not (judges := pickers.llms(workspace)):
            return
        left, middle, right = st.columns([2, 4, 1])
        with left:
            judge = pickers.judge("Judge", judges, "head-to-head-judge")
        form = forms.Form(f"head-to-head-{comparison.baseline.id}-{comparison.candidate.id}")
        criterion = middle.text_input("What makes an answer better", CRITERION, **form.kept("text"))
        most = min(MAX_ROWS, comparison.pairing.size)
        with right:
            rows = form.whole_number("Rows", min(USUAL_ROWS, most), most=most)
        if not (judge and rows):
            return
        with text.errors_shown():
            planned = Comparisons(workspace).head_to_head(comparison, judge, criterion, rows)
            run_controls.offer_job(workspace, planned, "Start head to head")


def _outcome(workspace: Workspace, comparison: PairedComparison, job: Run) -> None:
    found = Comparisons(workspace).outcome(job)
    judged = found.wins + found.losses + found.ties
    if found.rate is None:
        st.info(
            f"A win rate takes more than {wording.counted(judged, 'pair')} judged in both orders."
        )
    else:
        rate, low, high = map(wording.share, found.rate)
        name = text.plain(comparison.candidate.name)
        st.metric(f"Win rate of {name}", rate, help="A tie is half a win. 50% is even.")
        st.markdown(
            f"Likely range {low} to {high}. It won {found.wins:,}, lost {found.losses:,} "
            f"and tied {found.ties:,}. The order changed the choice in "
            f"{wording.share(found.order_mattered / judged)} of pairs."
        )
    run_view.failures(workspace, job)
    cost = costs.total(job, workspace.results.usage(job))
    text.facts(job.checks[0].metric.description, cost)
    if found.lost:
        with st.expander("Where it lost"):
            for row in found.lost[:LOSSES_SHOWN]:
                st.markdown(f"**{text.plain(row.sample.query[:500])}**")
                for column, (side, answer) in zip(
                    st.columns(2), row.sample.extra.items(), strict=True
                ):
                    column.text(f"{side.capitalize()}: {answer}")
                text.facts(f"With the baseline first: {row.scores['baseline_first'].rationale}")
