"""What several pages show of a run's results: marks, files, changes, corrections and topics."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import streamlit as st

from pages._shared import forms, layout, links, text
from ragjudge_core.errors import NotFound, UserError
from ragjudge_core.features.compare import conclusions
from ragjudge_core.features.compare.baselines import Baselines
from ragjudge_core.features.compare.comparisons import Comparisons
from ragjudge_core.features.exchange.exports import FORMATS
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.features.review.corrections import METHOD, Correction
from ragjudge_core.features.topics.topics import Topics
from ragjudge_core.records import Run
from ragjudge_core.results.wording import counted, grouped, listed
from ragjudge_core.workspace import Workspace


def required_run(workspace: Workspace) -> Run:
    """Give the run that the address names, or else the newest. Without one, the page ends."""
    if "run" not in st.query_params:
        if not (newest := workspace.runs.newest(1)):
            layout.heading("Results")
            links.dead_end(
                "There are no results yet.", "home", "Evaluate the sample, or your own data"
            )
        st.query_params["run"] = newest[0].id
    try:
        return workspace.runs.get(st.query_params["run"])
    except NotFound:
        layout.heading("Results")
        links.dead_end(
            "There is no such run. If it was deleted, an editor can restore it from the trash.",
            "runs",
            "See the runs",
        )


def downloads(workspace: Workspace, run: Run, positions: Sequence[int] | None = None) -> None:
    common, others = st.container(gap="xsmall"), st.expander("Other services' formats")
    for format, file in FORMATS.items():
        suffix = ("" if format == file.extension else f"-{format}") + "-filtered" * bool(positions)
        write = partial(ResultFiles(workspace).export, run, format, positions)
        with common if file.common else others:
            name = f"ragjudge-{run.id}{suffix}.{file.extension}"
            layout.download(file.title, write, name, width="stretch")


def since_previous(workspace: Workspace, run: Run) -> bool:
    """Draw the sentence and a link, and tell whether there was an earlier run to compare with."""
    with suppress(UserError):
        if previous := Baselines(workspace).previous(run):
            comparison = Comparisons(workspace).of(previous, run)
            st.markdown(text.plain(conclusions.conclusion(comparison)), width="stretch")
            links.to("compare", "See what changed", baseline=previous.id, run=run.id)
            return True
    return False


def corrected(correction: Correction | None, run: Run, baseline: Run | None = None) -> None:
    if not correction:
        return
    if correction.figures:
        st.markdown(f"**{correction.headline}**", help=METHOD)
    if correction.labels:
        st.caption(correction.note)
    if not correction.figures or correction.figures.more_labels:
        query = {"run": run.id, "metric": correction.metric.name}
        query |= {"with": baseline.id} if baseline else {}
        offer = "Label more rows" if correction.labels else "Check this with people's labels"
        links.to("review", f":gray[:small[{offer}]]", **query)


def pending_topics(workspace: Workspace, run: Run, name: str = "") -> None:
    """Say why a run has no topics yet. Where a page has several runs, `name` tells them apart."""
    topics, prefix = Topics(workspace), name and f"{name}: "
    grouping = topics.progress(run)

    @st.fragment(run_every=1)
    def follow() -> None:
        if (now := topics.progress(run)) and now.state == "waiting":
            st.progress(now.fraction, text.plain(f"{prefix}Grouping by topic. {now.message}"))
        else:
            forms.refresh()

    if obstacle := topics.obstacle(run):
        text.facts(prefix + obstacle)
    elif grouping and grouping.state != "failed":
        follow()
    else:
        if grouping:
            st.warning(
                text.plain(f"{prefix}The questions could not be grouped. {grouping.message}")
            )
        elif name or not workspace.person.may("editor"):
            text.facts(f"{prefix}An editor can group these questions by topic.")
        start, key = partial(topics.start, run), f"topics-{run.id}"
        forms.once("Group by topic", start, "Grouping has started.", key)


def failures(workspace: Workspace, run: Run) -> None:
    """Say once how many scores failed, and why."""
    failing = [each.metric for each in workspace.results.summaries(run) if each.failed]
    firsts = ((x.title, workspace.results.first_reason(run, x, "failed")) for x in failing)
    lines = [f"First failure on {listed(titles)}: {why}" for why, titles in grouped(firsts).items()]
    if failing:
        lead = f"The judge failed on {run.failed:,} of {counted(run.total, 'score')}."
        st.warning("  \n".join(map(text.plain, [lead, *lines])))
