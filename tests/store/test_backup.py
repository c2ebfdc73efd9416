import gzip
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
import sqlalchemy as sa

from ragjudge_core.errors import Forbidden, UserError
from ragjudge_core.features.backups import Backups
from ragjudge_core.features.documents.libraries import Libraries
from ragjudge_core.records import CODE, Person
from ragjudge_core.settings import Settings
from ragjudge_core.store import Store, backup, locks, revisions
from ragjudge_core.store.database import is_damaged
from ragjudge_core.workspace import Workspace
from tests.support.product import (
    evaluate,
    in_process,
    numbered_samples,
    queue_run,
    ragjudge,
    wait_until,
)
from tests.support.rag_service import SECRETS, RagService

# It rebuilds a table that others refer to, as SQLite must for most changes.
NEXT_REVISION = """
from alembic import op
revision, down_revision = "9000", "{last}"

def upgrade():
    with op.batch_alter_table("runs", recreate="always"):
        pass
    op.execute("UPDATE runs SET reason = 'upgraded'")
    {more}
"""
SERVER = """
from ragjudge_core.workspace import Workspace
with Workspace().working_in_background():
    print(flush=True)
    input()
"""


def contents(store):
    with store.engine.connect() as db:
        return {
            table.name: sorted(map(repr, db.execute(sa.select(*unsealed(table)))))
            for table in backup.tables_of(db).values()
        }


def unsealed(table):
    return [column for column in table.c if not column.name.startswith("sealed_")]


def change(database, statement):
    with closing(sqlite3.connect(database)) as db, db:
        db.execute(statement)


@pytest.fixture
def run(workspace, llm):
    Libraries(workspace).add("Notes", [("a.txt", "Ünïcode, 日本語.".encode())])
    return evaluate(workspace, numbered_samples(5), ["correctness", "exact_match"], llm)


@pytest.fixture
def file(workspace, run, tmp_path):
    Backups(workspace).write(tmp_path / "backup")
    return tmp_path / "backup"


@pytest.fixture(params=["sqlite", "postgres"])
def target(request, tmp_path):
    url = request.getfixturevalue("postgres_url") if request.param == "postgres" else None
    return Store(tmp_path / "target", url)


@pytest.fixture
def next_release(tmp_path, monkeypatch):
    def install(more=""):
        folder = shutil.copytree(revisions.MIGRATIONS, tmp_path / "migrations")
        text = NEXT_REVISION.format(last=revisions.known()[-1], more=more)
        (folder / "versions" / "9000_made_up.py").write_text(text)
        monkeypatch.setattr(revisions, "MIGRATIONS", folder)

    return install


def restore(store, file, replace=False):
    return backup.restore(store.engine, file, store.home, replace=replace)


def test_everything_comes_back_through_either_database(file, target, home, llm, tmp_path):
    assert restore(target, file) == {"connections": ["stand-in"]}
    assert target.connections.key(llm.connection) is None
    backup.write(target.engine, file)
    restore(last := Store(tmp_path / "last"), file)
    assert contents(last) == contents(Store(home))
    assert len(contents(last)["scores"]) == 10


def test_backup_is_of_one_moment_while_the_store_is_written(file, target, run):
    restore(target, file)
    before, deleted = contents(target), []

    @sa.event.listens_for(target.engine, "before_cursor_execute")
    def delete_midway(_db, _cursor, statement, *_):
        if "FROM scores" in statement and not deleted:
            deleted.append(run.id)
            target.runs.delete(run.id)

    backup.write(target.engine, file)
    assert contents(target)["scores"] == []
    restore(target, file, replace=True)
    assert contents(target) == before


def test_commands_stop_active_runs_and_say_who_needs_keys(workspace, llm, tmp_path):
    with RagService() as rag:
        workspace.systems.save(rag.system(), SECRETS)
    run = queue_run(workspace, numbered_samples(3), ["exact_match"], CODE)
    assert ragjudge("backup", tmp_path / "b").returncode == 0
    refused = ragjudge("restore", tmp_path / "b")
    assert (refused.returncode, workspace.runs.get(run.id).status) == (2, "queued")
    assert "--replace" in refused.stderr
    said = ragjudge("restore", tmp_path / "b", "--replace").stderr
    assert "Connections page, for: stand-in." in said
    assert "Systems page, for: Help desk." in said
    assert workspace.runs.get(run.id).status == "stopped"
    workspace.runs.resume(run.id)
    workspace.runs.work(run.id)
    assert workspace.runs.get(run.id).done == 3


def test_broken_or_newer_backup_changes_nothing(file, target, tmp_path):
    def edited(statement):
        (plain := tmp_path / "plain").write_bytes(gzip.decompress(whole))
        change(plain, statement)
        return gzip.compress(plain.read_bytes())

    restore(target, file)
    before, whole = contents(target), file.read_bytes()
    middle = len(whole) // 2
    blanked = whole[:middle] + bytes(32) + whole[middle + 32 :]
    damaged = [b"", b"query\nWhy?", gzip.compress(b"query"), whole[:middle], whole[:-1], blanked]
    cases = [(data, "damaged") for data in [*damaged, edited("DROP TABLE alembic_version")]]
    cases.append((edited("UPDATE alembic_version SET version_num = '9999'"), "newer ragjudge"))
    cases.append((edited("DROP TABLE totals"), "Nothing was changed"))  # Found only midway.
    for data, message in cases:
        file.write_bytes(data)
        with pytest.raises(UserError, match=message):
            restore(target, file, replace=True)
        assert contents(target) == before
    with pytest.raises(UserError, match="No such file"):
        restore(target, tmp_path / "absent")
    assert not list(target.home.glob("restoring-*"))


def test_failed_backup_leaves_the_last_one_and_other_files_alone(workspace, file, home):
    before = file.read_bytes()
    with pytest.raises(UserError, match="not a backup"):
        Backups(workspace).write(home / "ragjudge.db")
    with pytest.raises(UserError, match="folder exists"):
        Backups(workspace).write(home / "absent" / "backup")
    change(home / "ragjudge.db", "DROP TABLE totals")
    with pytest.raises(UserError, match="cannot be written"):
        Backups(workspace).write(file)
    assert (file.read_bytes(), list(file.parent.glob(".ragjudge-*"))) == (before, [])


def test_only_an_admin_backs_up_or_restores(file):
    backups = Backups(Workspace(Person(name="editor", role="editor")))
    for action in (backups.write, backups.restore):
        with pytest.raises(Forbidden):
            action(file)


def test_old_backup_is_restored_through_the_migrations(file, target, run, next_release):
    next_release()
    restore(target, file)
    assert (target.runs.get(run.id).reason, len(contents(target)["scores"])) == ("upgraded", 10)


def test_upgrade_backs_up_first_and_can_be_undone(run, llm, home, next_release, monkeypatch):
    before, migrations = contents(Store(home)), revisions.MIGRATIONS
    next_release()
    upgraded = Store(home)
    assert upgraded.runs.get(run.id).reason == "upgraded"
    assert contents(upgraded) | {"runs": before["runs"]} == before
    assert upgraded.connections.key(llm.connection) == "sk-test-key"
    upgraded.runs.delete(run.id)
    assert contents(upgraded)["scores"] == []  # Foreign keys hold again.

    (file,) = home.glob("*.backup")
    assert b"gAAAA" not in gzip.decompress(file.read_bytes())  # How every sealed key starts.
    monkeypatch.setattr(revisions, "MIGRATIONS", migrations)
    restore(earlier := Store(home / "earlier"), file)
    assert contents(earlier) == before


def test_failed_upgrade_changes_nothing(run, home, next_release):
    before = contents(store := Store(home))
    next_release('op.execute("DROP TABLE absent")')
    with pytest.raises(UserError, match="cannot be upgraded"):
        Store(home)
    assert contents(store) == before


@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
def test_newer_store_keeps_its_bytes(home, journal):
    Store(home).engine.dispose()
    database = home / "ragjudge.db"
    change(database, "UPDATE alembic_version SET version_num = '9999'")
    change(database, f"PRAGMA journal_mode = {journal}")
    before = database.read_bytes()
    with pytest.raises(UserError, match="newer ragjudge"):
        Store(home)
    assert (database.read_bytes(), list(home.glob("*.backup"))) == (before, [])


def test_backup_replaces_no_other_gzip_and_is_never_replaced_by_nothing(workspace, file, tmp_path):
    change(other := tmp_path / "other.db", "CREATE TABLE theirs (x)")
    for data in (b"query\nWhy?", other.read_bytes()):
        (theirs := tmp_path / "theirs.gz").write_bytes(gzip.compress(data))
        with pytest.raises(UserError, match="not a backup"):
            Backups(workspace).write(theirs)
        assert gzip.decompress(theirs.read_bytes()) == data
    before = file.read_bytes()
    with pytest.raises(UserError, match=r"nothing in the data folder .*mistyped"):
        Backups(Workspace(settings=Settings(home=tmp_path / "mistyped"))).write(file)
    assert file.read_bytes() == before
    Backups(workspace).write(file)


def test_mistyped_folder_gives_no_backup_and_an_empty_one_wipes_nothing(
    workspace, run, home, tmp_path, monkeypatch
):
    file, mistyped, before = tmp_path / "new", tmp_path / "mistyped", contents(workspace.store)
    with monkeypatch.context() as patch:
        patch.setenv("RAGJUDGE_HOME", str(mistyped))
        refused = in_process("backup", file)
    assert (refused.returncode, file.exists(), mistyped.exists()) == (2, False, False)
    assert str(mistyped) in refused.stderr
    backup.write(Store(mistyped).engine, file)
    assert "of an empty store" in in_process("restore", file, "--replace").stderr
    assert contents(workspace.store) == before
    for said in in_process("backup", file).stderr, in_process("restore", file, "--replace").stderr:
        assert "1 dataset and 1 run " in said and f"the data folder {home}" in said


def test_restore_waits_for_a_server_to_stop(either_database, workspace, home, tmp_path):
    workspace.datasets.add("Rows", numbered_samples(1))
    Backups(workspace).write(file := tmp_path / "backup")
    with subprocess.Popen([sys.executable, "-c", SERVER], stdin=-1, stdout=-1) as server:
        server.stdout.readline()
        with pytest.raises(UserError, match="is using this store"):
            Backups(workspace).restore(file, replace=True)
        server.kill()
    wait_until(lambda: not locks.is_in_use(home, workspace.store.engine))
    assert "holds no API tokens" in in_process("restore", file, "--replace").stderr


@pytest.mark.parametrize("harm", ["cut off", "zeroed"])
def test_damaged_store_is_named_and_restored_over(workspace, run, file, home, tmp_path, harm):
    before = contents(workspace.store)
    workspace.store.engine.dispose()
    whole = (database := home / "ragjudge.db").read_bytes()
    kept = whole[: 4 * 16384]
    database.write_bytes(damaged := kept if harm == "cut off" else kept.ljust(len(whole), b"\0"))
    failed = ragjudge("export", run.id, "--out", tmp_path / "out.csv")
    assert (failed.returncode, "ragjudge.db is damaged" in failed.stderr) == (2, True)
    assert in_process("restore", tmp_path / "absent", "--replace").returncode == 2
    assert database.read_bytes() == damaged
    assert ragjudge("restore", file, "--replace").returncode == 0
    assert contents(Store(home)) == before
    assert [each.read_bytes() for each in home.glob("damaged-*/ragjudge.db")] == [damaged]


def test_garbled_record_is_named_as_damage(run, home, tmp_path):
    assert not is_damaged(home)
    change(home / "ragjudge.db", "UPDATE samples SET body = substr(body, 1, 20) || char(0)")
    assert "is damaged" in in_process("export", run.id, "--out", tmp_path / "out.csv").stderr
