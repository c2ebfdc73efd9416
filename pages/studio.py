import streamlit as st

from pages._parts import studio as parts
from pages._shared import drafts, layout, links, sign_in, text

workspace = sign_in.workspace()
workspace.person.require("editor")
editing = "edit" in st.query_params

layout.heading("Edit metric" if editing else "Build a metric")
left, right = st.columns([4, 3], gap="large")

with left:
    form, first = parts.choose_start(workspace) or st.stop()
    latest = workspace.metrics.saved(first.name) if editing else None
    shown = form.first("shown", drafts.linked("draft") or first)
    draft, places = parts.edit(form, shown, workspace.metrics.columns(), renamable=not latest)
    changed = draft.replace(title=first.title) != first
    links.keep(draft=drafts.keep(draft) if changed else None)
    if latest and latest != first and not changed:  # Nothing was typed, so nothing is lost.
        form.discard()
        st.rerun()
    problems = workspace.metrics.problems(draft)
    for field, message in problems.items():
        form.refuse(message)
        if field != "name" or draft.name:
            places[field].error(text.plain(message))
    if editing and not latest:
        st.warning("Someone has deleted this metric. Restore it from the trash, or rename yours.")
    parts.offer_saving(workspace, form, draft, latest, changed=changed)

with right:
    parts.trial(workspace, form, draft, sound=problems.keys() <= {"name"})
