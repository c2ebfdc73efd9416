"""Who is labelling. Without sign-in, they are asked once."""

import streamlit as st


def name(key: str) -> str:
    def keep() -> None:
        st.session_state.reviewer = " ".join(st.session_state[key].split())

    known: str = st.session_state.get("person") or st.session_state.get("reviewer", "")
    if not known:
        st.text_input("Your name, to go with your labels", key=key, width=320, on_change=keep)
    return known
