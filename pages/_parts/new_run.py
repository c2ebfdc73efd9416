"""The parts of the New run page: the metrics, and the settings to try."""

import re
from collections.abc import Collection
from typing import Any

import streamlit as st

from pages._shared import choices, forms, text
from ragjudge_core.errors import UserError
from ragjudge_core.features.compare import variants
from ragjudge_core.records import Check, Dataset, System
from ragjudge_core.records.systems import as_text
from ragjudge_core.workspace import Workspace
from ragjudge_core.workspace.runs import data_obstacle, judge_obstacle

ACROSS = 3
# One metric for each question that people ask. Their near twins are under More.
MAIN = {"groundedness", "context_relevancy", "correctness", "recall", "helpfulness", "objection"}
MAIN |= {"tool_correctness"}
BETWEEN_PROMPTS = re.compile(r"^\s*-{3,}\s*$", re.MULTILINE)


def metrics(
    form: forms.Form, every: list[Check], dataset: Dataset, at_first: Collection[str]
) -> list[Check]:
    """Draw a box for each metric that can be scored, with the rarer ones under More."""
    changed: dict[str, bool] = form.first("ticks", {})
    main: list[Check] = []
    more: dict[str, list[Check]] = {}
    for check in every:
        metric = check.metric
        if why := data_obstacle(check, dataset) or judge_obstacle(check):
            if changed.get(metric.name):
                st.warning(text.plain(f"{metric.title} will not be scored. {why}"))
        elif metric.name in {*MAIN, *at_first} or not metric.built_in:
            main.append(check)
        else:
            more.setdefault(metric.group, []).append(check)
    ticked = dict.fromkeys(at_first, True) | changed
    _boxes(form, main, ticked, changed)
    rare = [check for checks in more.values() for check in checks]
    with st.expander("More metrics", not main, type="compact"):
        for group, checks in more.items():
            st.caption(text.plain(group))
            _boxes(form, checks, ticked, changed)
        if hidden := len(every) - len(main) - len(rare):
            st.caption(f"{hidden} more need an LLM judge or other columns.")
    if also := [check.metric.title for check in rare if ticked.get(check.metric.name)]:
        text.facts(f"Also ticked: {', '.join(also)}")
    return [check for check in every if check in main + rare and ticked.get(check.metric.name)]


def _boxes(
    form: forms.Form, checks: list[Check], ticked: dict[str, bool], changed: dict[str, bool]
) -> None:
    """Draw boxes. Each follows the usual choice for the dataset, until it has been clicked."""

    def note(name: str, key: str) -> None:
        changed[name] = st.session_state[key]

    columns = [column for _ in checks[::ACROSS] for column in st.columns(ACROSS)]
    for column, metric in zip(columns, (check.metric for check in checks), strict=False):
        key = form.key(f"metric-{metric.name}")
        st.session_state[key] = ticked.get(metric.name, False)
        label, hint = text.plain(metric.title), text.plain(metric.description) or None
        column.checkbox(label, help=hint, key=key, on_change=note, args=(metric.name, key))


def systems_to_try(workspace: Workspace, form: forms.Form, system: System) -> list[System]:
    """Ask for several values of some settings, and give a system for each combination."""
    if not (offered := variants.offered(system)):
        return [system]
    titles = {name: text.plain(setting.title) for name, setting in offered.items()}
    prefix = f"try-{system.id}-{len(offered)}"
    hint = f"Each combination is a run, up to {variants.MAX_RUNS}. One table compares them."
    look: dict[str, Any] = {"format_func": titles.get, "help": hint} | form.kept(prefix)
    names = st.pills("Try several settings", list(titles), selection_mode="multi", **look)
    models = {each.name: each for each in workspace.connections.all()}
    tried = {}
    columns = [column for _ in names[::2] for column in st.columns(2)]
    for column, name in zip(columns, names, strict=False):
        setting, key = offered[name], f"{prefix}-{name}"
        label, usual = f"{titles[name]} to try", variants.value_of(system, setting)
        with column:
            if listed := list(models if setting.field == "connection" else setting.choices):
                start = [usual.name] if setting.field == "connection" else listed
                tried[name] = choices.several(label, {x: x for x in listed}, form.key(key), start)
            elif name == "prompt":
                label += ", with a line of \\-\\-\\- between them"
                typed = st.text_area(label, f"{usual}\n---\n", **form.kept(key))
                first, *others = map(str.strip, BETWEEN_PROMPTS.split(typed))
                tried[name] = [first, *filter(None, others)]  # A system may have no prompt.
            else:
                typed = st.text_input(f"{label}, between commas", as_text(usual), **form.kept(key))
                tried[name] = variants.listed_values(typed)
    try:
        return variants.combinations(system, tried, models.get)
    except UserError as error:
        st.error(text.plain(str(error)))
        form.refuse(str(error))
        return [system]
