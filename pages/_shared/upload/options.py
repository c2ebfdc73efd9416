"""Mapping columns by hand, and the other choices of how a file is read."""

import re
from datetime import date

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages._shared import layout, text
from ragjudge_core.datasets import FIELDS, DatasetReader, passages
from ragjudge_core.datasets.columns import by_field
from ragjudge_core.records import ReadOptions, columns_in
from ragjudge_core.records.datasets import LAYOUT, OWN_MASKS
from ragjudge_core.workspace.imports import Preview

LEAVE_OUT = "(leave out)"
KEPT = "Nothing is masked. Personal details will be stored, shown and sent to the judge."
NAMES = "Names are found only in a column that you choose."
ROWS = re.compile(r"(\d{1,9})(?:\s*(?:-|–|to)\s*(\d{1,9}))?")
PART = ["sample", "since", "until"]


def chosen(key: str) -> ReadOptions:
    given = {
        x: value
        for x in (*FIELDS, *LAYOUT, *PART, *OWN_MASKS)
        if (value := st.session_state.get(f"{key}-{x}"))
    }
    mapping = {x: "" if given[x] == LEAVE_OUT else given[x] for x in FIELDS if x in given}
    given |= {"personal_data": "kept"} if st.session_state.get(f"{key}-keep") else {}
    ranges = ROWS.findall(st.session_state.get(f"{key}-left_out") or "")
    given["left_out"] = [sorted([int(first), int(last or first)]) for first, last in ranges]
    return ReadOptions(mapping=mapping, **{x: given[x] for x in given.keys() - FIELDS.keys()})


def start_from(key: str, earlier: ReadOptions) -> None:
    mapping = {field: column or LEAVE_OUT for field, column in by_field(earlier.mapping).items()}
    for option, value in (mapping | earlier.model_dump(include={*LAYOUT, *OWN_MASKS})).items():
        st.session_state[f"{key}-{option}"] = value


def show(key: str, outline: DatasetReader, *, expanded: bool) -> DeltaGenerator:
    """Draw the options, and return their box."""
    # A field stays once it is drawn, so that a box does not vanish as it is cleared.
    shown: set[str] = st.session_state.setdefault(f"{key}-fields", {"query", "answer"})
    shown.update(outline.mapping, chosen(key).mapping)
    with (box := st.expander("Columns and reading options", expanded)):
        labels = _labels(key, outline)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            for field in (field for field in FIELDS if field in shown):
                typed = st.session_state.get(f"{key}-{field}")
                offered = [*labels, *[LEAVE_OUT] * (field != "query"), *filter(None, [typed])]
                st.selectbox(
                    FIELDS[field],
                    dict.fromkeys(offered),
                    index=None,
                    format_func=lambda path: labels.get(path, path),
                    placeholder=outline.mapping.get(field, "None"),
                    accept_new_options=True,
                    key=f"{key}-{field}",
                    width=350,
                )
            if unused := [field for field in FIELDS if field not in shown]:
                st.menu_button(
                    "Add a field",
                    unused,
                    format_func=FIELDS.__getitem__,
                    key=f"{key}-add",
                    on_click=lambda: shown.add(st.session_state[f"{key}-add"]),
                )
        st.caption("Choose a column or a nested field, or type a path such as `a.b[0].c`.")
        with st.container(horizontal=True):
            _layout(key, outline)
    return box


def _labels(key: str, outline: DatasetReader) -> dict[str, str]:
    """Label each path with an example. It must not change, or it is taken for a typed path."""
    known = st.session_state.setdefault(f"{key}-labels-{outline.sheet}-{outline.header_row}", {})
    for path, example in outline.examples.items():
        known.setdefault(path, f"{path}  ·  {example}" if example else path)
    return dict(known)


def _layout(key: str, outline: DatasetReader) -> None:
    if len(outline.sheets) > 1:
        st.selectbox(
            "Sheet",
            outline.sheets,
            index=None,
            placeholder=outline.sheet,
            key=f"{key}-sheet",
            width=230,
            on_change=_forget,
            args=(key, [*FIELDS, "header_row", "left_out"]),
        )
    if outline.header_row:
        st.number_input(
            "Row of column titles",
            min_value=1,
            value=None,
            placeholder=str(outline.header_row),
            key=f"{key}-header_row",
            width=230,
            on_change=_forget,
            args=(key, list(FIELDS)),
        )
    st.selectbox(
        "Split a passages cell at",
        dict.fromkeys([*passages.SEPARATORS, "|", ";", *filter(None, [chosen(key).separator])]),
        index=None,
        placeholder="Nothing",
        accept_new_options=True,
        help="For a cell of plain text that holds several passages. You can type any text.",
        key=f"{key}-separator",
        width=230,
    )
    if outline.has_times:
        st.selectbox(
            "Dates such as 03/04/2026 are",
            ["day first", "month first"],
            index=None,
            placeholder="As other rows show",
            key=f"{key}-date_order",
            width=230,
        )


def leave_out(key: str) -> None:
    typed = st.text_input(
        "Leave out rows", placeholder="Such as 4, 8-12", key=f"{key}-left_out", width=230
    )
    if rest := ROWS.sub("", typed or "").strip(" ,;、"):
        st.warning(text.plain(f"“{rest}” names no row. Give numbers from the Row column."))


def masking(key: str, preview: Preview, *, may_keep: bool) -> None:
    """Say what was masked, and offer to mask more or nothing."""
    now = chosen(key)
    said = preview.masking or "No personal detail was found to mask."
    with layout.row():
        text.facts(KEPT if now.personal_data else f"{said} {NAMES}")
        box = st.popover("Masking", key=f"{key}-masking")
    with box:
        st.multiselect(
            "Mask a column's value throughout its row",
            dict.fromkeys([*columns_in(preview.supplied), *now.mask_columns]),
            placeholder="Such as a customer's name",
            key=f"{key}-mask_columns",
        )
        st.multiselect(
            "Mask what a regular expression matches",
            now.mask_patterns,
            placeholder=r"Such as CUST-\d+",
            accept_new_options=True,
            key=f"{key}-mask_patterns",
        )
        if may_keep:
            st.checkbox("Keep personal data", key=f"{key}-keep")


def part(key: str, rows: int, *, dated: bool) -> None:
    """Offer to take only some of the rows."""
    with st.container(horizontal=True):
        st.number_input(
            "Random sample of",
            min_value=1,
            value=None,
            step=100,
            placeholder=f"All {rows:,} rows",
            help="Conversations are kept whole. The same file gives the same sample.",
            key=f"{key}-sample",
            width=200,
        )
        for option, title in (("since", "From"), ("until", "Up to and on")) if dated else ():
            st.date_input(title, None, date(1970, 1, 1), key=f"{key}-{option}", width=160)


def offer_reset(key: str) -> None:
    """Offer to undo the options, since one that makes the file unreadable also hides them."""
    if chosen(key) != ReadOptions():
        st.button(
            "Undo my choices", on_click=_forget, args=(key, [*FIELDS, *LAYOUT, *PART, "left_out"])
        )


def _forget(key: str, options: list[str]) -> None:
    for option in options:
        st.session_state[f"{key}-{option}"] = None
    st.session_state.update({f"{key}-{option}": [] for option in OWN_MASKS})
