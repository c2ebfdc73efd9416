import sqlite3
from contextlib import closing

import pytest

from ragjudge_core.errors import UserError
from ragjudge_core.records import EMBEDDED
from tests.support.product import evaluate, numbered_samples


def stored_samples(home):
    with closing(sqlite3.connect(home / "ragjudge.db")) as db:
        return db.execute("SELECT count(*) FROM samples").fetchone()[0]


def test_import_that_fails_late_leaves_nothing(workspace, home):
    def source():
        yield from numbered_samples(2500)
        raise UserError("The file is cut off.")

    with pytest.raises(UserError):
        workspace.datasets.add("Half", source())
    assert (workspace.datasets.all(), stored_samples(home)) == ([], 0)


def test_deleted_dataset_lives_as_long_as_its_runs(workspace, home):
    run = evaluate(workspace, numbered_samples(3), ["exact_match"], EMBEDDED)
    workspace.datasets.delete(run.dataset_id)
    workspace.trash.empty()
    assert workspace.datasets.all() == []
    assert workspace.results.row(run, "3").sample.query == "Question 2?"
    workspace.runs.delete(run.id)
    workspace.trash.empty()
    assert stored_samples(home) == 0
