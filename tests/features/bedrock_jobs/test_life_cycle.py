import gzip
import json

import pytest

from ragjudge_core.auth.api_tokens import ApiTokens
from ragjudge_core.errors import Conflict, Forbidden, Invalid, NotFound, StoreUnavailable
from ragjudge_core.features.backups import Backups
from ragjudge_core.features.bedrock_jobs import BedrockJobs
from ragjudge_core.features.bedrock_jobs.life_cycle import Parts
from ragjudge_core.features.bedrock_jobs.store import ACTIVE_JOB, JobFilter
from ragjudge_core.records import Person
from tests.features.bedrock_jobs.client import dataset_config, job_request
from tests.support.product import numbered_samples, wait_until
from tests.support.stand_in import completion, error, obliging
from tests.support.team import as_

OWN_PASSAGES = {
    "ragConfigs": [
        {"precomputedRagSourceConfig": {"retrieveSourceConfig": {"ragSourceIdentifier": "index"}}}
    ]
}


def request_for(workspace, name, metric="Builtin.Relevance", changes=(), **fields):
    rows = [sample.replace(**dict(changes)) for sample in numbered_samples(2)]
    uri = f"ragjudge://{workspace.datasets.add('Rows', rows).id}"
    return job_request(name, uri, metric, judge="stand-in", **fields)


def create(workspace, request):
    return BedrockJobs(workspace).create(json.dumps(request).encode())


def ended(workspace, *jobs):
    with workspace.working_in_background():
        wait_until(
            lambda: all(BedrockJobs(workspace).get(x.id).status not in ACTIVE_JOB for x in jobs)
        )
    return [BedrockJobs(workspace).get(job.id) for job in jobs]


@pytest.mark.usefixtures("either_database")
def test_job_is_made_once_and_outlasts_a_crash_as_its_run_starts(workspace, llm, monkeypatch):
    request = request_for(workspace, "once", clientRequestToken="token")
    job = create(workspace, request)
    assert create(workspace, request) == job
    with pytest.raises(Conflict, match="clientRequestToken"):
        create(workspace, request | {"jobName": "other"})
    with pytest.raises(Conflict, match="jobName"):
        create(workspace, request | {"clientRequestToken": "other"})

    start = Parts.start

    def start_and_die(*arguments):
        monkeypatch.setattr(Parts, "start", start)
        start(*arguments)
        raise StoreUnavailable

    monkeypatch.setattr(Parts, "start", start_and_die)
    stopped = create(workspace, request_for(workspace, "stopped"))
    BedrockJobs(workspace).stop(stopped.id)
    assert [each.status for each in ended(workspace, job, stopped)] == ["Completed", "Stopped"]
    assert [(run.id, run.done) for run in workspace.runs.newest()] == [(job.id, 2)]
    past = JobFilter(nextToken=f"{stopped.created.timestamp()}-{stopped.id}")
    assert [each.id for each in BedrockJobs(workspace).page(past, 5)] == [job.id]


def test_dataset_that_does_not_fit_fails_the_job_before_any_call(workspace, llm, stand_in):
    second = request_for(workspace, "second")
    lacking = workspace.datasets.add("Bare", [numbered_samples(1)[0].replace(reference=None)])
    configs = second["evaluationConfig"]["automated"]["datasetMetricConfigs"]
    configs.append(dataset_config(f"ragjudge://{lacking.id}", "exact_match"))
    rag = {"metric": "Builtin.ContextRelevance", "inferenceConfig": OWN_PASSAGES}
    cases = {
        "datasetMetricConfigs[1].dataset: exact_match applies to no row": second,
        "Row 1 is from other": request_for(workspace, "model", changes={"model": "other"}),
        "Row 1 is from old": request_for(workspace, "kb", changes={"knowledge_base": "old"}, **rag),
        "no passages": request_for(workspace, "bare", changes={"contexts": None}, **rag),
        "Make this a RAG job": request_for(workspace, "faithful", "Builtin.Faithfulness"),
    }
    jobs = ended(workspace, *(create(workspace, request) for request in cases.values()))
    for job, message in zip(jobs, cases, strict=True):
        assert job.status == "Failed" and message in job.failures[0]
    assert (stand_in.requests, workspace.runs.count()) == ([], 0)


@pytest.mark.parametrize(
    ("spoilt", "reply", "status", "message"),
    [
        ("Answer 0", completion("No verdict"), "Completed", "Builtin.Relevance failed on 1 rows"),
        ("Answer", completion("No verdict"), "Failed", "Builtin.Relevance failed on 2 rows"),
        ("Answer", error(401), "Failed", "can be resumed"),
    ],
)
def test_judges_failures_are_told(workspace, llm, stand_in, spoilt, reply, status, message):
    stand_in.respond = lambda asked: reply if spoilt in str(asked.body) else obliging(asked)
    (job,) = ended(workspace, create(workspace, request_for(workspace, "job")))
    assert job.status == status and message in job.failures[0]


@pytest.mark.usefixtures("either_database")
def test_token_is_stored_hashed_until_it_is_revoked(workspace, home):
    secret = ApiTokens(workspace).issue("ci", "viewer")
    assert ApiTokens(workspace).find(secret).holder == Person(name="ci (token)", role="viewer")
    assert not any(secret.encode() in file.read_bytes() for file in home.glob("ragjudge.db*"))
    with pytest.raises(Invalid, match="already"):
        ApiTokens(workspace).issue("ci", "admin")
    ApiTokens(workspace).revoke("ci")
    assert (ApiTokens(workspace).find(secret), ApiTokens(workspace).all()) == (None, [])
    with pytest.raises(NotFound):
        ApiTokens(workspace).revoke("ci")


@pytest.mark.usefixtures("either_database")
def test_restore_stops_active_jobs_and_brings_no_token_back(workspace, llm, tmp_path):
    secret = ApiTokens(workspace).issue("leaked-token", "admin")
    job = create(workspace, request_for(workspace, "job"))
    Backups(workspace).write(file := tmp_path / "backup")
    assert b"leaked-token" not in gzip.decompress(file.read_bytes())
    ApiTokens(workspace).revoke("leaked-token")
    Backups(workspace).restore(file, replace=True)
    restored = BedrockJobs(workspace).get(job.id)
    assert restored == job.replace(status="Stopped", modified=restored.modified)
    assert ApiTokens(workspace).find(secret) is None


def test_only_an_admin_runs_a_job_with_paths(home):
    with pytest.raises(Forbidden, match="admin"):
        BedrockJobs(as_("editor")).run_in_terminal(b"{}", home, print, print)
