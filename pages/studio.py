import streamlit as st

from pages._shared import links, scale_editor, sign_in, text
from ragjudge_core.errors import Invalid
from ragjudge_core.records import Metric

SCRATCH = Metric(
    name="",
    title="From scratch",
    instructions="Judge whether the answer ...\n\nQuestion: {{prompt}}\n\nAnswer: {{prediction}}",
    levels=scale_editor.BLANK["numeric"],
)
workspace = sign_in.workspace()

editing = st.query_params.get("edit")
st.title("Edit metric" if editing else "Build a metric", anchor=False)
editor, preview = st.columns(2, gap="large")

with editor:
    if editing:
        start = workspace.metrics.get(editing)
    else:
        starts = [*workspace.metrics.starters(), SCRATCH]
        start = st.selectbox("Start from", starts, format_func=lambda metric: metric.title)
    key = f"{start.name}-{start.version}"
    name = st.text_input("Name", start.name, disabled=bool(editing), key=f"{key}-name").strip()
    places = {"name": st.container()}
    description = st.text_input("What it tells", start.description, key=f"{key}-description")
    instructions = st.text_area(
        "Instructions for the judge", start.instructions, height="content", key=f"{key}-text"
    )
    places["instructions"] = st.container()
    st.caption(
        "Variables: `{{prompt}}` the question, `{{prediction}}` the answer, `{{context}}` the "
        "passages, `{{ground_truth}}` the reference answer."
    )
    levels = scale_editor.edit(start, key)
    places["levels"] = st.container()
    draft = Metric(
        name=name, title=name, description=description, instructions=instructions, levels=levels
    )
    problems = workspace.metrics.problems(draft)
    if st.button("Save metric", type="primary"):
        try:
            workspace.metrics.save(draft, new=not editing)
            links.go("metrics")
        except Invalid as error:
            problems = error.problems
    elif not name:
        problems.pop("name")
    for field, message in problems.items():
        places[field].error(text.plain(message))

with preview:
    st.subheader("What the judge will read", anchor=False)
    if problems.keys() - {"name"}:
        st.info("The prompt appears here once the messages on the left are dealt with.")
    else:
        st.caption("For the first row of the bundled sample.")
        prompt = workspace.metrics.prompt(draft, workspace.datasets.example())
        st.code(prompt, language=None, wrap_lines=True)
