"""The tabs of the Compare page, which say where and since when two runs differ."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from math import ceil

import streamlit as st

from pages._shared import (
    charts,
    choices,
    forms,
    links,
    pickers,
    row_detail,
    run_controls,
    starting,
    text,
)
from ragjudge_core.features.compare import conclusions, moves, trends
from ragjudge_core.features.compare.changes import PROBLEMS, Change
from ragjudge_core.features.compare.comparison import Comparison
from ragjudge_core.features.compare.comparisons import Comparisons
from ragjudge_core.features.compare.head_to_head import CRITERION
from ragjudge_core.features.compare.paired import PairedComparison
from ragjudge_core.features.topics.topics import Topics
from ragjudge_core.records import Metric, Row, Run
from ragjudge_core.results import costs, highlights, wording
from ragjudge_core.results.diagnosis import is_quick
from ragjudge_core.workspace import Workspace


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
    key = "-".join([param, *sorted(by_name)])
    return by_name.get(
        choices.one("Metric", titles, key, metrics[0].name, param=param, clears=["page"], width=260)
        or ""
    )


def breakdown(workspace: Workspace, comparison: Comparison) -> None:
    measured = {change.metric.title: change for change in comparison.changes if change.test}
    if not measured:
        st.info("No metric could be compared. Each card above says why.")
        return
    ours, theirs = map(workspace.results.group_columns, comparison.runs)
    columns = [x for x in ours if x in theirs]
    if comparison.is_paired:  # A pair takes its group from either of its rows.
        columns = list(dict.fromkeys(ours + theirs))
    overall, grouped = st.columns(2, gap="large")
    with overall:
        st.markdown("**All questions**")
        charts.differences("overall", measured)
    with grouped:
        if not columns:
            st.info("Add a column such as category to the datasets, to compare by its values.")
            return
        line = st.container(horizontal=True)
        # A metric with a worse group comes first, since the overall verdict hides it.
        titles = conclusions.setbacks(comparison, columns[0]) | measured
        with line:
            metric = _choose_metric([measured[title].metric for title in titles], "groups")
            key = "-".join(["by", *columns])
            column = choices.one("By", {x: x for x in columns}, key, columns[0], width=200)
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
        return f"It is worse in {conclusions.listed(worse)}."
    return "No group is clearly worse."


BADGES = {"Worse": "orange", "Better": "blue", "No worse": "blue", "New topic": "violet"}


def by_topic(workspace: Workspace, comparison: Comparison) -> None:
    if not all(_grouped(workspace, run) for run in comparison.runs):
        return
    first = moves.leading(comparison)
    changes = [x for x in (first, comparison.problems, *comparison.changes) if x and x.test]
    answer, line = st.container(), st.container(horizontal=True, vertical_alignment="bottom")
    with line:
        metric = _choose_metric([change.metric for change in changes], "topics")
        links.to("results", "Open the results, to see what to fix", run=comparison.candidate.id)
    if not (metric and (found := moves.TopicMoves(workspace).of(comparison, metric))):
        return
    if comparison.is_paired or found.change != first or not found.change.is_real:
        answer.markdown(text.plain(found.sentence), help=moves.METHOD)
    header = list(map(text.plain, found.header))
    rows = [[*map(text.plain, row[:-1]), _badge(row[-1])] for row in found.table]
    answer.table(
        [dict(zip(header, x, strict=True)) for x in rows], hide_index=True, border="horizontal"
    )


def _badge(verdict: str) -> str:
    return f":{BADGES[verdict]}-badge[{verdict}]" if verdict in BADGES else f":gray[{verdict}]"


def _grouped(workspace: Workspace, run: Run) -> bool:
    """Tell whether the run has its topics, and otherwise show what they wait for."""
    topics = Topics(workspace)
    if obstacle := topics.obstacle(run):
        st.info(text.plain(f"{run.name}: {obstacle}"))
        return False
    topics.start_unasked(run)
    grouping = topics.progress(run)
    if grouping and grouping.state == "waiting":
        _follow(topics, run)
    elif not grouping or grouping.state == "failed":
        said = grouping.message if grouping else "Its questions are not grouped by topic yet."
        st.info(text.plain(f"{run.name}: {said}"))
        then = forms.done("The questions are being grouped.")
        forms.once(workspace, "Find topics", lambda: topics.start(run), then, f"topics-{run.id}")
    return bool(grouping and grouping.state == "done")


@st.fragment(run_every=1)
def _follow(topics: Topics, run: Run) -> None:
    if (grouping := topics.progress(run)) and grouping.state == "waiting":
        st.progress(grouping.fraction, text.plain(f"Topics of {run.name}: {grouping.message}"))
    else:
        forms.refresh()


PAGE = 5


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
            forms.once(workspace, "Save them as a dataset", save, lambda _: links.go("datasets"))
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


USUAL_ROWS, MAX_ROWS, LOSSES_SHOWN = 200, 5000, 20


def head_to_head(workspace: Workspace, comparison: PairedComparison) -> None:
    earlier = workspace.jobs.about("head_to_head", *comparison.runs)
    for job in earlier:
        with st.container(border=True):
            run_controls.job_heading(workspace, job, f"Judged by {job.checks[0].judge.name}")
            if not job.active:
                _outcome(workspace, comparison, job)
    with st.expander("Ask again") if earlier else st.container():
        st.markdown(
            "An LLM picks the better of the two answers. It is asked twice, with the order "
            "swapped, and if it changes its mind the pair is a tie."
        )
        if not (judges := [judge for judge in workspace.connections.judges() if judge.connection]):
            pickers.offer_connection(workspace)
            return
        left, middle, right = st.columns([2, 4, 1])
        with left:
            judge = pickers.judge("Judge", judges, "head-to-head-judge")
        form = forms.Form(f"head-to-head-{comparison.baseline.id}-{comparison.candidate.id}")
        criterion = middle.text_input("What makes an answer better", CRITERION, **form.kept("text"))
        most = min(MAX_ROWS, comparison.pairing.size)
        with right:
            rows = form.whole_number("Rows", min(USUAL_ROWS, most), most=most)
        if not (judge and rows):
            return
        with text.errors_shown():
            planned = Comparisons(workspace).head_to_head(comparison, judge, criterion, rows)
            starting.offer_job(workspace, planned, "Start head to head")


def _outcome(workspace: Workspace, comparison: PairedComparison, job: Run) -> None:
    found = Comparisons(workspace).outcome(job)
    judged = found.wins + found.losses + found.ties
    if found.rate is None:
        st.info(f"Only {judged} pairs were judged in both orders, which is too few for a win rate.")
    else:
        rate, low, high = found.rate
        name = text.plain(comparison.candidate.name)
        st.metric(f"Win rate of {name}", f"{rate:.0%}", help="A tie is half a win. 50% is even.")
        st.markdown(
            f"Likely range {low:.0%} to {high:.0%}. It won {found.wins:,}, lost {found.losses:,} "
            f"and tied {found.ties:,}. The order changed the choice in "
            f"{found.order_mattered / judged:.0%} of pairs."
        )
    failed = f"The judge failed on {found.failed:,} pairs." if found.failed else ""
    cost = costs.total(job, workspace.results.usage(job))
    text.facts(job.checks[0].metric.description, failed, cost)
    if found.lost:
        with st.expander("Where it lost"):
            for row in found.lost[:LOSSES_SHOWN]:
                st.markdown(f"**{text.plain(row.sample.query[:500])}**")
                for column, (side, answer) in zip(
                    st.columns(2), row.sample.extra.items(), strict=True
                ):
                    column.text(f"{side.capitalize()}: {answer}")
                text.facts(f"With the baseline first: {row.scores['baseline_first'].rationale}")


PERIODS: dict[str, trends.Period] = {"Days": "day", "Weeks": "week", "Months": "month"}


def trend(workspace: Workspace, runs: list[Run], shown: list[Run]) -> None:
    """Draw the trend that the first of the `shown` runs is part of."""
    found, groups = trends.Trends(workspace), _trend_groups(workspace, runs, shown)
    key = "-".join(run.id for run in shown)
    with st.container(horizontal=True):
        titles = {name: name for name in groups}
        name = choices.one("Runs", titles, f"trend-{key}", next(iter(groups)), width=400)
        if not (its := groups.get(name or "")):
            return
        metrics = [x.metric for run in its for x in run.checks if x.metric.can_pass]
        dated = found.is_dated(its[0])
        if all(is_quick(run) for run in its if run.status == "completed"):
            metrics.insert(0 if dated else len(metrics), PROBLEMS)
        metric = _choose_metric(metrics, "trend")
        axes = {name: name for name in ("Runs", *PERIODS)}
        first = "Runs" if its[1:] else "Days"
        over = choices.one("Over", axes, f"over-{key}", first, width=160) if dated else "Runs"
    if not (metric and over):
        return
    if over == "Runs":
        points = found.over_runs(its, metric)
    else:
        points = found.over_dates(its, metric, PERIODS[over])
    if len(points) < 2:
        st.info("A trend needs two points. Choose other runs or a shorter period.")
        return
    st.markdown(text.plain(trends.sentence(points)), help=trends.METHOD)
    charts.trend(metric, points, f"{over}, oldest first")
    if found.mixes_judges(its, metric):
        effect = "Those steps are not tested" if over == "Runs" else "Those are left out"
        st.warning(f"Some runs were judged in another way, which alone moves scores. {effect}.")


def _trend_groups(workspace: Workspace, runs: list[Run], shown: list[Run]) -> dict[str, list[Run]]:
    """Offer the runs of each tag and dataset. Uploads of one name are versions of one file."""
    names = {key: workspace.datasets.get(key).name for key in {run.dataset_id for run in runs}}
    groups: dict[str, list[Run]] = defaultdict(list)
    for run in sorted(runs, key=lambda run: run.id != shown[0].id):
        for group in (*(f"Tag: {tag}" for tag in run.tags), f"Dataset: {names[run.dataset_id]}"):
            groups[group].append(run)
    several = {name: its for name, its in groups.items() if its[1:]}
    own = {name: its for name, its in several.items() if its[0].id == shown[0].id}
    series = trends.Trends(workspace).series(runs, shown[0])
    if series[1:]:
        own["This run and the earlier ones that it repeats"] = series
    return own | {"The runs being compared" if shown[1:] else "This run": shown} | several
