from functools import partial

import streamlit as st

from pages._parts import new_run as parts
from pages._shared import (
    choices,
    forms,
    layout,
    links,
    pickers,
    run_controls,
    sign_in,
    starting,
    text,
)
from ragjudge_core.features.compare.together import Together
from ragjudge_core.metrics import catalogue
from ragjudge_core.records import DEFAULT_METRICS, RunOptions, System
from ragjudge_core.workspace.datasets import missing_fields_advice
from ragjudge_core.workspace.runs import judge_obstacle, make_check
from ragjudge_core.workspace.splitting import pooled_in

TRIAL_ROWS = 20
workspace = sign_in.workspace()
workspace.person.require("editor")
layout.heading("New run")

if not (datasets := workspace.datasets.all()):
    st.info("A run needs a dataset, and there is none yet.")
    links.to("datasets", "Upload a dataset")
    st.stop()

asked = st.query_params.get_all("metric")
form = forms.Form("-".join(["new-run", *asked]))
last = form.first("last", workspace.runs.latest_own())
judges = workspace.connections.judges()
earlier = sorted(last.checks, key=lambda check: not check.metric.built_in) if last else []
# The first is the judge of the built-in metrics. Any other was that of the person's own.
used = [pickers.judge_id(x.judge) for x in earlier if x.judge.is_a_model]
linked = [metric for metric in workspace.metrics.all() if metric.name in asked]
# A link to a metric that needs an LLM starts on one.
able = [x for x in judges if not any(judge_obstacle(make_check(m, x)) for m in linked)] or judges
first_judge = next((x for x in able if pickers.judge_id(x) in used[:1]), able[0])

setup, summary = st.columns([7, 3], gap="large")
left, right = setup.columns(2)
with left:
    dataset = pickers.dataset("Dataset", datasets, form.key("dataset"), param="dataset")
    also = parts.other_datasets(datasets, dataset, form.key("also"))
    source = pickers.system(workspace.systems.all(), form.key("system"))
with right:
    judge = pickers.judge("Judge", judges, form.key("judge"), pickers.judge_id(first_judge))
    if judge and judge.kind == "embedded":
        st.caption(run_controls.EMBEDDED_NOTE)
    if len(judges) == 1:
        pickers.offer_connection(workspace)
if not (dataset and source and judge):
    st.stop()
system = source if isinstance(source, System) else None
judged = system.answering(dataset) if system else dataset
every = [dataset, *also]
with left:
    for pooled in filter(None, map(pooled_in, [] if system else every)):
        st.warning(text.plain(f"{pooled} For a run of each, upload the file again."))
    if advice := missing_fields_advice(judged.supplied):
        st.caption(advice)
    if not judged.supplied.keys() & {"answer", "contexts", "context_ids"}:
        links.to("system", "Add a system that answers")
with setup:
    st.header("Metrics", anchor=False)
    if last and not asked:
        text.facts(f"The judge and the metrics start as in your latest run, “{last.name}”.")
    ticks = st.container()

with summary, st.container(border=True):
    usual_name = workspace.runs.unused_name(system.name if system else dataset.name)
    hint = "Each dataset's own" if also else usual_name
    name = st.text_input("Name", placeholder=hint, **form.kept("name"))
    description = st.text_input(
        "Description", placeholder="What changed since the last run?", **form.kept("description")
    )
    tags = st.text_input("Tags", placeholder="Separated by commas", **form.kept("tags"))
    with st.expander("Advanced"):
        if not asked and form.key("custom-judge-ids") not in st.session_state:
            others = {pickers.judge_id(x) for x in judges[1:] if x != first_judge}
            choices.choose(form.key("custom-judge"), *others.intersection(used[-1:]))
        custom_judge = pickers.judge(
            "Judge of your own metrics",
            judges[1:],
            form.key("custom-judge"),
            None,
            placeholder="The same judge",
        )
        if not custom_judge and choices.is_chosen(form.key("custom-judge")):
            form.refuse("The judge of your own metrics is gone. Choose another under Advanced.")
        language = pickers.language(**form.kept("language"))
        last_k = next((x.metric.k for x in earlier if x.metric.k), None)
        k = form.whole_number("Ranking metrics count the top", last_k, placeholder="All passages")
        at_once = form.whole_number("Calls at once", most=512, placeholder="Automatic")
        options = RunOptions(concurrency=at_once, cache=starting.reuse(form))

    chosen = [each.writing_in(language) for each in (judge, custom_judge) if each]
    groups = {
        group: [make_check(metric, *chosen) for metric in metrics]
        for group, metrics in workspace.metrics.grouped().items()
    }
    with ticks:
        usual = [each.metric.name.partition("@")[0] for each in earlier] or list(DEFAULT_METRICS)
        if "reference" in judged.supplied:
            usual.append("correctness")
        if "reference_context_ids" in judged.supplied:
            usual.append("recall")
        checks = parts.metric_ticks(form, groups, judged, asked or usual)
    for number, each in enumerate(checks):
        if k and catalogue.takes_k(each.metric):
            checks[number] = each.replace(metric=catalogue.at_k(each.metric, k))

    if estimate := checks and Together(workspace).estimate(every, checks, options, system):
        starting.estimate(estimate)
    paid = (system and system.connection) or any(each.judge.connection for each in checks)
    budget = starting.budget(form) if paid else None
    if also:
        each_own = " The budget is for each run." if paid else ""
        st.caption(f"The estimate is for all {len(every)} runs.{each_own}")
    if estimate and budget is not None and budget * len(every) < estimate.cost[0]:
        st.warning("That is below the estimate, so the run will probably pause part of the way.")
    start = partial(
        Together(workspace).start,
        name.strip() or ("" if also else usual_name),
        every,
        checks,
        description=description,
        tags=tags.split(","),
        options=options,
        budget=budget,
        system=system,
    )
    label = f"Start {len(every)} runs" if also else "Start run"
    form.submit(label, start, parts.open_runs, type="primary", width="stretch")
    if dataset.size > TRIAL_ROWS and not also:
        trial = partial(start, trial=TRIAL_ROWS)
        form.submit(f"Trial on {TRIAL_ROWS} random rows", trial, parts.open_runs, width="stretch")
    st.caption("The run goes on in the background, even if you close this tab.")
