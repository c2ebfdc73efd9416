"""The studio's left side: where a draft starts, its fields, and saving it."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages._shared import choices, conflicts, forms, links, text
from pages._shared.forms import Form
from ragjudge_core.metrics import variables
from ragjudge_core.records import Level, Metric, Rule, title_of
from ragjudge_core.workspace import Workspace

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


def choose_start(workspace: Workspace) -> tuple[Form, Metric] | None:
    """Give the form of a draft, and the metric that it first saw. Each start has its own draft."""
    metrics = workspace.metrics
    if name := st.query_params.get("edit", ""):
        return _draft(f"edit-{name}", lambda: metrics.get(name))
    usual, *others = metrics.starters()
    starts = {usual.title: usual, "scratch": SCRATCH, "rule": RULE} | links.studio_drafts()
    titles = {id: each.title for id, each in starts.items()} | {JSON: "Amazon Bedrock's JSON"}
    starts |= {each.title: each for each in others}
    titles |= {each.title: each.title for each in others}
    chosen = choices.one("Start from", titles, "studio-start", usual.title, param="start")
    if chosen != JSON:
        return _draft(chosen, lambda: starts[chosen]) if chosen else None
    if (read := _from_json(workspace)) is None:
        return None
    return _draft(hashlib.sha256(read.model_dump_json().encode()).hexdigest(), lambda: read)


def _draft(name: str, start: Callable[[], Metric]) -> tuple[Form, Metric]:
    form = Form(f"studio-{name}")
    return form, st.session_state.get(form.key("start")) or form.first("start", start())


def _from_json(workspace: Workspace) -> Metric | None:
    file = st.file_uploader("A custom metric's JSON file", max_upload_size=1)
    pasted = (
        "" if file else st.text_area("Or paste the JSON", key="pasted", persist_state="session")
    )
    with text.errors_shown():
        if file:
            read = workspace.metrics.from_json(file.getvalue(), file.name)
            st.session_state["uploaded-metric"] = read  # The upload goes when the page is left.
            return read
        if pasted.strip():
            return workspace.metrics.from_json(pasted.encode(), "The pasted text")
        return st.session_state.get("uploaded-metric")
    return None


Places = dict[str, DeltaGenerator]


def edit(
    form: Form, start: Metric, columns: list[str], *, renamable: bool
) -> tuple[Metric, Places]:
    left, right = st.columns([2, 3])
    name = left.text_input("Name", start.name, disabled=not renamable, **form.kept("name")).strip()
    description = right.text_input("What it tells", start.description, **form.kept("description"))
    name = name if renamable else start.name
    title = _title(name) if renamable else start.title
    draft = start.replace(name=name, title=title, description=description.strip())
    places = {"name": st.empty()}
    if start.rule:
        draft = draft.replace(rule=_rule(form, start.rule))
        return draft, places | {"rule": st.empty()}

    instructions = st.text_area(
        "Instructions for the judge", start.instructions, height="content", **form.kept("text")
    )
    places["instructions"] = st.empty()
    _variables(columns)
    draft = draft.replace(instructions=instructions, levels=_scale(form, start))
    places["levels"] = st.empty()
    with st.expander("Advanced"):
        return _advanced(form, draft, start), places


def _title(name: str) -> str:
    return name[:1].upper() + name[1:].replace("_", " ")


def _variables(columns: list[str]) -> None:
    listed = ", ".join(
        f"`{{{{{name}}}}}` the {variables.TITLES[field]}"
        for name, field in variables.FIELDS.items()
    )
    own = ", ".join(text.plain(f"{{{{{name}}}}}") for name in columns[:12])
    st.caption(f"Variables: {listed}; and your datasets' columns, such as {own}.")


def _advanced(form: Form, draft: Metric, start: Metric) -> Metric:
    if draft.scale == "numeric":
        lower = st.checkbox("Lower is better", not start.higher_is_better, **form.kept("lower"))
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


RULE_KINDS = {
    "contains": "Contains a phrase",
    "does_not_contain": "Does not contain a phrase",
    "regex": "Fits a regular expression",
    "length": "Has the right length",
    "json": "Is valid JSON",
}
UNITS = ["words", "characters", "sentences"]


def _rule(form: Form, start: Rule) -> Rule:
    index = list(RULE_KINDS).index(start.kind)
    kind = st.selectbox(
        "The answer passes if it", RULE_KINDS, index, RULE_KINDS.__getitem__, **form.kept("rule")
    )
    rule = Rule(kind=kind)
    if kind in ("contains", "does_not_contain"):
        lines = st.text_area(
            "Phrases, one a line", "\n".join(start.phrases), **form.kept("phrases")
        )
        rule = rule.replace(phrases=[line.strip() for line in lines.splitlines() if line.strip()])
    if kind == "contains":
        every = st.checkbox("It needs all of them", start.require_all, **form.kept("all"))
        rule = rule.replace(require_all=every)
    if kind == "regex":
        example = r"Order #\d{6}"
        pattern = st.text_input(
            "Pattern", start.pattern, placeholder=example, **form.kept("pattern")
        )
        absent = st.checkbox(
            "Pass only if it is not found", not start.must_match, **form.kept("absent")
        )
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
        exact = st.checkbox("Letter case matters", start.match_case, **form.kept("case"))
        rule = rule.replace(match_case=exact)
    return rule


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


@dataclass
class _Table:
    """Streamlit forgets a table's edits once it is out of sight, so they are kept here."""

    edited: pd.DataFrame
    shown: pd.DataFrame
    showings: int = 0


def _scale(form: Form, start: Metric) -> list[Level]:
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
    table = form.first(kind, _Table(frame, frame))
    if form.key(f"{kind}-{table.showings}") not in st.session_state:
        table.shown, table.showings = table.edited.reset_index(drop=True), table.showings + 1
    config = st.column_config
    table.edited = st.data_editor(
        table.shown,
        key=form.key(f"{kind}-{table.showings}"),
        num_rows="dynamic",
        hide_index=True,
        placeholder="",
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
    rows = [_filled(row) for row in table.edited.to_dict("records")]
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
        st.rerun()


def _saved(metric: Metric) -> None:
    forms.say(f"“{metric.title}” is saved, as version {metric.version}.")
    links.go("metrics", open=metric.name)
