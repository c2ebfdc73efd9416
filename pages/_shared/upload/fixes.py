"""The grid in which rows that cannot be used are put right. An edit counts at once."""

import pandas as pd
import streamlit as st

from pages._shared import text
from ragjudge_core.records import ReadOptions, RowNotice
from ragjudge_core.results import wording
from ragjudge_core.workspace.imports import Preview

EXPLAINED = 3
WIDTH, NARROWEST = 780, 110  # In pixels, of all the cells and of one.


def made(key: str, chosen: ReadOptions) -> dict[int, dict[str, str]]:
    listed: list[RowNotice] = st.session_state.get(f"{_grid(key, chosen)}-rows", [])
    names = _columns(listed)
    fixes = {}
    for index, edits in st.session_state.get(_grid(key, chosen), {}).get("edited_rows", {}).items():
        if (problem := listed[index]).row:
            fixes[problem.row] = problem.cells | {names[int(n)]: x or "" for n, x in edits.items()}
    return fixes


def show(key: str, chosen: ReadOptions, preview: Preview) -> None:
    unusable = [problem for problem in preview.problems if problem.blocking]
    # The grid keeps the rows that it began with, so that one does not vanish half mended.
    if not (listed := st.session_state.setdefault(f"{_grid(key, chosen)}-rows", unusable)):
        return
    lines = [f"{wording.counted(preview.unusable, 'row')} cannot be used. Edit the cells below."]
    lines += [problem.message for problem in unusable[:EXPLAINED]]
    if unusable:
        st.warning("  \n".join(map(text.plain, lines)))
    else:
        st.success("Every row can now be used.")
    # The file's columns are numbered, since their names could be any of ours.
    names = _columns(listed)
    frame = pd.DataFrame(
        {"Row": problem.row} | {str(n): problem.cells.get(x, "") for n, x in enumerate(names)}
        for problem in listed
    )
    # A cell too many comes last, and must be in sight.
    width = max(WIDTH // max(len(names), 3), NARROWEST)
    hidden = [x for x in names[WIDTH // width :] if x.startswith("Column ")]
    columns = {
        str(n): st.column_config.TextColumn(name, width=width, pinned=name in hidden[-2:])
        for n, name in enumerate(names)
    }
    columns["Row"] = st.column_config.NumberColumn(width=50, pinned=True)
    st.data_editor(
        frame, hide_index=True, disabled=["Row"], column_config=columns, key=_grid(key, chosen)
    )
    if len(unusable) > EXPLAINED:
        with st.expander("Why each row cannot be used"):
            st.text("\n".join(problem.message for problem in unusable))


def _grid(key: str, chosen: ReadOptions) -> str:
    return f"{key}-fixes-{chosen.sheet}-{chosen.header_row}-{chosen.mapping.get('query')}"


def _columns(problems: list[RowNotice]) -> list[str]:
    return list(dict.fromkeys(name for problem in problems for name in problem.cells))
