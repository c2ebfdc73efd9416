"""The embedding and reranking models read only English."""

from collections.abc import Sequence

from ragjudge_core.errors import UserError
from ragjudge_core.metrics.text import is_english
from ragjudge_core.records import Search

SAMPLES = 200
SAMPLE_LENGTH = 500


class NotEnglish(UserError):
    pass


def mostly_english(documents: Sequence[tuple[str, str]]) -> bool:
    whole = "\n".join(text for _, text in documents)
    starts = range(0, len(whole), max(SAMPLE_LENGTH, len(whole) // SAMPLES))
    return 2 * sum(is_english(whole[at : at + SAMPLE_LENGTH]) for at in starts) > len(starts)


def caveat(search: Search, what: str) -> str:
    """What to tell the user, given that `what` is not English. Empty if that changes nothing."""
    cause = f"{what} not in English, and the embedded models read only English."
    if search.method == "semantic":
        raise NotEnglish(f"{cause} Choose keyword or hybrid search.")
    if search.method == "hybrid" or search.rerank:
        return f"{cause} The search is by keywords alone{', with no reranking' * search.rerank}."
    return ""
