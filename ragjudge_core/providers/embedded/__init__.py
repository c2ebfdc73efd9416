"""Small models that run in this process. They are fetched and loaded on first use."""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeVar, cast

from ragjudge_core.providers.embedded.catalog import ENGLISH, Model, Progress, Suite

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from ragjudge_core.providers.embedded.encoder import CrossEncoder, Encoder

E = TypeVar("E", bound="Encoder")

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
        from ragjudge_core.providers.embedded.encoder import ConvertedEmbedder, Embedder

        model = model or self.suite.embedder
        return self._load(model, Embedder if model.graph else ConvertedEmbedder).vectors(texts)

    def _encoder(self, model: Model) -> "CrossEncoder":
        from ragjudge_core.providers.embedded.encoder import CrossEncoder

        return self._load(model, CrossEncoder)

    def _load(self, model: Model, kind: type[E]) -> E:
        if model not in _loaded:
            with _loading:
                if model not in _loaded:
                    from ragjudge_core.providers.embedded.cache import load

                    _loaded[model] = load(model, kind, self.progress)
        return cast(E, _loaded[model])
