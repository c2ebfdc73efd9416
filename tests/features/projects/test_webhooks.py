import json
import logging
import socket
import traceback

import pytest

from ragjudge_core.errors import Invalid, UserError
from ragjudge_core.features.projects.webhooks import Message, check_address, send
from tests.support.stand_in import DROP, Response

SECRET = "/hooks/s3cret-path?sig=s3cret-query"
LINK = "https://judge.example.com/?project=1&day=2026-03-02"
MESSAGE = Message("drop", "Help got worse", ["20%, up from 10%."], LINK, {"rows": 200})
MARKUP = "<!channel> *R&D* [pay](https://example.com) <https://example.com|pay> :tada:"


@pytest.fixture
def sent(stand_in):
    def body(format, **changes):
        stand_in.script = [Response(202, "")]
        send(f" {stand_in.url}{SECRET}\n", format, MESSAGE._replace(**changes))
        assert stand_in.requests[-1].path == f"/v1{SECRET}"
        return stand_in.requests[-1].body

    return body


def test_plain_json_has_the_figures_at_its_top_level(sent):
    assert sent("json", title=MARKUP) == {
        "kind": "drop",
        "title": MARKUP,
        "lines": ["20%, up from 10%."],
        "link": LINK,
        "rows": 200,
    }


def test_users_text_stays_text_in_slack(sent):
    body = sent("slack", title=MARKUP, lines=[MARKUP, " "])
    escaped = MARKUP.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    *texts, link = (block["text"] for block in body["blocks"])
    assert (body["text"], body["mrkdwn"]) == (escaped, False)
    assert texts == [{"type": "plain_text", "text": escaped, "emoji": False}] * 2
    assert link["text"] == f"<{LINK.replace('&', '&amp;')}|Open in ragjudge>"


def test_users_text_stays_text_in_teams(sent):
    [attachment] = sent("teams", title=MARKUP, lines=[MARKUP])["attachments"]
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    runs = [run for block in attachment["content"]["body"] for run in block["inlines"]]
    assert [(run["type"], run["text"]) for run in runs] == [("TextRun", MARKUP)] * 2
    assert attachment["content"]["actions"][0]["url"] == LINK


@pytest.mark.parametrize("format", ["slack", "teams"])
def test_no_link_is_offered_without_an_address(sent, format):
    assert "Open in" not in json.dumps(sent(format, link=""))


@pytest.mark.parametrize("character", ["&", "😀", "\x01", "\ud83d"], ids=ascii)
def test_long_messages_are_cut_to_fit(sent, stand_in, character):
    long = {"title": character * 5000, "lines": [character * 5000] * 100}
    blocks = sent("slack", **long)["blocks"]
    assert len(blocks) <= 50
    assert all(0 < len(block["text"]["text"]) <= 3000 for block in blocks)
    assert all(block["text"]["text"].endswith("…") for block in blocks[:-1])
    sent("teams", **long)
    assert int(stand_in.requests[-1].headers["content-length"]) < 28_000


@pytest.mark.parametrize(
    ("response", "said"),
    [
        (Response(404, f"Cannot POST {SECRET}"), "HTTP 404). Check its URL"),
        (Response(429, ""), "HTTP 429). Try again later"),
        (Response(302, "", {"location": SECRET}), "127.0.0.1 redirects elsewhere"),
        (Response(200, "", {f"Bad header {SECRET}": ""}), "did not answer"),
        (DROP, "did not answer"),
    ],
)
def test_a_failure_is_tried_once_and_never_shows_the_secret(stand_in, caplog, response, said):
    caplog.set_level(logging.INFO)
    stand_in.script = [response]
    with pytest.raises(UserError) as raised:
        send(stand_in.url + SECRET, "slack", MESSAGE)
    assert said in str(raised.value)
    assert "s3cret" not in "".join(traceback.format_exception(raised.value)) + caplog.text
    assert len(stand_in.requests) == 1


def test_a_server_that_is_down_is_named_with_the_cause():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match=r"at 127\.0\.0\.1 did not answer .*refused"):
            send(f"http://127.0.0.1:{closed.getsockname()[1]}{SECRET}", "json", MESSAGE)


@pytest.mark.parametrize("start", ["", "ftp://localhost", "http://me:pw@localhost", "http://[::1"])
def test_an_unusable_address_is_refused_without_being_quoted(start):
    with pytest.raises(Invalid) as raised:
        check_address(start + SECRET)
    assert "s3cret" not in raised.value.problems["webhook"]


def test_a_host_that_is_no_longer_allowed_is_not_called(sent, stand_in, monkeypatch):
    sent("json")
    monkeypatch.setenv("RAGJUDGE_ALLOWED_ENDPOINTS", "hooks.example.com")
    with pytest.raises(Invalid, match="may not call"):
        sent("json")
    assert len(stand_in.requests) == 1
