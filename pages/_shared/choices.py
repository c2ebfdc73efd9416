"""Boxes that hold ids. A choice that has vanished is said, and never replaced by another.

With `param`, the choice is kept in the page's address, so that links, reloads and Back all keep it.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import streamlit as st

from pages._shared import text

Offered = Mapping[str, str] | Sequence[str]  # Titles by id, or names that are their own ids.


def one(
    label: str,
    offered: Offered,
    key: str,
    first: str | None = None,
    *,
    param: str | None = None,
    clears: Sequence[str] = (),
    **options: Any,
) -> str | None:
    """Draw a box, and give the chosen id. With no `first`, it starts empty and can be cleared.

    A new choice takes the parameters in `clears` out of the address.
    """
    titles = offered if isinstance(offered, Mapping) else {name: name for name in offered}
    chosen = _current(key, [] if first is None else [first], param, label, titles)[:1]
    present = next((id for id in chosen if id in titles), None)
    shown = _show(key, present, titles, chosen)
    # A box that appears in an interrupted run shows its default, so that must be the choice too.
    index = None if first is None or present is None else list(shown).index(present)
    take = partial(_take, key, param, clears)
    st.selectbox(label, shown, index, shown.__getitem__, key=key, on_change=take, **options)
    return present


def in_line(
    label: str, offered: Offered, param: str, unset: str, width: int, clears: Sequence[str] = ()
) -> str | None:
    """Draw a filter for a row of controls. It has no label, and says `unset` until it is set."""
    look: dict[str, Any] = {"label_visibility": "collapsed", "placeholder": unset, "width": width}
    return one(label, offered, f"filter-{param}", param=param, clears=clears, **look)


def several(
    label: str,
    titles: Mapping[str, str],
    key: str,
    first: Sequence[str] = (),
    *,
    param: str | None = None,
    **options: Any,
) -> list[str]:
    chosen = _current(key, list(first), param, label, titles)
    present = [id for id in dict.fromkeys(chosen) if id in titles][: options.get("max_selections")]
    shown = _show(key, present, titles, chosen)
    take = partial(_take, key, param)
    options["select_all"] = False  # Enter would take every match.
    st.multiselect(label, shown, present, shown.__getitem__, key=key, on_change=take, **options)
    return present


def choose(key: str, *ids: str, param: str | None = None) -> None:
    """Set a box's choice from the script."""
    st.session_state[f"{key}-ids"] = list(ids)
    if param and ids:
        st.query_params[param] = ids
    elif param:
        st.query_params.pop(param, None)


def is_chosen(key: str) -> bool:
    """Tell whether a box has a choice, even one that has vanished."""
    return bool(st.session_state.get(f"{key}-ids"))


def _current(
    key: str, first: list[str], param: str | None, label: str, titles: Mapping[str, str]
) -> list[str]:
    linked = st.query_params.get_all(param) if param else []
    # Where the box can be empty, an address without the parameter means that it is.
    kept = st.session_state.get(f"{key}-ids", first) if first or not param else []
    chosen: list[str] = linked or kept
    if chosen != linked:
        choose(key, *chosen, param=param)
    st.session_state[f"{key}-ids"] = chosen
    known = st.session_state.get(f"{key}-titles", {})
    for gone in (id for id in chosen if id not in titles):
        name = f"“{known[gone]}”" if gone in known else "What the link names"
        st.warning(text.plain(f"{name} is no longer on offer under {label}. Choose again."))
    return chosen


def _show(key: str, value: object, titles: Mapping[str, str], chosen: list[str]) -> dict[str, str]:
    """Number repeated titles, since Streamlit tells options apart by them, and set the box."""
    seen: Counter[str] = Counter()
    numbered = {}
    for id, title in reversed(list(titles.items())):
        seen[title] += 1
        numbered[id] = title if seen[title] == 1 else f"{title} [{seen[title]}]"
    before = st.session_state.get(f"{key}-titles", {})
    now = {id: title for id in chosen if (title := numbered.get(id, before.get(id)))}
    if st.session_state.get(key, ...) != value or now != before:
        st.session_state[key] = value
    st.session_state[f"{key}-titles"] = now
    return dict(reversed(numbered.items()))


def _take(key: str, param: str | None, clears: Sequence[str] = ()) -> None:
    for other in clears:
        st.query_params.pop(other, None)
    value = st.session_state[key]
    ids = value if isinstance(value, list) else [] if value is None else [value]
    choose(key, *ids, param=param)
