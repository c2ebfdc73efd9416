"""This feature's part of the tests that cover all features."""

import json

from ragjudge_core.features.bedrock_jobs import BedrockJobs
from ragjudge_core.features.bedrock_jobs.store import JobFilter
from tests.features.bedrock_jobs.client import job_request
from tests.support.product import wait_until

READS = {BedrockJobs: "get page"}


def fill(workspace, run, library, llm):
    request = job_request("nightly", f"ragjudge://{run.dataset_id}", "exact_match")
    job = BedrockJobs(workspace).create(json.dumps(request).encode())
    wait_until(lambda: BedrockJobs(workspace).get(job.id).status == "Completed")


def contents(workspace):
    return {"bedrock_jobs": BedrockJobs(workspace).page(JobFilter(), 10)}
