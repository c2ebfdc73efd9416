import json
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import onnx
import pytest
from onnx.numpy_helper import to_array

from ragjudge_core.errors import JudgeUnavailable
from ragjudge_core.providers import embedded
from ragjudge_core.providers.embedded import Models, cache
from ragjudge_core.providers.embedded.catalog import (
    MULTILINGUAL_EMBEDDER,
    MULTILINGUAL_NLI,
    NLI,
    RERANKER,
)
from tests.support.product import free_port

RECORDED = json.loads(Path(__file__).with_name("logits.json").read_bytes())
FILLER = "The garden has many old trees. " * 75  # Just over one window.
PAIR = ("Price?", "It costs $5.")


@pytest.fixture(scope="module")
def expected():
    return Models().relevance(*PAIR)


@pytest.fixture(scope="module")
def prepared(expected):
    return cache.folder_of(RERANKER, lambda *_: None)


@pytest.fixture
def afresh(tmp_path, monkeypatch, expected):
    """Score a pair as a new process would, with its own folder of models and no hub in reach."""
    monkeypatch.setenv("RAGJUDGE_MODELS", str(tmp_path))
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{free_port()}")

    def score():
        steps = []
        encoder = embedded._load(RERANKER, lambda *step: steps.append(step))
        return float(encoder.logits(*PAIR).max()), steps

    return score


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    root = tmp_path_factory.mktemp("mirror")
    (folder := root / RERANKER.repo / "resolve" / RERANKER.revision).mkdir(parents=True)
    cache.download(RERANKER, folder, lambda *_: None)

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            self.server.keys.append(self.headers["authorization"])

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=root)) as server:
        server.url, server.keys = f"http://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("pair", RECORDED["pairs"], ids=lambda pair: pair["second"][:30])
def test_logits_match_those_recorded_from_transformers(pair):
    model = {model.repo: model for model in (NLI, RERANKER, MULTILINGUAL_NLI)}[pair["repo"]]
    logits = Models()._encoder(model).logits(pair["first"], pair["second"])
    rounding = 0.3 if model.quantise else 0.001
    assert logits.ravel().tolist() == pytest.approx(pair["logits"], abs=rounding)


@pytest.mark.parametrize("model", [NLI, RERANKER], ids=lambda model: model.title)
def test_before_rounding_to_8_bits_the_logits_match_exactly(model):
    encoder = embedded._load(model._replace(quantise=False), lambda *_: None)
    for pair in (pair for pair in RECORDED["pairs"] if pair["repo"] == model.repo):
        logits = encoder.logits(pair["first"], pair["second"])
        assert logits.ravel().tolist() == pytest.approx(pair["logits"], abs=0.001)


def test_no_weight_can_overflow_on_a_processor_without_vnni(prepared):
    tensors = onnx.load_from_string(cache.quantised(prepared)).graph.initializer
    weights = [to_array(tensor) for tensor in tensors if tensor.data_type == onnx.TensorProto.INT8]
    assert len(weights) == 6 * 6
    assert 2 * 255 * max(abs(matrix.astype(int)).max() for matrix in weights) < 2**15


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
    heavy = "{'numpy', 'onnx', 'onnxruntime', 'tokenizers', 'pint', 'py3langid', 'httpx'}"
    script = f"import sys, ragjudge_core.metrics.scoring; print({heavy} & set(sys.modules))"
    root = Path(__file__).parents[3]
    assert subprocess.check_output([sys.executable, "-c", script], cwd=root).strip() == b"set()"


def test_a_hub_out_of_reach_gives_the_cause_and_the_remedy(afresh, tmp_path, prepared):
    with pytest.raises(JudgeUnavailable, match=r"relevance model.*refused.*HF_ENDPOINT"):
        afresh()
    assert not (tmp_path / prepared.name).exists()


def test_a_mirror_that_lacks_the_model_is_named_as_the_cause(afresh, mirror, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", f"{mirror.url}/elsewhere")
    with pytest.raises(JudgeUnavailable, match=r"404.*HF_ENDPOINT"):
        afresh()


def test_a_folder_that_cannot_be_written_is_named_with_the_remedy(afresh, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("RAGJUDGE_MODELS", str(tmp_path / "file" / "models"))
    with pytest.raises(JudgeUnavailable, match=r"could not be saved.*set RAGJUDGE_MODELS"):
        afresh()


def test_one_of_two_callers_downloads_with_progress_and_none_does_again(
    afresh, mirror, expected, monkeypatch
):
    mirror.keys.clear()
    with monkeypatch.context() as patch, ThreadPoolExecutor() as pool:
        patch.setenv("HF_ENDPOINT", mirror.url)
        patch.setenv("HF_TOKEN", "dummy")
        scores, steps = zip(*pool.map(lambda _: afresh(), range(2)), strict=True)
    assert scores == pytest.approx([expected, expected])
    assert mirror.keys == ["Bearer dummy"] * 3
    *downloading, last = max(steps, key=len)
    fractions = [fraction for _, fraction in downloading]
    assert {line for line, _ in downloading} == {"Downloading the relevance model (92 MB)"}
    assert fractions == sorted(fractions)
    assert fractions[0] == 0
    assert fractions[-1] > 0.98
    assert last == ("Preparing the relevance model", None)
    assert afresh() == (scores[0], [])


@pytest.mark.parametrize("state", ["missing", "damaged", "unwritable"])
def test_the_8_bit_graph_is_made_again_offline(tmp_path, prepared, afresh, expected, state):
    folder = shutil.copytree(prepared, tmp_path / prepared.name)
    (graph,) = folder.glob("quantised-*")
    whole = graph.read_bytes()
    graph.unlink()
    if state == "damaged":
        graph.write_bytes(whole[:5_000_000] + bytes(1000) + whole[5_001_000:])
    if state == "unwritable":  # Permissions do not stop root, but a folder in the way does.
        graph.with_suffix(".partial").mkdir()
    assert afresh() == (expected, [])
    assert (graph.exists() and graph.read_bytes() == whole) == (state != "unwritable")


def test_a_damaged_copy_names_the_folder_to_delete(tmp_path, prepared, afresh):
    weights = shutil.copytree(prepared, tmp_path / prepared.name) / "weights.bin"
    with weights.open("r+b") as file:
        file.seek(60_000_000)
        file.write(bytes(1000))
    with pytest.raises(JudgeUnavailable) as raised:
        afresh()
    assert f"weights.bin is damaged. Delete {weights.parent}" in str(raised.value)
