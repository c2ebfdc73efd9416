"""The parts of the Results page: a card for each metric, what people found, and what to fix."""

from functools import partial

import pandas as pd
import streamlit as st

from pages._shared import charts, choices, forms, layout, links, run_view, text
from ragjudge_core.features.reader.conversations import Conversations
from ragjudge_core.features.review.corrections import Corrections
from ragjudge_core.features.review.mode_metrics import ModeMetrics
from ragjudge_core.features.review.notes import Notes
from ragjudge_core.features.review.records import GOOD_OR_BAD, FailureMode
from ragjudge_core.features.topics.advice import NOTHING, Advice, Item, Standing, question_of
from ragjudge_core.features.topics.store import Topic
from ragjudge_core.features.topics.topics import SHOWN_TO_MODEL, Topics
from ragjudge_core.records import Run, Summary, System
from ragjudge_core.results import costs, wording
from ragjudge_core.results.wording import counted
from ragjudge_core.workspace import Workspace

RANGE_HELP = (
    "The likely range is a 95% confidence interval: where the mean would probably land with many "
    "more questions like these. It does not allow for the judge's own mistakes."
)
MAX_CHARTED = 25


def headline(workspace: Workspace, run: Run) -> None:
    diagnosis = workspace.results.diagnosis(run)
    lines = [diagnosis.headline, *diagnosis.details]
    if (corrected := Corrections(workspace).of_run(run, GOOD_OR_BAD)) and corrected.figures:
        lines.append(corrected.headline)
    with st.container(border=True):
        said, offer = st.columns([5, 1], vertical_alignment="center")
        first, *others = map(text.plain, lines)
        said.markdown(f"**{first}**  \n{' '.join(others)}")
        if offer.button("Read the rows", type="primary", width="stretch"):
            links.go("rows", run=run.id, **({"problem": "any"} if diagnosis.problems else {}))
        with layout.row():
            run_view.since_previous(workspace, run)


@forms.dialog("Pass marks")
def pass_marks(workspace: Workspace, run: Run) -> None:
    form = forms.Form(f"pass-marks-{run.id}-{[metric.threshold for metric in run.metrics]}")
    st.caption("They are saved with this run, for everyone, and Run again keeps them.")
    marks = {}
    for metric in (each for each in run.metrics if each.scale == "numeric"):
        mark = form.number(text.plain(metric.title), metric.threshold, most=1)
        if mark not in (None, metric.threshold):  # Another person may have moved the others.
            marks[metric.name] = mark or 0
    save = partial(workspace.runs.set_pass_marks, run.id, marks)
    form.submit("Save", save, "The pass marks are saved.", type="primary")


def system_answers(workspace: Workspace, run: Run, system: System) -> None:
    answered = run.outputs - run.failed_outputs
    line = f"**{text.plain(system.title)}** answered {answered:,} of {run.size:,} rows"
    if latency := workspace.results.latency(run):
        line += f", typically in {latency[0]:.2f} s. One in twenty took {latency[1]:.2f} s or more"
    with layout.row():
        st.markdown(f"{line}.", width="stretch")
        if answered:
            name = f"Answers of {run.name[:80]}, {text.when(run.created)}"
            forms.once(
                "Save answers as a dataset",
                lambda: workspace.runs.save_answers(run, name),
                links.evaluate,
                help="You can then judge them again without asking the system.",
                type="tertiary",
            )
    if run.failed_outputs:
        reason = workspace.results.first_reason(run, run.checks[0].metric, "unanswered")
        st.warning(
            f"The system failed on {run.failed_outputs:,}, which count as not applicable below. "
            f"The first: {text.plain(reason)}"
        )


def cards(workspace: Workspace, run: Run) -> None:
    for card, summary in layout.cards(workspace.results.summaries(run)):
        with card:
            _figures(summary)
            if summary.scored:
                run_view.corrected(Corrections(workspace).of_run(run, summary.metric), run)
            if not run.active:
                _reasons(workspace, run, summary)


def judge_note(run: Run, multilingual: int = 0) -> None:
    if not any(check.judge.kind == "embedded" for check in run.checks):
        return
    note = "Scored by the embedded judge, which points to rows worth reading. It makes mistakes."
    if run.tuning:
        note += f" It is tuned to {run.tuning.marks:,} of your marks."
    if any(check.judge.is_outdated for check in run.checks):
        note += " An older method of it scored this run. Run it again to use the current one."
    hint = f"Rows in another language, scored by the multilingual models: {multilingual:,}."
    st.caption(note, help=hint if multilingual else None)


def spread(workspace: Workspace, run: Run) -> None:
    summaries = [x for x in workspace.results.summaries(run) if x.metric.scale != "none"]
    for card, summary in layout.cards([each for each in summaries if each.scored]):
        with card:
            st.markdown(f"**{text.plain(summary.metric.title)}**")
            charts.distribution(summary)


def _figures(summary: Summary) -> None:
    metric = summary.metric
    title = metric.title + (f", version {metric.version}" if metric.version > 1 else "")
    title += "" if metric.higher_is_better else " (lower is better)"
    help_text = f"{text.plain(metric.description)}\n\n{'' if summary.mean is None else RANGE_HELP}"
    st.metric(
        text.plain(title), text.plain(wording.headline(summary)), help=help_text.strip() or None
    )
    if summary.mean is not None:
        parts = [f"Likely range {wording.likely_range(summary)}"]
        if metric.bounds != (0, 1) and not metric.built_in:
            own_mean = summary.on_own_scale(summary.mean)
            parts.append(f"averages {wording.own_scale(metric, own_mean)}")
        rate = wording.share(summary.pass_rate or 0)
        parts.append(f"**{rate} pass** ({text.plain(wording.passing(summary))})")
        st.markdown(" · ".join(parts))
    elif summary.pass_rate is not None:
        st.markdown(text.plain(f"These labels pass: {', '.join(metric.passing_labels)}."))
    st.caption(wording.counts(summary))


def _reasons(workspace: Workspace, run: Run, summary: Summary) -> None:
    metric = summary.metric
    if summary.scored and metric.scale == "none":
        st.caption("This metric has no scale. The judge's comments are in the rows.")
    elif summary.not_applicable and not summary.scored:
        st.text(workspace.results.first_reason(run, metric, "not_applicable"))


def spent(workspace: Workspace, run: Run) -> None:
    usage = workspace.results.usage(run)
    st.markdown(f"**{text.plain(costs.total(run, usage))}**")
    cells = [
        (title, each.calls, each.cached, each.input_tokens, each.output_tokens, costs.of(each))
        for title, each in usage.items()
    ]
    header = ["Metric", "Calls", "From the cache", "Tokens in", "Tokens out", "Cost"]
    counts = dict.fromkeys(header[1:5], st.column_config.NumberColumn(format="localized"))
    rows = [dict(zip(header, row, strict=True)) for row in cells]
    st.dataframe(rows, hide_index=True, column_config=counts)


def by_group(workspace: Workspace, run: Run, columns: list[str]) -> None:
    column = choices.one("Break down by", columns, "by", columns[0], width=260)
    if not column:
        return
    for metric in run.metrics:
        groups = workspace.results.by_group(run, metric, column)
        st.header(text.plain(metric.title), anchor=False)
        table, chart = st.columns(2)
        cells = [
            (name, wording.headline(each), wording.likely_range(each), each.scored)
            for name, each in groups.items()
        ]
        header = ["Group", "Result", "Likely range", "Rows scored"]
        table.dataframe(pd.DataFrame(cells, columns=header), hide_index=True)
        with_means = [(name, each) for name, each in groups.items() if each.mean is not None]
        if with_means:
            with chart:
                charts.means(f"groups-{metric.name}", dict(with_means[:MAX_CHARTED]))


def tools(workspace: Workspace, run: Run) -> None:
    found = Conversations(workspace).tools(run)
    cells = [
        (x.name, x.calls, x.errors, len(x.rows), x.problems and 100 * x.problems) for x in found
    ]
    share = st.column_config.ProgressColumn(format="%.0f%%", min_value=0, max_value=100)
    clicked = st.dataframe(
        pd.DataFrame(cells, columns=["Tool", "Calls", "Errors", "Rows", "With a problem"]),
        hide_index=True,
        height="content",
        column_config={"With a problem": share},
        on_select="rerun",
        selection_mode="single-cell",
        key=f"tools-{run.id}",
    )
    for at, _ in clicked.selection.cells:
        links.go("rows", run=run.id, tool=found[at].name)
    st.caption("Click a tool to read the rows that called it.")


def people_found(workspace: Workspace, run: Run) -> None:
    notes = Notes(workspace)
    if not (reading := notes.reading(run)).rows:
        return
    st.header("What people found", anchor=False)
    links.to("rows", reading.sentence, run=run.id, people="bad")
    modes = {mode.name: mode for mode in notes.modes()}
    for name, count in reading.modes:
        mode = modes[name]
        with layout.row(border=True):
            label = f"**{text.plain(name)}** · {count:,} of {reading.rows:,} read"
            links.to("rows", label, run=run.id, mode=mode.id)
            st.space("stretch")
            if forms.button("Make a metric", key=f"metric-{mode.id}"):
                links.open_in_studio(ModeMetrics(workspace).draft(mode), mode=mode.id)
            if forms.button("Rename or merge", key=f"rename-{mode.id}", type="tertiary"):
                _rename_mode(notes, mode)


@forms.dialog("Rename or merge a failure mode")
def _rename_mode(notes: Notes, mode: FailureMode) -> None:
    form = forms.Form(f"mode-{mode.id}")
    st.text(f"“{mode.name}” changes in every run.")
    name = st.selectbox(
        "Type a new name, or choose the mode to merge it into",
        [other.name for other in notes.modes() if other != mode],
        None,
        accept_new_options=True,
        key=form.key("name"),
    )
    save = partial(notes.rename_mode, mode, name or "")
    form.submit("Save", save, f"“{mode.name}” is now “{name}”.", type="primary")


def problems(workspace: Workspace, run: Run, advice: Advice) -> None:
    """Draw the rows that need work, by cause and by topic."""
    causes = []
    for cause, title, note, rows in workspace.results.diagnosis(run).groups:
        gaps, query = rows * (cause == "gap"), {"run": run.id, "problem": cause}
        causes.append(charts.Bar(title, counted(rows, "row"), note, rows - gaps, gaps, query))
    left, right = st.columns(2, gap="medium")
    if causes:
        with left:
            st.header("By cause", anchor=False)
            charts.rows_by("cause", causes)
    with right if causes else left:
        st.header("By topic", anchor=False)
        if not advice.is_grouped:
            run_view.pending_topics(workspace, run)
            return
        ordered = sorted(advice.standings, key=lambda each: -each.causes.total())
        charts.rows_by("topic", [_topic_bar(run, each) for each in ordered])
        if forms.button("Rename or merge", type="tertiary"):
            _edit_topics(workspace, run, [each.topic for each in advice.standings])


def _topic_bar(run: Run, standing: Standing) -> charts.Bar:
    topic, gaps = standing.topic, standing.gaps
    figure = f"{standing.problems:,} of {standing.judged:,}" if standing.judged else "Not judged"
    figure += f", and {counted(gaps, 'gap')}" if gaps else ""
    hint = f"Main cause: {standing.cause_title}." if standing.cause else ""
    title, query = topic.name + " (new)" * topic.is_new, {"run": run.id, "topic": topic.id}
    return charts.Bar(title, figure, hint, standing.problems, gaps, query)


def what_to_write(run: Run, advice: Advice) -> None:
    with layout.row():
        st.header("What to write", anchor=False)
        name = f"ragjudge-{run.id}-what-to-write.xlsx"
        layout.download("Save as a sheet", advice.workbook, name, type="tertiary")
    if not advice.sections:
        st.text(NOTHING)
        return
    columns = st.columns(len(advice.sections), border=True)
    for column, section in zip(columns, advice.sections, strict=True):
        with column:
            st.markdown(f"**{section.title}**", help=section.meaning)
            for rank, item in enumerate(section.items, 1):
                _item(run, item, rank)
            if section.more:
                st.caption(f"The sheet has {section.more:,} more.")


def _item(run: Run, item: Item, rank: int) -> None:
    address = {"run": run.id}
    address |= {"document": item.name} if item.kind == "document" else {"problem": item.kind}
    if item.topic and item.topic.id:
        address["topic"] = item.topic.id
    with st.container(gap=None):
        new = " :blue-badge[New]" * item.is_new
        st.markdown(f"**{rank}\\. {text.plain(item.name)}**{new}  \n{item.evidence}")
        for row in item.examples:
            links.to_row(run, row, text.plain(question_of(row)), **address)


@forms.dialog("Rename or merge topics")
def _edit_topics(workspace: Workspace, run: Run, seen: list[Topic]) -> None:
    """The dialog keeps the topics that it opened with, so a stale save is refused."""
    topics, by_id = Topics(workspace), {each.id: each for each in seen if not each.is_other}
    names = {id: each.name for id, each in by_id.items()}
    st.caption("A change holds for every run that has the topic. A merge cannot be undone.")
    if chosen := choices.one("Topic", names, f"topic-{run.id}", next(iter(names), None)):
        topic, form = by_id[chosen], forms.Form(f"topic-{chosen}-{names[chosen]}")
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = form.text("Name", topic.name)
            form.submit("Rename", partial(topics.rename, run, topic, name), "Renamed.")
        others = {id: name for id, name in names.items() if id != chosen}
        with st.container(horizontal=True, vertical_alignment="bottom"):
            into = choices.one("Merge it into", others, form.key("into"))

            def merged(_result: None) -> None:
                choices.choose(f"topic-{run.id}", into or chosen)
                forms.finish("Merged.")

            merge = partial(topics.merge, topic, by_id[into or chosen])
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
            forms.once("Name the topics", act, "The topics have new names.")
