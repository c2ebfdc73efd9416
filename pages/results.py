from functools import partial

import streamlit as st

from pages._parts import results as parts
from pages._shared import forms, layout, links, run_controls, run_view, sign_in, text, trend
from ragjudge_core.features import run_settings
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.features.projects.trend import Trend
from ragjudge_core.features.regressions.checks import Checks
from ragjudge_core.features.regressions.editing import is_regression_set
from ragjudge_core.features.topics.topics import Topics

workspace = sign_in.workspace()
run = run_view.required_run(workspace)


with run_controls.heading(run):
    with st.popover("Download", icon=":material/download:"):
        layout.download(
            "Report",
            partial(ResultFiles(workspace).report, run),
            f"ragjudge-{run.id}.html",
            help="One HTML file to send or print, with three example rows. The other downloads "
            "have every row.",
            disabled=run.status != "completed",
            width="stretch",
        )
        run_view.downloads(workspace, run)
        if run.repeatable:
            write, name = partial(run_settings.as_file, run), "ragjudge-settings.json"
            hint = "To repeat this run from the command line: `ragjudge run --settings FILE`."
            layout.download("Settings", write, name, help=hint, width="stretch")
    if any(metric.scale == "numeric" for metric in run.metrics) and forms.button("Pass marks"):
        parts.pass_marks(workspace, run)
    if run.status == "completed" and workspace.runs.count() > 1 and st.button("Compare"):
        links.go("compare", run=run.id)
    run_controls.buttons(workspace, run)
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
if not run.active:
    run_view.failures(workspace, run)
run_controls.live_progress(workspace, run, partial(parts.cards, workspace))
if any(check.judge.kind == "embedded" for check in run.checks):
    tuned = f" It is tuned to {run.tuning.marks:,} of your marks." if run.tuning else ""
    st.caption(
        "Scored by the embedded judge, which points to rows worth reading. It makes mistakes."
        + tuned
    )
if any(check.judge.is_outdated for check in run.checks):
    st.caption(
        "An older method of the embedded judge scored this run. Run it again to use the current "
        "one."
    )
if not run.active and (multilingual := workspace.results.diagnosis(run).multilingual):
    st.caption(
        f"Rows with text in another language, scored by the multilingual models: {multilingual:,}."
    )
if run.active or not run.done:
    st.stop()

parts.people_found(workspace, run)
columns = workspace.results.group_columns(run)
paid = any(each.calls or each.cached for each in workspace.results.usage(run).values())
has_calls = workspace.results.diagnosis(run).has_calls
is_dated = "time" in workspace.datasets.get(run.dataset_id).supplied and not run.is_traffic
sections = {
    "What to fix": partial(parts.what_to_fix, workspace, run),
    "Tools": has_calls and partial(parts.tools, workspace, run),
    "Spread of scores": partial(parts.spread, workspace, run),
    "Trend": is_dated and partial(trend.show, partial(Trend.of_runs, workspace, [run])),
    "By group": columns and partial(parts.by_group, workspace, run, columns),
    "Cost": paid and partial(parts.spent, workspace, run),
}
layout.tabs({title: draw for title, draw in sections.items() if draw})
