"""An LLM's ratings of retrieved or cited passages, by a rubric in which {{context}} is them."""

from typing import Any, Literal

from ragjudge_core.metrics import rubric, variables
from ragjudge_core.metrics.questions import TEXT, Question, numbered_question, one_of
from ragjudge_core.metrics.reading import parts
from ragjudge_core.metrics.verdicts import (
    NOTHING_CITED,
    cited_by,
    inline_citations,
    mean_over_passages,
    passage_verdict,
    passages_of,
)
from ragjudge_core.records import Metric, Passage, Sample, Score, Verdict

OUTPUT = (
    'Reply with one JSON object and nothing else. Its key "passages" holds a list with one object '
    'for each passage. Each has "number", then "justification", one short sentence, and then '
    '"rating", one of the ratings above, spelt exactly as it stands between the quotation marks.'
)
OWN_MARKS = (
    "\n\nEach line of the answer ends with the numbers of the passages that it cites. A passage "
    "counts only for the lines that cite it."
)


def citation_coverage(metric: Metric, sample: Sample) -> Question | Score:
    cited = passages_of(sample, "citations")
    return rubric.question(*_about(cited, metric, sample)) if cited else NOTHING_CITED


def rate_each(
    metric: Metric, sample: Sample, field: Literal["contexts", "citations"]
) -> Question | Score:
    passages = passages_of(sample, field)
    if not any(passage.text.strip() for passage in passages):
        return mean_over_passages(sample, field, [])

    def verdict(index: int, given: dict[str, Any]) -> Verdict:
        level = rubric.chosen_level(metric, given.get("rating"))
        note = f"{level.label}. {rubric.justification(given)}".strip()
        return passage_verdict(field, index, passages[index], metric.value_of(level) or 0, note)

    def read(replies: list[dict[str, Any]]) -> Score:
        verdicts = [verdict(index, given) for index, given in enumerate(replies)]
        return mean_over_passages(sample, field, verdicts)

    shown = _about(passages, metric, sample) if field == "citations" else (metric, sample)
    instructions = variables.fill(*shown).strip()
    user = f"{instructions}\n\n{rubric.scale(metric)}\n\n{OUTPUT}"
    fields = {"justification": TEXT, "rating": one_of([x.label for x in metric.levels])}
    return numbered_question(user, "passage", len(passages), fields, read)


def _about(cited: list[Passage], metric: Metric, sample: Sample) -> tuple[Metric, Sample]:
    """Show the cited passages alone. That renumbers them, so the answer's marks follow suit."""
    if not inline_citations(sample):
        return metric, sample.replace(contexts=cited)
    lines = (
        f"{part.whole} {[at + 1 for at in cited_by(sample, part.start, part.end)]}"
        for part in parts(sample.answer or "")
        if not part.excuse
    )
    return (
        metric.replace(instructions=metric.instructions + OWN_MARKS),
        sample.replace(contexts=cited, answer="\n".join(lines)),
    )
