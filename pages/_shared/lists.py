"""What every list of saved things has: a search, an owner, pages, and the way to the trash."""

from collections.abc import Sequence
from math import ceil
from typing import Protocol, TypeVar

import streamlit as st

from pages._shared import links

PAGE = 10


class Owned(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def creator(self) -> str: ...


T = TypeVar("T", bound=Owned)


def search() -> str:
    return st.text_input("Search", placeholder="Search", label_visibility="collapsed").strip()


def choice(what: str, options: Sequence[str]) -> str | None:
    if not options:
        return None
    return st.selectbox(
        what,
        options,
        index=None,
        placeholder=f"Any {what.lower()}",
        label_visibility="collapsed",
        width=180,
    )


def trash() -> None:
    links.to("trash", "Trash", ":material/delete:")


def matching(things: Sequence[T]) -> list[T]:
    with st.container(horizontal=True, vertical_alignment="center"):
        words = search().casefold()
        owner = choice("Owner", sorted({thing.creator for thing in things} - {""}))
        trash()
    found = [x for x in things if words in x.name.casefold().replace("_", " ") or words in x.name]
    return [thing for thing in found if owner in (None, thing.creator)]


def page_of(count: int) -> slice:
    page = st.pagination(ceil(count / PAGE)) if count > PAGE else 1
    return slice((page - 1) * PAGE, page * PAGE)
