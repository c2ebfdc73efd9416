"""The manual is true to the code. Automation's and Bedrock's examples run beside those features."""

import json
import re
import shutil

import pytest

import ragjudge_core
from docs import references
from ragjudge_core.features.demo import LOGS
from tests.support.examples import commands, run_and_check
from tests.support.product import FIXTURES, ROOT, in_process
from tests.support.stand_in import Response, StandIn, obliging
from tests.support.writer import manuals, writing

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TESTED_ELSEWHERE = ("automation.md", "bedrock-jobs.md", "tutorial.md")


def read(page):
    return page.read_text(encoding="utf-8")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", read(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_generated_references_are_current():
    for path, text in references.pages().items():
        assert read(path) == text, "Run make docs."


def test_every_link_leads_somewhere_and_every_page_is_linked():
    reached = {PAGES[0]}
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read(page)):
            target = (page.parent / path).resolve() if path else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (
                page,
                path,
                anchor,
            )
            reached.add(target)
    assert set(PAGES) <= reached


def test_public_names_are_those_in_the_manual():
    table = read(ROOT / "docs" / "automation.md").split("| Name | Is |")[1].split("\n\n")[0]
    assert sorted(re.findall(r"^\| `(\w+)", table, re.MULTILINE)) == sorted(ragjudge_core.__all__)


def claude(_request):
    verdict = json.dumps({"justification": "It helps.", "rating": "Very helpful"})
    usage = {"input_tokens": 10, "output_tokens": 10}
    content = [{"type": "text", "text": verdict}]
    return Response(200, {"content": content, "stop_reason": "end_turn", "usage": usage})


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if commands(page) and page.name not in TESTED_ELSEWHERE],
    ids=lambda page: page.name,
)
def test_commands_in_the_manual_succeed(page, home, stand_in, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"Part {n}?,It lasts {n} years.,Part {n} lasts.,{n} years\n" for n in range(6))
    for name, header in {
        "answers.csv": "query,answer,contexts,reference",
        "questions.csv": "query,note,source,reference",
    }.items():
        (tmp_path / name).write_text(f"{header}\n{rows}")
    shutil.copy(FIXTURES / "bedrock_rag.jsonl", "answers.jsonl")
    reply = {"parts": [{"text": "Two years."}]}
    (tmp_path / "tickets.jsonl").write_text(json.dumps({"subject": "How long?", "reply": reply}))
    shutil.copy(LOGS[-1], "logs.jsonl")
    voice = {"name": "brand_voice", "instructions": "Is it warm? {{prediction}}"}
    (tmp_path / "brand_voice.json").write_text(json.dumps({"customMetricDefinition": voice}))
    manuals(tmp_path / "manuals")
    (tmp_path / "handbook").mkdir()
    (tmp_path / "handbook" / "parts.txt").write_text("Part 1 lasts two years.")
    given = {"http://localhost:8000/v1": stand_in.url}
    for name in ("BASELINE", "RUN"):
        done = in_process("run", "answers.csv", "-m", "token_f1", "--json")
        given[name] = json.loads(done.stdout)["run"]
    in_process("export", given["RUN"], "--out", "job_output.jsonl", "--format", "bedrock")

    stand_in.respond = lambda request: (writing if request.schema else obliging)(request)
    with StandIn() as anthropic:
        anthropic.respond = claude
        monkeypatch.setenv("OPENAI_BASE_URL", stand_in.url)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", anthropic.url.removesuffix("/v1"))
        for command in commands(page):
            run_and_check([given.get(word, word) for word in command])
