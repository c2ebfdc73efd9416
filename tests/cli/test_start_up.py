import sys

from tests.support.product import ragjudge

LIST_MODULES_AT_EXIT = """
import atexit, sys
from ragjudge_core.cli import main

atexit.register(lambda: print("\\n", *sys.modules))
main()
"""
NOT_THE_MAIN_JOB = (
    "ragjudge_core.features",
    "ragjudge_core.auth",
    "ragjudge_core.systems.documents",
)


def test_scoring_a_file_loads_only_a_small_core(home, tmp_path):
    file = tmp_path / "rows.csv"
    file.write_text("question,answer,reference\nWhy?,So.,So.\n")
    command = (sys.executable, "-c", LIST_MODULES_AT_EXIT)
    done = ragjudge("run", file, "-m", "exact_match", command=command)
    assert done.returncode == 0, done.stderr
    ours = [
        name for name in done.stdout.splitlines()[-1].split() if name.startswith("ragjudge_core")
    ]
    assert "ragjudge_core.runs.worker" in ours
    assert [name for name in ours if name.startswith(NOT_THE_MAIN_JOB)] == []
