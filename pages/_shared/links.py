"""Links between pages. What a page shows is named in its URL, so that links can be sent."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import streamlit as st

from pages._shared import drafts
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
        "project": "Project",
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


def path(page: str) -> Path:
    return Path(__file__).parents[1] / f"{page}.py"


def go(page: str, **query: str | list[str]) -> NoReturn:
    st.switch_page(path(page), query_params=query)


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
    to("rows", label, **{"run": run.id} | query | row_address(row))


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
    go("studio", start=drafts.keep(draft), **query)


def evaluate(dataset: Dataset) -> NoReturn:
    go("new_run", dataset=dataset.series)


def compare(runs: Sequence[Run]) -> NoReturn:
    """Compare runs with the first of them."""
    go("compare", baseline=runs[0].id, run=[run.id for run in runs[1:]])
