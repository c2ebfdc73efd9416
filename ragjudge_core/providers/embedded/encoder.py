"""The running of a model on a text, or on a pair of texts.

Each runs alone. In 8 bits, the other texts of a batch would change how its numbers are rounded.
"""

import json
from collections.abc import Sequence
from copy import copy
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from ragjudge_core.providers.embedded import cache
from ragjudge_core.providers.embedded.catalog import Model

_OVERLAP = 48  # Tokens shared by neighbouring windows, so that a fact is whole in one of them.
_LONGEST = 512  # Tokens that a model reads at once.
_REMEMBERED = 16384  # Windows. Passages recur from row to row, and this many take up to 45 MB.
_WEIGHTS_FOLDER = "session.model_external_initializers_file_folder_path"


class Encoder:
    def __init__(self, model: Model, folder: Path) -> None:
        cache.verify(folder)
        self._model = model
        self._config = json.loads((folder / "config.json").read_bytes())
        self.labels: dict[str, int] = self._config.get("label2id", {})
        self._tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()
        self._start, self._separator = self._tokenizer.encode("", padding=None).ids
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Callers bring a thread for each core.
        options.log_severity_level = 3
        options.add_session_config_entry(_WEIGHTS_FOLDER, str(folder))
        graph = cache.quantised(folder) if model.quantise else folder / "model.onnx"
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._remembered = lru_cache(_REMEMBERED)(self._output)

    def afresh(self) -> "Encoder":
        """Give the same model without its memory, so that it can be timed fairly."""
        fresh = copy(self)
        fresh._remembered = lru_cache(0)(self._output)
        return fresh

    def vectors(self, texts: Sequence[str]) -> NDArray[np.float32]:
        vectors = np.zeros((len(texts), self._config["hidden_size"]), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            for window in _windows(self._tokens(text), self._model.window):
                vector += self._run(window)
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))

    def logits(self, first: str, second: str) -> NDArray[np.float32]:
        """Give the logits, indexed by window of the first text, window of the second, and label."""
        left, right = self._tokens(first), self._tokens(second)
        between = [self._separator] * (2 if self._config["model_type"] == "xlm-roberta" else 1)
        room = _LONGEST - 2 - len(between)
        left_room = min(len(left), max(room // 2, room - len(right)))
        lefts, rights = _windows(left, left_room), _windows(right, room - left_room)
        return np.array([[self._run(one + between + two) for two in rights] for one in lefts])

    def probabilities(self, first: str, second: str) -> NDArray[np.float32]:
        odds = np.exp(self.logits(first, second))
        return np.asarray(odds / odds.sum(axis=-1, keepdims=True))

    def _tokens(self, text: str) -> list[int]:
        # With `encode_special_tokens`, a "[SEP]" in the user's text stays text.
        return self._tokenizer.encode(
            text,
            add_special_tokens=False,
            encode_special_tokens=True,
            padding=None,
            truncation=None,
        ).ids

    def _run(self, tokens: list[int]) -> Any:
        ids = np.array([self._start, *tokens, self._separator], np.int32)
        return self._remembered(ids.tobytes())

    def _output(self, packed: bytes) -> Any:
        """Give a pair's logits, which are one row, or the sum of the vectors of a text's tokens."""
        ids = np.frombuffer(packed, np.int32).astype(np.int64)
        positions, batch = np.arange(len(ids), dtype=np.int64), ids[None]
        if self._model.graph:
            feed = {"attention_mask": np.ones_like(batch), "token_type_ids": np.zeros_like(batch)}
            return self._session.run(None, {"input_ids": batch, **feed})[0][0].sum(axis=0)
        if self._config["model_type"] == "deberta-v2":
            feed = self._distances(positions)
        else:
            is_second = positions > np.argmax(ids == self._separator)
            types = np.minimum(is_second, self._config["type_vocab_size"] - 1)
            feed = {"positions": positions, "types": types.astype(np.int64)}
        return self._session.run(None, {"ids": ids, **feed})[0].sum(axis=0)

    def _distances(self, positions: NDArray[np.int64]) -> dict[str, NDArray[np.int64]]:
        """Bucket distances as DeBERTa does: near ones exactly, and far ones on a log scale."""
        span, longest = self._config["position_buckets"], self._config["max_position_embeddings"]
        near = span // 2
        signed = positions[:, None] - positions
        growth = np.log(np.maximum(abs(signed), near) / near) / np.log((longest - 1) / near)
        scaled = np.minimum(abs(signed), near) + np.ceil(growth * (near - 1))
        bucket = np.clip(np.sign(signed) * scaled + span, 0, 2 * span - 1).astype(np.int64)
        return {
            "buckets": np.arange(bucket.min(), bucket.max() + 1, dtype=np.int64),
            "distances": bucket - bucket.min(),
        }


def _windows(tokens: list[int], size: int) -> list[list[int]]:
    if len(tokens) <= size:
        return [tokens]
    return [tokens[at : at + size] for at in range(0, len(tokens) - _OVERLAP, size - _OVERLAP)]
