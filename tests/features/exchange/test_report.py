import pypdfium2
import pytest

from ragjudge_core.errors import UserError
from ragjudge_core.features.exchange.report.findings import MAX_TEXT_LENGTH, Example
from ragjudge_core.features.exchange.result_files import ResultFiles
from ragjudge_core.records import CODE, Level, Metric, Passage, Row, Sample, Score, Span, Verdict
from tests.support.browser import chromium
from tests.support.product import (
    evaluate,
    free_port,
    in_process,
    numbered_samples,
    queue_run,
)

METRICS = ["exact_match"]


def scored(workspace, right):
    samples = [
        sample.replace(reference=sample.answer if n < right else "Other.")
        for n, sample in enumerate(numbered_samples(30))
    ]
    return evaluate(workspace, samples, METRICS, CODE)


def test_a_run_leads_with_how_often_it_served_badly(workspace):
    page = ResultFiles(workspace).report(scored(workspace, 21)).decode()
    assert "<h1>30% of questions were badly served.</h1>" in page
    assert "9 of 30 rows have a problem." in page
    assert page.count("<article>") == 3


def test_a_run_with_nothing_to_fix_says_so(workspace):
    page = ResultFiles(workspace).report(scored(workspace, 30)).decode()
    assert "No problem was found in 30 rows." in page


def test_the_command_takes_the_candidate_first(workspace, tmp_path):
    good, bad, out = scored(workspace, 28), scored(workspace, 10), tmp_path / "report.html"
    assert in_process("report", bad.id, "--against", good.id, "--out", out).returncode == 0
    page = out.read_text(encoding="utf-8")
    assert "Worse -0.60" in page
    assert page.count("Got worse") == 3
    refused = in_process("report", bad.id, "--out", tmp_path / "report.pdf")
    assert (refused.returncode, "should end in .html" in refused.stderr) == (2, True)


def test_a_margin_allows_no_worse_and_needs_a_baseline(workspace):
    run = scored(workspace, 20)
    assert b"is no worse on Exact match" in ResultFiles(workspace).report(run, run, 0.3)
    with pytest.raises(UserError, match="Name the baseline"):
        ResultFiles(workspace).report(run, margin=0.3)


def test_an_unfinished_run_gets_an_explanation(workspace):
    with pytest.raises(UserError, match="queued, not completed"):
        ResultFiles(workspace).report(queue_run(workspace, numbered_samples(3), METRICS, CODE))


def test_a_long_answer_is_cut_around_its_marked_sentence():
    answer = f"{'Fine. ' * 900}Made up.{' Fine.' * 900}"
    verdict = Verdict(span=Span(field="answer", start=5400, end=5408), label="unsupported")
    row = Row(
        position=0,
        sample=Sample(row=1, query="Why?", answer=answer),
        scores={"m": Score(status="scored", value=0, verdicts=[verdict])},
    )
    pieces = Example("", row, Metric(name="m", title="M")).pieces(answer, "answer")
    assert [piece for piece in pieces if piece[1]] == [("Made up.", "unsupported")]
    assert len("".join(text for text, _ in pieces[1:-1])) == MAX_TEXT_LENGTH


def test_markup_stays_text_and_nothing_is_fetched(workspace, llm, stand_in, tmp_path):
    image = f"http://127.0.0.1:{free_port()}/x"
    text = f'"></title></svg><img src={image}><script>1</script>{{{{7*7}}}}'
    levels = [Level(label=text, value=0), Level(label="Good", value=1)]
    metric = Metric(name="m", title=text, instructions="Rate {{prediction}}", levels=levels)
    sample = Sample(
        row=1, query=text, answer=text, reference=text, category=text, contexts=[Passage(text=text)]
    )
    samples = [sample.replace(id=str(n)) for n in range(6)]
    run = workspace.runs.describe(evaluate(workspace, samples, [metric], llm), text, "", [])
    workspace.datasets.rename(workspace.datasets.get(run.dataset_id), text)
    with chromium() as browser:
        for against in (None, run):
            file = tmp_path / "report.html"
            file.write_bytes(ResultFiles(workspace).report(run, against))
            assert stand_in.url.encode() not in file.read_bytes()
            page, asked = browser.new_page(), []
            page.on("request", lambda request, asked=asked: asked.append(request.url))
            page.goto(file.as_uri())
            assert asked == [file.as_uri()]
            assert page.locator("img, script, a, link, iframe").count() == 0
            assert page.title().startswith(text)
            assert page.locator("article dd").all_inner_texts()[:3] == [text] * 3
        assert "Method" in "".join(
            sheet.get_textpage().get_text_range() for sheet in pypdfium2.PdfDocument(page.pdf())
        )
        with page.expect_console_message(lambda said: "Content Security Policy" in said.text):
            page.evaluate("url => { new Image().src = url }", image)
