"""Projects with made-up traffic, on a clock that a test can move."""

import json
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler
from io import BytesIO

from ragjudge_core.features.projects.intake import Intake
from ragjudge_core.features.projects.projects import Projects
from ragjudge_core.features.projects.schedule import tend
from ragjudge_core.features.projects.scoring import Scoring
from ragjudge_core.features.topics.store import Grouping, TopicStore
from ragjudge_core.records import ReadOptions, RunSettings
from ragjudge_core.store import tables
from ragjudge_core.workspace.imports import DatasetFile
from tests.support.stand_in import StandIn

MONDAY = datetime(2026, 3, 2, 12, tzinfo=UTC)


class Clock:
    def __init__(self, monkeypatch):
        self.moment = MONDAY
        stopped = type("Stopped", (datetime,), {"now": lambda _zone: self._tick()})
        monkeypatch.setattr(tables, "datetime", stopped)

    def _tick(self):
        self.moment += timedelta(microseconds=1)
        return self.moment

    def advance(self, **length):
        self.moment += timedelta(**length)


def project(workspace, name="Bot", zone="UTC", metrics=("exact_match",), **fields):
    """Give the workspace of a new project. Its usual metric needs no judge."""
    fields = {
        "settings": RunSettings(metrics=list(metrics)),
        "reading": ReadOptions(time_zone=zone),
    } | fields
    projects = Projects(workspace)
    return workspace.within(projects.save(projects.draft(name).replace(**fields)).id)


def change(workspace, **fields):
    return Projects(workspace).save(Projects(workspace).current().replace(**fields))


def day(moment, rows, bad=0, **fields):
    """Rows of one moment, of which the first are answered wrongly."""
    return [
        {
            "id": f"{moment:%Y%m%d%H}-{n}",
            "time": moment.isoformat(),
            "question": f"How much is plan {n}?",
            "answer": "Nine dollars." if n < bad else "Five dollars.",
            "reference": "Five dollars.",
        }
        | fields
        for n in range(rows)
    ]


def jsonl(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()


def add(workspace, rows, name="rows.jsonl"):
    data = rows if isinstance(rows, bytes) else jsonl(rows)
    return Intake(workspace).add(DatasetFile.of_stream(name, BytesIO(data)), "route")


def finish(workspace):
    """Do what the server would with the runs that wait, but leave them without topics."""
    for run in Scoring(workspace).progress().unfinished:
        workspace.runs.work(run.id)
    topics = TopicStore(workspace.store.engine)
    for run_id in topics.ungrouped_traffic(workspace.store.project):
        topics.request(run_id)
        topics.report(run_id, Grouping(state="failed"))


def score(workspace, rows=()):
    if rows:
        add(workspace, rows)
    Scoring(workspace).score_now()
    finish(workspace)
    return workspace.runs.newest()


def round_of(workspace):
    """One round of the schedule, the work that it starts, and the round that follows."""
    tend(workspace, threading.Event())
    finish(workspace)
    tend(workspace, threading.Event())


def samples(workspace, run):
    return workspace.datasets.samples(run.dataset_id, 0, run.size)


def stored_bytes(home):
    return b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())


class Webhook(StandIn):
    """A server that keeps the JSON of each message, and answers with `status`."""

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass, self.messages, self.status = _Receiving, [], 200


class _Receiving(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.messages.append(json.loads(body))
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass
