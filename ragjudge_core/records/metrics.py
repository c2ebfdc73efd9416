from typing import Literal

from ragjudge_core.records.base import Record

# Arithmetic such as (0.7 - 0.1) / 1.2 must not land just beside a threshold.
TOLERANCE = 1e-9


# How a metric bears on a row's verdict. Retrieval says whether the passages held the answer.
# Padding and order lower a ranking metric, so only its zero shows that they did not.
MetricRole = Literal[
    "right_answer", "grounding", "retrieval", "ranking", "declining", "rule", "objection", "tools"
]


class Level(Record):
    """One choice on a scale. It has a value on a numeric scale only."""

    label: str
    value: float | None = None
    definition: str = ""
    not_applicable: bool = False
    passing: bool = False  # Only on a categorical scale.


class Rule(Record):
    """A check of the answer that needs no judge."""

    kind: Literal["contains", "does_not_contain", "regex", "length", "json"]
    phrases: list[str] = []
    require_all: bool = False  # The answer must contain every phrase. Otherwise one is enough.
    pattern: str = ""
    must_match: bool = True  # Otherwise the pattern must not be found.
    match_case: bool = False
    unit: Literal["words", "characters", "sentences"] = "words"
    least: int | None = None
    most: int | None = None


class Metric(Record):
    name: str
    version: int = 1
    title: str
    aliases: list[str] = []
    description: str = ""
    group: str = "Your metrics"
    computation: str = ""
    built_in: bool = False
    creator: str = ""  # Who saved this version.
    method: str = "rubric"  # How an LLM, or plain code, scores it.
    embedded: str | None = None  # How the embedded judge scores it, if it can.
    needs: list[str] = []
    embedded_needs: list[str] = []  # The embedded judge needs these as well as `needs`.
    optional: list[str] = []
    basis: list[str] = []  # The answer is judged against the first of these that a sample has.
    scope: Literal["turn", "conversation"] = "turn"
    instructions: str = ""
    levels: list[Level] = []
    rule: Rule | None = None
    k: int | None = None  # A ranking metric counts only this many of the top passages.
    higher_is_better: bool = True
    threshold: float = 0.5
    role: MetricRole = "rule"
    rank: int = 0  # Of the metrics with one role, the lowest that scored a row speaks for it.
    expects_answer: bool = False  # As a rule, it cannot fault a refusal.

    @property
    def scale(self) -> Literal["numeric", "categorical", "none"]:
        if self.method != "rubric" or any(level.value is not None for level in self.levels):
            return "numeric"
        return "categorical" if self.levels else "none"

    @property
    def bounds(self) -> tuple[float, float]:
        """Give the lowest and highest level, which become 0 and 1."""
        values = [x.value for x in self.levels if x.value is not None and not x.not_applicable]
        return (min(values), max(values)) if values else (0, 1)

    @property
    def rated_levels(self) -> list[Level]:
        """List the levels that count as a score, the lowest first."""
        rated = (level for level in self.levels if not level.not_applicable)
        return sorted(rated, key=lambda level: level.value or 0)

    def answers_to(self, name: str) -> bool:
        return name.casefold() in map(str.casefold, [self.name, *self.aliases])

    @property
    def passing_labels(self) -> list[str]:
        if self.scale != "numeric":
            return [level.label for level in self.levels if level.passing]
        values = {level.label: self.value_of(level) for level in self.levels}
        return [
            label for label, value in values.items() if value is not None and self.passes(value)
        ]

    def value_of(self, level: Level) -> float | None:
        if level.value is None or level.not_applicable:
            return None
        lowest, highest = self.bounds
        return (level.value - lowest) / (highest - lowest)

    def passes(self, value: float) -> bool:
        return (value >= self.threshold - TOLERANCE) == self.higher_is_better

    @property
    def is_about_retrieval(self) -> bool:
        return "contexts" in self.needs and "answer" not in self.needs

    @property
    def is_about_actions(self) -> bool:
        reads_calls = {"tool_calls", "expected_tool_calls"} & {*self.needs, *self.optional}
        return bool(reads_calls) or self.scope == "conversation"

    @property
    def can_pass(self) -> bool:
        return self.scale == "numeric" or bool(self.passing_labels)
