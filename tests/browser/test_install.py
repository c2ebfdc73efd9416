"""The package works away from its checkout."""

import json
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import visit
from tests.support.product import FIXTURES, ROOT, ragjudge, serving


def run(*command):
    subprocess.run([sys.executable, "-m", *map(str, command)], check=True)


def wheel(folder):
    run("build", "--wheel", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.mark.parametrize("source", [wheel, lambda _: f"git+{ROOT.as_uri()}"], ids=["wheel", "git"])
@pytest.mark.programs
def test_installed_package_serves_the_theme_and_evaluates(source, page, home, tmp_path):
    environment = tmp_path / "environment"
    run("venv", "--without-pip", environment)
    # Borrow the dependencies by path. That leaves out the checkout's own editable install.
    packages = Path(sysconfig.get_path("purelib", vars={"base": str(environment)}))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    scripts = Path(sysconfig.get_path("scripts", vars={"base": str(environment)}))
    options = ["--quiet", "--no-deps", "--ignore-installed"]
    run("pip", "--python", environment, "install", *options, source(tmp_path))
    installed = {"command": [scripts / "ragjudge"], "cwd": tmp_path}

    file = FIXTURES / "bedrock_rag.jsonl"
    summary = json.loads(ragjudge("run", file, "-m", "exact_match", "--json", **installed).stdout)
    with serving(**installed) as server:
        visit(page, f"{server.url}/results?run={summary['run']}", "6 scored")
        button = page.get_by_role("button", name="Read the rows")
        expect(button).to_have_css("background-color", "rgb(31, 102, 179)")
