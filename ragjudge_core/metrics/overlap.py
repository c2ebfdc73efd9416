"""Comparing an answer with its reference, with no judge."""

import unicodedata

from ragjudge_core.records import Metric, Sample, Score


def exact_match(metric: Metric, sample: Sample) -> Score:
    if _plain(sample.answer or "") in map(_plain, sample.references):
        return Score(status="scored", value=1, rationale="The answer equals the reference.")
    return Score(status="scored", value=0, rationale="The answer differs from the reference.")


def _plain(text: str) -> str:
    """Inner punctuation stays, since "1.5" is not "15" and "-3" is not "3"."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".!。 ")
