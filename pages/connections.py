from functools import partial

import streamlit as st

from pages._shared import dialogs, sign_in, text
from ragjudge_core.providers.presets import PRESETS
from ragjudge_core.records import Connection

workspace = sign_in.workspace()


@st.dialog("Connection")
def edit(saved: Connection | None) -> None:
    provider = saved.provider if saved else "openai"
    with st.form("connection", border=False):
        name = st.text_input("Name", saved.name if saved else "")
        base_url = st.text_input(
            "Base URL", saved.base_url if saved else PRESETS[provider].base_url
        )
        model = st.text_input("Model", saved.model if saved else "")
        key = st.text_input(
            "API key",
            type="password",
            placeholder="Leave blank to keep the saved key" if saved else "Blank if none is needed",
            help="Stored encrypted, and never shown again. Changing the base URL clears it.",
        )
        if st.form_submit_button("Save connection", type="primary"):
            draft = Connection(
                id=saved.id if saved else None,
                name=name,
                provider=provider,
                base_url=base_url,
                model=model,
            )
            with text.errors_shown():
                workspace.connections.save(draft, key)
                st.rerun()


with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Connections", anchor=False)
    if st.button("Add connection", type="primary", icon=":material/add:"):
        edit(None)
st.markdown("A connection lets an LLM be the judge. Rubrics, your own included, need one.")

connections = workspace.connections.all()
if not connections:
    st.info("No connections yet. Add any OpenAI-compatible endpoint, hosted or on your machine.")

for connection in connections:
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            with st.container(gap=None):
                st.markdown(f"**{text.plain(connection.name)}**")
                text.facts(
                    PRESETS[connection.provider].title, connection.model, connection.base_url
                )
            testing = st.button("Test", key=f"test-{connection.id}")
            if st.button("Edit", key=f"edit-{connection.id}"):
                edit(connection)
            if st.button("Delete", key=f"delete-{connection.id}"):
                dialogs.confirm(
                    "Delete this connection?",
                    f"“{connection.name}” and its key will be gone. Runs keep their scores.",
                    "Delete connection",
                    partial(workspace.connections.delete, connection.id or ""),
                )
        if testing:
            with text.errors_shown(), st.spinner("Asking for a verdict"):
                score = workspace.connections.test(connection)
                verdict = text.plain(f"“{score.label}”: {score.rationale}")
                st.success(f"It works. Asked to judge a right answer, it said {verdict}")
