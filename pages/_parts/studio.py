"""The parts of the metric studio: a draft's start, its fields, saving it, and trying it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages._shared import choices, conflicts, drafts, forms, links, pickers, row_detail, text
from ragjudge_core.features.demo import bundled_samples
from ragjudge_core.features.exchange import metric_files
from ragjudge_core.features.review.mode_metrics import ModeMetrics, Trial
from ragjudge_core.features.review.notes import Notes
from ragjudge_core.features.review.records import FailureMode
from ragjudge_core.metrics import variables
from ragjudge_core.records import CODE, Check, Judge, Level, Metric, Rule, Sample, Score, title_of
from ragjudge_core.results import wording
from ragjudge_core.workspace import Workspace
from ragjudge_core.workspace.metrics import TRIED_ROWS

BLANK = {
    "numeric": [
        Level(label="Poor", value=0),
        Level(label="Fair", value=1),
        Level(label="Good", value=2),
    ],
    "categorical": [Level(label="Pass", passing=True), Level(label="Fail")],
}
SCRATCH = Metric(
    name="",
    title="From scratch",
    instructions="Judge whether the answer ...\n\nQuestion: {{prompt}}\n\nAnswer: {{prediction}}",
    levels=BLANK["numeric"],
)
RULE = Metric(name="", title="A rule, with no judge", method="rule", rule=Rule(kind="contains"))
JSON = "json"
Places = dict[str, DeltaGenerator]
RULE_KINDS = {
    "contains": "Contains a phrase",
    "does_not_contain": "Does not contain a phrase",
    "regex": "Fits a regular expression",
    "length": "Has the right length",
    "json": "Is valid JSON",
}
UNITS = ["words", "characters", "sentences"]
SCALES = {"numeric": "Numbers", "categorical": "Categories", "none": "No scale"}
EXPLANATIONS = {
    "numeric": "The judge picks a label. Its number is rescaled to 0 to 1 and averaged.",
    "categorical": "The judge picks a label, and labels are counted. Tick those that pass, if any.",
    "none": "The judge's text is shown as it is. Nothing is counted or averaged.",
}
TYPES = {"value": "Float64", "label": "string", "definition": "string"}
TYPES |= {"passing": "boolean", "not_applicable": "boolean"}
NO_NUMBERS = "A Numbers scale needs a number for each level. Fill them in, or choose Categories."
NO_LEVELS = "The scale has no levels. Add two or more, or choose No scale."


def choose_start(workspace: Workspace) -> tuple[forms.Form, Metric] | None:
    """Give the form of a draft, and the metric that it first saw. Each start has its own draft."""
    metrics = workspace.metrics
    if name := st.query_params.get("edit", ""):
        return _draft(f"edit-{name}", lambda: metrics.get(name))
    usual, *others = metrics.starters()
    handed: dict[str, Metric] = st.session_state.setdefault("handed-drafts", {})
    if linked := drafts.linked("start"):
        handed[st.query_params["start"]] = linked
    starts = {usual.title: usual, "scratch": SCRATCH, "rule": RULE} | handed
    titles = {id: each.title for id, each in starts.items()} | {JSON: "Amazon Bedrock's JSON"}
    starts |= {each.title: each for each in others}
    titles |= {each.title: each.title for each in others}
    chosen = choices.one(
        "Start from", titles, "studio-start", usual.title, param="start", clears=["draft"]
    )
    if chosen == JSON:
        _from_json()
    return _draft(chosen, lambda: starts[chosen]) if chosen in starts else None


def _draft(name: str, start: Callable[[], Metric]) -> tuple[forms.Form, Metric]:
    form = forms.Form(f"studio-{name}")
    return form, st.session_state.get(form.key("start")) or form.first("start", start())


def _from_json() -> None:
    file = st.file_uploader("A custom metric's JSON file", max_upload_size=1)
    pasted = st.text_area("Or paste the JSON")
    with text.errors_shown():
        if file:
            links.open_in_studio(metric_files.from_json(file.getvalue(), file.name))
        if pasted.strip():
            links.open_in_studio(metric_files.from_json(pasted.encode(), "The pasted text"))


def edit(
    form: forms.Form, start: Metric, columns: list[str], *, renamable: bool
) -> tuple[Metric, Places]:
    left, right = st.columns([2, 3])
    name = left.text_input("Name", start.name, disabled=not renamable, **form.kept("name")).strip()
    description = right.text_input("What it tells", start.description, **form.kept("description"))
    name = name if renamable else start.name
    title = name[:1].upper() + name[1:].replace("_", " ") if renamable else start.title
    draft = start.replace(name=name, title=title, description=description.strip())
    places = {"name": st.empty()}
    if start.rule:
        draft = draft.replace(rule=_rule(form, start.rule))
        return draft, places | {"rule": st.empty()}

    instructions = form.area("Instructions for the judge", start.instructions, height="content")
    places["instructions"] = st.empty()
    _variables(columns)
    draft = draft.replace(instructions=instructions, levels=_scale(form, start))
    places["levels"] = st.empty()
    with st.expander("Advanced"):
        return _advanced(form, draft, start), places


def _variables(columns: list[str]) -> None:
    listed = ", ".join(
        f"`{{{{{name}}}}}` the {variables.TITLES[field]}"
        for name, field in variables.FIELDS.items()
    )
    own = ", ".join(text.plain(f"{{{{{name}}}}}") for name in columns[:12])
    with st.expander("Variables", type="compact"):
        st.caption(f"{listed}; and your datasets' columns, such as {own}.")


def _advanced(form: forms.Form, draft: Metric, start: Metric) -> Metric:
    if draft.scale == "numeric":
        lower = form.tick("Lower is better", not start.higher_is_better)
        mark = st.slider("Pass mark", 0.0, 1.0, float(start.threshold), 0.05, **form.kept("mark"))
        draft = draft.replace(higher_is_better=not lower, threshold=mark)
    else:
        draft = draft.replace(higher_is_better=True)
    read = [field for field in variables.fields_needed_by(draft.instructions) if field != "query"]
    optional = st.multiselect(
        "Also judge rows that lack",
        read,
        [field for field in start.optional if field in read],
        format_func=title_of,
        placeholder="Nothing: such rows are not applicable",
        **form.kept("optional"),
    )
    return draft.replace(optional=optional)


def _rule(form: forms.Form, start: Rule) -> Rule:
    kind = choices.one("The answer passes if it", RULE_KINDS, form.key("rule"), start.kind)
    rule = Rule.model_validate({"kind": kind})
    if kind in ("contains", "does_not_contain"):
        lines = form.area("Phrases, one a line", "\n".join(start.phrases))
        rule = rule.replace(phrases=[line.strip() for line in lines.splitlines() if line.strip()])
    if kind == "contains":
        every = form.tick("It needs all of them", start.require_all)
        rule = rule.replace(require_all=every)
    if kind == "regex":
        example = r"Order #\d{6}"
        pattern = form.text("Pattern", start.pattern, placeholder=example)
        absent = form.tick("Pass only if it is not found", not start.must_match)
        rule = rule.replace(pattern=pattern, must_match=not absent)
    if kind == "length":
        left, middle, right = st.columns(3)
        with left:
            least = form.whole_number("At least", start.least, least=0)
        with middle:
            most = form.whole_number("At most", start.most, least=0)
        unit = right.selectbox("Counted in", UNITS, UNITS.index(start.unit), **form.kept("unit"))
        rule = rule.replace(least=least, most=most, unit=unit)
    if kind not in ("length", "json"):
        exact = form.tick("Letter case matters", start.match_case)
        rule = rule.replace(match_case=exact)
    return rule


def _scale(form: forms.Form, start: Metric) -> list[Level]:
    kind = st.segmented_control(
        "Scale",
        SCALES,
        format_func=SCALES.__getitem__,
        default=start.scale,
        required=True,
        **form.kept("kind"),
    )
    st.caption(EXPLANATIONS[kind])
    if kind == "none":
        return []
    levels = start.levels if kind == start.scale else BLANK[kind]
    frame = pd.DataFrame([level.model_dump() for level in levels])[list(TYPES)].astype(TYPES)
    frame = frame.drop(columns="passing" if kind == "numeric" else "value")
    config = st.column_config
    edited = form.grid(
        kind,
        frame,
        num_rows="dynamic",
        row_height=70,
        column_config={
            "value": config.NumberColumn("Number", width=90),
            "label": config.TextColumn("Label", width=120),
            "definition": config.TextColumn("When to choose it", width=250),
            "passing": config.CheckboxColumn("Passes", width=85),
            "not_applicable": config.CheckboxColumn(
                "N/A", width=70, help="Rows given this level are left out of the result."
            ),
        },
    )
    rows = [_filled(row) for row in edited.to_dict("records")]
    levels = [Level.model_validate({"label": ""} | row) for row in rows if row]
    if not levels or (kind == "numeric" and all(level.value is None for level in levels)):
        problem = NO_NUMBERS if levels else NO_LEVELS
        st.error(problem)
        form.refuse(problem)
    return levels


def _filled(row: dict[Any, Any]) -> dict[str, Any]:
    cells = {name: cell.strip() if isinstance(cell, str) else cell for name, cell in row.items()}
    return {
        name: cell
        for name, cell in cells.items()
        if pd.notna(cell) and cell != "" and cell is not False
    }


def offer_saving(
    workspace: Workspace, form: forms.Form, draft: Metric, latest: Metric | None, *, changed: bool
) -> None:
    label = "Save metric"
    if latest and latest.version != draft.version:
        who = text.plain(latest.creator or "Someone")
        st.warning(f"{who} saved version {latest.version} while you were editing.")
        conflicts.differences(("theirs", "yours"), *map(conflicts.metric_fields, (latest, draft)))
        # A later save changes the label, and so a click on this button no longer counts.
        label = f"Save mine as version {latest.version + 1}"
        draft = draft.replace(version=latest.version)
    form.submit(
        label, partial(workspace.metrics.save, draft, new=not latest), _saved, type="primary"
    )
    if latest:
        st.caption("Saving makes a new version. Earlier runs keep the one they used.")
    if changed and st.button("Discard my changes", type="tertiary"):
        form.discard()
        drafts.forget("draft")
        st.rerun()


def _saved(metric: Metric) -> None:
    drafts.forget("draft")
    said = f"“{metric.title}” is saved, as version {metric.version}."
    forms.finish(said, "metrics", open=metric.name)


@dataclass
class Attempt:
    check: Check
    samples: list[Sample]
    scores: list[Score]


def trial(workspace: Workspace, form: forms.Form, draft: Metric, *, sound: bool) -> None:
    samples = _rows(workspace, draft)
    judge = CODE if draft.rule else _judge(workspace)
    check = Check(metric=draft, judge=judge or CODE)
    tries: list[Attempt] = form.first("tries", [])

    def attempt() -> None:
        tries[:] = [*tries[-1:], Attempt(check, samples, workspace.metrics.try_out(check, samples))]

    def show_verdicts(_: None) -> None:
        st.session_state.studio_tab = "Verdicts"
        st.rerun()

    if judge:
        forms.once(
            "Try it", attempt, show_verdicts, icon=":material/play_arrow:", disabled=not sound
        )
    modes = Notes(workspace).modes()
    offered = {"Prompt": not draft.rule, "Verdicts": judge, "Marked rows": judge and modes}
    titles = [title for title, applies in offered.items() if applies]
    first = "Marked rows" if "Marked rows" in titles and "mode" in st.query_params else None
    drawn = st.tabs(titles, default=first, key="studio_tab", on_change="rerun")
    tabs = dict(zip(titles, drawn, strict=True))
    if "Marked rows" in tabs and tabs["Marked rows"].open:
        with tabs["Marked rows"]:
            _marked_rows(workspace, form, check, modes, ready=sound)
    if tab := tabs.get("Prompt"):
        if sound:
            tab.caption(f"Exactly what the judge reads for row {samples[0].row}.")
            tab.code(workspace.metrics.prompt(check, samples[0]), language=None, wrap_lines=True)
        else:
            tab.caption("The prompt appears once the messages on the left are dealt with.")
    if not judge:
        return
    with tabs["Verdicts"]:
        if not tries:
            st.caption(f"“Try it” scores {TRIED_ROWS} rows at once, and stores nothing.")
        else:
            _verdicts(tries[-1], tries[0] if len(tries) > 1 else None, check)


def _rows(workspace: Workspace, draft: Metric) -> list[Sample]:
    left, right = st.columns([3, 1])
    with left:
        if datasets := workspace.datasets.all():
            dataset = pickers.dataset("Rows from", datasets, "trial-dataset") or st.stop()
        else:
            st.selectbox("Rows from", ["The bundled sample"])
    with right:
        number = forms.Form("studio-rows").whole_number("Start at row", placeholder="The first")
    if datasets:
        return workspace.metrics.rows_to_try(draft, dataset, number or 0)
    later = [sample for sample in bundled_samples() if sample.row >= (number or 0)]
    return later[:TRIED_ROWS] or bundled_samples()[-1:]


def _judge(workspace: Workspace) -> Judge | None:
    if judges := pickers.llms(workspace):
        return pickers.judge("Judge", judges, "trial-judge")
    st.caption("A rubric needs an LLM to judge it, and there is no connection yet.")
    pickers.offer_connection(workspace)
    return None


def _verdicts(last: Attempt, before: Attempt | None, current: Check) -> None:
    now = [wording.outcome(score) for score in last.scores]
    was = now
    if before and before.samples == last.samples:
        was = [wording.outcome(score) for score in before.scores]
        changed = sum(old != new for old, new in zip(was, now, strict=True))
        st.markdown(f"Since the last try, **{changed} of {len(now)} verdicts changed.**")
    if last.check != current:
        st.caption("These verdicts are from before your latest edit.")
    for sample, score, old, new in zip(last.samples, last.scores, was, now, strict=True):
        with st.container(border=True, gap="xsmall"):
            row_detail.verdict(last.check.metric.replace(title=f"Row {sample.row}"), sample, score)
            if old != new:
                st.markdown(f":orange-background[Changed from {text.plain(old)}]")
            text.facts(f"Question: {sample.query[:200]}")
            text.facts(f"Answer: {(sample.answer or '')[:400]}")


def _marked_rows(
    workspace: Workspace, form: forms.Form, check: Check, modes: list[FailureMode], *, ready: bool
) -> None:
    titles = {mode.id: mode.name for mode in modes}
    if not (chosen := choices.one("Failure mode", titles, "tried-mode", modes[0].id, param="mode")):
        return
    mode, trials = FailureMode(id=chosen, name=titles[chosen]), ModeMetrics(workspace)
    tried: dict[str, Trial] = form.first("marked", {})
    rows, _ = trials.rows_to_try(mode, check.metric)
    forms.once(
        "Try it on the marked rows",
        lambda: tried.update({chosen: trials.try_out(mode, check)}),
        lambda _: st.rerun(),
        disabled=not ready,
    )
    if not (trial := tried.get(chosen)):
        st.caption(f"It judges {wording.counted(len(rows), 'row')}, and stores nothing.")
        return
    st.markdown(f"**{trial.sentence}**")
    if trial.check != check:
        st.caption("This is from before your latest edit.")
    for marked, score in trial.mistakes:
        with st.container(border=True, gap="xsmall"):
            mistake = "Missed" if marked.bad else "Flagged"
            outcome = mistake if score.status == "scored" else wording.outcome(score)
            question = text.plain(marked.row.sample.query[:100])
            links.to_row(marked.run, marked.row, f"**{outcome}:** {question}")
            st.text(score.rationale)
