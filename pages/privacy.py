from functools import partial

import streamlit as st

from pages._shared import forms, layout, sign_in, text
from ragjudge_core.features.privacy.earlier_rows import EarlierRows
from ragjudge_core.features.privacy.erasing import NOTHING_FOUND, Erasing
from ragjudge_core.results.wording import counted

workspace = sign_in.workspace()
layout.heading("Privacy")
st.markdown(
    "Emails, phone numbers, cards, IBANs, national IDs and API keys are masked before a row is "
    "stored or judged. Names are not found, unless the upload names their column."
)
if not workspace.person.may("admin"):
    st.info("An admin can erase one customer here.")
    st.stop()

st.header("Erase one customer", anchor=False)
form = forms.Form("erase")
if wanted := form.text("Their name, id or address", placeholder="Then press Enter", width=400):
    with st.spinner("Looking through every row"):
        found = Erasing(workspace).find(wanted)
    st.text("\n".join(found.lines) or NOTHING_FOUND)
    for question in found.examples:
        text.facts(question)
    st.caption("The rows go from every version and run, with their scores and notes, for good.")
    erase = partial(Erasing(workspace).erase, wanted)
    form.submit("Erase for good", erase, forms.finish, type="primary")

if unmasked := EarlierRows(workspace).unmasked():
    st.header("Rows that were not masked on the way in", anchor=False)
    names = list(dict.fromkeys(each.dataset.name for each in unmasked))
    st.text(", ".join(names[:10]) + ", …" * bool(names[10:]))
    if st.button("Mask them"):
        effect = f"Personal details go from {counted(len(names), 'dataset')} and their runs."
        mask = EarlierRows(workspace).mask
        forms.confirm("Mask them?", effect, "Mask for good", mask, forms.finish)
