"""What several pages show of a run's results: pass marks, downloads, changes and corrections."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import streamlit as st

from pages._shared import layout, links, text
from ragjudge_core.errors import NotFound, UserError
from ragjudge_core.features.compare import conclusions
from ragjudge_core.features.compare.comparisons import Comparisons
from ragjudge_core.features.exchange.exports import FORMATS
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.features.review.corrections import METHOD, Correction
from ragjudge_core.records import Metric, Run
from ragjudge_core.workspace import Workspace


def required_run(workspace: Workspace) -> Run:
    """Give the run that the address names, or else the newest. Without one, the page ends."""
    if "run" not in st.query_params:
        if not (newest := workspace.runs.newest(1)):
            layout.heading("Results")
            st.info("There are no results yet.")
            links.to("home", "Evaluate the sample, or your own data")
            st.stop()
        st.query_params["run"] = newest[0].id
    try:
        return workspace.runs.get(st.query_params["run"])
    except NotFound:
        layout.heading("Results")
        st.info("There is no such run. If it was deleted, an editor can restore it from the trash.")
        links.to("runs", "See the runs")
        st.stop()


def with_linked_mark(metric: Metric) -> Metric:
    mark = links.number(f"pass-{metric.name}")
    return metric if mark is None or metric.scale != "numeric" else metric.replace(threshold=mark)


def address(run: Run) -> dict[str, str]:
    """Give the parameters that take the run and its moved pass marks to another page."""
    return {"run": run.id} | {x: y for x, y in st.query_params.items() if x.startswith("pass-")}


def downloads(
    workspace: Workspace, run: Run, metrics: list[Metric], positions: Sequence[int] | None = None
) -> None:
    common, others = st.container(gap="xsmall"), st.expander("Other services' formats")
    for format, file in FORMATS.items():
        suffix = "" if format == file.extension else f"-{format}"
        (common if file.common else others).download_button(
            file.title,
            partial(ResultFiles(workspace).export, run, format, metrics, positions),
            f"ragjudge-{run.id}{suffix}{'-filtered' if positions else ''}.{file.extension}",
            on_click="ignore",
            width="stretch",
        )


def since_previous(workspace: Workspace, run: Run) -> bool:
    """Draw the sentence and a link, and tell whether there was an earlier run to compare with."""
    comparisons = Comparisons(workspace)
    with suppress(UserError):
        if previous := comparisons.previous(run):
            st.markdown(
                text.plain(conclusions.conclusion(comparisons.of(previous, run))), width="stretch"
            )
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
