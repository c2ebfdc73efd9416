from collections.abc import Callable

import streamlit as st

from pages._shared import text
from ragjudge_core.records import Kind
from ragjudge_core.workspace import Workspace


def confirm(title: str, consequence: str, button: str, act: Callable[[], object]) -> None:
    @st.dialog(title)
    def ask() -> None:
        st.text(consequence)
        with st.container(horizontal=True):
            confirmed = st.button(button, type="primary", key="confirm")
            if st.button("Cancel", key="cancel"):
                st.rerun()
        if confirmed:
            with text.errors_shown():
                act()
                st.rerun()

    ask()


def delete(workspace: Workspace, kind: Kind, id: str, name: str, act: Callable[[], object]) -> None:
    consequence = f"“{name}” moves to the trash. {workspace.trash.consequence(kind, id)}"
    confirm(f"Delete this {kind}?", consequence, f"Delete {kind}", act)
