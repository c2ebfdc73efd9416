from functools import partial

import streamlit as st

from pages._shared import dialogs, links, lists, sign_in, text
from pages._shared.systems import KINDS
from ragjudge_core.records import title_of

workspace = sign_in.workspace()

with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Systems", anchor=False)
    if workspace.person.may("editor") and st.button(
        "Add system", type="primary", icon=":material/add:"
    ):
        links.go("system")
st.markdown("A system answers a dataset's questions during a run, so the file needs no answers.")

if not (systems := workspace.systems.all()):
    st.info(
        "No systems yet. Add your own RAG service, a model, an Amazon Bedrock knowledge base, or "
        "a search over your documents, which needs no key."
    )
for system in lists.matching(systems):
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        with st.container(gap=None):
            st.markdown(f"**{text.plain(system.name)}**")
            text.facts(
                KINDS[system.kind],
                f"gives {', '.join(map(title_of, system.supplies))}",
                system.creator and f"by {system.creator}",
            )
        if workspace.person.may("editor") and st.button("Evaluate", key=f"evaluate-{system.id}"):
            links.go("new_run", system=system.id or "")
        if workspace.person.may("editor") and st.button("Edit or test", key=f"edit-{system.id}"):
            links.go("system", edit=system.id or "")
        if workspace.person.may("editor") and st.button("Delete", key=f"delete-{system.id}"):
            dialogs.delete(
                workspace,
                "system",
                system.id or "",
                system.name,
                partial(workspace.systems.delete, system.id or ""),
            )
