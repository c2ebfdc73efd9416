import threading
from datetime import UTC, datetime, timedelta, timezone

import httpx
import pytest

from ragjudge_core.errors import Invalid, UserError
from ragjudge_core.features.projects import otlp, pulls
from ragjudge_core.features.projects.projects import Projects
from ragjudge_core.features.projects.pulls import Server
from ragjudge_core.features.projects.schedule import tend
from tests.support import traces
from tests.support.product import wait_until
from tests.support.projects import project, samples, score
from tests.support.stand_in import DROP, Response, completion
from tests.support.traces import PHOENIX_KEY, Langfuse, rows

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)
HOUR = timedelta(hours=1)
SECRET = Langfuse.SECRET_KEY


@pytest.fixture
def langfuse():
    with Langfuse() as server:
        server.add("t1", NOON, "Open today?", "Until six.", ["We close at six."], session="s")
        yield server


def pulled(server, key, since=NOON, waits=None):
    if isinstance(server, Langfuse):
        server = Server(kind="langfuse", url=server.url, public_key=server.PUBLIC_KEY)
    wait = pytest.fail if waits is None else waits.append
    return [part for page in pulls.pages(server, key, since, since + HOUR, wait) for part in page]


@pytest.mark.programs
def test_real_phoenix_gives_the_rows_that_were_sent_to_it(
    workspace, tmp_path, stand_in, monkeypatch
):
    monkeypatch.setattr(pulls, "PAGE", 3)
    stand_in.script = [completion("Five days."), completion("They cannot be.")]
    since = datetime.now(timezone(timedelta(hours=9)))
    with traces.Collector() as collector:
        ids = traces.export_conversation(collector.url, {}, stand_in.url)
    headers = {"authorization": f"Bearer {PHOENIX_KEY}"}
    with traces.phoenix(tmp_path) as url, httpx.Client(base_url=url, headers=headers) as client:
        around = [traces.otlp_request(1, first=n, at=since + n * HOUR) for n in (-1, 2)]
        sent = {"content-type": otlp.PROTOBUF, "x-project-name": "Shop 100%"}
        for body in (*around, *collector.requests):
            client.post("/v1/traces", content=body, headers=sent).raise_for_status()
        server = pulls.checked(Server(kind="phoenix", url=f"{url}/v1/traces", project="Shop 100%"))
        wait_until(lambda: "Shop" in client.get("/v1/projects").text)
        wait_until(lambda: sum(len(x.records) for x in pulled(server, PHOENIX_KEY, since)) == 8)
        parts = pulled(server, PHOENIX_KEY, since)
        assert sorted(part.trace for part in parts if part.has_root) == sorted(ids)
        for got, given in zip(rows(parts), rows(collector.parts), strict=True):
            assert abs(got.time - given.time) < timedelta(milliseconds=1)  # Phoenix rounds it.
            assert got.replace(time=given.time, extra=given.extra) == given

        bot = project(workspace)
        Projects(bot).pull_from(Projects(bot).current(), server, PHOENIX_KEY)
        tend(bot, threading.Event())
        assert {row.id for run in score(bot) for row in samples(bot, run)} > set(ids)

        call = collector.parts[0].records[2]["spanId"]
        for level, id_, kind, label in [
            ("span", call, "HUMAN", "thumbs-down"),
            ("trace", ids[1], "HUMAN", "thumbs-up"),
            ("span", collector.parts[1].records[2]["spanId"], "LLM", "bad"),
        ]:
            mark = {f"{level}_id": id_, "annotator_kind": kind, "result": {"label": label}}
            marks = {"data": [mark | {"name": "quality" if kind == "HUMAN" else "rating"}]}
            client.post(f"/v1/{level}_annotations?sync=true", json=marks).raise_for_status()
        assert [row.feedback for row in rows(pulled(server, PHOENIX_KEY, since))] == ["bad", "good"]

        for key in ("", "wrong"):
            with pytest.raises(UserError, match="Check the API key"):
                pulled(server, key)
        with pytest.raises(UserError, match="the project's name"):
            pulled(server.replace(project="other"), PHOENIX_KEY)


def test_langfuse_gives_the_period_with_its_users_feedback(langfuse, monkeypatch):
    monkeypatch.setattr(pulls, "PAGE", 2)
    for trace, hours in (("early", -0.1), ("t2", 0.5), ("t3", 0.6), ("late", 1)):
        langfuse.add(trace, NOON + hours * HOUR, f"And {trace}?", "No.")
    langfuse.score("t1", "user-feedback", False)
    langfuse.score("t2", "quality", "good", "ANNOTATION", observation="t2-2")
    langfuse.score("t3", "rating", 1, "EVAL")
    parts = pulled(langfuse, f" {SECRET}\n", NOON.astimezone(timezone(timedelta(hours=9))))
    assert [part.trace for part in parts if part.has_root] == ["t3", "t2", "t1"]
    found = rows(parts)
    assert [(row.id, row.feedback) for row in found] == [
        ("t1", "bad"),
        ("t2", "good"),
        ("t3", None),
    ]
    row = found[0]
    assert (row.query, row.answer, row.conversation) == ("Open today?", "Until six.", "s")
    assert ([passage.text for passage in row.contexts], row.time) == (["We close at six."], NOON)


def test_every_score_of_a_full_page_is_fetched_by_short_addresses(langfuse):
    for number in range(300):
        langfuse.add(f"{number:032x}", NOON, "Why?", "Because.")
        langfuse.score(f"{number:032x}", "thumbs", 1)
        langfuse.score(f"{number:032x}", "speed", 1)
    marks = [len(x.get("scores", ())) for part in pulled(langfuse, SECRET) for x in part.records]
    assert marks.count(2) == 300
    assert max(len(request.path) for request in langfuse.requests) < 8000


def test_an_empty_page_with_a_cursor_is_not_the_end(langfuse):
    langfuse.script = [Response(200, {"data": [], "meta": {"cursor": "0"}})]
    assert [part.trace for part in pulled(langfuse, SECRET)] == ["t1"]


def test_a_busy_server_is_waited_for(langfuse):
    langfuse.script, waits = [Response(429, "", {"Retry-After": 41}), Response(503, ""), DROP], []
    assert (len(pulled(langfuse, SECRET, waits=waits)), waits) == (1, [41, 4, 8])


def test_pages_shrink_until_they_fit(langfuse, monkeypatch):
    monkeypatch.setattr(pulls, "MAX_MEGABYTES", 1)
    langfuse.script = [Response(413, "")]
    for number in range(8):
        langfuse.add(f"long{number}", NOON, "Why?", "So. " * 25_000)
    assert sum(len(part.records) for part in pulled(langfuse, SECRET)) == 27
    langfuse.add("huge", NOON, "Why?", "So. " * 2**18)
    with pytest.raises(UserError, match="a span of over 1 MB"):
        pulled(langfuse, SECRET)


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ([Response(401, {"message": f"{SECRET} is wrong"})], "HTTP 401.* both keys"),
        ([Response(404, SECRET)], "HTTP 404.* Check the address"),
        ([Response(200, "<html>Sign in</html>")], "did not answer with a list"),
        ([Response(200, {"data": [1]})], "did not answer with a list"),
        ([Response(302, "", {"location": "/sign-in"})], r":\d+ redirects elsewhere"),
        ([Response(500, SECRET)] * 5, "busy or out of reach .HTTP 500"),
        ([Response(429, "", {"retry-after": 86400})], "busy or out of reach .HTTP 429"),
        ([Response(200, {"data": [], "meta": {"cursor": "0"}})] * 2, "same page again"),
    ],
)
def test_a_failure_says_what_to_check_and_never_the_key(langfuse, script, said):
    langfuse.script = script
    with pytest.raises(UserError, match=said) as raised:
        pulled(langfuse, SECRET, waits=[])
    assert SECRET not in str(raised.value)


def test_a_key_that_no_header_can_hold_is_not_sent(stand_in):
    with pytest.raises(UserError, match="Paste it again"):
        pulled(Server(kind="phoenix", url=stand_in.url, project="default"), "two\nlines")
    assert not stand_in.requests


@pytest.mark.parametrize(
    ("pasted", "url"),
    [
        (" http://localhost:6006/ ", "http://localhost:6006"),
        ("http://localhost:6006/projects/UHJvamVjdDox/spans?tab=1#a", "http://localhost:6006"),
        ("https://example.com/s/shop/v1/traces", "https://example.com/s/shop"),
        ("https://example.com/project/clx1/traces", "https://example.com"),
        ("https://example.com/langfuse/api/public/otel", "https://example.com/langfuse"),
    ],
)
def test_a_pasted_address_stands_for_its_server(pasted, url):
    server = pulls.checked(Server(kind="phoenix", url=pasted))
    assert (server.url, server.project) == (url, "default")


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"url": "localhost:6006"}, "url"),
        ({"url": "http://me:hush@localhost"}, "url"),
        ({"url": "http://other.example.com"}, "url"),
        ({"project": "a/b"}, "project"),
        ({"kind": "langfuse"}, "public_key"),
        ({"kind": "langfuse", "public_key": SECRET}, "public_key"),
    ],
)
def test_a_server_that_cannot_be_used_is_refused_by_its_field(changes, field, monkeypatch):
    monkeypatch.setenv("RAGJUDGE_ALLOWED_ENDPOINTS", "localhost")
    with pytest.raises(Invalid) as raised:
        pulls.checked(Server(kind="phoenix", url="http://localhost").replace(**changes))
    assert list(raised.value.problems) == [field]
