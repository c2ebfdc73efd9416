"""The routes, on a real server."""

import gzip
from collections import deque
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from ragjudge_core.api.endpoints import Call, TooMany
from ragjudge_core.auth.api_tokens import ApiTokens
from ragjudge_core.features.projects import otlp, routes
from ragjudge_core.features.projects.intake import Intake
from tests.support.product import in_process, serving
from tests.support.projects import MONDAY, day, jsonl, samples, score
from tests.support.stand_in import completion
from tests.support.traces import as_json, export_conversation, otlp_request


def bearer(token):
    return {"authorization": f"Bearer {token}"}


def test_what_was_acknowledged_survives_a_kill_and_counts_once(bot, stand_in):
    token = in_process("token", "create", "exporter", "--project", "bot").stdout.strip()
    editor = ApiTokens(bot).issue("script", "editor")
    with (
        serving() as server,
        httpx.Client(base_url=f"{server.url}/api", headers=bearer(token)) as api,
    ):

        def traces(body, kind=otlp.PROTOBUF):
            return api.post("/v1/traces", content=body, headers={"content-type": kind})

        for refused in (
            api.get("/runs/any"),
            api.post("/evaluation-jobs", json={}),
            api.post("/rows", json=day(MONDAY, 1), headers=bearer(editor)),
            api.post("/v1/traces", headers=bearer("rj_wrong")),
        ):
            assert refused.status_code == 403
        assert traces(b"\xff\xff").status_code == 400
        assert traces(gzip.compress(b" " * (otlp.MAX_BYTES + 1))).status_code == 413
        assert "--data-binary" in api.post("/rows", files={"file": b"x"}).json()["message"]

        table = "ID;質問;回答;参照文書\n1;料金は？;月額500円です。;月額500円。\n".encode("cp932")
        assert api.post("/rows", content=table).json()["added"] == 1
        assert api.post("/rows", json=day(datetime.now(UTC), 2)).json()["added"] == 2
        assert api.post("/rows", content=gzip.compress(table)).json()["repeated"] == 1
        stand_in.script = [completion("Five days."), completion("They cannot be.")]
        export_conversation(
            f"{server.url}/api/v1/traces", bearer(token), stand_in.url, gzip=True, at_once=3
        )
        made_up = otlp_request(2)
        assert traces(made_up).headers["content-type"] == otlp.PROTOBUF
        assert traces(as_json(made_up), "application/json").json() == {}
        server.kill()

    rows = [row for run in score(bot) for row in samples(bot, run)]
    assert len(rows) == 7 and "月額500円です。" in {row.answer for row in rows}
    first, second = (row for row in rows if row.conversation == "chat-1")
    assert (first.answer, first.next_message, second.answer) == (
        "Five days.",
        second.query,
        "They cannot be.",
    )


def test_too_many_requests_or_too_long_a_queue_is_refused(bot, monkeypatch, tmp_path):
    def post(n):
        (tmp_path / "body").write_bytes(jsonl(day(MONDAY + timedelta(n), 2)))
        with (tmp_path / "body").open("rb") as body:
            return routes.rows(Call(bot, {}, {}, body, ""))

    monkeypatch.setattr(routes, "MAX_WAITING_ROWS", 4)
    monkeypatch.setitem(routes._recent, bot.store.project, deque(maxlen=3))
    post(0), post(1)
    with pytest.raises(TooMany, match="waiting"):
        post(2)
    with pytest.raises(TooMany, match="a minute"):
        post(2)
    assert Intake(bot).waiting() == (4, 0)
