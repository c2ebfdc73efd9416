"""Small models that run in this process. They are fetched and loaded on first use."""

import threading
from typing import TYPE_CHECKING, NamedTuple

from ragjudge_core.providers.embedded.catalog import NLI, RERANKER, Model, Progress

if TYPE_CHECKING:
    from ragjudge_core.providers.embedded.encoder import CrossEncoder

__all__ = ["Inference", "Models"]

_loaded: dict[Model, "CrossEncoder"] = {}
_loading = threading.Lock()  # One at a time, which also bounds the memory that converting takes.


class Inference(NamedTuple):
    """How likely it is that a claim follows from a text, and that it goes against it."""

    entailment: float
    contradiction: float


class Models:
    """Cheap to make and safe in threads: a process holds one copy of each model."""

    def __init__(self, progress: Progress = lambda line, fraction: None) -> None:
        self._progress = progress

    def infer(self, premise: str, claim: str) -> Inference:
        """Each window of a long claim has to follow from some window of the premise."""
        encoder = self._encoder(NLI)
        best = encoder.probabilities(premise, claim).max(axis=0)
        return Inference(
            entailment=float(best[:, encoder.labels["entailment"]].min()),
            contradiction=float(best[:, encoder.labels["contradiction"]].max()),
        )

    def relevance(self, query: str, text: str) -> float:
        """How well the best window of the text fits the query, from about -11 to 11."""
        return float(self._encoder(RERANKER).logits(query, text).max())

    def _encoder(self, model: Model) -> "CrossEncoder":
        if model not in _loaded:
            with _loading:
                if model not in _loaded:
                    from ragjudge_core.providers.embedded.cache import load

                    _loaded[model] = load(model, self._progress)
        return _loaded[model]
