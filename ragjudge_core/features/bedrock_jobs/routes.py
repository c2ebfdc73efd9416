"""Bedrock's five operations on evaluation jobs, and an upload for scripts that have no S3."""

import re
from datetime import datetime
from typing import Any

from pydantic import Field
from starlette.responses import JSONResponse, Response

from ragjudge_core.api.endpoints import Call, Endpoint, kind_of
from ragjudge_core.datasets.limits import MAX_FILE
from ragjudge_core.errors import UserError
from ragjudge_core.features.bedrock_jobs import BedrockJobs
from ragjudge_core.features.bedrock_jobs.locations import HERE
from ragjudge_core.features.bedrock_jobs.request import Shape, parsed, refusal
from ragjudge_core.features.bedrock_jobs.store import BedrockJob, JobFilter
from ragjudge_core.workspace.use_cases import MAX_NAME_LENGTH

ARN = "arn:aws:bedrock:ragjudge:000000000000:evaluation-job/"
IDENTIFIER = re.compile(r"(?:arn:[\w:-]+:evaluation-job/)?([a-z0-9]{12})")
SHOWN_WARNINGS = 20
ECHOED = ("jobDescription", "evaluationConfig", "inferenceConfig", "outputDataConfig")


class _Deletion(Shape):
    job_identifiers: list[str] = Field(min_length=1, max_length=25)


class _Upload(Shape):
    name: str = Field(min_length=1, max_length=MAX_NAME_LENGTH)


def upload(call: Call) -> Response:
    warnings: list[str] = []

    def warn(message: str) -> None:
        if len(warnings) < SHOWN_WARNINGS:
            warnings.append(message)

    name = _Upload.read(call.query).name
    dataset = BedrockJobs(call.workspace).add_dataset(name, call.body, warn)
    return JSONResponse({"uri": HERE + dataset.id, "rows": dataset.size, "warnings": warnings}, 201)


def create(call: Call) -> Response:
    job = BedrockJobs(call.workspace).create(call.body.read())
    return JSONResponse({"jobArn": ARN + job.id}, 202)


def get(call: Call) -> Response:
    job = BedrockJobs(call.workspace).get(_id_in(call.path["job"]))
    found = _basics(job) | {name: job.request[name] for name in ECHOED if name in job.request}
    found |= {"roleArn": job.request.get("roleArn", ""), "lastModifiedTime": _time(job.modified)}
    if job.failures:
        found["failureMessages"] = job.failures
    return JSONResponse(found)


def list_jobs(call: Call) -> Response:
    asked = JobFilter.read(call.query)
    jobs = BedrockJobs(call.workspace).page(asked, asked.max_results + 1)
    shown = jobs[: asked.max_results]
    found: dict[str, Any] = {"jobSummaries": list(map(_summary, shown))}
    if len(jobs) > len(shown):
        found["nextToken"] = f"{shown[-1].created.timestamp()!r}-{shown[-1].id}"
    return JSONResponse(found)


def stop(call: Call) -> Response:
    BedrockJobs(call.workspace).stop(_id_in(call.path["job"]))
    return JSONResponse({})


def delete(call: Call) -> Response:
    deleted, errors = [], []
    for given in dict.fromkeys(_Deletion.read(parsed(call.body.read())).job_identifiers):
        try:
            BedrockJobs(call.workspace).delete(_id_in(given))
            deleted.append({"jobIdentifier": given, "jobStatus": "Deleting"})
        except UserError as error:
            _, code = kind_of(error)
            errors.append({"jobIdentifier": given, "code": code, "message": str(error)})
    return JSONResponse({"evaluationJobs": deleted, "errors": errors}, 202)


def _id_in(identifier: str) -> str:
    if found := IDENTIFIER.fullmatch(identifier):
        return found[1]
    raise refusal("jobIdentifier", "Give the jobArn that creating the job returned.")


def _basics(job: BedrockJob) -> dict[str, Any]:
    return {
        "jobArn": ARN + job.id,
        "jobName": job.name,
        "status": job.status,
        "jobType": "Automated",
        "applicationType": job.application,
        "creationTime": _time(job.created),
    }


def _summary(job: BedrockJob) -> dict[str, Any]:
    found = _basics(job) | {"evaluationTaskTypes": [part.task_type for part in job.parts]}
    names, live = [job.source.identifier], job.source.system is not None
    if job.source.kind == "model":
        config, older = "modelConfigSummary", "modelIdentifiers"
        key = "bedrockModelIdentifiers" if live else "precomputedInferenceSourceIdentifiers"
    else:
        config, older = "ragConfigSummary", "ragIdentifiers"
        key = "bedrockKnowledgeBaseIdentifiers" if live else "precomputedRagSourceIdentifiers"
    automated = job.request["evaluationConfig"]["automated"]
    return found | {
        "inferenceConfigSummary": {config: {key: names}},
        older: names if live else [],
        "evaluatorModelIdentifiers": _evaluators(automated),
        "customMetricsEvaluatorModelIdentifiers": _evaluators(automated.get("customMetricConfig")),
    }


def _evaluators(config: dict[str, Any] | None) -> list[str]:
    models = ((config or {}).get("evaluatorModelConfig") or {}).get("bedrockEvaluatorModels", [])
    return [model["modelIdentifier"] for model in models]


def _time(moment: datetime) -> str:
    return moment.isoformat().replace("+00:00", "Z")


# An ARN holds a slash, which is decoded before the route is chosen.
ENDPOINTS = [
    Endpoint("POST", "/evaluation-jobs", create),
    Endpoint("GET", "/evaluation-jobs", list_jobs),
    Endpoint("GET", "/evaluation-jobs/{job:path}", get),
    Endpoint("POST", "/evaluation-job/{job:path}/stop", stop),
    Endpoint("POST", "/evaluation-jobs/batch-delete", delete),
    Endpoint("POST", "/datasets", upload, MAX_FILE),
]
