"""The parts of the Compare page: the verdicts, and the tabs that say where runs differ."""

import html
from collections.abc import Mapping, Sequence
from functools import partial
from math import ceil
from textwrap import wrap
from typing import Literal

import streamlit as st

from pages._shared import (
    charts,
    choices,
    forms,
    layout,
    links,
    row_detail,
    run_controls,
    run_view,
    text,
)
from ragjudge_core.features.compare import conclusions, moves, rescoring
from ragjudge_core.features.compare.changes import PROBLEMS, Change
from ragjudge_core.features.compare.comparison import Comparison
from ragjudge_core.features.compare.comparisons import Comparisons
from ragjudge_core.features.compare.paired import PairedComparison
from ragjudge_core.features.compare.ranking import Cell, Ranking, Rankings
from ragjudge_core.features.compare.starting import Together
from ragjudge_core.features.reader import highlights
from ragjudge_core.features.review.corrections import Corrections
from ragjudge_core.features.topics.topics import Topics
from ragjudge_core.records import Metric, Row, Run
from ragjudge_core.results import wording
from ragjudge_core.results.diagnosis import CAUSES, TITLES
from ragjudge_core.results.wording import listed
from ragjudge_core.workspace import Workspace

LOOKS: dict[str | None, tuple[Literal["blue", "orange", "gray"], str]] = {
    "better": ("blue", ":material/trending_up:"),
    "worse": ("orange", ":material/trending_down:"),
    "no_worse": ("blue", ":material/trending_flat:"),
    "cannot_tell": ("gray", ":material/question_mark:"),
    None: ("gray", ":material/block:"),
}
BADGES = {"Worse": "orange", "Better": "blue", "No worse": "blue", "New topic": "violet"}
BADGES |= dict.fromkeys([moves.WORSE_TOGETHER, moves.DECLINED], "orange")
PAGE = 5
MAX_QUESTIONS = 200


def wait_until_ready(workspace: Workspace, baseline: Run, candidates: list[Run]) -> None:
    """Stop the page while a run is being scored, or scored again."""
    runs = [baseline, *candidates]
    if unfinished := [run for run in runs if run.status != "completed"]:
        active = [run for run in runs if run.active]
        with layout.row():
            done = f"{len(runs) - len(unfinished)} of {len(runs)} runs are scored."
            st.markdown(f"{done} The comparison appears here as soon as all are.", width="stretch")
            if active[1:]:
                stop = partial(Together(workspace).stop, active)
                forms.once("Stop all", stop, "The runs are stopping. Their scores are kept.")
        for run in runs:
            if "time" in workspace.datasets.get(run.dataset_id).supplied:
                Topics(workspace).start_unasked(run)  # Logs will be compared by topic.
        for run in unfinished:
            with st.container(border=True, gap="xsmall"):
                with layout.row():
                    st.markdown(f"**{text.plain(run.name)}**", width="stretch")
                    run_controls.badge(run)
                    if run.repeatable and not run.active and workspace.person.may("editor"):
                        run_controls.resume_buttons(workspace, run)
                run_controls.live_progress(workspace, run)
        st.stop()
    for candidate in candidates if workspace.person.may("editor") else []:
        for job in rescoring.Rescoring(workspace).start(baseline, candidate):
            st.info(text.plain(rescoring.notice(job)))
            run_controls.status(workspace, job, "Scoring again")
            st.stop()


def table(ranking: Ranking) -> None:
    _table(ranking.header, [list(map(_cell, row)) for row in ranking.cells])


def _cell(cell: Cell) -> str:
    unbroken = text.plain(cell.likely).replace(" ", "&nbsp;")
    likely = f"  \n:gray[:small[{unbroken}]]" if unbroken else ""
    colour = "orange" if cell.mark == "behind" else "blue"
    return text.plain(cell.text) + (f" :{colour}-badge[{cell.mark}]" if cell.mark else "") + likely


def side_by_side(workspace: Workspace, runs: Sequence[Run], names: Mapping[str, str]) -> None:
    """Show each run's answer to one question. Those that they disagree on are offered first."""
    places = {str(at[0] + 1): at for at in Rankings(workspace).questions(runs, MAX_QUESTIONS)}
    if not places:
        st.info("No question is in all of these runs.")
        return
    asked = workspace.results.at(runs[0], [at[0] for at in places.values()])
    queries = {str(row.position + 1): row.sample.query[:200] for row in asked}
    if st.query_params.get("question") not in places:
        links.keep(question=None)
    key, titles = "-".join(["question", *(run.id for run in runs)]), {n: queries[n] for n in places}
    if not (chosen := choices.one("Question", titles, key, next(iter(places)), param="question")):
        return
    rows = [
        workspace.results.at(run, [at])[0] for run, at in zip(runs, places[chosen], strict=True)
    ]
    if reference := rows[0].sample.reference:
        text.facts(f"Reference answer: {reference}")
    for card, (run, row) in layout.cards(list(zip(runs, rows, strict=True))):
        with card:
            links.to_row(run, row, f"**{text.plain(names.get(run.id, run.name))}**")
            verdict = row.verdict.judged if row.verdict else "unjudged"
            st.markdown(f":{'orange' if verdict in CAUSES else 'gray'}[{TITLES[verdict]}]")
            passages = [passage.text for passage in row.sample.contexts or []]
            failure = row.output.reason if row.output else ""
            row_detail.marked(failure or row.sample.answer or "".join(passages[:1]), [], "answer")
            if passages:
                with st.expander(wording.counted(len(passages), "passage"), type="compact"):
                    st.text("\n\n".join(f"{n}. {x}" for n, x in enumerate(passages, 1)))


def _before_and_after(changes: Sequence[Change]) -> None:
    """Draw two bars for each change: the baseline's in grey, and the candidate's by its verdict."""
    colours = {"blue": charts.BLUE, "orange": charts.ORANGE, "gray": "#6b7480"}
    bars = [
        {
            "type": "bar",
            "orientation": "h",
            "x": [x.means[side] for x in changes if x.means],
            "y": list(range(len(changes))),
            "text": [
                f"{word} {conclusions.level(x.metric, x.means[side])}" for x in changes if x.means
            ],
            "textposition": "outside",
            "marker": {
                "color": [colours[LOOKS[x.verdict][0]] if side else "#b4bac3" for x in changes]
            },
            "hoverinfo": "skip",
        }
        for side, word in enumerate(("before", "after"))
    ]
    titles = [
        "<br>".join(map(html.escape, wrap(conclusions.title(x.metric), 18)[:3])) for x in changes
    ]
    rows = {"tickvals": list(range(len(titles))), "ticktext": titles, "autorange": "reversed"}
    frame = {
        "xaxis": {"range": [0, 1.45], "visible": False},
        "yaxis": rows | {"tickfont": {"size": 14}, "zeroline": False, "showgrid": False},
        "font": {"size": 14},
        "margin": {"l": 0, "r": 0, "t": 0, "b": 0},
        "showlegend": False,
        "dragmode": False,
    }
    figure, height = {"data": bars, "layout": frame}, 20 + 56 * len(changes)
    st.plotly_chart(figure, key="before-and-after", height=height, config={"staticPlot": True})


def verdicts(workspace: Workspace, comparison: Comparison) -> None:
    conclusion = text.plain(conclusions.conclusion(comparison))
    st.subheader(conclusion, anchor=False, help=conclusions.METHOD)
    changes = comparison.changes
    if drawn := [change for change in (comparison.problems, *changes) if change.means]:
        _before_and_after(drawn)
    if not comparison.is_paired:
        _explain_by_topic(workspace, comparison)
        changes = [comparison.problems, *changes] if comparison.problems.test else changes
    elif problems := conclusions.on_problems(comparison):
        st.markdown(text.plain(problems))
    warnings = [
        *Corrections(workspace).objections(comparison),
        conclusions.on_categories(comparison),
    ]
    if any(warnings):
        st.warning(text.plain(" ".join(warnings)))
    for card, change in layout.cards(changes):
        with card:
            _card(comparison, change)
            correction = Corrections(workspace).of_change(comparison, change)
            run_view.corrected(correction, comparison.candidate, comparison.baseline)
    st.caption(text.plain(conclusions.pairing(comparison)))
    if any(change.other_instrument for change in changes):
        hint = "Starts a run on the baseline's answers, with the candidate's metrics and judges."
        candidate = comparison.candidate
        rejudge = partial(workspace.runs.rejudge, *comparison.runs)
        label, key = "Judge the baseline again", f"rejudge-{candidate.id}"
        forms.once(label, rejudge, lambda run: links.compare([run, candidate]), key, help=hint)
    if comparison.is_paired and any(map(len, comparison.unpaired)):
        with st.expander("Rows that are in only one run"):
            for run, positions in zip(comparison.runs, comparison.unpaired, strict=True):
                rows = workspace.results.at(run, positions[:200].tolist())
                cells = [{"Row": row.sample.row, "Question": row.sample.query} for row in rows]
                if cells:
                    text.facts(f"Only in {run.name}", f"{len(cells)} of {len(positions):,} shown")
                    st.dataframe(cells, height=min(250, 38 + 35 * len(cells)))


def _card(comparison: Comparison, change: Change) -> None:
    metric = change.metric
    colour, icon = LOOKS[change.verdict]
    with layout.row():
        st.markdown(f"**{text.plain(conclusions.title(metric))}**", width="stretch")
        st.badge(conclusions.VERDICTS[change.verdict], icon=icon, color=colour)
    if change.test:
        difference = text.plain(conclusions.difference(change))
        st.metric("Difference", difference, label_visibility="collapsed")
        what = "Mean from" if metric.scale == "numeric" else "Pass rate from"
        pairs = f" over {change.test.rows:,} pairs" if change.paired else ""
        st.markdown(
            f"{'From' if metric is PROBLEMS else what} {conclusions.means(change)}{pairs}. "
            f"Likely range {conclusions.likely_range(change)}."
        )
    if advice := conclusions.advice(change):
        st.markdown(text.plain(advice))
    if gaps := conclusions.left_out(comparison, change):
        st.caption(gaps)


def _explain_by_topic(workspace: Workspace, comparison: Comparison) -> None:
    """Say in a sentence where a real change comes from, once the topics are known."""
    for run in comparison.runs:
        Topics(workspace).start_unasked(run)
    if (found := moves.TopicMoves(workspace).of(comparison)) and found.change.is_real:
        st.markdown(text.plain(found.sentence), help=moves.METHOD)


def _choose_metric(metrics: Sequence[Metric], tab: str) -> Metric | None:
    """Start on the first metric, unless the address names another that this tab offers."""
    by_name = {metric.name: metric for metric in metrics}
    if not by_name:
        st.info("No metric could be compared. Each card above says why.")
        return None
    param = f"{tab}-metric"
    if st.query_params.get(param) not in by_name:
        links.keep(**{param: None})
    titles = {name: metric.title for name, metric in by_name.items()}
    key, first = "-".join([param, *sorted(by_name)]), metrics[0].name
    name = choices.one("Metric", titles, key, first, param=param, clears=["page"], width=260)
    return by_name.get(name or "")


def group_columns(workspace: Workspace, comparison: Comparison) -> list[str]:
    ours, theirs = map(workspace.results.group_columns, comparison.runs)
    if comparison.is_paired:  # A pair takes its group from either of its rows.
        return list(dict.fromkeys(ours + theirs))
    return [column for column in ours if column in theirs]


def breakdown(comparison: Comparison, columns: list[str]) -> None:
    measured = {change.metric.title: change for change in comparison.changes if change.test}
    # A metric with a worse group comes first, since the overall verdict hides it.
    titles = dict(conclusions.setbacks(comparison, columns[0])) | measured
    with st.container(horizontal=True):
        metric = _choose_metric([measured[title].metric for title in titles], "groups")
        column = choices.one("By", columns, "-".join(["by", *columns]), columns[0], width=200)
    if not (metric and column):
        return
    groups = comparison.by_group(metric, column)
    st.markdown(text.plain(_finding(groups)))
    if drawn := {name: change for name, change in groups.items() if change.test}:
        charts.differences("groups", drawn)
    if small := len(groups) - len(drawn):
        st.caption(f"Groups with too few rows to show: {small}.")


def _finding(groups: dict[str, Change]) -> str:
    if worse := [name for name, change in groups.items() if change.verdict == "worse"]:
        return f"It is worse in {listed(worse)}."
    return "No group is clearly worse."


def by_topic(workspace: Workspace, comparison: Comparison) -> None:
    for run in comparison.runs:
        Topics(workspace).start_unasked(run)
        if Topics(workspace).of(run) is None:
            run_view.pending_topics(workspace, run, run.name)
            return
    first = moves.leading(comparison)
    changes = [
        each for each in (first, comparison.problems, *comparison.changes) if each and each.test
    ]
    answer, line = st.container(), st.container(horizontal=True, vertical_alignment="bottom")
    with line:
        metric = _choose_metric([change.metric for change in changes], "topics")
        links.to("results", "Open the results, to see what to fix", run=comparison.candidate.id)
    if not (metric and (found := moves.TopicMoves(workspace).of(comparison, metric))):
        return
    if comparison.is_paired or found.change != first or not found.change.is_real:
        answer.markdown(text.plain(found.sentence), help=moves.METHOD)
    with answer:
        _table(found.header, [[*map(text.plain, row[:-1]), _badge(row[-1])] for row in found.table])


def _table(header: Sequence[str], rows: list[list[str]]) -> None:
    cells = [dict(zip(map(text.plain, header), row, strict=True)) for row in rows]
    st.table(cells, hide_index=True, border="horizontal")


def _badge(verdict: str) -> str:
    return f":{BADGES[verdict]}-badge[{verdict}]" if verdict in BADGES else f":gray[{verdict}]"


def worse_rows(workspace: Workspace, comparison: PairedComparison) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        metrics = [change.metric for change in comparison.changes if change.test]
        if not (metric := _choose_metric(metrics, "worse")):
            return
        worse = comparison.worsened(metric)
        count = wording.counted(len(worse), "row")
        st.markdown(f"{count} got worse, the worst first.", width="stretch")
        if len(worse):
            save = partial(Comparisons(workspace).save_regressions, comparison, metric)
            forms.once("Save them as a dataset", save, lambda _: links.go("datasets"))
    listing = st.container()
    key = f"worse-{comparison.baseline.id}-{comparison.candidate.id}-{metric.name}"
    pages = ceil(len(worse) / PAGE)
    linked = st.query_params.get("page", "")
    first = min(pages, max(1, int(linked))) if linked.isdecimal() and len(linked) < 9 else 1
    # The address keeps the page, so that Back from a row returns to it.
    page = (
        st.pagination(pages, default=st.session_state.get(key, first), key=key) if pages > 1 else 1
    )
    links.keep(page=page if page > 1 else None)
    for rows in comparison.rows(worse[(page - 1) * PAGE : page * PAGE], metric):
        with listing.container(border=True):
            st.markdown(f"**{text.plain(rows[1].sample.query[:500])}**")
            for column, run, row in zip(
                st.columns(2, gap="large"), comparison.runs, rows, strict=True
            ):
                with column.container(gap="xsmall"):
                    _answer(run, row, metric)


def _answer(run: Run, row: Row, metric: Metric) -> None:
    score = row.scores[metric.name]
    label = text.plain(f"{run.name}: {wording.outcome(score)}")
    links.to_row(run, row, label)
    row_detail.marked(row.sample.answer or "", highlights.of(score.verdicts), "answer")
    text.facts(score.rationale)
