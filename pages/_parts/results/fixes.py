"""What to fix: what to write, how each topic fares, and the rows by cause."""

from functools import partial

import pandas as pd
import streamlit as st

from pages._shared import choices, forms, layout, links, run_view, text
from ragjudge_core.features.topics.advice import GAPS, NOTHING, Advice, Item, Standing, question_of
from ragjudge_core.features.topics.store import Topic
from ragjudge_core.features.topics.topics import SHOWN_TO_MODEL, Topics
from ragjudge_core.records import Metric, Run
from ragjudge_core.results import wording
from ragjudge_core.results.wording import counted
from ragjudge_core.workspace import Workspace


def show(workspace: Workspace, run: Run, metrics: list[Metric], *, at_once: bool) -> None:
    if not (at_once or st.toggle("Look through every row, which takes a moment")):
        return
    diagnosis = workspace.results.diagnosis(run, metrics)
    if not (at_once and diagnosis.groups):
        st.text(diagnosis.headline)
    advice = Advice(workspace, run, metrics)
    if not advice.is_grouped:
        _pending_topics(workspace, run)
    if advice.sections or (advice.is_grouped and diagnosis.groups):
        _what_to_write(run, advice)
    if advice.is_grouped:
        _topic_table(workspace, run, advice.standings)
    if diagnosis.groups:
        st.header("By cause", anchor=False)
    for bucket in diagnosis.groups:
        with st.container(gap=None):
            rows = wording.counted(len(bucket.positions), "row")
            label = f"**{bucket.title}** · {rows}"
            links.to("rows", label, **run_view.address(run), problem=bucket.cause)
            text.facts(bucket.note)


def _what_to_write(run: Run, advice: Advice) -> None:
    with layout.row():
        st.header("What to write", anchor=False, width="content")
        st.space("stretch")
        name = f"ragjudge-{run.id}-what-to-write.xlsx"
        st.download_button("Save as a sheet", advice.workbook, name, on_click="ignore")
    if not advice.sections:
        st.text(NOTHING)
        return
    columns = st.columns(len(advice.sections), border=True)
    for column, section in zip(columns, advice.sections, strict=True):
        with column:
            with st.container(gap=None):
                st.markdown(f"**{section.title}**")
                st.caption(section.meaning)
            for rank, item in enumerate(section.items, 1):
                _item(run, item, rank)
            if section.more:
                st.caption(f"The sheet has {section.more:,} more.")


def _item(run: Run, item: Item, rank: int) -> None:
    address = run_view.address(run)
    address |= {"document": item.name} if item.kind == "document" else {"problem": item.kind}
    if item.topic and item.topic.id:
        address["topic"] = item.topic.id
    with st.container(gap=None):
        new = " :blue-badge[New]" * item.is_new
        st.markdown(f"**{rank}\\. {text.plain(item.name)}**{new}  \n{item.evidence}")
        for row in item.examples:
            links.to_row(run, row, text.plain(question_of(row)), **address)


def _pending_topics(workspace: Workspace, run: Run) -> None:
    """Say why there are no topics yet."""
    topics = Topics(workspace)
    grouping = topics.progress(run)
    if obstacle := topics.obstacle(run):
        st.caption(obstacle)
    elif grouping and grouping.state != "failed":
        _progress(topics, run)
    else:
        if grouping:
            st.warning(text.plain(f"The questions could not be grouped. {grouping.message}"))
        if not workspace.person.may("editor"):
            st.caption("An editor can group these questions by topic.")
        started = forms.done("Grouping has started.")
        forms.once(workspace, "Group by topic", partial(topics.start, run), started)


@st.fragment(run_every=1)
def _progress(topics: Topics, run: Run) -> None:
    grouping = topics.progress(run)
    if grouping and grouping.state == "waiting":
        st.progress(grouping.fraction, text.plain(f"Grouping by topic. {grouping.message}"))
    else:
        forms.refresh()


def _topic_table(workspace: Workspace, run: Run, standings: list[Standing]) -> None:
    with layout.row():
        st.header("Topics", anchor=False, width="content")
        st.space("stretch")
        if forms.button(workspace, "Rename or merge"):
            _edit_topics(workspace, run, [each.topic for each in standings])
    clicked = st.dataframe(
        pd.DataFrame([each.cells for each in standings]),
        hide_index=True,
        height="content",
        on_select="rerun",
        selection_mode="single-cell",
        key=f"topics-{'-'.join(each.topic.id for each in standings)}",
    )
    for at, _ in clicked.selection.cells:
        links.go("rows", **run_view.address(run), topic=standings[at].topic.id)
    st.caption(f"Click a topic to read its rows. {GAPS}")


@forms.dialog("Rename or merge topics")
def _edit_topics(workspace: Workspace, run: Run, seen: list[Topic]) -> None:
    """The dialog keeps the topics that it opened with, so a stale save is refused."""
    topics, by_id = Topics(workspace), {each.id: each for each in seen if not each.is_other}
    names = {id: each.name for id, each in by_id.items()}
    st.caption("A change holds for every run that has the topic. A merge cannot be undone.")
    if chosen := choices.one("Topic", names, f"topic-{run.id}", next(iter(names), None)):
        topic, form = by_id[chosen], forms.Form(f"topic-{chosen}-{names[chosen]}")
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.text_input("Name", topic.name, **form.kept("name"))
            form.submit("Rename", partial(topics.rename, run, topic, name), forms.done("Renamed."))
        others = {id: name for id, name in names.items() if id != chosen}
        with st.container(horizontal=True, vertical_alignment="bottom"):
            into = choices.one("Merge it into", others, form.key("into"))

            def merge() -> None:
                topics.merge(topic, by_id[into or chosen])

            def merged(_result: None) -> None:
                choices.choose(f"topic-{run.id}", into or chosen)
                forms.done("Merged.")(None)

            form.submit("Merge", merge, merged, disabled=not into)
    _name_with_llm(workspace, run, len(names))


def _name_with_llm(workspace: Workspace, run: Run, count: int) -> None:
    if not (saved := {each.id: each for each in workspace.connections.all() if each.id}):
        return
    with st.expander("Let an LLM name them all"):
        titles = {id: each.name for id, each in saved.items()}
        if chosen := choices.one("Connection", titles, "topic-namer", next(iter(saved))):
            st.caption(
                f"This makes {counted(count, 'call')}, each with up to {SHOWN_TO_MODEL} questions, "
                "and replaces the present names."
            )
            act = partial(Topics(workspace).name_with, run, saved[chosen])
            forms.once(workspace, "Name the topics", act, forms.done("The topics have new names."))
