import json
import os

from tests.support.product import FIXTURES, free_port, ragjudge


def test_a_fetched_folder_is_enough_with_the_hub_out_of_reach(home, tmp_path):
    assert ragjudge("models", tmp_path / "fetched", "--english-only").returncode == 0
    copy = (tmp_path / "fetched").rename(tmp_path / "copy")
    hub = {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}", "HF_HUB_CACHE": str(tmp_path / "hub")}
    command = ["run", FIXTURES / "bedrock_rag.jsonl", "--json", "-m", "embedding_similarity"]
    command += ["-m", "groundedness", "-m", "context_relevancy"]
    done = ragjudge(*command, env=os.environ | hub | {"RAGJUDGE_MODELS": str(copy)})
    assert done.returncode == 0, done.stderr
    assert all(each["scored"] for each in json.loads(done.stdout)["metrics"].values())
