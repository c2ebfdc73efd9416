import gzip
import io
import logging
import zipfile

import pytest
import sqlalchemy as sa
from cryptography.fernet import Fernet

from ragjudge_core.errors import JudgeUnavailable, UserError
from ragjudge_core.features.backups import Backups
from ragjudge_core.features.exchange.exports import FORMATS
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.store import Store, tables
from tests.support.product import evaluate, numbered_samples
from tests.support.rag_service import SECRETS, TOKEN, RagService, retrieve_and_answer
from tests.support.stand_in import Response, error, obliging

KEY = "sk-test-key"


def sealed(home):
    with Store(home).engine.connect() as db:
        columns = (tables.connections.c.sealed_key, tables.systems.c.sealed_headers)
        return [value for column in columns for value in db.scalars(sa.select(column))]


@pytest.mark.parametrize(
    ("left", "cause"), [(None, "missing"), (b"", "damaged"), (b"\xff?", "damaged")]
)
def test_lost_or_damaged_secret_is_named_and_changes_nothing(workspace, llm, home, left, cause):
    with RagService() as rag:
        system = workspace.systems.save(rag.system(), SECRETS)
    file, before = home / "secret.key", sealed(home)
    secret = file.read_bytes()
    file.unlink() if left is None else file.write_bytes(left)
    store = Store(home)
    with pytest.raises(JudgeUnavailable, match=rf"stand-in .* secret.key.* {cause}"):
        store.connections.key(llm.connection)
    with pytest.raises(JudgeUnavailable, match=rf"Authorization .* secret.key.* {cause}"):
        store.systems.secret_headers(system)
    with pytest.raises(UserError, match=cause):
        store.connections.save(llm.connection, "sk-another")
    assert (file.read_bytes() if file.exists() else None, sealed(home)) == (left, before)
    file.write_bytes(secret)
    assert store.connections.key(llm.connection) == KEY


def test_secret_can_come_from_the_environment(llm, home, monkeypatch):
    file = home / "secret.key"
    assert file.stat().st_mode & 0o077 == 0
    monkeypatch.setenv("RAGJUDGE_SECRET_KEY", file.read_text())
    file.unlink()
    assert Store(home).connections.key(llm.connection) == KEY

    monkeypatch.setenv("RAGJUDGE_SECRET_KEY", "hunter2")
    with pytest.raises(JudgeUnavailable, match="32 random bytes") as refusal:
        Store(home).connections.key(llm.connection)
    assert "hunter2" not in str(refusal.value)

    monkeypatch.setenv("RAGJUDGE_SECRET_KEY", Fernet.generate_key().decode())
    store = Store(home)
    with pytest.raises(JudgeUnavailable, match="another secret than RAGJUDGE_SECRET_KEY"):
        store.connections.key(llm.connection)
    store.connections.save(llm.connection, "sk-again")
    assert (store.connections.key(llm.connection), file.exists()) == ("sk-again", False)


def test_change_of_url_clears_keys_for_good(workspace, llm, home):
    elsewhere = llm.connection.replace(base_url=f"{llm.connection.base_url}/other")
    moved = workspace.connections.save(elsewhere)
    workspace.connections.save(moved.replace(base_url=llm.connection.base_url))
    assert sealed(home) == [None]
    with RagService() as rag:
        saved = workspace.systems.save(rag.system(), SECRETS)
        with pytest.raises(UserError, match="cleared when the URL changes"):
            workspace.systems.save(rag.system(url=f"{rag.url}/other").replace(id=saved.id))


def test_secrets_reach_no_log_export_report_or_backup(workspace, llm, stand_in, home, caplog):
    caplog.set_level(logging.DEBUG)

    def quoting_judge(request):
        return (
            error(400, f"No: {request.headers}")
            if "Question 1?" in request.prompt
            else obliging(request)
        )

    def quoting_service(request):
        asked = request.body["question"]
        return Response(422, request.headers) if "2" in asked else retrieve_and_answer(request)

    with RagService() as rag:
        stand_in.respond, rag.respond = quoting_judge, quoting_service
        system = workspace.systems.save(rag.system(), SECRETS)
        run = evaluate(workspace, numbered_samples(4), ["correctness"], llm, system=system)
    Backups(workspace).write(home / "backup")
    backup = gzip.decompress((home / "backup").read_bytes())
    assert b"Bearer [key]" in backup
    assert b"[secret]" in backup

    outputs = [backup, caplog.text.encode(), ResultFiles(workspace).report(run)]
    outputs += [ResultFiles(workspace).export(run, format) for format in FORMATS]
    with zipfile.ZipFile(io.BytesIO(ResultFiles(workspace).export(run, "xlsx"))) as book:
        outputs += map(book.read, book.namelist())
    for secret in (KEY, TOKEN, (home / "secret.key").read_text(), *sealed(home)):
        assert not any(secret.encode() in output for output in outputs)
