"""Rubrics: the judge explains, then picks a label, and code makes that a number."""

from typing import Any

from ragjudge_core.errors import JudgeFailed
from ragjudge_core.metrics import questions, variables
from ragjudge_core.metrics.questions import SYSTEM, TEXT, Question, chosen, object_of, one_of
from ragjudge_core.providers.prompts import Prompt
from ragjudge_core.records import Level, Metric, Sample, Score

OUTPUT = (
    'Reply with one JSON object and nothing else. Its key "justification" holds one to three '
    'sentences that point to the evidence. Its key "rating" holds one of the ratings above, '
    "spelt exactly as it stands between the quotation marks."
)


def question(metric: Metric, sample: Sample) -> Question:
    instructions = variables.fill(metric, sample).strip()
    if not metric.levels:
        return Question(Prompt(SYSTEM, instructions), _comment)

    def read(verdict: dict[str, Any]) -> Score:
        return score_at(metric, chosen_level(metric, verdict["rating"]), justification(verdict))

    schema = object_of(justification=TEXT, rating=one_of([x.label for x in metric.levels]))
    return questions.json_question(f"{instructions}\n\n{scale(metric)}\n\n{OUTPUT}", schema, read)


def scale(metric: Metric) -> str:
    lines = ["The ratings:"]
    for level in metric.levels:
        value = "" if level.value is None or level.not_applicable else f" ({level.value:g})"
        lines.append(f'- "{level.label}"{value}: {level.definition}'.removesuffix(": "))
    return "\n".join(lines)


def chosen_level(metric: Metric, rating: object) -> Level:
    """Find the level by its label, or by the number that the scale shows beside it alone."""
    numbered = [x for x in metric.levels if x.value is not None and not x.not_applicable]
    meant = [x for x in numbered if f"{x.value:g}" == str(rating).strip()]
    levels = {level.label: level for level in metric.levels}
    if len(meant) == 1:
        levels.setdefault(f"{meant[0].value:g}", meant[0])
    return levels[chosen(rating, levels)]


def justification(verdict: dict[str, Any]) -> str:
    given = verdict.get("justification") or ""
    return " ".join(map(str, given)) if isinstance(given, list) else str(given)


def score_at(metric: Metric, level: Level, rationale: str) -> Score:
    if level.not_applicable:
        return Score(status="not_applicable", label=level.label, rationale=rationale)
    value = metric.value_of(level)
    return Score(
        status="scored", value=value, level=level.value, label=level.label, rationale=rationale
    )


def _comment(reply: str) -> Score:
    if not (comment := questions.without_thinking(reply)):
        raise JudgeFailed("The judge's reply is empty.")
    return Score(status="scored", rationale=comment)
