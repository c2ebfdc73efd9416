"""The arrangements that pages share: headings, cards, tabs, and lists of saved things."""

from collections.abc import Callable, Mapping, Sequence
from math import ceil
from typing import Any, Protocol, TypeVar
from unicodedata import normalize

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages._shared import choices, links, text

T = TypeVar("T")
PAGE = 10


def row(*, border: bool = False) -> DeltaGenerator:
    return st.container(border=border, horizontal=True, vertical_alignment="center")


def heading(title: str) -> DeltaGenerator:
    """Draw the page's title, and return a container for buttons beside it."""
    line = row()
    line.title(title, anchor=False)
    return line


def cards(items: Sequence[T]) -> list[tuple[DeltaGenerator, T]]:
    across = 2 if len(items) in (1, 2) else 4 if len(items) % 4 == 0 else 3
    columns = [column for _ in items[::across] for column in st.columns(across)]
    return [
        (column.container(border=True, height="stretch", gap="xsmall"), item)
        for column, item in zip(columns, items, strict=False)
    ]


class Owned(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def creator(self) -> str: ...


Named = TypeVar("Named", bound=Owned)


def tabs(sections: Mapping[str, Callable[[], object]], param: str = "tab") -> None:
    """Draw tabs, and fill only the open one, which the address names."""
    titles, linked = list(sections), st.query_params.get(param)
    if linked in titles and st.session_state.get(param) not in titles:
        st.session_state[param] = linked
    drawn = st.tabs(titles, key=param, on_change="rerun")
    for tab, title in zip(drawn, titles, strict=True):
        if tab.open:
            links.keep(**{param: None if title == titles[0] else title})
            with tab:
                sections[title]()


def download(label: str, write: Callable[[], Any], file_name: str, **options: Any) -> None:
    """Draw a button whose file is written only on a click, which does not redraw the page."""
    st.download_button(label, write, file_name, on_click="ignore", **options)


def entry(name: str, *facts: str, title: Callable[[str], object] = st.markdown) -> DeltaGenerator:
    """Draw one entry of a list, and return a container for its buttons."""
    line = row(border=True)
    with line.container(gap=None, width=560):  # On a phone, the buttons then go below.
        title(f"**{text.plain(name)}**")
        text.facts(*facts)
    return line.container(horizontal=True, horizontal_alignment="right")


def search_box() -> str:
    linked = st.query_params.get("search", "")
    words = st.text_input(
        "Search", linked, placeholder="Search", label_visibility="collapsed", key="search"
    ).strip()
    links.keep(search=words or None)
    return words


def filter_box(what: str, options: Sequence[str]) -> str | None:
    if not options and what.lower() not in st.query_params:
        return None
    return choices.in_line(what, options, what.lower(), f"Any {what.lower()}", 165)


def matching(things: Sequence[Named]) -> list[Named]:
    if not things:
        return []
    with row():
        words = _searchable(search_box())
        owner = filter_box("Owner", sorted({thing.creator for thing in things} - {""}))
    found = [thing for thing in things if words in _searchable(thing.name)]
    if not (found := [thing for thing in found if owner in (None, thing.creator)]):
        st.info("Nothing matches. Clear the search or the filter.")
    return found


def _searchable(name: str) -> str:
    return normalize("NFKC", name).casefold().replace("_", " ")


def page_of(count: int, **options: Any) -> slice:
    page = st.pagination(ceil(count / PAGE), **options) if count > PAGE else 1
    return slice((page - 1) * PAGE, page * PAGE)
