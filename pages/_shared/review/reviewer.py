"""Who is labelling. Without sign-in, they are asked once."""

import streamlit as st


def name(key: str) -> str:
    known: str = st.session_state.get("person") or st.session_state.get("reviewer", "")
    if known:
        return known
    if given := " ".join(
        st.text_input("Your name, to go with your labels", key=key, width=320).split()
    ):
        st.session_state.reviewer = given
    return given
