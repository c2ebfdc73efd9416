import json
import re
import sys

import pytest

from ragjudge_core.errors import Forbidden, Invalid
from ragjudge_core.features.bedrock_jobs import BedrockJobs
from ragjudge_core.records import Connection, System
from tests.features.bedrock_jobs.client import dummy_aws, evaluator, job_request
from tests.support.knowledge_base import BASE
from tests.support.product import numbered_samples
from tests.support.team import as_

NOVA = "amazon.nova-pro-v1:0"
AUTOMATED = "evaluationConfig.automated"
CONFIG = f"{AUTOMATED}.datasetMetricConfigs[0]"
LOCATION = f"{CONFIG}.dataset.datasetLocation.s3Uri"
PARAMS = "inferenceConfig.models[0].bedrockModel.inferenceParams"
DEFINITION = f"{AUTOMATED}.customMetricConfig.customMetrics[0].customMetricDefinition"
TONE = {"name": "tone", "instructions": "Comment on {{prediction}}"}


@pytest.fixture(autouse=True)
def prepared(workspace, llm, stand_in, monkeypatch):
    for name, value in dummy_aws(stand_in.url.removesuffix("/v1")).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("RAGJUDGE_S3_BUCKETS", "evals")
    workspace.datasets.add("rows", numbered_samples(1))


def live(params="{}", model="stand-in"):
    return {"models": [{"bedrockModel": {"modelIdentifier": model, "inferenceParams": params}}]}


def retrieving(**search):
    retrieve = {
        "knowledgeBaseId": BASE.knowledge_base_id,
        "knowledgeBaseRetrievalConfiguration": {"vectorSearchConfiguration": search},
    }
    return {"ragConfigs": [{"knowledgeBaseConfig": {"retrieveConfig": retrieve}}]}


def custom(judge="stand-in", **definition):
    return {
        f"{AUTOMATED}.customMetricConfig": {
            "customMetrics": [{"customMetricDefinition": TONE | definition}],
            "evaluatorModelConfig": evaluator(judge),
        },
        f"{CONFIG}.metricNames": ["Builtin.Correctness", definition.get("name", "tone")],
    }


def create(changes, role="admin", name="job"):
    request = job_request(name, "ragjudge://rows", "Builtin.Correctness", judge="stand-in")
    request = json.loads(json.dumps(request))
    for field, value in changes.items():
        *steps, last = [int(x) if x.isdigit() else x for x in re.findall(r"\w+", field)]
        place = request
        for step in steps:
            place = place[step]
        place[last] = value
    return BedrockJobs(as_(role)).create(json.dumps(request).encode())


def test_what_cannot_be_honoured_is_refused_by_its_field(workspace, tmp_path):
    (file := tmp_path / "rows.csv").write_text("query\nA?")
    metric, judge = f"{CONFIG}.metricNames[0]", f"{AUTOMATED}.evaluatorModelConfig"
    for changes, message in [
        ({"evaluationConfig": {"human": {}}}, "evaluationConfig.human: ragjudge has no human"),
        ({"jobName": "Not this"}, "jobName: "),
        ({"jobTag": []}, "jobTag: ragjudge cannot honour this field. Check its spelling"),
        ({"seed": 1}, "seed: ragjudge cannot honour"),
        ({"customerEncryptionKeyId": "alias/k"}, "customerEncryptionKeyId: "),
        ({"applicationType": "RagEvaluation"}, "applicationType: "),
        ({metric: "Builtin.Corectness"}, f"{metric}: There is no metric"),
        ({metric: "Builtin.Toxicity"}, f"{metric}: ragjudge does not have"),
        ({metric: "Builtin.ContextRelevance"}, "passages, which a model job does not have"),
        ({"inferenceConfig": retrieving()}, "answer, which a retrieve-only job does not have"),
        ({f"{CONFIG}.metricNames": ["correctness", "Builtin.Correctness"]}, "already listed"),
        ({judge: None}, f"{metric}: Builtin.Correctness needs a judge"),
        ({judge: evaluator("jugde")}, "modelIdentifier: jugde is not"),
        ({judge: evaluator("embedded"), metric: "Builtin.Helpfulness"}, "needs an LLM"),
        ({f"{CONFIG}.dataset": {"name": "Builtin.Bold"}}, f"{CONFIG}.dataset: Bedrock's built-in"),
        ({LOCATION: "ragjudge://other"}, f"{LOCATION}: No stored dataset"),
        ({LOCATION: "s3://other/a.jsonl"}, "RAGJUDGE_S3_BUCKETS"),
        ({LOCATION: "s3://evals/../other/a.jsonl"}, "s3://BUCKET/KEY"),
        ({LOCATION: "s3://evals/folder/"}, "is a folder"),
        ({LOCATION: str(file)}, f"{LOCATION}: {file} cannot be used"),
        ({"outputDataConfig.s3Uri": str(tmp_path)}, f"s3Uri: {tmp_path} cannot be used"),
        ({"outputDataConfig.s3Uri": "s3://other"}, "outputDataConfig.s3Uri: The bucket"),
        ({"inferenceConfig": {"models": live()["models"] * 2}}, "inferenceConfig.models: "),
        ({"inferenceConfig": live() | retrieving()}, "inferenceConfig: Give exactly one"),
        ({"inferenceConfig": live(model="embedded")}, "cannot answer"),
        ({"inferenceConfig": live('{"topP": 0.9}')}, f"{PARAMS}.topP: "),
        ({"inferenceConfig": live('{"inferenceConfig": {"seed": 1}}')}, "inferenceConfig.seed: "),
        ({"inferenceConfig": live('{"temperature": NaN}')}, f"{PARAMS}.temperature: "),
        ({"inferenceConfig": live('{"topP": 1, "topP": 1}')}, "topP twice"),
        ({"inferenceConfig": retrieving(filter={})}, "vectorSearchConfiguration.filter: "),
        (custom(instructions="{{answer}}"), f"{DEFINITION}: {{{{answer}}}} is not a variable"),
        (custom(name="relevance"), f"{DEFINITION}: relevance is the name of a built-in"),
        (custom() | {f"{CONFIG}.metricNames": ["rouge_l"]}, "No metricNames lists tone"),
    ]:
        with pytest.raises(Invalid, match=re.escape(message)):
            create(changes)
    assert create({}).name == "job"  # None of them took the name.


def test_s3_without_the_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", None)
    with pytest.raises(Invalid, match=re.escape("'.[aws]'")):
        create({LOCATION: "s3://evals/a.jsonl"})


def test_settings_reach_the_system_and_each_kind_of_metric_has_its_judge():
    params = {"inferenceConfig": {"maxTokens": 9, "temperature": 0}, "system": [{"text": "Hi."}]}
    job = create(custom(judge=NOVA) | {"inferenceConfig": live(json.dumps(params))})
    generator = job.source.system.generator
    assert (generator.most_tokens, generator.temperature, generator.instructions) == (
        9,
        0,
        "Hi.",
    )
    judges = [check.judge.identity for check in job.parts[0].checks.values()]
    assert judges == ["openai:m", f"bedrock:{NOVA}"]


def test_editor_uses_aws_credentials_only_as_an_admin_saved_them(workspace):
    model = {"inferenceConfig": live(model=NOVA)}
    base = {
        "inferenceConfig": retrieving(numberOfResults=7, overrideSearchType="SEMANTIC"),
        f"{CONFIG}.metricNames": ["Builtin.ContextRelevance"],
    }
    for changes in (model, base):
        with pytest.raises(Forbidden, match="AWS credentials"):
            create(changes, "editor")
    nova = Connection(name="Nova", provider="bedrock", base_url="", model=NOVA)
    saved = workspace.connections.save(nova)
    workspace.systems.save(System(name="Base", kind="bedrock", bedrock=BASE))
    assert create(model, "editor").source.system.connection == saved
    asked = BASE.replace(results=7, search_type="SEMANTIC", model_arn="")
    assert create(base, "editor", "other").source.system.bedrock == asked
