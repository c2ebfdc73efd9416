import sqlite3
from contextlib import closing
from importlib import import_module
from pkgutil import walk_packages

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import ragjudge_core
from ragjudge_core.errors import UserError
from ragjudge_core.store import Store
from ragjudge_core.store.tables import schema


def test_migrations_build_the_tables_that_the_code_uses(home, either_database):
    for module in walk_packages(ragjudge_core.__path__, "ragjudge_core."):
        if module.name.endswith((".store", ".access", ".api_tokens")):
            import_module(module.name)
    with Store(home, either_database).engine.connect() as db:
        # A feature that was deleted leaves its tables in the migrations.
        declared = {"include_name": lambda name, kind, _: kind != "table" or name in schema.tables}
        assert compare_metadata(MigrationContext.configure(db, opts=declared), schema) == []


def test_store_from_a_newer_release_is_refused(home):
    Store(home)
    with closing(sqlite3.connect(home / "ragjudge.db")) as db, db:
        db.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(UserError, match="newer ragjudge"):
        Store(home)


def test_file_that_is_no_database_is_named(home):
    home.mkdir()
    (home / "ragjudge.db").write_text("not a database, " * 100)
    with pytest.raises(UserError, match="is damaged"):
        Store(home)
