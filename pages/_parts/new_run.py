"""The choice of a new run's metrics, and of the datasets that run together with it."""

from collections.abc import Collection

import streamlit as st

from pages._shared import choices, links, text
from pages._shared.forms import Form
from ragjudge_core.records import Check, Dataset, Run
from ragjudge_core.workspace.runs import data_obstacle, judge_obstacle

ACROSS = 4


def metric_ticks(
    form: Form, groups: dict[str, list[Check]], dataset: Dataset, at_first: Collection[str]
) -> list[Check]:
    """Draw a checkbox for each metric that can be scored, and list the others with the reason."""
    changed: dict[str, bool] = form.first("ticks", {})
    chosen, others = [], []
    for group, checks in groups.items():
        obstacles = {x.metric.name: data_obstacle(x, dataset) or judge_obstacle(x) for x in checks}
        others += [(x.metric, why) for x in checks if (why := obstacles[x.metric.name])]
        if not (offered := [check for check in checks if not obstacles[check.metric.name]]):
            continue
        with st.container(gap="xsmall"):
            st.markdown(f"**{group}**")
            for first in range(0, len(offered), ACROSS):
                for column, check in zip(st.columns(ACROSS), offered[first:], strict=False):
                    with column:
                        ticked = changed.get(check.metric.name, check.metric.name in at_first)
                        chosen += [check] * _tick(form, check, ticked, changed)
    for metric, why in others:
        if changed.get(metric.name):
            st.warning(text.plain(f"{metric.title} will not be scored. {why}"))
    if others:
        with st.expander(f"{len(others)} more need an LLM judge or other columns", type="compact"):
            st.text("\n".join(f"{metric.title}: {why}" for metric, why in others))
    return chosen


def _tick(form: Form, check: Check, ticked: bool, changed: dict[str, bool]) -> bool:
    """Draw a box. It follows the usual choice for the dataset, until it has been clicked."""
    metric, key = check.metric, form.key(f"metric-{check.metric.name}")
    st.session_state[key] = ticked
    return st.checkbox(
        text.plain(metric.title),
        help=text.plain(metric.description) or None,
        key=key,
        on_change=lambda: changed.update({metric.name: st.session_state[key]}),
    )


def other_datasets(datasets: list[Dataset], first: Dataset | None, key: str) -> list[Dataset]:
    """Offer the other systems' datasets, if this one was split from a file."""
    if not (first and first.part):
        return []
    column = first.part[0]
    offered = {x.id: x for x in datasets if x.part and x.part[0] == column and x != first}
    linked = st.query_params.get_all("also")
    if first.id in linked:
        choices.choose(key, *(x for x in linked if x != first.id), param="also")
    titles = {id: dataset.name for id, dataset in offered.items()}
    chosen = choices.several("Together with", titles, key, param="also", placeholder="No other")
    return [offered[id] for id in chosen]


def open_runs(runs: list[Run]) -> None:
    if len(runs) == 1:
        links.open_run(runs[0])
    links.go("compare", baseline=runs[0].id, run=[run.id for run in runs[1:]])
