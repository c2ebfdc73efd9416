from collections.abc import Callable
from functools import partial

import streamlit as st

from pages._parts import compare as parts
from pages._shared import choices, forms, layout, links, pickers, sign_in, text, trend
from ragjudge_core.features.compare.baselines import Baselines
from ragjudge_core.features.compare.comparisons import Comparisons
from ragjudge_core.features.compare.paired import PairedComparison
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.features.projects.trend import Trend

MAX_CANDIDATES = 9
workspace = sign_in.workspace()
comparisons = Comparisons(workspace)
heading = layout.heading("Compare")

linked = [*st.query_params.get_all("baseline")[:1], *st.query_params.get_all("run")]
runs = workspace.runs.recent_with(linked)
if len(runs) < 2:
    st.info("A comparison needs two runs: two versions, two systems or two weeks of logs.")
    links.to("home", "Go to Home")
    st.stop()

left, middle, right = st.columns([3, 4, 2])
with middle:
    newest = next(run.id for run in runs if run.id != st.query_params.get("baseline"))
    chosen = pickers.runs(
        "Candidates", runs, "candidates", [newest], param="run", max_selections=MAX_CANDIDATES
    )
    for run in (run for run in chosen if run.description):
        text.facts(f"{run.name}: {run.description}" if chosen[1:] else run.description)
    if len(st.query_params.get_all("run")) > MAX_CANDIDATES:
        st.warning(f"Only the first {MAX_CANDIDATES} candidates fit. `ragjudge rank` takes more.")
with left:
    if chosen and "baseline" not in st.query_params:
        usual = Baselines(workspace).usual(chosen[0], runs)
        links.keep(baseline=usual and usual.id)
    first = st.query_params.get("baseline")
    baseline = pickers.run("Baseline", runs, "baseline", first, param="baseline")
    if baseline and baseline.description:
        text.facts(baseline.description)
with right:
    margin = forms.Form("compare").number(
        "Margin",
        links.number("margin"),
        0.01,
        0.5,
        placeholder="None",
        help="The largest loss, on the scale of 0 to 1, that you would still call no worse.",
    )
    links.keep(margin=margin)
if chosen and not first:
    st.info(
        "No other run with these metrics has the same questions, or is plainly the same product's "
        "earlier traffic. Choose a baseline to compare with."
    )
if not baseline:
    st.stop()
if not (candidates := [run for run in chosen if run.id != baseline.id]):
    st.info("Choose a candidate other than the baseline.")
    st.stop()
parts.wait_until_ready(workspace, baseline, candidates)

candidate, others = candidates[0], []
if candidates[1:]:
    ranked = parts.ranking(workspace, [baseline, *candidates])
    label = f"Look closer, against {text.plain(baseline.name)}"
    key = "-".join(["closer", *(run.id for run in candidates)])
    if st.query_params.get("closer") not in {run.id for run in candidates}:
        links.keep(closer=None)
    candidate = (
        pickers.run(label, candidates, key, candidate.id, param="closer", width=450) or candidate
    )
    others = [run for run in candidates if ranked and run != candidate]

comparison = None
with text.errors_shown():
    comparison = comparisons.of(baseline, candidate, margin)
if not comparison:
    st.stop()

answer = st.container()
if comparisons.could_go_either_way(baseline, candidate):
    ways = {
        "paired": "Only the questions that both runs have",
        "unpaired": "All rows, even if the questions differ",
    }
    unset = ways["paired" if comparison.is_paired else "unpaired"]
    if way := choices.one("Rows compared", ways, "way", param="way", placeholder=unset, width=450):
        compare = comparisons.paired if way == "paired" else comparisons.unpaired
        comparison = compare(baseline, candidate, margin)
with answer:
    parts.verdicts(workspace, comparison)

report = partial(ResultFiles(workspace).report, unpaired=not comparison.is_paired, others=others)
with heading:
    layout.download(
        "Report",
        partial(report, candidate, baseline, margin),
        f"ragjudge-{candidate.id}-against-{baseline.id}.html",
        help="One HTML file on these runs, to send or print.",
        icon=":material/download:",
    )

by_topic: dict[str, Callable[[], object]] = {
    "Topics": partial(parts.by_topic, workspace, comparison)
}
by_group = {"Where it differs": partial(parts.breakdown, workspace, comparison)}
sections = by_topic | by_group
if isinstance(comparison, PairedComparison):
    sections = by_group | by_topic
    sections["Rows that got worse"] = partial(parts.worse_rows, workspace, comparison)
    sections["Head to head"] = partial(parts.head_to_head, workspace, comparison)
dated = [
    x for x in (candidate, baseline) if "time" in workspace.datasets.get(x.dataset_id).supplied
]
if len(dated) == 2 and not comparison.is_paired:
    sections["Trend"] = partial(trend.show, partial(Trend.of_runs, workspace, dated))
layout.tabs(sections)
