"""The examples in the manual."""

import re
import shlex
from itertools import pairwise
from pathlib import Path

from tests.support.product import ROOT, in_process


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def commands(page):
    """The arguments of each ragjudge command in the page's shell examples."""
    return arguments_in("".join(blocks(page, "sh")))


def arguments_in(block):
    """The arguments of each ragjudge command in one shell example."""
    words = (shlex.split(line, comments=True) for line in block.replace("\\\n", " ").splitlines())
    return [each[1:] for each in words if each and each[0].endswith("ragjudge")]


def assert_shows(printed, expected):
    """Each expected line must be printed, in order. An ellipsis stands for any text."""
    lines = (".*".join(map(re.escape, line.split("…"))) for line in expected.splitlines())
    assert re.search("(?s:.*)".join(lines), re.sub(" +", " ", printed)), printed


WRITES = ("--out", "--junit", "--markdown")
# What each command prints when it has done its work.
SUMMARY = r"[1-9]\d* scored, \d+ not applicable, 0 failed"
PRINTS = {
    "run": SUMMARY,
    "job": SUMMARY,
    "read": r'"query":"\w',
    "compare": r"Verdict.*\n\w+ +(Better|Worse|No worse|Cannot tell)",
    "rank": r"(?i)best",
    "trend": r'"verdict": "\w+"',
    "topics": r"(?i)questions",
    "import": r"\w{10}",
    "token": r"nightly-ci|rj_\w",
    "backup": r"\.backup",
    "erase": r"Erased \d+ row",
    "restore": r"\.backup",
    "generate": r"\d+ questions",
}


def run_and_check(command):
    done = in_process(*command)
    assert done.returncode == 0, (command, done.stderr)
    written = [Path(after) for flag, after in pairwise(command) if flag in WRITES]
    assert all(path.stat().st_size for path in written), command
    if command[0] in PRINTS or not written:
        assert re.search(PRINTS[command[0]], done.stdout + done.stderr), (command, done)
    return done
