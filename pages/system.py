from functools import partial

import streamlit as st

from pages._parts import system as parts
from pages._shared import choices, forms, layout, sign_in
from pages._shared.pickers import SYSTEM_KINDS
from ragjudge_core.records import System
from ragjudge_core.workspace.systems import require_question, role_for

workspace = sign_in.workspace()
workspace.person.require("editor")
saved = workspace.systems.get(st.query_params["edit"]) if "edit" in st.query_params else None
if saved:
    workspace.person.require(role_for(saved.kind))
form = forms.Form(f"system-{saved.id if saved else 'new'}")
start = form.first("start", saved)

layout.heading("Edit system" if saved else "Add a system")
editor, beside = st.columns(2, gap="large")

with editor:
    left, right = st.columns(2)
    kinds = {
        kind: title for kind, title in SYSTEM_KINDS.items() if workspace.person.may(role_for(kind))
    }
    first_kind = start.kind if start else next(iter(kinds))
    with left:
        kind = choices.one("Kind", kinds, form.key("kind"), first_kind, disabled=bool(start))
    start = start or System.model_validate({"name": "", "kind": kind or first_kind})
    name = right.text_input("Name", start.name, **form.kept("name"))
    draft, secrets = parts.edit(workspace, form, start.replace(name=name))
    if saved and saved.version != start.version and parts.overruled(workspace, form, saved, draft):
        draft = draft.replace(version=saved.version)
    save = partial(workspace.systems.save, draft, secrets)


def save_and_test() -> parts.Trial:
    require_question(question)
    return parts.Trial(workspace, save(), question)


with beside:
    question = st.text_input(
        "Test question",
        placeholder="Something that your users ask",
        key="test-question",
        persist_state="session",
    )
    form.submit("Save and test", save_and_test, parts.follow, icon=":material/play_arrow:")
    form.submit(
        "Save system",
        save,
        lambda system: forms.finish(f"“{system.name}” is saved.", "systems"),
        type="primary",
    )
    if saved:
        parts.show_trial(saved)
