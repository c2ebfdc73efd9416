from functools import partial

import streamlit as st

from pages._shared import forms, layout, sign_in, text
from ragjudge_core.results import wording

workspace = sign_in.workspace()
items = workspace.trash.all()

with layout.heading("Trash"):
    if items and forms.button("Empty the trash", "admin"):
        consequence = f"{wording.counted(len(items), 'thing')} will be gone for good."
        forms.confirm(
            "Empty the trash?",
            consequence,
            "Delete for good",
            workspace.trash.empty,
            "The trash is emptied.",
        )

if not items:
    st.info("The trash is empty. What is deleted waits here until an admin empties it.")
for item in items:
    with layout.entry(
        item.name, item.kind.capitalize(), text.when(item.at), item.by and f"by {item.by}"
    ):
        restore, said = partial(workspace.trash.restore, item), f"“{item.name}” is restored."
        forms.once("Restore", restore, said, f"{item.kind}-{item.id}")
