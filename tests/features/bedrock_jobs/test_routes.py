"""One running server, under a base path, with the real boto3 client and moto's server as S3."""

import json
import os
import re
import shlex
import subprocess
import sys
import threading
from types import SimpleNamespace

import httpx
import pytest
from botocore.exceptions import ClientError
from botocore.validate import validate_parameters
from moto.server import ThreadedMotoServer

from ragjudge_core.auth.api_tokens import ApiTokens
from ragjudge_core.records import Connection
from ragjudge_core.workspace import Workspace
from tests.features.bedrock_jobs.client import client, dataset_config, dummy_aws, ended, job_request
from tests.support.knowledge_base import BASE, knowledge_base
from tests.support.product import ROOT, free_port, numbered_samples, ragjudge, serving, wait_until
from tests.support.stand_in import StandIn, obliging

QUESTION = {"conversationTurns": [{"prompt": {"content": [{"text": "Free?"}]}}]}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    moto = ThreadedMotoServer("127.0.0.1", port := free_port(), verbose=False)
    moto.start()
    with pytest.MonkeyPatch.context() as patch, StandIn() as judge, StandIn() as base:
        base.respond = knowledge_base
        for name, value in dummy_aws(f"http://127.0.0.1:{port}").items():
            patch.setenv(name, value)
        patch.setenv("AWS_ENDPOINT_URL_BEDROCK_AGENT_RUNTIME", base.url.removesuffix("/v1"))
        patch.setenv("RAGJUDGE_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("RAGJUDGE_S3_BUCKETS", "evals, absent")
        patch.setenv("RAGJUDGE_PUBLIC_URL", "http://localhost/tools")
        workspace = Workspace("tester")
        connection = Connection(name="judge", provider="openai", base_url=judge.url, model="m")
        workspace.connections.save(connection, "sk-test-key")
        workspace.datasets.add("stored", numbered_samples(3))
        token = ApiTokens(workspace).issue("tests", "admin")
        s3 = client("s3", os.environ["AWS_ENDPOINT_URL"])
        s3.create_bucket(Bucket="evals")
        with serving(base_path="/tools") as server:
            api = f"{server.url}/api"
            with httpx.Client(base_url=api, headers={"authorization": f"Bearer {token}"}) as http:
                yield SimpleNamespace(
                    url=server.url,
                    workspace=workspace,
                    judge=judge,
                    s3=s3,
                    http=http,
                    bedrock=client("bedrock", api, token),
                )
    moto.stop()


def create(site, *arguments, **fields):
    return site.bedrock.create_evaluation_job(**job_request(*arguments, **fields))["jobArn"]


def objects(site, prefix):
    keys = [o["Key"] for o in site.s3.list_objects_v2(Bucket="evals", Prefix=prefix)["Contents"]]
    return {key: site.s3.get_object(Bucket="evals", Key=key)["Body"].read() for key in keys}


def test_examples_in_the_docs_run(site, tmp_path):
    page = (ROOT / "docs" / "reference" / "bedrock-jobs.md").read_text(encoding="utf-8")
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", page, re.M | re.S)
    assert [kind for kind, _ in blocks] == ["sh", "python", "python", "sh", "json", "sh"]
    issue, job, routes, revoke, saved, command = (code for _, code in blocks)

    def shell(code):
        done = [ragjudge(*shlex.split(line)[1:], cwd=tmp_path) for line in code.splitlines()]
        assert [each.returncode for each in done] == [0] * len(done), done
        return "".join(each.stdout for each in done).strip()

    token = shell(issue)
    environment = os.environ | {"RAGJUDGE_URL": site.url, "RAGJUDGE_TOKEN": token}
    printed = subprocess.check_output([sys.executable, "-c", job + routes], env=environment)
    assert re.fullmatch(rb"Completed \[\]\s+ragjudge://\w+\s+1.0\s+", printed)
    (run,) = [run for run in site.workspace.runs.newest() if run.name == "shop-nightly"]
    assert (run.origin, run.background, run.creator) == ("api", True, "nightly-ci (token)")
    (definition, _), (output, lines) = objects(site, "results/").items()
    top = f"results/shop-nightly/{run.id}"
    assert definition == f"{top}/custom_metrics/plain_language.json"
    folder = f"{top}/models/shop-bot/taskTypes/General/datasets/shop"
    assert re.fullmatch(rf"{folder}/[0-9a-f-]{{36}}_output.jsonl", output)
    scores = json.loads(lines)["automatedEvaluationResult"]["scores"]
    assert {x["metricName"]: x["result"] for x in scores} == {
        "Builtin.Correctness": 1,
        "plain_language": 1,
    }

    listed = shell(revoke)
    assert "nightly-ci" in listed and token not in listed
    with pytest.raises(ClientError, match=r"AccessDeniedException.*revoked"):
        client("bedrock", f"{site.url}/api", token).list_evaluation_jobs()

    (tmp_path / "job.json").write_text(saved)
    (tmp_path / "shop.jsonl").write_bytes(objects(site, "shop.jsonl")["shop.jsonl"])
    assert "correctness" in shell(command)
    (written,) = tmp_path.glob("results/shop-local/*/models/judge/**/*_output.jsonl")
    answers = json.loads(written.read_text())["modelResponses"]
    assert answers == [{"response": "A free comment.", "modelIdentifier": "judge"}]


def test_knowledge_base_job_runs_each_dataset_and_writes_the_rag_layout(site):
    site.s3.put_object(Bucket="evals", Key="asked.jsonl", Body=json.dumps(QUESTION))
    base = {"knowledgeBaseId": BASE.knowledge_base_id, "modelArn": BASE.model_arn}
    config = {"type": "KNOWLEDGE_BASE", "knowledgeBaseConfiguration": base}
    request = job_request(
        "live-base",
        "s3://evals/asked.jsonl",
        "Builtin.Faithfulness",
        output="s3://evals",
        inferenceConfig={
            "ragConfigs": [{"knowledgeBaseConfig": {"retrieveAndGenerateConfig": config}}]
        },
        jobTags=[{"key": "team", "value": "search"}],
    )
    configs = request["evaluationConfig"]["automated"]["datasetMetricConfigs"]
    configs.append(dataset_config("ragjudge://stored", "Builtin.Coherence"))
    arn = site.bedrock.create_evaluation_job(**request)["jobArn"]
    job = ended(site.bedrock, arn)
    assert (job["status"], job["applicationType"]) == ("Completed", "RagEvaluation")
    assert job["evaluationConfig"] == request["evaluationConfig"]
    del job["ResponseMetadata"]
    shape = site.bedrock.meta.service_model.operation_model("GetEvaluationJob").output_shape
    validate_parameters(job, shape)

    job_id = arn.split("/")[1]
    runs = [site.workspace.runs.get(job_id + suffix) for suffix in ("", "-2")]
    assert [(run.done, run.tags) for run in runs] == [(1, ["team=search"]), (3, ["team=search"])]
    files = objects(site, f"live-base/{job_id}/inference_configs/0/datasets/rows/").values()
    turns = [json.loads(line)["conversationTurns"][0] for x in files for line in x.splitlines()]
    names = sorted(turn["results"][0]["metricName"] for turn in turns)
    assert names == [*["Builtin.Coherence"] * 3, "Builtin.Faithfulness"]
    outputs = {(x["output"]["text"], x["output"]["knowledgeBaseIdentifier"]) for x in turns}
    assert outputs == {("Yes.", BASE.knowledge_base_id)}


def test_job_is_stopped_then_deleted_into_the_trash(site, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(site.judge, "respond", lambda asked: released.wait() and obliging(asked))
    site.workspace.datasets.add("many", numbered_samples(500))
    calls = len(site.judge.requests)
    arn = create(site, "to-stop", "ragjudge://many", "Builtin.Relevance")
    run_id = arn.split("/")[1]
    wait_until(lambda: len(site.judge.requests) > calls)
    refused = site.bedrock.batch_delete_evaluation_job(jobIdentifiers=[arn])
    assert [each["code"] for each in refused["errors"]] == ["ConflictException"]
    site.bedrock.stop_evaluation_job(jobIdentifier=arn)
    assert site.bedrock.get_evaluation_job(jobIdentifier=arn)["status"] == "Stopping"
    wait_until(lambda: site.workspace.runs.get(run_id).status == "stopping")
    released.set()
    assert ended(site.bedrock, arn)["status"] == "Stopped"
    assert site.workspace.runs.get(run_id).status == "stopped"
    with pytest.raises(site.bedrock.exceptions.ConflictException):
        site.bedrock.stop_evaluation_job(jobIdentifier=arn)

    deleted = site.bedrock.batch_delete_evaluation_job(jobIdentifiers=[arn, "0" * 12])
    assert deleted["evaluationJobs"] == [{"jobIdentifier": arn, "jobStatus": "Deleting"}]
    assert [each["code"] for each in deleted["errors"]] == ["ResourceNotFoundException"]
    with pytest.raises(site.bedrock.exceptions.ResourceNotFoundException):
        site.bedrock.get_evaluation_job(jobIdentifier=arn)
    assert [item.id for item in site.workspace.trash.all()] == [run_id]
    assert create(site, "to-stop", "ragjudge://stored", "exact_match") != arn


def test_jobs_are_filtered_and_paged(site):
    arns = [create(site, f"paged-{n}", "ragjudge://stored", "exact_match") for n in range(3)]
    made = [ended(site.bedrock, arn)["creationTime"] for arn in arns]

    def pages(**wanted):
        found = site.bedrock.get_paginator("list_evaluation_jobs").paginate(
            nameContains="paged", PaginationConfig={"PageSize": 2}, **wanted
        )
        return [[arns.index(job["jobArn"]) for job in page["jobSummaries"]] for page in found]

    assert pages() == [[2, 1], [0]]
    assert pages(sortOrder="Ascending", statusEquals="Completed") == [[0, 1], [2]]
    assert pages(creationTimeAfter=made[0], creationTimeBefore=made[2]) == [[1]]
    assert pages(statusEquals="Failed") == pages(applicationTypeEquals="RagEvaluation") == [[]]
    (summary,) = site.bedrock.list_evaluation_jobs(nameContains="paged-1")["jobSummaries"]
    assert summary["evaluatorModelIdentifiers"] == ["judge"]
    sources = summary["inferenceConfigSummary"]["modelConfigSummary"]
    assert sources == {"precomputedInferenceSourceIdentifiers": ["bot"]}
    with pytest.raises(site.bedrock.exceptions.ValidationException, match="nextToken"):
        site.bedrock.list_evaluation_jobs(nextToken="made-up")


def test_trouble_with_s3_fails_the_job_and_loses_nothing(site):
    unread = create(site, "unread", "s3://evals/absent.jsonl", "exact_match")
    unwritten = create(site, "unwritten", "ragjudge://stored", "exact_match", output="s3://absent/")
    for arn, message in ((unread, "NoSuchKey"), (unwritten, "results are kept")):
        job = ended(site.bedrock, arn)
        assert job["status"] == "Failed" and message in job["failureMessages"][0]
    assert site.workspace.runs.get(unwritten.split("/")[1]).done == 3


def test_dataset_goes_up_and_results_come_down(site):
    rows = "query,answer,reference\nA?,a,a\nB?,,b\n"
    uploaded = site.http.post("/datasets?name=two.csv", content=rows).json()
    assert uploaded["rows"] == 2 and "empty answer" in uploaded["warnings"][0]
    arn = create(site, "uploaded", uploaded["uri"], "exact_match")
    ended(site.bedrock, arn)
    run = f"/runs/{arn.split('/')[1]}"
    assert site.http.get(run).json()["metrics"]["exact_match"]["mean"] == 0.5
    lines = map(json.loads, site.http.get(f"{run}/results").text.splitlines())
    assert [line["scores"]["exact_match"]["value"] for line in lines] == [1, 0]
    assert site.http.get(f"{run}/results?format=xlsx").content.startswith(b"PK")


def test_every_refusal_is_json_with_bedrocks_type(site):
    viewer = {"authorization": f"Bearer {ApiTokens(site.workspace).issue('viewer', 'viewer')}"}
    get, post = site.http.get, site.http.post
    assert get("/evaluation-jobs", headers=viewer).is_success
    before = site.workspace.datasets.all()
    for response, status, words in [
        (httpx.get(f"{site.url}/api/evaluation-jobs"), 403, "Send a ragjudge token"),
        (get("/evaluation-jobs", headers={"authorization": "Bearer rj_no"}), 403, "not a token"),
        (get("/evaluation-jobs", headers={"host": "other.example"}), 403, "RAGJUDGE_HOSTS"),
        (post("/datasets?name=a", content="query\nA?", headers=viewer), 403, "editor"),
        (httpx.get(f"{site.url}/api"), 404, "no such route"),
        (get("/nothing/here"), 404, "no such route"),
        (site.http.delete("/evaluation-jobs"), 404, "no such route"),
        (get("/runs/absent"), 404, "no run"),
        (get("/runs/a?format=%00"), 400, "NUL"),
        (get("/runs/absent/results?format=pdf"), 400, "format"),
        (post("/evaluation-jobs", content="{"), 400, "line 1"),
        (post("/evaluation-jobs", content="[" * 100_000), 400, "nested"),
        (post("/evaluation-jobs", content=" " * 1_100_000), 413, "1 MB"),
        (post("/evaluation-jobs", content=iter([b" " * 600_000] * 2)), 413, "1 MB"),
        (post("/datasets", content="query\nA?"), 400, "name"),
        (post("/datasets?name=a", content="query,answer\nA?,a\n,b"), 400, "Row 3"),
    ]:
        kind = {403: "AccessDenied", 404: "ResourceNotFound"}.get(status, "Validation")
        found = (response.status_code, response.headers["x-amzn-errortype"])
        assert found == (status, f"{kind}Exception") and words in response.json()["message"]
    assert site.workspace.datasets.all() == before
