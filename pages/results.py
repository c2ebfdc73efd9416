from functools import partial

import streamlit as st

from pages._parts import results as parts
from pages._shared import forms, layout, links, run_controls, run_view, sign_in, text, trend
from ragjudge_core.features import run_settings
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.features.projects.trend import Trend
from ragjudge_core.features.regressions.checks import Checks
from ragjudge_core.features.regressions.editing import is_regression_set
from ragjudge_core.features.topics.advice import Advice
from ragjudge_core.features.topics.topics import Topics

workspace = sign_in.workspace()
run = run_view.required_run(workspace)


with run_controls.heading(run):
    with st.popover("Download", icon=":material/download:"):
        if run.status == "completed":
            write, name = partial(ResultFiles(workspace).report, run), f"ragjudge-{run.id}.html"
            hint = "One page to send or print, with three example rows. The others have every row."
            layout.download("Report", write, name, help=hint, width="stretch")
        run_view.downloads(workspace, run)
        if run.repeatable:
            settings, name = partial(run_settings.as_file, run), "ragjudge-settings.json"
            hint = "To repeat this run from the command line: `ragjudge run --settings FILE`."
            layout.download("Settings", settings, name, help=hint, width="stretch")
    can_compare = run.status == "completed" and workspace.runs.count() > 1
    can_mark = sign_in.may("editor") and any(metric.scale == "numeric" for metric in run.metrics)
    rare: forms.Actions = {
        "Compare": can_compare and partial(links.go, "compare", run=run.id),
        "Pass marks": can_mark and partial(parts.pass_marks, workspace, run),
    }
    run_controls.buttons(workspace, run, rare)
run_controls.facts(workspace, run)
if run.description:
    st.text(run.description)
if (cases := Checks(workspace).checked_by(run)) and is_regression_set(cases):
    links.to("dataset", f"See which cases of {text.plain(cases.name)} are fixed", id=cases.series)
Topics(workspace).start_unasked(run)
if run.done:
    parts.headline(workspace, run)
if run.system and not run.active:
    parts.system_answers(workspace, run, run.system)
if run.active or not run.done:
    run_controls.live_progress(workspace, run, partial(parts.cards, workspace))
    parts.judge_note(run)
    st.stop()

diagnosis, advice = workspace.results.diagnosis(run), Advice(workspace, run)
run_view.failures(workspace, run)
run_controls.live_progress(workspace, run)
if diagnosis.groups or not Topics(workspace).obstacle(run):
    parts.problems(workspace, run, advice)
parts.cards(workspace, run)
parts.judge_note(run, diagnosis.multilingual)
parts.people_found(workspace, run)
columns = workspace.results.group_columns(run)
paid = any(each.calls or each.cached for each in workspace.results.usage(run).values())
is_dated = "time" in workspace.datasets.get(run.dataset_id).supplied and not run.is_traffic
sections = {
    "What to fix": diagnosis.groups and partial(parts.what_to_write, run, advice),
    "Tools": diagnosis.has_calls and partial(parts.tools, workspace, run),
    "Spread of scores": partial(parts.spread, workspace, run),
    "Trend": is_dated and partial(trend.show, partial(Trend.of_runs, workspace, [run])),
    "By group": columns and partial(parts.by_group, workspace, run, columns),
    "Cost": paid and partial(parts.spent, workspace, run),
}
layout.tabs({title: draw for title, draw in sections.items() if draw})
