"""Keep what this release stores, for every later one to open.

python -m tests.store.write_fixture
"""

import json
import os
import sqlite3
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

from ragjudge_core.auth.api_tokens import ApiTokens
from ragjudge_core.features import run_settings
from ragjudge_core.features.backups import Backups
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.store import Store, revisions, tables
from ragjudge_core.workspace import Workspace
from tests.support.full_store import STORES, contents, fill
from tests.support.rag_service import RagService
from tests.support.stand_in import StandIn

with tempfile.TemporaryDirectory() as folder, StandIn() as judge, RagService() as service:
    os.environ["RAGJUDGE_HOME"] = str(home := Path(folder))
    workspace = Workspace("tester")
    run = fill(workspace, judge, service)
    token = ApiTokens(workspace).issue("nightly", "editor")
    with Store(home).engine.connect() as db:
        empty = [t.name for t in tables.schema.sorted_tables if not db.execute(t.select()).first()]
    assert not empty, f"Put something into {empty}."
    Backups(workspace).write(home / "store.backup")
    with closing(sqlite3.connect(home / "ragjudge.db")) as db:
        db.execute("VACUUM INTO ?", [str(home / "whole.db")])
    with zipfile.ZipFile(STORES / f"{revisions.known()[-1]}.zip", "x", zipfile.ZIP_LZMA) as kept:
        kept.write(home / "whole.db", "ragjudge.db")
        kept.write(home / "secret.key", "secret.key")
        kept.write(home / "store.backup", "store.backup")
        kept.writestr("settings.json", run_settings.as_file(run))
        kept.writestr("results.jsonl", ResultFiles(workspace).export(run, "jsonl"))
        expected = {"token": token, "run": run.id, "contents": contents(workspace)}
        kept.writestr("expected.json", json.dumps(expected, indent=1))
