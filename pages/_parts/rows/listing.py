"""The reader's list: its filters, which the address keeps, the place in it, and its pages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import Any

import streamlit as st

from pages._shared import choices, links, text
from ragjudge_core.features.reader import ORDERS, PEOPLE, SHOWS, Reader, Selection, brief
from ragjudge_core.features.review.notes import Notes
from ragjudge_core.features.topics.topics import Topics
from ragjudge_core.records import Metric, Row, Run
from ragjudge_core.workspace import Workspace

ROW = ("row", "at")
IN_VIEW = {"search", "problem", "people", "topic", "document"}


def filters(workspace: Workspace, run: Run, metrics: list[Metric]) -> Selection:
    wanted = Selection.of(st.query_params.to_dict())
    st.session_state["row-search"] = wanted.search
    st.text_input(
        "Search",
        placeholder="Search, notes too",
        label_visibility="collapsed",
        key="row-search",
        on_change=_search,
        width=170,
    )
    in_line: dict[str, Any] = {"label_visibility": "collapsed"}
    problems = Reader(workspace).problems(run, metrics, wanted)
    width = 190 if wanted.topic or wanted.document else 300
    _box("Problem", "problem", problems, placeholder="Good and bad rows", width=width, **in_line)
    # A filter that a link has set stays in view, so that the list is not taken for the whole run.
    if wanted.topic:
        _topic(workspace, run, width=160, **in_line)
    if wanted.document:
        _box("Document", "document", {wanted.document: wanted.document}, width=160, **in_line)
    _box("What people said", "people", PEOPLE, placeholder="Read or not", width=150, **in_line)
    in_use = len(wanted.model_dump(exclude_defaults=True, exclude={*IN_VIEW, "column"}))
    more = st.popover(f"More ({in_use})" if in_use else "More", key="more", on_change="rerun")
    if more.open:
        with more:
            _more(workspace, run, metrics, wanted)
    return wanted


def clear_filters() -> None:
    links.keep(**dict.fromkeys([*Selection.model_fields, *ROW]))


def _more(workspace: Workspace, run: Run, metrics: list[Metric], wanted: Selection) -> None:
    _box("Order", "order", ORDERS, placeholder="Worst first")
    if not wanted.topic and Topics(workspace).of(run):
        _topic(workspace, run)
    if modes := Notes(workspace).modes():
        _box("Failure mode", "mode", {mode.id: mode.name for mode in modes})
    _box("Metric", "metric", {each.name: each.title for each in metrics}, ["show", "label"])
    if metric := next((each for each in metrics if each.name == wanted.metric), None):
        offered = {"failing": metric.can_pass, "passing": metric.can_pass, "unanswered": run.system}
        _box("Its result", "show", {x: title for x, title in SHOWS.items() if offered.get(x, True)})
        if metric.levels:
            _box("Its label", "label", {level.label: level.label for level in metric.levels})
    if columns := workspace.results.group_columns(run):
        _box("Group by", "column", {x: x for x in columns}, ["group"])
    if wanted.column:
        _box("Group", "group", {x: x for x in workspace.results.groups(run, wanted.column)})
    st.button("Clear the filters", on_click=clear_filters, key="clear-more")


def _topic(workspace: Workspace, run: Run, **options: Any) -> None:
    names = {topic.id: topic.name for topic in Topics(workspace).of(run) or []}
    _box("Topic", "topic", names, **options)


def _box(
    label: str, param: str, titles: Mapping[str, str], clears: Sequence[str] = (), **options: Any
) -> None:
    options = {"placeholder": "Any", "width": 300, **options}
    choices.one(label, titles, f"row-{param}", param=param, clears=[*ROW, *clears], **options)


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


def current_place(
    workspace: Workspace, run: Run, metrics: list[Metric], wanted: Selection
) -> tuple[Place, Row | None]:
    """Give the place and the open row, and name that row in the address."""
    view = (run.id, run.status, metrics, wanted)
    linked = {x: st.query_params[x] for x in ("row", "at") if x in st.query_params}
    place: Place | None = st.session_state.get("place")
    if not place or place.view != view or not (linked or place.moved):
        with st.spinner("Finding the rows"):
            place = Place(view, Reader(workspace).positions(run, metrics, wanted))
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


PAGE = 9
MAX_QUESTION_LENGTH = 80


def show(
    workspace: Workspace, run: Run, metrics: list[Metric], place: Place, focus: Metric | None
) -> None:
    page, pages = (place.index or 0) // PAGE, ceil(len(place.positions) / PAGE)
    positions = place.positions[page * PAGE : (page + 1) * PAGE]
    remarks = Notes(workspace).of(run, positions)
    for index, row in enumerate(workspace.results.at(run, positions), page * PAGE):
        said = remarks.get(row.position)
        icon = said and {"good": "thumb_up", "bad": "thumb_down"}.get(said.opinion or "", "notes")
        question = text.plain(row.sample.query[:MAX_QUESTION_LENGTH])
        facts = f"{row.sample.row} · {text.plain(brief(row, metrics, focus))}"
        st.button(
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
