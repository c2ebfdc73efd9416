"""The embedded models. Revisions are pinned, because the scorers are calibrated to the weights."""

from collections.abc import Callable
from typing import NamedTuple

# It takes a message for the user, and the fraction done if that is known.
Progress = Callable[[str, float | None], None]


class Model(NamedTuple):
    title: str
    repo: str
    revision: str
    megabytes: int
    graph: str | None = None  # An ONNX file to use as it is, in place of converted weights.
    quantise: bool = False  # Run it in 8 bits. Its agreement with people must be measured so.
    window: int = 126  # The tokens that an embedder is meant for, less its two special ones.


NLI = Model(
    "sentence-checking model",
    "cross-encoder/nli-deberta-v3-xsmall",
    "a150876415327c80daeff35ca6f68f5ed8cf5c24",
    292,
    quantise=True,
)
RERANKER = Model(
    "relevance model",
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    92,
    quantise=True,
)
EMBEDDER = Model(
    "embedding model",
    "Xenova/all-MiniLM-L6-v2",
    "751bff37182d3f1213fa05d7196b954e230abad9",
    24,
    graph="onnx/model_quantized.onnx",
    window=254,
)
MULTILINGUAL_NLI = Model(
    "multilingual sentence-checking model",
    "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7",
    "b5113eb38ab63efdd7f280f8c144ea8b13f978ce",
    574,
    quantise=True,
)
MULTILINGUAL_RERANKER = Model(
    "multilingual relevance model",
    "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1",
    "1427fd652930e4ba29e8149678df786c240d8825",
    488,
    quantise=True,
)
MULTILINGUAL_EMBEDDER = Model(
    "multilingual embedding model",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    480,
)


class Suite(NamedTuple):
    """The models that judge a row, which are all that differs from one language to another."""

    name: str
    nli: Model
    reranker: Model
    embedder: Model


ENGLISH = Suite("english", NLI, RERANKER, EMBEDDER)
# Stored vectors came from the embedder in 32 bits, so only the judge runs it in 8.
_QUICK_EMBEDDER = MULTILINGUAL_EMBEDDER._replace(quantise=True)
MULTILINGUAL = Suite("multilingual", MULTILINGUAL_NLI, MULTILINGUAL_RERANKER, _QUICK_EMBEDDER)
