"""The parts of the reader: its filters and list, and what people do with the open row."""

from dataclasses import dataclass, field
from functools import partial
from math import ceil
from typing import Any

import pandas as pd
import streamlit as st

from pages._shared import choices, forms, links, samples, text
from pages._shared.choices import Offered
from ragjudge_core.features.reader import ORDERS, PEOPLE, SHOWS, Reader, Selection, brief
from ragjudge_core.features.regressions.editing import (
    Editing,
    Keeping,
    is_regression_set,
    with_typed,
)
from ragjudge_core.features.review.notes import Notes
from ragjudge_core.features.topics.topics import Topics
from ragjudge_core.records import Dataset, Metric, Row, Run, Sample
from ragjudge_core.results.wording import counted
from ragjudge_core.workspace import Workspace

ROW = ("row", "at")
IN_VIEW = {"search", "problem", "people", "topic", "document", "tool", "during"}
PAGE = 20
MAX_QUESTION_LENGTH = 80
NEW = "new"
REFERENCE, SHOULD = "Reference answer", "The system should"
MAX_EDITED = 200  # With more rows than this, references are written later, on the dataset's page.


def filters(workspace: Workspace, run: Run) -> Selection:
    wanted = Selection.of(st.query_params.to_dict())
    st.session_state["row-search"] = wanted.search
    st.text_input(
        "Search",
        wanted.search,
        placeholder="Search, notes too",
        label_visibility="collapsed",
        key="row-search",
        on_change=_search,
        width=170,
    )
    in_line = partial(choices.in_line, clears=ROW)
    problems = Reader(workspace).problems(run, wanted)
    width = 190 if wanted.topic or wanted.document or wanted.tool or wanted.during else 300
    in_line("Problem", problems, "problem", "Good and bad rows", width)
    # A filter that a link has set stays in view, so that the list is not taken for the whole run.
    if wanted.topic:
        in_line("Topic", _topics(workspace, run), "topic", "Any", 160)
    for param, name in ("document", wanted.document), ("tool", wanted.tool):
        if name:
            in_line(param.capitalize(), [name], param, "Any", 160)
    if wanted.during:
        in_line("When", {wanted.during: f"From {wanted.during[:10]}"}, "during", "Any time", 190)
    in_line("What people said", PEOPLE, "people", "Read or not", 150)
    in_use = len(wanted.model_dump(exclude_defaults=True, exclude={*IN_VIEW, "column"}))
    if not st.session_state.get("more"):  # A menu closes when its label changes.
        st.session_state["more-label"] = f"More ({in_use})" if in_use else "More"
    more = st.popover(st.session_state["more-label"], key="more", on_change="rerun")
    if more.open:
        with more:
            _more(workspace, run, wanted)
    return wanted


def clear_filters() -> None:
    links.keep(**dict.fromkeys([*Selection.model_fields, *ROW]))


def _more(workspace: Workspace, run: Run, wanted: Selection) -> None:
    _box("Order", "order", ORDERS, unset="Worst first")
    if not wanted.topic and (topics := _topics(workspace, run)):
        _box("Topic", "topic", topics)
    if modes := Notes(workspace).modes():
        _box("Failure mode", "mode", {mode.id: mode.name for mode in modes})
    _box("Metric", "metric", {each.name: each.title for each in run.metrics}, "show", "label")
    if metric := next((each for each in run.metrics if each.name == wanted.metric), None):
        offered = {"failing": metric.can_pass, "passing": metric.can_pass, "unanswered": run.system}
        shows = {id: title for id, title in SHOWS.items() if offered.get(id, True)}
        _box("Its result", "show", shows)
        if metric.levels:
            _box("Its label", "label", [level.label for level in metric.levels])
    if columns := workspace.results.group_columns(run):
        _box("Group by", "column", columns, "group")
    if wanted.column:
        _box("Group", "group", workspace.results.groups(run, wanted.column))
    st.button("Clear the filters", on_click=clear_filters, key="clear-more")


def _topics(workspace: Workspace, run: Run) -> dict[str, str]:
    return {topic.id: topic.name for topic in Topics(workspace).of(run) or []}


def _box(label: str, param: str, offered: Offered, *clears: str, unset: str = "Any") -> None:
    look: dict[str, Any] = {"placeholder": unset, "width": 300}
    choices.one(label, offered, f"filter-{param}", param=param, clears=[*ROW, *clears], **look)


def _search() -> None:
    links.keep(search=st.session_state["row-search"].strip() or None, **dict.fromkeys(ROW))


@dataclass
class Place:
    """The list is made once, so a row stays in it after it is marked, and Next is quick."""

    view: tuple[object, ...]
    positions: list[int]
    index: int | None = None  # A link can open a row that is not in the list.
    address: dict[str, str] = field(default_factory=dict)
    moved: bool = False
    showing_list: bool = True  # A phone has room for the list or the row.

    def go(self, index: int) -> None:
        self.index = min(max(index, 0), len(self.positions) - 1)
        self.moved, self.showing_list = True, False

    def step(self, by: int) -> None:
        self.go(0 if self.index is None else self.index + by)

    def show_list(self) -> None:
        self.showing_list = True


def current_place(workspace: Workspace, run: Run, wanted: Selection) -> tuple[Place, Row | None]:
    """Give the place and the open row, and name that row in the address."""
    view = (run.id, run.status, run.checks, wanted)
    linked = {param: st.query_params[param] for param in ("row", "at") if param in st.query_params}
    place: Place | None = st.session_state.get("place")
    if not place or place.view != view or not (linked or place.moved):
        with st.spinner("Finding the rows"):
            place = Place(view, Reader(workspace).positions(run, wanted))
        st.session_state.place = place
    if linked and not place.moved and (linked != place.address or place.index is None):
        row = Reader(workspace).linked(run, linked.get("row", ""), linked.get("at"))
        listed = row.position in place.positions
        place.index = place.positions.index(row.position) if listed else None
        place.showing_list &= linked == place.address
    elif place.positions:
        place.index = place.index or 0
        [row] = workspace.results.at(run, [place.positions[place.index]])
    else:
        return place, None
    place.address, place.moved = links.row_address(row), False
    links.keep(**{"at": None} | place.address)
    return place, row


def listing(workspace: Workspace, run: Run, place: Place, focus: Metric | None) -> None:
    page, pages = (place.index or 0) // PAGE, ceil(len(place.positions) / PAGE)
    positions = place.positions[page * PAGE : (page + 1) * PAGE]
    remarks = Notes(workspace).of(run, positions)
    buttons = st.container(gap="xxsmall", key="row-list")
    for index, row in enumerate(workspace.results.at(run, positions), page * PAGE):
        icon = "notes" if row.position in remarks else ""
        if row.verdict and row.verdict.mark:
            icon = {"good": "thumb_up", "bad": "thumb_down"}[row.verdict.mark.opinion]
        question = text.plain(row.sample.query[:MAX_QUESTION_LENGTH])
        facts = f"{row.sample.row} · {text.plain(brief(row, focus))}"
        buttons.button(
            f"{question}\n\n:small[{f':material/{icon}: ' if icon else ''}{facts}]",
            key=f"listed-{index % PAGE}",
            on_click=place.go,
            args=(index,),
            type="primary" if index == place.index else "secondary",
            width="stretch",
        )
    if pages > 1:
        key = f"list-page-{page}"

        def turn() -> None:
            place.go((st.session_state[key] - 1) * PAGE)
            place.show_list()

        st.pagination(pages, default=page + 1, key=key, max_visible_pages=5, on_change=turn)


def badge(row: Row) -> None:
    colour = {"none": "green", "gap": "blue", "unjudged": "gray"}.get(row.outcome, "orange")
    st.markdown(f":{colour}-badge[{brief(row, None)}]", width="stretch")


@forms.dialog("Keep as a test", width="large")
def keep(workspace: Workspace, run: Run, row: Row, listed: list[int]) -> None:
    form, keeping = forms.Form(f"keep-{run.id}-{row.position}"), Keeping(workspace)
    which = [f"Row {row.sample.row}", f"All {len(listed):,} rows in the list"]
    chosen = st.radio("Keep", which[: 1 + (len(listed) > 1)], horizontal=True, **form.kept("which"))
    cases = keeping.cases(run, [row.position] if chosen == which[0] else listed)
    if (into := _destination(workspace, form)) is None:
        return
    new = Editing(workspace).lacking(into if isinstance(into, Dataset) else None, cases)
    if repeats := len(cases) - len(new):
        st.info(f"{counted(repeats, 'question')} would be there twice, and will not be added.")
    if not new:
        return
    if len(new) == 1:
        st.text(new[0].query)
        new = [samples.expectation(form, new[0])]
    elif len(new) <= MAX_EDITED:
        new = _in_a_grid(form, new)

    def kept(dataset: Dataset) -> None:
        choices.choose("keep-in", dataset.series)
        size = counted(dataset.size, "row")
        forms.finish(f"“{dataset.name}” now has {size}. It is under Datasets.")

    label = f"Keep {counted(len(new), 'row')}"
    form.submit(label, lambda: keeping.keep(new, into), kept, type="primary")


def _destination(workspace: Workspace, form: forms.Form) -> Dataset | str | None:
    """Give the chosen dataset, or the name of a new one."""
    saved = sorted(workspace.datasets.all(), key=lambda each: not is_regression_set(each))
    by_id = {each.series: each for each in saved}
    titles = {NEW: "A new dataset"} | {id: each.name for id, each in by_id.items()}
    first = saved[0].series if saved and is_regression_set(saved[0]) else NEW
    with st.container(horizontal=True):
        if (chosen := choices.one("In", titles, "keep-in", first)) == NEW:
            return form.text("Its name", "Regression set")
    return by_id.get(chosen or "")


def _in_a_grid(form: forms.Form, cases: list[Sample]) -> list[Sample]:
    cells = pd.DataFrame(map(_cells, cases)).dropna(axis="columns", how="all")
    should = st.column_config.SelectboxColumn(options=samples.DECLINING.values(), required=True)
    edited = form.grid(
        f"grid-{hash(cells.to_json())}",
        cells,
        height=min(len(cases), 4) * 84 + 38,
        row_height=84,
        disabled=[title for title in cells if title not in (REFERENCE, SHOULD)],
        column_config={title: st.column_config.Column(width=200) for title in cells}
        | {SHOULD: should},
    )
    meanings = {title: value for value, title in samples.DECLINING.items()}
    typed = zip(cases, edited[REFERENCE].fillna(""), edited[SHOULD], strict=True)
    return [
        with_typed(case, reference=reference).replace(should_decline=meanings[decline])
        for case, reference, decline in typed
    ]


def _cells(case: Sample) -> dict[str, str | None]:
    return {
        "Asked before": case.history[-1].query if case.history else None,
        "Question": case.query,
        REFERENCE: case.reference or "",
        SHOULD: samples.DECLINING[case.should_decline],
        "Old answer": case.answer,
        "Passages": "\n".join(passage.text for passage in case.contexts or []) or None,
    }
