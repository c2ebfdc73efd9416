from functools import partial

import streamlit as st

from pages._shared import connection_form, dialogs, sign_in, text, tokens
from ragjudge_core.providers.presets import PRESETS
from ragjudge_core.reports import costs

workspace = sign_in.workspace()

with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Connections", anchor=False)
    if workspace.person.may("admin") and st.button(
        "Add connection", type="primary", icon=":material/add:"
    ):
        connection_form.show(workspace)
st.markdown("A connection lets an LLM be the judge. Rubrics, your own included, need one.")

connections = workspace.connections.all()
if not connections:
    providers = ", ".join(preset.title for preset in PRESETS.values())
    st.info(f"No connections yet. There are presets for {providers}.")

for connection in connections:
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            with st.container(gap=None):
                st.markdown(f"**{text.plain(connection.name)}**")
                text.facts(
                    PRESETS[connection.provider].title,
                    connection.model,
                    connection.base_url,
                    workspace.connections.key_source(connection),
                    *costs.of_connection(connection),
                )
            testing = workspace.person.may("editor") and st.button(
                "Test", key=f"test-{connection.id}"
            )
            if workspace.person.may("admin") and st.button("Edit", key=f"edit-{connection.id}"):
                connection_form.show(workspace, connection)
            if workspace.person.may("admin") and st.button("Delete", key=f"delete-{connection.id}"):
                dialogs.delete(
                    workspace,
                    "connection",
                    connection.id or "",
                    connection.name,
                    partial(workspace.connections.delete, connection.id or ""),
                )
        if testing:
            with text.errors_shown(), st.spinner("Asking for a verdict"):
                score = workspace.connections.test(connection)
                verdict = text.plain(f"“{score.label}”: {score.rationale}")
                st.success(f"It works. Asked to judge a right answer, it said {verdict}")

tokens.show(workspace)
