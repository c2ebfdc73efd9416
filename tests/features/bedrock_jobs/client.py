"""Requests for evaluation jobs, and the clients that send them."""

import boto3
from botocore.config import Config

from tests.support.product import wait_until

OWN_ANSWERS = {"models": [{"precomputedInferenceSource": {"inferenceSourceIdentifier": "bot"}}]}


def evaluator(name):
    return {"bedrockEvaluatorModels": [{"modelIdentifier": name}]}


def dataset_config(uri, *metrics):
    dataset = {"name": "rows", "datasetLocation": {"s3Uri": uri}}
    return {"taskType": "General", "dataset": dataset, "metricNames": list(metrics)}


def job_request(name, uri, *metrics, judge="judge", output="ragjudge://", **fields):
    automated = {
        "datasetMetricConfigs": [dataset_config(uri, *metrics)],
        "evaluatorModelConfig": evaluator(judge),
    }
    return {
        "jobName": name,
        "roleArn": "arn:aws:iam::000000000000:role/unused",
        "evaluationConfig": {"automated": automated},
        "inferenceConfig": OWN_ANSWERS,
        "outputDataConfig": {"s3Uri": output},
    } | fields


def dummy_aws(endpoint):
    """Every AWS client in this environment goes to that loopback address."""
    return {
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": endpoint,
    }


def client(service, endpoint, token=None):
    session = boto3.Session("dummy", "dummy", token, "us-east-1")
    return session.client(
        service, endpoint_url=endpoint, config=Config(retries={"max_attempts": 0})
    )


def ended(bedrock, arn):
    def job_if_ended():
        job = bedrock.get_evaluation_job(jobIdentifier=arn)
        return job["status"] not in ("InProgress", "Stopping") and job

    return wait_until(job_if_ended)
