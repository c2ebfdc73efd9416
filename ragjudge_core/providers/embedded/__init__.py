"""Small models that run in this process. They are fetched and loaded on first use."""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ragjudge_core.errors import JudgeUnavailable
from ragjudge_core.providers.embedded import cache
from ragjudge_core.providers.embedded.catalog import ENGLISH, MULTILINGUAL, Model, Progress, Suite

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from ragjudge_core.providers.embedded.encoder import Encoder


_loaded: dict[Model, "Encoder"] = {}
_loading = threading.Lock()  # Loading one at a time bounds the memory that converting takes.


class Inference(NamedTuple):
    """The probabilities that a claim follows from a text, and that it contradicts it."""

    entailment: float
    contradiction: float


class Models:
    """Access to the process's one copy of each model in a suite. It is cheap and thread-safe."""

    def __init__(
        self, progress: Progress = lambda line, fraction: None, suite: Suite = ENGLISH
    ) -> None:
        self.progress = progress
        self.suite = suite

    def using(self, suite: Suite) -> "Models":
        return self if suite == self.suite else Models(self.progress, suite)

    def infer(self, premise: str, claim: str) -> Inference:
        """Check a claim. Each window of a long one must follow from some window of the premise."""
        if premise.lower().rstrip(".。") == claim.lower().rstrip(".。"):
            return Inference(entailment=1, contradiction=0)
        encoder = self._encoder(self.suite.nli)
        best = encoder.probabilities(premise, claim).max(axis=0)
        return Inference(
            entailment=float(best[:, encoder.labels["entailment"]].min()),
            contradiction=float(best[:, encoder.labels["contradiction"]].max()),
        )

    def relevance(self, query: str, text: str) -> float:
        """Rate how well the best window of the text fits the query, from about -11 to 11."""
        return float(self._encoder(self.suite.reranker).logits(query, text).max())

    def embed(self, texts: Sequence[str], model: Model | None = None) -> "NDArray[np.float32]":
        """Give a unit vector for each text. A long text gets the mean over its windows."""
        return self._encoder(model or self.suite.embedder).vectors(texts)

    def _encoder(self, model: Model) -> "Encoder":
        if model not in _loaded:
            with _loading:
                _loaded[model] = _loaded.get(model) or _load(model, self.progress)
        return _loaded[model]


class TimedModels(Models):
    """Models that reuse no earlier output, which would make a later run look faster."""

    def _encoder(self, model: Model) -> "Encoder":
        return super()._encoder(model).afresh()


def _load(model: Model, progress: Progress) -> "Encoder":
    from ragjudge_core.providers.embedded.encoder import Encoder  # It loads onnxruntime and NumPy.

    folder = cache.folder_of(model, progress)
    try:
        return Encoder(model, folder)
    except Exception as error:  # onnxruntime's errors share no base class.
        raise JudgeUnavailable(
            f"The {model.title} could not be loaded: {error}. Delete {folder} and try again."
        ) from error


def fetch(progress: Progress, *, english_only: bool) -> None:
    """Load each model ahead of its first use, which fetches it and also shows that it is whole."""
    for suite in [ENGLISH] if english_only else [ENGLISH, MULTILINGUAL]:
        for model in (suite.nli, suite.reranker, suite.embedder):
            _load(model, progress)
