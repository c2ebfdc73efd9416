"""What each release stored still opens, whole. Never change a file in fixtures/stores."""

import json
import zipfile
from importlib.util import find_spec

import pytest

from ragjudge_core import load_run
from ragjudge_core.auth.api_tokens import ApiTokens
from ragjudge_core.features import run_settings
from ragjudge_core.features.backups import Backups
from ragjudge_core.features.documents.libraries import Libraries
from ragjudge_core.features.documents.store import LibraryStore
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.features.run_settings import FromSettings
from ragjudge_core.records import Person
from ragjudge_core.store import Store, revisions
from ragjudge_core.workspace import Workspace
from tests.support.full_store import KEY, STORES, contents
from tests.support.rag_service import SECRETS


@pytest.fixture(params=sorted(STORES.glob("*.zip")), ids=lambda path: path.stem)
def released(request, tmp_path):
    with zipfile.ZipFile(request.param) as kept:
        kept.extractall(tmp_path / "released")
    return tmp_path / "released"


@pytest.fixture
def expected(released):
    found = json.loads((released / "expected.json").read_text(), object_hook=_as_migrated)
    for system in found["contents"]["systems"]:
        system.pop("questions", None)
    if not find_spec("ragjudge_core.features.bedrock_jobs"):  # A fork may delete the feature.
        del found["contents"]["bedrock_jobs"]
    return found


def _as_migrated(record):
    """A run's fields, where format 0003 moved them."""
    if "pulse" in record:
        record["heartbeat"] = record.pop("pulse")
        job = {"questions": (record["system"] or {}).pop("questions", 0)}
        job["edits"] = record.pop("edits", {})
        record["job"] = job if record["purpose"] == "generation" else {}
    return record


def within(found, wanted):
    """`found`, without the keys that later releases added."""
    if isinstance(wanted, dict) and isinstance(found, dict):
        return {key: within(found[key], wanted[key]) for key in wanted if key in found}
    if isinstance(wanted, list) and isinstance(found, list) and len(found) == len(wanted):
        return list(map(within, found, wanted))
    return found


def test_this_releases_format_has_its_fixture():
    assert (STORES / f"{revisions.known()[-1]}.zip").exists(), "Run tests.store.write_fixture."


def test_data_folder_opens_with_its_keys_and_its_runs_go_on(
    released, expected, stand_in, monkeypatch
):
    monkeypatch.setenv("RAGJUDGE_HOME", str(released))
    workspace, store = Workspace(), Store(released)
    assert within(contents(workspace), expected["contents"]) == expected["contents"]
    (connection,) = workspace.connections.all()
    assert store.connections.key(connection) == KEY
    assert store.systems.secret_headers(workspace.systems.get("Help desk")) == SECRETS
    assert ApiTokens(workspace).find(expected["token"]).holder == Person(
        name="nightly (token)", role="editor"
    )
    (library,) = Libraries(workspace).all()
    assert "thirty days" in str(list(LibraryStore(store.engine).documents(library.id)))
    assert b"What to fix" in ResultFiles(workspace).report(workspace.runs.get(expected["run"]))

    for run in (each for each in workspace.runs.newest() if each.status == "completed"):
        assert workspace.results.diagnosis(run).outcomes.total() == run.size

    workspace.connections.save(connection.replace(base_url=stand_in.url), KEY)
    (stopped,) = [run for run in workspace.runs.newest() if run.status == "stopped"]
    assert load_run(stopped.id).resume().summary["fair"]["scored"] == 4


def test_backup_is_restored_into_either_database(released, expected, either_database, workspace):
    Backups(workspace).restore(released / "store.backup", replace=False)
    assert within(contents(workspace), expected["contents"]) == expected["contents"]


def test_settings_and_results_files_are_read(released, workspace):
    settings = run_settings.from_file((released / "settings.json").read_bytes(), "settings.json")
    names = [check.metric.name for check in FromSettings(workspace).prepare(settings).checks]
    summary = load_run(released / "results.jsonl").summary
    assert list(summary) == names == ["fair", "brief", "groundedness", "ndcg@5"]
    assert [summary["fair"][key] for key in ("mean", "scored", "failed")] == [1, 11, 1]
