"""How long boto3 waits to create a job, and to poll one while the server is at work.

python -m benchmarks.api
"""

import json
import logging
import os
import tempfile
import time
from contextlib import ExitStack, suppress
from statistics import median

from moto.server import ThreadedMotoServer

from ragjudge_core.auth.api_tokens import ApiTokens
from ragjudge_core.errors import NotFound
from ragjudge_core.records import Connection
from ragjudge_core.workspace import Workspace
from tests.features.bedrock_jobs.client import client, dummy_aws, ended, job_request
from tests.support.paced_judge import paced_judge
from tests.support.product import free_port, serving

SIZES = {"small": 10, "large": 100_000}
POLLED_SECONDS = 15


def rows(count):
    for n in range(count):
        answer = {"response": f"Answer {n}. " + "It goes on for a while. " * 70}
        yield json.dumps({"prompt": f"Question {n}?", "modelResponses": [answer]}) + "\n"


def timed(call, **arguments):
    started = time.perf_counter()
    return call(**arguments), 1000 * (time.perf_counter() - started)


def report(title, times):
    p95 = sorted(times)[int(0.95 * len(times))]
    print(
        f"{title}: median {median(times):.0f} ms, 95% within {p95:.0f} ms, "
        f"slowest {max(times):.0f} ms, of {len(times)}",
        flush=True,
    )


def measure(workspace, bedrock, s3):
    def create(name, size):
        request = job_request(name, f"s3://evals/{size}.jsonl", "Builtin.Relevance")
        found, took = timed(bedrock.create_evaluation_job, **request)
        return found["jobArn"], took

    def poll(arn, until):
        times = []
        while not until():
            job, took = timed(bedrock.get_evaluation_job, jobIdentifier=arn)
            assert job["status"] == "InProgress", job
            times.append(took)
            time.sleep(0.05)
        return times

    def stop(arn):
        bedrock.stop_evaluation_job(jobIdentifier=arn)
        ended(bedrock, arn)

    def started():
        with suppress(NotFound):
            return workspace.runs.get(arn.split("/")[1])
        return None

    s3.create_bucket(Bucket="evals")
    for size, count in SIZES.items():
        data = "".join(rows(count)).encode()
        s3.put_object(Bucket="evals", Key=f"{size}.jsonl", Body=data)
        times = []
        for n in range(5):
            arn, took = create(f"{size}-{n}", size)
            times.append(took)
            stop(arn)
        report(f"Creating, {count:,} rows ({len(data) / 1e6:.0f} MB)", times)

    arn, _ = create("polled", "large")
    report("Polling while the large dataset is read", poll(arn, started))
    end = time.monotonic() + POLLED_SECONDS
    report("Polling while it is scored", poll(arn, lambda: time.monotonic() > end))
    print(f"The run stored {started().done / POLLED_SECONDS:.0f} scores a second meanwhile.")
    stop(arn)


def main():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with ExitStack() as stack:
        moto = ThreadedMotoServer("127.0.0.1", port := free_port(), verbose=False)
        moto.start()
        stack.callback(moto.stop)
        os.environ |= dummy_aws(s3_url := f"http://127.0.0.1:{port}") | {
            "RAGJUDGE_HOME": stack.enter_context(tempfile.TemporaryDirectory()),
            "RAGJUDGE_S3_BUCKETS": "evals",
        }
        judge = stack.enter_context(paced_judge(latency=0.2))
        workspace = Workspace()
        workspace.connections.save(
            Connection(name="judge", provider="openai", base_url=judge.url, model="m")
        )
        token = ApiTokens(workspace).issue("benchmark", "editor")
        server = stack.enter_context(serving())
        measure(workspace, client("bedrock", f"{server.url}/api", token), client("s3", s3_url))


if __name__ == "__main__":
    main()
