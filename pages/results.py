from functools import partial

import streamlit as st

from pages._parts import results as parts
from pages._shared import layout, links, run_controls, run_view, sign_in, text
from ragjudge_core.features import run_settings
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.features.regressions.checks import Checks
from ragjudge_core.features.regressions.editing import is_regression_set
from ragjudge_core.features.review.notes import Opinions
from ragjudge_core.features.topics.topics import Topics
from ragjudge_core.records import Metric
from ragjudge_core.results.diagnosis import is_quick

workspace = sign_in.workspace()
run = run_view.required_run(workspace)


def with_pass_mark(metric: Metric) -> Metric:
    if metric.scale != "numeric":
        return metric
    param, first = f"pass-{metric.name}", float(run_view.with_linked_mark(metric).threshold)
    mark = st.slider(text.plain(metric.title), 0.0, 1.0, first, 0.05, key=f"{param}-{run.id}")
    links.keep(**{param: None if mark == metric.threshold else mark})
    return metric.replace(threshold=mark)


with run_controls.heading(run):
    downloads = st.popover("Download", icon=":material/download:")
    with st.popover("Pass marks", disabled=all(c.metric.scale != "numeric" for c in run.checks)):
        metrics = [with_pass_mark(check.metric) for check in run.checks]
    with downloads:
        layout.download(
            "Report",
            partial(ResultFiles(workspace).report, run, metrics=metrics),
            f"ragjudge-{run.id}.html",
            help="One HTML file to send or print, with three example rows. The other downloads "
            "have every row.",
            disabled=run.status != "completed",
            width="stretch",
        )
        run_view.downloads(workspace, run, metrics)
        if run.repeatable:
            write, name = partial(run_settings.as_file, run), "ragjudge-settings.json"
            hint = "To repeat this run from the command line: `ragjudge run --settings FILE`."
            layout.download("Settings", write, name, help=hint, width="stretch")
    if run.status == "completed" and workspace.runs.count() > 1 and st.button("Compare"):
        links.go("compare", run=run.id)
    run_controls.buttons(workspace, run)
run_controls.facts(workspace, run)
if run.description:
    st.text(run.description)
if (cases := Checks(workspace).checked_by(run)) and is_regression_set(cases):
    links.to("dataset", f"See which cases of {text.plain(cases.name)} are fixed", id=cases.series)
Topics(workspace).start_unasked(run)
quick = is_quick(run)
if run.done:
    with st.container(border=True):
        said, offer = st.columns([5, 1], vertical_alignment="center")
        lines, wanted = ["Each row has its scores, with the judge's reasons."], {}
        if quick:
            diagnosis = workspace.results.diagnosis(run, metrics)
            lines = [diagnosis.headline, *diagnosis.declining]
            if match := Opinions(workspace).on_problems(run, metrics):
                lines.append(match.sentence)
            wanted = {"problem": "any"} if diagnosis.problems else {}
        first, *others = map(text.plain, lines)
        said.markdown(f"**{first}**  \n{' '.join(others)}")
        if offer.button("Read the rows", type="primary", width="stretch"):
            links.go("rows", **run_view.address(run), **wanted)
        if quick:
            with layout.row():
                run_view.since_previous(workspace, run)
if run.system and not run.active:
    parts.system_answers(workspace, run, run.system)
run_controls.live_progress(workspace, run, partial(parts.cards, workspace, metrics))
if any(check.judge.kind == "embedded" for check in run.checks):
    st.caption(
        "Scored by the embedded judge, which points to rows worth reading. It makes mistakes."
    )
if any(check.judge.is_outdated for check in run.checks):
    st.caption(
        "An older method of the embedded judge scored this run. Run it again to use the current "
        "one."
    )
if not run.active and (multilingual := workspace.results.multilingual_rows(run)):
    st.caption(
        f"Rows with text in another language, scored by the multilingual models: {multilingual:,}."
    )
if run.active or not run.done:
    st.stop()

parts.people_found(workspace, run)
columns = workspace.results.group_columns(run)
paid = any(each.calls or each.cached for each in workspace.results.usage(run).values())
sections = {
    "What to fix": partial(parts.what_to_fix, workspace, run, metrics, at_once=quick),
    "Spread of scores": partial(parts.spread, workspace, run, metrics),
    "By group": columns and partial(parts.by_group, workspace, run, metrics, columns),
    "Cost": paid and partial(parts.spent, workspace, run),
}
layout.tabs({title: draw for title, draw in sections.items() if draw})
