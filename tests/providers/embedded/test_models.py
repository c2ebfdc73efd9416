import json
import os
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import onnx
import pytest
from onnx.numpy_helper import to_array

from ragjudge_core.providers.embedded import Models, cache
from ragjudge_core.providers.embedded.catalog import (
    MULTILINGUAL_EMBEDDER,
    MULTILINGUAL_NLI,
    NLI,
    RERANKER,
)
from ragjudge_core.providers.embedded.encoder import CrossEncoder
from ragjudge_core.providers.embedded.quantise import quantised

RECORDED = json.loads(Path(__file__).with_name("logits.json").read_bytes())
FILLER = "The garden has many old trees. " * 75  # Just over one window.
SCRIPT = """
import json
from ragjudge_core.errors import JudgeUnavailable
from ragjudge_core.providers.embedded import Models
steps = []
try:
    result = Models(lambda *step: steps.append(step)).relevance("Price?", "It costs $5.")
except JudgeUnavailable as error:
    result = str(error)
print(json.dumps([result, steps]))
"""


@pytest.fixture
def closed_hub(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
    return {
        "HF_ENDPOINT": f"http://127.0.0.1:{port}",
        "HF_HUB_CACHE": str(tmp_path / "hub"),
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    root = tmp_path_factory.mktemp("models")
    in_new_process(root, {})
    return next(root.glob("*/weights.bin")).parent


def in_new_process(models_folder, environment):
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT],
        env=os.environ | environment | {"RAGJUDGE_MODELS": str(models_folder)},
        cwd=Path(__file__).parents[3],
        capture_output=True,
        text=True,
    )
    assert done.stderr == ""
    return json.loads(done.stdout)


@pytest.mark.parametrize("pair", RECORDED["pairs"], ids=lambda pair: pair["second"][:30])
def test_logits_match_those_recorded_from_transformers(pair):
    model = {x.repo: x for x in (NLI, RERANKER, MULTILINGUAL_NLI)}[pair["repo"]]
    logits = Models()._encoder(model).logits(pair["first"], pair["second"])
    rounding = 0.3 if model.quantise else 0.001
    assert logits.ravel().tolist() == pytest.approx(pair["logits"], abs=rounding)


@pytest.mark.parametrize("model", [NLI, RERANKER], ids=lambda model: model.title)
def test_before_rounding_to_8_bits_the_logits_match_exactly(model):
    encoder = cache.load(model._replace(quantise=False), CrossEncoder, lambda *_: None)
    for pair in (x for x in RECORDED["pairs"] if x["repo"] == model.repo):
        logits = encoder.logits(pair["first"], pair["second"])
        assert logits.ravel().tolist() == pytest.approx(pair["logits"], abs=0.001)


def test_no_weight_can_overflow_on_a_processor_without_vnni(prepared):
    graph = onnx.load_from_string(quantised(prepared)).graph
    weights = [to_array(x) for x in graph.initializer if x.data_type == onnx.TensorProto.INT8]
    assert len(weights) == 6 * 6
    assert 2 * 255 * max(abs(x.astype(int)).max() for x in weights) < 2**15


def test_a_converted_embedding_matches_the_one_recorded_from_transformers():
    recorded = RECORDED["embedding"]
    (vector,) = Models().embed([recorded["text"]], MULTILINGUAL_EMBEDDER)
    assert vector[:6].tolist() == pytest.approx(recorded["start"], abs=0.0002)


def test_text_past_the_models_window_is_still_read():
    question, fact = "When are refunds issued?", "Refunds are issued within 30 days."
    models = Models()
    assert models.relevance(question, FILLER + fact) > models.relevance(question, FILLER) + 5
    assert models._encoder(NLI).logits(FILLER, fact).shape == (2, 1, 3)
    assert models._encoder(NLI).logits(fact, FILLER).shape == (1, 2, 3)


def test_importing_loads_no_heavy_package():
    heavy = "{'numpy', 'onnxruntime', 'tokenizers', 'huggingface_hub'}"
    script = f"import sys, ragjudge_core.metrics.embedded; print({heavy} & set(sys.modules))"
    root = Path(__file__).parents[3]
    assert subprocess.check_output([sys.executable, "-c", script], cwd=root).strip() == b"set()"


def test_a_hub_out_of_reach_gives_the_cause_and_the_remedy(tmp_path, closed_hub):
    message, _ = in_new_process(tmp_path / "models", closed_hub)
    assert "relevance model" in message
    assert "refused" in message
    assert "HF_ENDPOINT" in message
    assert not (tmp_path / "models").exists()


def test_a_download_reports_its_progress_and_is_not_needed_again(tmp_path, closed_hub):
    score, steps = in_new_process(tmp_path / "models", {"HF_HUB_CACHE": str(tmp_path / "first")})
    *downloading, last = steps
    fractions = [fraction for _, fraction in downloading]
    assert {line for line, _ in downloading} == {"Downloading the relevance model (92 MB)"}
    assert fractions == sorted(fractions)
    assert fractions[0] == 0
    assert fractions[-1] > 0.98
    assert last == ["Preparing the relevance model", None]
    assert in_new_process(tmp_path / "models", closed_hub) == [score, []]


def test_two_processes_can_convert_at_once(tmp_path):
    expected = Models().relevance("Price?", "It costs $5.")
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: in_new_process(tmp_path, {})[0], range(2)))
    assert results == pytest.approx([expected, expected])


@pytest.mark.parametrize("state", ["missing", "damaged", "unwritable"])
def test_the_8_bit_graph_is_made_again_offline(tmp_path, prepared, closed_hub, state):
    folder = shutil.copytree(prepared, tmp_path / prepared.name)
    (graph,) = folder.glob("quantised-*")
    whole = graph.read_bytes()
    graph.unlink()
    if state == "damaged":
        graph.write_bytes(whole[:5_000_000] + bytes(1000) + whole[5_001_000:])
    if state == "unwritable":  # Permissions do not stop root, but a folder in the way does.
        graph.with_suffix(".partial").mkdir()
    assert in_new_process(tmp_path, closed_hub) == [
        Models().relevance("Price?", "It costs $5."),
        [],
    ]
    assert (graph.exists() and graph.read_bytes() == whole) == (state != "unwritable")


def test_a_damaged_copy_names_the_folder_to_delete(tmp_path, prepared):
    weights = shutil.copytree(prepared, tmp_path / prepared.name) / "weights.bin"
    with weights.open("r+b") as file:
        file.seek(60_000_000)
        file.write(bytes(1000))
    message, _ = in_new_process(tmp_path, {})
    assert f"weights.bin is damaged. Delete {weights.parent}" in message
