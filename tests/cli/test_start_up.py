import sys
from pkgutil import resolve_name

import pytest

from ragjudge_core import registry
from ragjudge_core.cli import COMMANDS
from tests.support.product import ragjudge

LIST_MODULES_AT_EXIT = """
import atexit, sys
from ragjudge_core.cli import main

atexit.register(lambda: print("\\n", *sys.modules))
main()
"""
SLOW_TO_IMPORT = {"onnxruntime", "pandas", "pint", "scipy", "streamlit"}


def loaded_by(*arguments):
    done = ragjudge(*arguments, command=(sys.executable, "-c", LIST_MODULES_AT_EXIT))
    assert done.returncode == 0, done.stderr
    return set(done.stdout.splitlines()[-1].split())


def test_help_loads_no_command():
    assert not loaded_by("--help") & {"pydantic", "sqlalchemy", *SLOW_TO_IMPORT}


def test_scoring_by_code_loads_no_slow_package(home, tmp_path):
    file = tmp_path / "rows.csv"
    file.write_text("question,answer,reference\nWhy?,So.,So.\n")
    loaded = loaded_by("run", file, "-m", "exact_match")
    assert "sqlalchemy" in loaded
    assert not loaded & SLOW_TO_IMPORT


@pytest.mark.parametrize(
    "name",
    [
        *registry.BACKGROUND,
        *registry.ROUTES,
        registry.QUEUE,
        *registry.SYSTEMS.values(),
        *registry.JOBS.values(),
        *registry.JOB_ENDINGS.values(),
        *(place for place, _ in COMMANDS.values()),
    ],
)
def test_each_entry_of_the_lists_names_something(name):
    assert resolve_name(name)
