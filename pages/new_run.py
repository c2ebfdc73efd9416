from functools import partial

import streamlit as st

from pages._parts import new_run as parts
from pages._shared import choices, forms, layout, links, pickers, run_controls, sign_in, text
from ragjudge_core.features.compare.starting import Together
from ragjudge_core.features.regressions.editing import is_regression_set
from ragjudge_core.metrics import catalogue
from ragjudge_core.records import DEFAULT_METRICS, Dataset, Run, RunOptions, System
from ragjudge_core.records.datasets import are_bare_questions
from ragjudge_core.workspace.datasets import missing_fields_advice
from ragjudge_core.workspace.runs import judge_obstacle, make_check
from ragjudge_core.workspace.splitting import pooled_in

TRIAL_ROWS = 20
CALLED_FOR = {  # A dataset with the field starts with the metric ticked.
    "reference": "correctness",
    "reference_context_ids": "recall",
    "next_message": "objection",
    "expected_tool_calls": "tool_correctness",
}
LANGUAGES = ["English", "Japanese", "Korean", "Chinese", "French", "German", "Spanish"]
workspace = sign_in.workspace()


def other_datasets(datasets: list[Dataset], first: Dataset | None, key: str) -> list[Dataset]:
    """Offer the other systems' datasets, if this one was split from a file."""
    if not (first and first.part):
        return []
    column = first.part[0]
    offered = {
        each.series: each
        for each in datasets
        if each.part and each.part[0] == column and each != first
    }
    linked = st.query_params.get_all("also")
    if first.series in linked:
        choices.choose(key, *(id for id in linked if id != first.series), param="also")
    titles = {id: dataset.name for id, dataset in offered.items()}
    chosen = choices.several("Together with", titles, key, param="also", placeholder="No other")
    return [offered[id] for id in chosen]


def open_runs(runs: list[Run]) -> None:
    if len(runs) == 1:
        links.open_run(runs[0])
    links.compare(runs)


workspace.person.require("editor")
layout.heading("New run")

if not (datasets := workspace.datasets.all()):
    links.dead_end("A run needs a dataset, and there is none yet.", "datasets", "Upload a dataset")

asked = st.query_params.get_all("metric")
form = forms.Form("-".join(["new-run", workspace.store.project, *asked]))
last = form.first("last", workspace.runs.latest_own())
embedded, *llms = workspace.connections.judges()
judges = [embedded, *workspace.connections.tuned(), *llms]
earlier = sorted(last.checks, key=lambda check: not check.metric.built_in) if last else []
# The first is the judge of the built-in metrics. Any other was that of the person's own.
used = [pickers.judge_id(check.judge) for check in earlier if check.judge.is_a_model]
linked = [metric for metric in workspace.metrics.all() if metric.name in asked]
# A link to a metric that needs an LLM starts on one.
unable = [each for each in judges for metric in linked if judge_obstacle(make_check(metric, each))]
able = [each for each in judges if each not in unable] or judges
first_judge = next((each for each in able if pickers.judge_id(each) in used[:1]), able[0])

setup, summary = st.columns([7, 3], gap="large")
left, right = setup.columns(2)
with left:
    dataset = pickers.dataset("Dataset", datasets, form.key("dataset"), param="dataset")
    also = other_datasets(datasets, dataset, form.key("also"))
    source = pickers.system(workspace.systems.all(), form.key("system"))
with right:
    judge = pickers.judge(
        "Judge",
        judges,
        form.key("judge"),
        pickers.judge_id(first_judge),
        help=run_controls.EMBEDDED_NOTE,
    )
    if not llms:
        pickers.offer_connection(workspace)
if not (dataset and source and judge):
    st.stop()
system = source if isinstance(source, System) else None
if is_regression_set(dataset) and not system:
    setup.info("This regression set holds the old answers. Choose a system to answer it again.")
    with setup:
        links.to("dataset", "Or check a file of new answers", id=dataset.series)
    st.stop()
judged = system.answering(dataset) if system else dataset
every = [dataset, *also]
with left:
    for pooled in filter(None, map(pooled_in, [] if system else every)):
        st.warning(text.plain(f"{pooled} For a run of each, upload the file again."))
    if advice := missing_fields_advice(judged.supplied):
        st.caption(advice)
    if are_bare_questions(judged.supplied):
        links.to("system", "Add a system that answers")
with setup:
    systems = parts.systems_to_try(workspace, form, system) if system else [None]
    st.subheader("Metrics", anchor=False)
    if last and not asked:
        text.facts(f"The judge and the metrics start as in your latest run, “{last.name}”.")
    ticks = st.container()

count = len(every) * len(systems)
with summary, st.container(border=True):
    usual_name = workspace.runs.unused_name(system.name if system else dataset.name)
    name = form.text("Name", placeholder="Each dataset's own" if also else usual_name)
    costs, advanced = st.container(), st.expander("Advanced", type="compact")
with advanced:
    description = form.text("Description", placeholder="What changed since the last run?")
    tags = form.text("Tags", placeholder="Separated by commas")
    custom_judge, language = None, None
    key = form.key("custom-judge")
    if not asked and f"{key}-ids" not in st.session_state:
        others = {pickers.judge_id(each) for each in llms if each != first_judge}
        choices.choose(key, *others.intersection(used[-1:]))
    if choices.is_chosen(key) or (llms and not all(x.built_in for x in workspace.metrics.all())):
        label = "Judge of your own metrics"
        custom_judge = pickers.judge(label, llms, key, None, placeholder="The same judge")
        if not custom_judge and choices.is_chosen(key):
            form.refuse("The judge of your own metrics is gone. Choose another under Advanced.")
    if has_llm := bool(judge.connection or custom_judge):
        language = st.selectbox(
            "Language of the reasons",
            LANGUAGES,
            index=None,
            placeholder="As the judge likes",
            accept_new_options=True,
            help="You can type any language.",
            **form.kept("language"),
        )

chosen = [each.writing_in(language) for each in (judge, custom_judge) if each]
with ticks:
    usual = [each.metric.name.partition("@")[0] for each in earlier] or list(DEFAULT_METRICS)
    usual += [name for field, name in CALLED_FOR.items() if field in judged.supplied]
    offered = [make_check(metric, *chosen) for metric in workspace.metrics.all()]
    checks = parts.metrics(form, offered, judged, asked or usual)
with advanced:
    if any(catalogue.takes_k(each.metric) for each in checks):
        last_k = next((check.metric.k for check in earlier if check.metric.k), None)
        k = form.whole_number("Ranking metrics count the top", last_k, placeholder="All passages")
        for number, each in enumerate(checks):
            if k and catalogue.takes_k(each.metric):
                checks[number] = each.replace(metric=catalogue.at_k(each.metric, k))
    options = RunOptions(cache=run_controls.reuse(form) if has_llm else True)
    if has_llm or system:
        at_once = form.whole_number("Calls at once", most=512, placeholder="Automatic")
        options = options.replace(concurrency=at_once)

with costs:
    if estimate := checks and Together(workspace).estimate(every, checks, options, systems):
        run_controls.estimate(estimate)
    paid = run_controls.calls_llm(checks, system)
    budget = run_controls.budget(form) if paid else None
    if count > 1:
        st.caption(f"The estimate {'and the budget are' if paid else 'is'} for all {count} runs.")
    if estimate and budget is not None and budget < estimate.cost[0]:
        st.warning("That is below the estimate, so the run will probably pause part of the way.")
    start = partial(
        Together(workspace).start,
        name.strip() or ("" if also else system.name if system and count > 1 else usual_name),
        every,
        checks,
        systems,
        description=description,
        tags=tags.split(","),
        options=options,
        budget=budget,
    )
    label = f"Start {count} runs" if count > 1 else "Start run"
    form.submit(label, start, open_runs, type="primary", width="stretch")
    if dataset.size > TRIAL_ROWS and not also:
        trial = partial(start, trial=TRIAL_ROWS)
        label = f"Trial on {TRIAL_ROWS} random rows"
        form.submit(label, trial, open_runs, type="tertiary", width="stretch")
