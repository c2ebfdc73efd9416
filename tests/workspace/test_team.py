import inspect
from unittest.mock import Mock

import pytest

from ragjudge_core.auth.api_tokens import ApiTokens
from ragjudge_core.errors import Conflict, Forbidden, Invalid, NotFound
from ragjudge_core.features.backups import Backups
from ragjudge_core.features.compare.baselines import Baselines
from ragjudge_core.features.compare.comparisons import Comparisons
from ragjudge_core.features.compare.ranking import Rankings
from ragjudge_core.features.compare.starting import Together
from ragjudge_core.features.documents.libraries import Libraries
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.features.jobs import Jobs
from ragjudge_core.features.privacy.earlier_rows import EarlierRows
from ragjudge_core.features.privacy.erasing import Erasing
from ragjudge_core.features.review.corrections import Corrections
from ragjudge_core.features.review.label_sheets import LabelSheets
from ragjudge_core.features.review.reviews import Reviews
from ragjudge_core.features.review.tuning import Tuner
from ragjudge_core.records import EMBEDDED, RunFilter, Service, System
from tests.support.full_store import FEATURES
from tests.support.product import evaluate, numbered_samples
from tests.support.team import DRAFT, as_

# A use case that is not named here has to refuse a viewer, so a new one cannot be left open.
READS = {
    **{noun: names for part in FEATURES for noun, names in part.READS.items()},
    Comparisons: "of paired unpaired could_go_either_way head_to_head outcome",
    Rankings: "of questions",
    Together: "estimate",
    Baselines: "previous usual latest_pair",
    "connections": "all judges tuned judge key_source saved loses_key priced",
    "datasets": "all get samples each_sample at",
    Jobs: "about estimate",
    Libraries: "all get caveat",
    "metrics": "all grouped get saved versions judges_of starters can_copy copy "
    "columns problems finish prompt rows_to_try",
    Reviews: "agreement chosen labels sample",
    Tuner: "marked_rows trial",
    LabelSheets: "",
    "runs": "get newest latest_own recent_with count tags_and_creators estimate require_prices "
    "as_repeated dataset_to_repeat unused_name",
    "systems": "all get",
    Corrections: "of_run of_change objections run_json comparison_json",
    ResultFiles: "export report",
    ApiTokens: "find",
    "trash": "all consequence runs_of",
    Erasing: "",
    EarlierRows: "",
}


@pytest.mark.parametrize("noun", READS)
def test_viewer_can_only_read(home, noun):
    viewer = as_("viewer")
    use_cases = getattr(viewer, noun) if isinstance(noun, str) else noun(viewer)
    for name, method in inspect.getmembers(use_cases, inspect.ismethod):
        if not name.startswith("_") and name not in READS[noun].split():
            with pytest.raises(Forbidden):
                method()


@pytest.mark.usefixtures("either_database")
def test_editor_runs_but_does_not_manage_connections(workspace, llm, stand_in, home):
    editor = as_("editor")
    assert evaluate(editor, numbered_samples(1), ["correctness"], llm).creator == "editor"
    service = System(name="Ours", kind="service", service=Service(url=stand_in.url))
    for refused in (
        lambda: editor.connections.save(llm.connection),
        lambda: editor.connections.delete(llm.connection.id),
        lambda: editor.connections.judge("openai:m", stand_in.url),
        lambda: editor.systems.save(service),
        lambda: editor.trash.restore(Mock(kind="connection")),
        editor.trash.empty,
        lambda: ApiTokens(editor).issue("mine", "admin"),
        lambda: ApiTokens(editor).revoke("theirs"),
        ApiTokens(editor).all,
        lambda: Backups(editor).write(home / "backup"),
        lambda: Backups(editor).restore(home / "backup", replace=True),
    ):
        with pytest.raises(Forbidden, match="admin"):
            refused()


@pytest.mark.usefixtures("either_database")
def test_second_of_two_edits_is_a_conflict(workspace):
    first = workspace.metrics.save(DRAFT, new=True)
    as_("editor").metrics.save(first.replace(description="Theirs"), new=False)
    ours = first.replace(description="Ours")
    with pytest.raises(Conflict, match="editor saved version 2"):
        workspace.metrics.save(ours, new=False)
    assert workspace.metrics.get("tone").description == "Theirs"
    assert workspace.metrics.save(ours.replace(version=2), new=False).version == 3


@pytest.mark.usefixtures("either_database")
def test_deleting_names_dependents_and_can_be_undone_until_the_trash_is_emptied(workspace, llm):
    run = evaluate(workspace, numbered_samples(2), [workspace.metrics.save(DRAFT, new=True)], llm)
    doomed = {
        "dataset": (workspace.datasets, run.dataset_id),
        "metric": (workspace.metrics, "tone"),
        "connection": (workspace.connections, llm.connection.id),
        "run": (workspace.runs, run.id),
    }

    def counts():
        own = [metric for metric in workspace.metrics.all() if not metric.built_in]
        return [*map(len, (workspace.datasets.all(), own, workspace.connections.all()))]

    for kind, (things, id) in doomed.items():
        assert kind in ("run", "dataset") or "1 run (“Run”) used it" in workspace.trash.consequence(
            kind, id
        )
        things.delete(id)
    assert (counts(), workspace.runs.count()) == ([0, 0, 0], 0)
    assert workspace.connections.key_source(llm.connection) == "No key"
    with pytest.raises(NotFound, match="trash"):
        workspace.runs.get(run.id)
    with pytest.raises(Invalid, match="in the trash"):
        workspace.metrics.save(DRAFT, new=True)

    for item in workspace.trash.all():
        workspace.trash.restore(item)
    assert (counts(), workspace.runs.get(run.id)) == ([1, 1, 1], run)

    for things, id in doomed.values():
        things.delete(id)
    workspace.trash.empty()
    assert (counts(), workspace.trash.all()) == ([0, 0, 0], [])
    with pytest.raises(NotFound):
        workspace.datasets.get(run.dataset_id)
    assert workspace.metrics.save(DRAFT, new=True).version == 2


@pytest.mark.parametrize(
    ("wanted", "count"),
    [
        ({"search": "NIGHTLY"}, 1),
        ({"search": "%"}, 0),
        ({"tag": "v1"}, 1),
        ({"tag": "v"}, 0),
        ({"creator": "editor"}, 1),
        ({"status": "completed"}, 2),
        ({"status": "paused"}, 0),
    ],
)
@pytest.mark.usefixtures("either_database")
def test_runs_are_searched_and_filtered(workspace, wanted, count):
    run = (numbered_samples(1), ["exact_match"], EMBEDDED)
    evaluate(workspace, *run, description="Nightly", tags=["v1", "b"])
    evaluate(as_("editor"), *run, tags=["v10"])
    wanted = RunFilter(**wanted)
    assert workspace.runs.count(wanted) == len(workspace.runs.newest(wanted=wanted)) == count
    assert workspace.runs.tags_and_creators() == (["b", "v1", "v10"], ["editor", "tester"])
