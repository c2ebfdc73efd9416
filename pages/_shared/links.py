"""Links between pages. What a page shows is named in its URL, so that links can be sent."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NoReturn
from urllib.parse import urlencode
from uuid import uuid4

import streamlit as st

from ragjudge_core.records import Metric, Row, Run


def path(page: str) -> Path:
    return Path(__file__).parents[1] / f"{page}.py"


def go(page: str, **query: str | list[str]) -> NoReturn:
    _pass_through(page, query)
    st.switch_page(path(page), query_params=query)


def _pass_through(page: str, query: Mapping[str, str | list[str]]) -> None:
    here = st.session_state.get("page")
    if query and page != here and _address(here, query) != _address(here):
        st.session_state.setdefault("passed-through", set()).add(_address(here, query))


def arrive(page: str) -> None:
    """Note the page being drawn, and go further back if Back has led to an address in between.

    On switching, Streamlit leaves the old page with the new parameters in the browser's history.
    """
    st.session_state.page = page
    if _address(page) in st.session_state.get("passed-through", ()):
        st.html(f"<script>history.back() // {uuid4()}</script>", unsafe_allow_javascript=True)
        st.stop()


def _address(page: str | None, query: Mapping[str, str | list[str]] | None = None) -> str:
    given = query or {name: st.query_params.get_all(name) for name in st.query_params}
    return f"{page}?{urlencode(sorted(given.items()), doseq=True)}"


def to(page: str, label: str, icon: str = ":material/arrow_forward:", **query: str) -> None:
    st.page_link(path(page), label=label, icon=icon, query_params=query)


def open_run(run: Run) -> NoReturn:
    go("results", run=run.id)


def row_address(row: Row) -> dict[str, str]:
    """Name a row by its number in the file. The turns of a conversation can share that."""
    place = {"at": str(row.position + 1)} if row.sample.history else {}
    return {"row": str(row.sample.row)} | place


def to_row(run: Run, row: Row, label: str, /, **query: str) -> None:
    query = {"run": run.id} | query | row_address(row)
    _pass_through("rows", query)
    to("rows", label, **query)


def number(param: str) -> float | None:
    """Give a number from 0 to 1 that the address holds. Anything else is as good as none."""
    with suppress(ValueError):
        if 0 <= (found := float(st.query_params.get(param, ""))) <= 1:
            return found
    return None


def keep(**values: object) -> None:
    """Write values into the address, and take out those that are None."""
    for param, value in values.items():
        if value is None:
            st.query_params.pop(param, None)
        elif st.query_params.get(param) != str(value):
            st.query_params[param] = str(value)


def open_in_studio(draft: Metric, **query: str) -> NoReturn:
    """Switch to the studio with this new metric filled in. Its title names it under Start from."""
    handed = studio_drafts()
    known = (id for id, each in handed.items() if each == draft)
    id = next(known, f"draft-{len(handed) + 1}")
    handed[id] = draft
    go("studio", start=id, **query)


def studio_drafts() -> dict[str, Metric]:
    drafts: dict[str, Metric] = st.session_state.setdefault("studio-drafts", {})
    return drafts
