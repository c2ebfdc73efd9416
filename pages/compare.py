from collections.abc import Callable
from functools import partial

import streamlit as st

from pages._parts import compare as parts
from pages._parts import head_to_head
from pages._shared import choices, forms, layout, links, pickers, sign_in, text, trend
from ragjudge_core.features.compare.baselines import Baselines
from ragjudge_core.features.compare.comparisons import Comparisons
from ragjudge_core.features.compare.paired import PairedComparison
from ragjudge_core.features.compare.ranking import METHOD, Ranking, Rankings
from ragjudge_core.features.compare.variants import MAX_RUNS, differences
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.features.jobs import Jobs
from ragjudge_core.features.projects.trend import Trend
from ragjudge_core.records import Run

MAX_CANDIDATES = MAX_RUNS - 1
workspace = sign_in.workspace()
comparisons = Comparisons(workspace)
heading = layout.heading("Compare")

linked = [*st.query_params.get_all("baseline")[:1], *st.query_params.get_all("run")]
runs = workspace.runs.recent_with(linked)
if len(runs) < 2:
    st.info("A comparison needs two runs: two versions, two systems or two weeks of logs.")
    links.to("home", "Go to Home")
    st.stop()

if not linked and (pair := Baselines(workspace).latest_pair(runs)):
    links.keep(baseline=pair[0].id, run=pair[1].id)
left, right = st.columns(2)
with right:
    options = {"max_selections": MAX_CANDIDATES, "wrap": False}
    chosen = pickers.runs("Candidates", runs, "candidates", [], param="run", **options)
    if len(chosen) == 1 and chosen[0].description:
        text.facts(chosen[0].description)
    if len(st.query_params.get_all("run")) > MAX_CANDIDATES:
        st.warning(f"Only the first {MAX_CANDIDATES} candidates fit. `ragjudge rank` takes more.")
with left:
    if chosen and "baseline" not in st.query_params:
        usual = Baselines(workspace).usual(chosen[0], runs)
        links.keep(baseline=usual and usual.id)
    first = st.query_params.get("baseline")
    baseline = pickers.run("Baseline", runs, "baseline", first, param="baseline")
    if baseline and baseline.description and not chosen[1:]:
        text.facts(baseline.description)
if not first:
    st.info(
        "No other run with these metrics has the same questions, or is plainly the same product's "
        "earlier traffic. Choose a baseline to compare with."
        if chosen
        else "Choose the runs to compare."
    )
if not baseline:
    st.stop()
if not (candidates := [run for run in chosen if run.id != baseline.id]):
    st.info("Choose a candidate other than the baseline.")
    st.stop()
parts.wait_until_ready(workspace, baseline, candidates)

every = [baseline, *candidates]
main_action = heading.container(width="content")
with heading.popover("Margin" if "margin" in st.query_params else "More", key="compare-more"):
    margin = forms.Form("compare").number(
        "Margin: the largest loss, from 0 to 1, that you would still call no worse",
        links.number("margin"),
        0.01,
        0.5,
        placeholder="None",
    )
    links.keep(margin=margin)


def offer_report(ours: Run, theirs: Run, others: list[Run], *, unpaired: bool = False) -> None:
    report = partial(ResultFiles(workspace).report, unpaired=unpaired, others=others)
    with main_action:
        layout.download(
            "Report",
            partial(report, theirs, ours, margin),
            f"ragjudge-{theirs.id}-against-{ours.id}.html",
            help="One HTML file on these runs, to send or print.",
            icon=":material/download:",
            type="primary",
        )


def two_runs(ours: Run, theirs: Run, others: list[Run]) -> None:
    comparison = comparisons.of(ours, theirs, margin)
    answer = st.container()
    if comparisons.could_go_either_way(ours, theirs):
        ways = {
            "paired": "Only the questions that both runs have",
            "unpaired": "All rows, even if the questions differ",
        }
        unset = ways["paired" if comparison.is_paired else "unpaired"]
        way = choices.one("Rows compared", ways, "way", param="way", placeholder=unset, width=450)
        if way:
            compare = comparisons.paired if way == "paired" else comparisons.unpaired
            comparison = compare(ours, theirs, margin)
    with answer:
        parts.verdicts(workspace, comparison)
        if not others and differences([ours.system, theirs.system]):
            with text.errors_shown():
                parts.table(Rankings(workspace).of(comparison.runs))
    offer_report(ours, theirs, others, unpaired=not comparison.is_paired)

    by_topic = partial(parts.by_topic, workspace, comparison)
    sections: dict[str, Callable[[], object]] = {} if comparison.is_paired else {"Topics": by_topic}
    if columns := parts.group_columns(workspace, comparison):
        sections["Where it differs"] = partial(parts.breakdown, comparison, columns)
    if isinstance(comparison, PairedComparison):
        sections["Rows that got worse"] = partial(parts.worse_rows, workspace, comparison)
        if not others:
            sections["Side by side"] = partial(parts.side_by_side, workspace, comparison.runs, {})
        sections["Topics"] = by_topic
        if pickers.llms(workspace) or Jobs(workspace).about("head_to_head", ours, theirs):
            sections["Head to head"] = partial(head_to_head.show, workspace, comparison)
    dated = [x for x in (theirs, ours) if "time" in workspace.datasets.get(x.dataset_id).supplied]
    if len(dated) == 2 and not comparison.is_paired:
        sections["Trend"] = partial(trend.show, partial(Trend.of_runs, workspace, dated))
    layout.tabs(sections)


def two_of_many(ours: Run, *, is_ranked: bool) -> None:
    label = f"Look closer, against {text.plain(ours.name)}"
    key = "-".join(["closer", *(run.id for run in candidates)])
    if st.query_params.get("closer") not in {run.id for run in candidates}:
        links.keep(closer=None)
    if theirs := pickers.run(label, candidates, key, candidates[0].id, param="closer", width=450):
        two_runs(ours, theirs, [run for run in candidates if is_ranked and run != theirs])


def many_runs(ours: Run, ranking: Ranking) -> None:
    def side_by_side() -> None:
        offer_report(ours, candidates[0], candidates[1:])
        parts.side_by_side(workspace, ranking.runs, ranking.names)

    st.subheader(text.plain(ranking.conclusion), anchor=False, help=METHOD)
    parts.table(ranking)
    if sentences := ranking.sentences:
        st.markdown("  \n".join(map(text.plain, sentences)))
    closer = partial(two_of_many, ours, is_ranked=True)
    layout.tabs({"Side by side": side_by_side, "Two runs": closer}, param="view")


ranking = None
with text.errors_shown():
    ranking = Rankings(workspace).of(every) if candidates[1:] else None
with text.errors_shown():
    if ranking:
        many_runs(baseline, ranking)
    elif candidates[1:]:
        two_of_many(baseline, is_ranked=False)
    else:
        two_runs(baseline, candidates[0], [])
