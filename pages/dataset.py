from functools import partial

import streamlit as st

from pages._parts import dataset as parts
from pages._shared import choices, forms, layout, links, sign_in, text
from ragjudge_core.datasets.writing import formats
from ragjudge_core.features.regressions.checks import Checks
from ragjudge_core.features.regressions.editing import Editing
from ragjudge_core.features.regressions.keeping import is_regression_set
from ragjudge_core.results import wording

workspace = sign_in.workspace()
editing = Editing(workspace)
if not (versions := editing.versions(st.query_params.get("id", ""))):
    layout.heading("Dataset")
    st.info("There is no such dataset. If it was deleted, an editor can restore it from the trash.")
    links.to("datasets", "See the datasets")
    st.stop()

latest = dataset = versions[0]
with layout.heading(text.plain(latest.name)):
    if earlier := {str(each.version): each for each in versions[1:]}:
        chosen = choices.one(
            "Version",
            {n: f"Version {n}, {text.when(each.created)}" for n, each in earlier.items()},
            f"version-{latest.series}",
            param="version",
            clears=["row"],
            placeholder=f"Version {latest.version}, the latest",
            label_visibility="collapsed",
            width=260,
        )
        dataset = earlier.get(chosen or "", latest)
    downloads = st.popover("Download", icon=":material/download:")
    if dataset != latest:

        def restored(_: object) -> None:
            links.keep(version=None)
            forms.done(f"The rows of version {dataset.version} are now the latest.")(None)

        forms.once(workspace, "Restore this version", partial(editing.restore, dataset), restored)
    elif not is_regression_set(dataset) and forms.button(workspace, "Evaluate", type="primary"):
        links.go("new_run", dataset=dataset.id)
text.facts(
    wording.counted(dataset.size, "row"),
    f"version {dataset.version}",
    text.when(dataset.created),
    dataset.creator and f"by {dataset.creator}",
)

standings, run = None, None
if dataset == latest and is_regression_set(dataset):
    runs = Checks(workspace).runs(dataset)
    run = next((each for each in runs if each.status == "completed"), None)
    standings = Checks(workspace).standings(dataset)
    parts.checking(workspace, dataset, standings, runs, run)

positions = parts.cases(workspace, dataset, standings, run, editable=dataset == latest)
some = positions if len(positions) < dataset.size else None
if some is not None:
    downloads.caption(f"The {wording.counted(len(some), 'row')} in the list.")
for name, format in formats().items():
    downloads.download_button(
        format.title,
        partial(workspace.datasets.export, dataset, name, some),
        f"{dataset.name}.{format.extension}",
        on_click="ignore",
        width="stretch",
        disabled=not positions,
    )
