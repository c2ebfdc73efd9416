import streamlit as st

from pages._shared import links, sign_in, text
from pages._shared.studio import form, start, trial
from ragjudge_core.errors import Invalid

workspace = sign_in.workspace()
editing = "edit" in st.query_params

st.title("Edit metric" if editing else "Build a metric", anchor=False)
editor, beside = st.columns([4, 3], gap="large")

with editor:
    if (first := start.choose(workspace)) is None:
        st.stop()
    draft, places = form.edit(first, workspace.metrics.columns(), renamable=not editing)
    problems = workspace.metrics.problems(draft)
    sound = problems.keys() <= {"name"}
    if st.button("Save metric", type="primary"):
        try:
            saved = workspace.metrics.save(draft, new=not editing)
            st.session_state.pop("tries", None)
            links.go("metrics", open=saved.name)
        except Invalid as error:
            problems = error.problems
    elif not draft.name:
        del problems["name"]
    if editing:
        st.caption("Saving makes a new version. Earlier runs keep the one they used.")
    for field, message in problems.items():
        places[field].error(text.plain(message))

with beside:
    trial.show(workspace, draft, sound=sound)
