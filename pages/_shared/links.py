"""Links between pages. What a page shows is named in its URL, so that links can be sent."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn
from urllib.parse import urlencode

import streamlit as st

from ragjudge_core.records import Dataset, Metric, Row, Run

# The navigation: each page's script and title, by menu.
MENUS = {
    "": {
        "home": "Home",
        "datasets": "Datasets",
        "metrics": "Metrics",
        "runs": "Runs",
        "compare": "Compare",
        "review": "Review",
    },
    "Setup": {
        "connections": "Connections",
        "systems": "Systems",
        "privacy": "Privacy",
        "trash": "Trash",
    },
}
HIDDEN = {  # Reached only by links.
    "dataset": "Dataset",
    "generate": "Generate questions",
    "studio": "Metric studio",
    "new_run": "New run",
    "results": "Results",
    "rows": "Rows",
    "system": "System",
}
Query = Mapping[str, str | list[str]]


def path(page: str) -> Path:
    return Path(__file__).parents[1] / f"{page}.py"


def go(page: str, **query: str | list[str]) -> NoReturn:
    _note_detour(page, query)
    st.switch_page(path(page), query_params=query)


def arrive(page: str) -> None:
    """Note the page being drawn, and give it its own parameters again if Back has led to it.

    On switching, Streamlit leaves the old page with the new parameters in the browser's history.
    """
    st.session_state.page = page
    if (own := st.session_state.get("detours", {}).get(_address(_query()))) is not None:
        st.query_params.from_dict(own)


def _note_detour(page: str, query: Query) -> None:
    if query and page != st.session_state.get("page") and _address(query) != _address(_query()):
        st.session_state.setdefault("detours", {})[_address(query)] = _query()


def _query() -> Query:
    return {name: st.query_params.get_all(name) for name in st.query_params}


def _address(query: Query) -> str:
    return f"{st.session_state.get('page')}?{urlencode(sorted(query.items()), doseq=True)}"


def to(page: str, label: str, icon: str = ":material/arrow_forward:", **query: str) -> None:
    st.page_link(path(page), label=label, icon=icon, query_params=query)


def dead_end(message: str, page: str, label: str) -> NoReturn:
    """End the page with why it has nothing to show, and the next step."""
    st.info(message)
    to(page, label)
    st.stop()


def open_run(run: Run) -> NoReturn:
    go("results", run=run.id)


def row_address(row: Row) -> dict[str, str]:
    """Name a row by its number in the file. The turns of a conversation can share that."""
    place = {"at": str(row.position + 1)} if row.sample.history else {}
    return {"row": str(row.sample.row)} | place


def to_row(run: Run, row: Row, label: str, /, **query: str) -> None:
    query = {"run": run.id} | query | row_address(row)
    _note_detour("rows", query)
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


def evaluate(dataset: Dataset) -> NoReturn:
    go("new_run", dataset=dataset.id)


def compare(runs: Sequence[Run]) -> NoReturn:
    """Compare runs with the first of them."""
    go("compare", baseline=runs[0].id, run=[run.id for run in runs[1:]])
