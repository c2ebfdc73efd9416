"""Fetching every embedded model ahead of its first use."""

from ragjudge_core.providers.embedded import Models
from ragjudge_core.providers.embedded.catalog import ENGLISH, MULTILINGUAL, Progress

TEXT, CLAIM = "It works well.", "It works."  # Equal texts would need no model.


def fetch(progress: Progress, *, english_only: bool) -> None:
    """Use each model once, which fetches it and also shows that it loads."""
    for suite in [ENGLISH] if english_only else [ENGLISH, MULTILINGUAL]:
        models = Models(progress, suite)
        models.infer(TEXT, CLAIM)
        models.relevance(TEXT, TEXT)
        models.embed([TEXT])
