import streamlit as st

from pages._parts import remarks
from pages._parts import rows as parts
from pages._shared import forms, layout, links, row_detail, run_view, sign_in, text
from ragjudge_core.features.reader.conversations import Conversations
from ragjudge_core.results import wording

workspace = sign_in.workspace()
run = run_view.required_run(workspace)

with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="reader-bar"):
    back = f"**{text.plain(run.name)}**"
    links.to("results", back, ":material/arrow_back:", run=run.id)
    st.space("stretch")
    wanted = parts.filters(workspace, run)
    here, row = parts.current_place(workspace, run, wanted)
    count = len(here.positions)
    if row and forms.button("Keep as a test", icon=":material/bookmark_add:"):
        parts.keep(workspace, run, row, here.positions)
    if count:
        with st.popover("Download"):
            st.caption(f"The {wording.counted(count, 'row')} in the list.")
            some = sorted(here.positions) if count < run.size else None
            run_view.downloads(workspace, run, some)
if run.active:
    st.caption("The run is still going. Reload to list the rows that were scored meanwhile.")
if not row:
    st.info("No row matches.")
    st.button("Clear the filters", on_click=parts.clear_filters)
    st.stop()

focus = next((metric for metric in run.metrics if metric.name == wanted.metric), None)
with st.container(horizontal=True, wrap=False, key="reader"):
    with st.container(width=290, gap="xxsmall", key="list-pane"):
        parts.listing(workspace, run, here, focus)
    with st.container(gap="xsmall", key="open-row"):
        with layout.row():
            st.button("List", key="to-list", icon=":material/list:", on_click=here.show_list)
            st.header(f"Row {row.sample.row}", anchor=False, width="content")
            parts.badge(row)
            listed = here.index is not None
            st.caption(
                f"{(here.index or 0) + 1:,} of {count:,}" if listed else "Not in the list",
                width="content",
            )
            for label, key, by, end in (
                ("Previous", "Left", -1, 0),
                ("Next", "Right", 1, count - 1),
            ):
                stuck = here.index == end or not count
                st.button(
                    label, label, on_click=here.step, args=(by,), shortcut=key, disabled=stuck
                )
        # The key changes with the row, so that the next one starts at its top.
        with st.container(key=f"detail-{row.position}"):
            _, side = columns = st.columns([3, 2], gap="medium")
            with side:
                remarks.panel(workspace, run, row)
            row_detail.show(run, row, Conversations(workspace).around(run, row), focus, columns)
    st.html(f'<span class="{"showing-list" if here.showing_list else "showing-row"}"></span>')
