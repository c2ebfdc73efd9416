import streamlit as st

from pages._shared import dialogs, sign_in, text
from ragjudge_core.reports import wording

workspace = sign_in.workspace()
items = workspace.trash.all()

with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Trash", anchor=False)
    if items and workspace.person.may("admin") and st.button("Empty the trash"):
        consequence = f"{wording.counted(len(items), 'thing')} will be gone for good."
        dialogs.confirm("Empty the trash?", consequence, "Delete for good", workspace.trash.empty)

if not items:
    st.info("The trash is empty. What is deleted waits here until an admin empties it.")
for item in items:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        with st.container(gap=None):
            st.markdown(f"**{text.plain(item.name)}**")
            text.facts(item.kind.capitalize(), text.when(item.at), item.by and f"by {item.by}")
        if workspace.person.may("editor") and st.button("Restore", key=f"{item.kind}-{item.id}"):
            workspace.trash.restore(item)
            st.rerun()
