"""The import of a results file as a finished run."""

import json
import pickle
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from pydantic import ValidationError

from ragjudge_core.datasets import DatasetReader
from ragjudge_core.datasets.cells import Entry
from ragjudge_core.datasets.masking import Mask, Masker
from ragjudge_core.datasets.records import BadRow
from ragjudge_core.errors import UserError
from ragjudge_core.features.exchange.bedrock_input import AMBIGUOUS
from ragjudge_core.features.exchange.readers import OWN_RESULTS
from ragjudge_core.features.privacy.scores import masked_score
from ragjudge_core.features.review.notes import Notes
from ragjudge_core.features.review.records import Remarks
from ragjudge_core.metrics import catalogue
from ragjudge_core.records import (
    Check,
    Connection,
    Judge,
    Level,
    Metric,
    Output,
    Record,
    Run,
    Sample,
    Score,
    System,
)
from ragjudge_core.records.base import with_texts
from ragjudge_core.records.systems import SYSTEM_FIELDS
from ragjudge_core.results.deciding import decide
from ragjudge_core.store.scores import Finished
from ragjudge_core.store.tables import SYSTEM
from ragjudge_core.workspace import Workspace
from ragjudge_core.workspace.splitting import Census

BATCH = 2000


class RunHeader(Record):
    """What it takes to compare with a run. The first line of its results holds one."""

    name: str
    checks: list[Check]
    system: System | None = None


class _ScoredLine(Record):
    scores: dict[str, Score]
    system: Output | None = None
    run: RunHeader | None = None
    remarks: Remarks | None = None


class _OwnResults:
    """A reader of our own JSONL results. As with Bedrock's, its methods are called in order."""

    def __init__(self) -> None:
        self._header: RunHeader | None = None

    def note(self, entry: Entry) -> _ScoredLine:
        try:
            scored = _ScoredLine.model_validate(entry.row.scores or {})
        except ValidationError as error:
            place = ".".join(map(str, error.errors()[0]["loc"]))
            raise BadRow(f"has no usable {place}. Use the file as ragjudge wrote it.") from None
        if not all(0 <= (score.value or 0) <= 1 for score in scored.scores.values()):
            raise BadRow("has a value outside 0 to 1. Use the file as ragjudge wrote it.")
        self._header = self._header or scored.run
        answered = {field: getattr(entry.sample, field) for field in SYSTEM_FIELDS}
        return scored.replace(system=scored.system and scored.system.replace(**answered))

    def run(self) -> dict[str, Any]:
        if not (self._header and self._header.checks):
            raise UserError('No line has the "run" that names the metrics. Export the run again.')
        about = self._header
        description = f"The results of “{about.name}”."
        return {"checks": about.checks, "system": about.system, "description": description}

    def finished(self, position: int, scored: _ScoredLine) -> Iterator[Finished]:
        assert self._header
        if scored.system:
            yield position, SYSTEM, scored.system
        for metric in (check.metric for check in self._header.checks):
            score = scored.scores.get(metric.name)
            needs_value = score and score.status == "scored" and metric.scale == "numeric"
            if not score or (needs_value and score.value is None):
                raise UserError(
                    f"Row {position + 1:,} has no score for {metric.name}. Export the run once it "
                    "has completed."
                )
            yield position, metric.name, score


def import_run(
    workspace: Workspace, name: str, reader: DatasetReader, run_id: str | None, keep: bool
) -> Run:
    """Store a results file as a run. Its scores wait on disk until the whole file is read."""
    store, census = workspace.store, Census(reader.mapping)
    results = (
        _OwnResults() if reader.format == OWN_RESULTS else BedrockResults(store.metrics.latest())
    )
    remarks: dict[int, Remarks] = {}
    masker = Masker()
    with tempfile.TemporaryFile() as spool, ExitStack() as undo:

        def samples() -> Iterator[Sample]:
            for entry in reader.entries():
                if not isinstance(entry, Entry):
                    if entry.blocking:
                        raise UserError(entry.message)
                    continue
                try:
                    noted = results.note(entry)
                except BadRow as bad:
                    raise UserError(f"{reader.place(entry.row.number)} {bad}") from None
                if isinstance(noted, _ScoredLine) and noted.remarks:
                    remarks[census.rows] = noted.remarks
                mask = None if keep else masker.mask_for(entry.sample)
                masked = mask.sample(entry.sample) if mask else entry.sample
                pickle.dump(_masked(noted, mask, entry.sample, masked) if mask else noted, spool)
                yield census.note(masked)

        dataset = workspace.datasets.add(name, samples())
        undo.callback(store.datasets.delete, dataset.id)
        dataset = store.datasets.describe(
            dataset.replace(pools=census.pools, personal_data="kept" if keep else "masked")
        )
        run = workspace.runs.start(name, dataset, origin="import", run_id=run_id, **results.run())
        undo.callback(store.runs.delete, run.id)
        spool.seek(0)
        finished = (
            each for at in range(run.size) for each in results.finished(at, pickle.load(spool))
        )
        while batch := list(islice(finished, BATCH)):
            store.scores.save(run.id, batch)
        for position, said in remarks.items():
            Notes(workspace).restore(run, position, said)
        decide(store, run, range(run.size))
        store.runs.move(run.id, "completed", only_from=["stopped"])
        undo.pop_all()
    return store.runs.get(run.id)


def _masked(
    noted: "_ScoredLine | list[BedrockScore]", mask: Mask, sample: Sample, masked: Sample
) -> "_ScoredLine | list[BedrockScore]":
    if isinstance(noted, list):
        return [each._replace(explanation=mask.text(each.explanation)) for each in noted]
    scores = {name: masked_score(mask, each, sample, masked) for name, each in noted.scores.items()}
    output = noted.system and Output(**with_texts(noted.system.model_dump(), mask.text))
    return noted.replace(scores=scores, system=output)


METHOD = "imported"
MAX_METRICS = 100
MAX_LABELS = 50  # More different texts than this are comments, not categories.
MAX_LABEL_LENGTH = 100  # Bedrock's own limit.
_LOWER_IS_BETTER = {"Toxicity", "Robustness"}  # From jobs without a judge.


class BedrockScore(NamedTuple):
    metric: str
    value: float | str | None
    judge: str
    explanation: str


@dataclass
class _ObservedValues:
    """What the whole file says of one metric."""

    numbers: set[float] = field(default_factory=set)
    labels: set[str] = field(default_factory=set)
    judges: dict[str, None] = field(default_factory=dict)

    def note(self, result: BedrockScore) -> None:
        if isinstance(result.value, float):
            self.numbers.add(result.value)
        elif result.value is not None and len(self.labels) <= MAX_LABELS:
            self.labels.add(result.value)
        if result.judge:
            self.judges[result.judge] = None


class BedrockResults:
    """A reader of Bedrock's results. It notes every row first, as scales depend on them all."""

    def __init__(self, saved: list[Metric]) -> None:
        self._saved = saved
        self._seen: dict[str, _ObservedValues] = defaultdict(_ObservedValues)
        self._checks: dict[str, Check] = {}

    def note(self, entry: Entry) -> list[BedrockScore]:
        if entry.row.scores is AMBIGUOUS:
            raise BadRow(
                "has several responses but one list of scores. Keep the one that was scored."
            )
        results = [_result(score) for score in _objects(entry.row.scores, "scores")]
        if len({result.metric for result in results}) < len(results):
            raise BadRow("has two results for one metric. Remove one.")
        for result in results:
            self._seen[result.metric].note(result)
        if len(self._seen) > MAX_METRICS:
            raise UserError(f"The file has more than the limit of {MAX_METRICS} metrics.")
        return results

    def run(self) -> dict[str, Any]:
        if not self._seen:
            raise UserError("The file's lists of scores are all empty. Add it as a dataset.")
        self._checks = _checks(self._seen, self._saved)
        return {"checks": [*self._checks.values()], "description": _guessed_scales(self._checks)}

    def finished(self, position: int, results: list[BedrockScore]) -> Iterator[Finished]:
        given = {result.metric: result for result in results}
        for name, check in self._checks.items():
            result = given.get(name, BedrockScore(name, None, "", ""))
            score = _score(check.metric, result).replace(method=METHOD, judge=result.judge)
            yield position, check.metric.name, score


def _checks(seen: dict[str, _ObservedValues], saved: list[Metric]) -> dict[str, Check]:
    """Map the file's name for each metric to a check."""
    checks: dict[str, Check] = {}
    for name, found in seen.items():
        metric = _built_in(name, found) or _custom(name, found, saved)
        if metric.name in seen or any(metric.name == x.metric.name for x in checks.values()):
            metric = metric.replace(name=name)
        judge = ", ".join(found.judges) or "not named"
        connection = Connection(name=judge, provider=METHOD, base_url="", model=judge)
        checks[name] = Check(metric=metric, judge=Judge(kind="llm", connection=connection))
    return checks


def _built_in(name: str, seen: _ObservedValues) -> Metric | None:
    """Borrow a built-in metric's name and direction. Its rubric did not give these scores."""
    known = next((x for x in catalogue.built_in() if name in (x.name, *x.aliases)), None)
    if known is None or (seen.labels and not seen.numbers) or not _from_0_to_1(seen):
        return None
    lent = {"name", "title", "aliases", "group", "built_in", "higher_is_better", "threshold"}
    return Metric(**known.model_dump(include=lent), method=METHOD)


def _custom(name: str, seen: _ObservedValues, saved: list[Metric]) -> Metric:
    for metric in saved:
        values = {level.value for level in metric.levels if not level.not_applicable}
        labels = {level.label for level in metric.levels if level.value is None}
        fits = seen.numbers <= values if seen.numbers else seen.labels <= labels
        if metric.name == name and metric.levels and fits:
            return metric
    bare = name.removeprefix("Builtin.")
    metric = Metric(name=name, title=bare, higher_is_better=bare not in _LOWER_IS_BETTER)
    if seen.numbers:
        ends = [] if _from_0_to_1(seen) else [min(0, *seen.numbers), max(1, *seen.numbers)]
        return metric.replace(method=METHOD, levels=[Level(label=f"{x:g}", value=x) for x in ends])
    if len(seen.labels) > MAX_LABELS or any(len(x) > MAX_LABEL_LENGTH for x in seen.labels):
        return metric
    return metric.replace(levels=[Level(label=label) for label in sorted(seen.labels)])


def _from_0_to_1(seen: _ObservedValues) -> bool:
    return all(0 <= number <= 1 for number in seen.numbers)


def _guessed_scales(checks: dict[str, Check]) -> str:
    metrics = [check.metric for check in checks.values()]
    return " ".join(
        "The file gives no scale for {}, so {:g} to {:g} was taken from its results.".format(
            metric.name, *metric.bounds
        )
        for metric in metrics
        if metric.method == METHOD and not metric.built_in
    )


def _score(metric: Metric, result: BedrockScore) -> Score:
    value, rationale = result.value, result.explanation
    if value is None:
        return Score.not_applicable(rationale or "The file has no result for this row.")
    if isinstance(value, float):
        lowest, highest = metric.bounds
        return Score(
            status="scored",
            value=(value - lowest) / (highest - lowest),
            level=None if metric.built_in else value,
            label=None if metric.method == METHOD else _label(metric, value),
            rationale=rationale,
        )
    if metric.scale == "categorical":
        return Score(status="scored", label=value, rationale=rationale)
    if metric.scale == "none":
        return Score(status="scored", rationale=f"{value}\n\n{rationale}".strip())
    # Bedrock leaves a verdict that it could not parse in the file as it came.
    return Score(
        status="failed", rationale=f"The result is not a number: {value}\n\n{rationale}".strip()
    )


def _label(metric: Metric, value: float) -> str:
    return next(level.label for level in metric.levels if level.value == value)


def _result(score: dict[str, Any]) -> BedrockScore:
    name, value = score.get("metricName"), score.get("result")
    if not isinstance(name, str) or not name.strip():
        raise BadRow('has a score with no "metricName". Add it, or remove the score.')
    if isinstance(value, list | dict) or (isinstance(value, int | float) and abs(value) > 1e15):
        raise BadRow(f'has a "result" for {name} that is not a usable number, text or null.')
    if isinstance(value, bool):
        value = json.dumps(value)
    details = _objects(score.get("evaluatorDetails"), "evaluatorDetails")
    judges = dict.fromkeys(str(x["modelIdentifier"]) for x in details if x.get("modelIdentifier"))
    return BedrockScore(
        name,
        float(value) if isinstance(value, int | float) else value,
        ", ".join(judges),
        "\n\n".join(str(x["explanation"]) for x in details if x.get("explanation")),
    )


def _objects(value: Any, what: str) -> list[dict[str, Any]]:
    items = [] if value is None else value if isinstance(value, list) else [value]
    if not all(isinstance(item, dict) for item in items):
        raise BadRow(f"needs a list of objects as its {what}. Use the file as Bedrock wrote it.")
    return items
