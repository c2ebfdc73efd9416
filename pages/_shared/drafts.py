"""Unsaved metrics, kept by the server so that an address can name one and a reload finds it."""

import hashlib

import streamlit as st

from ragjudge_core.records import Metric


def keep(draft: Metric) -> str:
    name = hashlib.sha256(draft.model_dump_json().encode()).hexdigest()[:20]
    _place(name)[:] = [draft]
    return name


def linked(param: str) -> Metric | None:
    return next(iter(_place(st.query_params.get(param, ""))), None)


def forget(param: str) -> None:
    _place(st.query_params.pop(param, "")).clear()


@st.cache_resource(max_entries=5000, show_spinner=False)
def _place(name: str) -> list[Metric]:
    return []
