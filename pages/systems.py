from functools import partial

import streamlit as st

from pages._shared import forms, layout, links, sign_in
from pages._shared.pickers import SYSTEM_KINDS
from ragjudge_core.records import title_of
from ragjudge_core.workspace.systems import role_for

workspace = sign_in.workspace()

systems = workspace.systems.all()
with layout.heading("Systems"):
    if forms.button(
        "Add system", type="secondary" if systems else "primary", icon=":material/add:"
    ):
        links.go("system")
st.markdown("A system answers a dataset's questions during a run, so the file needs no answers.")

if not systems:
    st.info(
        "No systems yet. Add your own RAG service, a model, an Amazon Bedrock knowledge base, or "
        "a search over your documents, which needs no key."
    )
for system in layout.matching(systems):
    with layout.entry(
        system.name,
        SYSTEM_KINDS[system.kind],
        f"calls {system.connection.model}" if system.connection else "",
        f"gives {', '.join(map(title_of, system.supplies))}",
        system.creator and f"by {system.creator}",
    ):
        id = system.id or ""
        if forms.button("Evaluate", key=f"evaluate-{id}"):
            links.go("new_run", system=id)
        if workspace.person.may(role_for(system.kind)):
            delete = partial(
                forms.ask_to_delete, "system", id, system.name, workspace.systems.delete
            )
            forms.more(id, {"Edit or test": partial(links.go, "system", edit=id), "Delete": delete})
