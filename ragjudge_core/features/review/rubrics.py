"""Teaching a rubric with people's labels, and testing it on labels that it has not seen."""

import hashlib
from dataclasses import replace

from ragjudge_core.errors import UserError
from ragjudge_core.features.jobs import Job, Jobs
from ragjudge_core.features.review.agreement import Agreement, Rated, level_of
from ragjudge_core.metrics import variables
from ragjudge_core.metrics.questions import fence
from ragjudge_core.records import Check, Metric, Run
from ragjudge_core.workspace import Feature
from ragjudge_core.workspace.metrics import COPIED_NAME

MAX_EXAMPLES = 8
MAX_PART_LENGTH = 1500
UNSAVED = 0  # The version of a draft that becomes a new metric.
POSITION = "position in the reviewed run"


class Rubrics(Feature):
    def candidates(self, found: Agreement) -> list[Rated]:
        """List the disagreements that may become examples. Half the questions are held out."""
        return [each for each in found.disagreements if not _held_out(each)]

    def plan(self, run: Run, check: Check, found: Agreement, examples: list[Rated]) -> Job:
        tested = [each.row for each in found.rated if _held_out(each)]
        if not examples or not tested:
            raise UserError(
                "This needs a ticked row to learn from, and other labelled rows to test on."
            )
        metric = check.metric
        metrics = self._workspace.metrics
        # Anything but the latest saved version is copied, so that no newer one is overwritten.
        latest = metrics.saved(metric.name) == metric
        draft = metric if latest else metrics.copy(metric).replace(version=UNSAVED)
        shown = "\n\n".join(_example(metric, each) for each in examples[:MAX_EXAMPLES])
        lead = "People rated these earlier cases. Hold the same standard.\n\n"
        draft = draft.replace(
            instructions=f"{lead}{shown}\n\nNow the case to rate.\n\n{metric.instructions}"
        )
        return Job(
            name=f"{draft.name} with examples",
            purpose="rubric_test",
            about=[run.id],
            samples=[
                row.sample.replace(extra=row.sample.extra | {POSITION: str(row.position)})
                for row in tested
            ],
            checks=[check.replace(metric=draft)],
        )

    def start(self, job: Job, budget: float | None) -> Run:
        """Save the taught rubric, and start its test. If that is refused, nothing is saved."""
        (check,) = job.checks
        self._workspace.runs.require_prices(job.checks, budget, None)
        saved = self._workspace.metrics.save(check.metric, new=check.metric.version == UNSAVED)
        job = job.replace(checks=[check.replace(metric=saved)])
        return Jobs(self._workspace).start(job, budget)

    def tests(self, run: Run, metric: Metric) -> list[Run]:
        return [
            job
            for job in Jobs(self._workspace).about("rubric_test", run)
            if (taught := job.checks[0].metric).instructions.endswith(metric.instructions)
            and taught.name.startswith(metric.name[:COPIED_NAME])
        ]

    def before_and_after(self, job: Run, found: Agreement) -> tuple[Agreement, Agreement]:
        """Return both versions' agreement on the held-out rows that both scored."""
        again = {
            int(row.sample.extra[POSITION]): score
            for row in self._store.results.each_row(job)
            for score in row.scores.values()
            if score.status == "scored"
        }
        before = [each for each in found.rated if each.row.position in again]
        after = [
            replace(each, score=score, judge=level_of(found.metric, score))
            for each in before
            if (score := again[each.row.position])
        ]
        return Agreement(found.metric, before), Agreement(found.metric, after)


def _held_out(each: Rated) -> bool:
    return hashlib.sha256(each.row.sample.query.casefold().encode()).digest()[0] % 2 == 0


def _example(metric: Metric, each: Rated) -> str:
    parts = {
        variables.TITLES.get(field, name): variables.text_of(each.row.sample, field)
        for name in variables.used_in(metric.instructions)
        if (field := variables.field_of(name))
    }
    parts["reason"] = " ".join(label.note for label in each.labels).strip()
    # The example becomes part of the instructions, where its own braces would be variables.
    case = "\n".join(f"{name}: {text[:MAX_PART_LENGTH]}" for name, text in parts.items() if text)
    case = case.replace("{", "(").replace("}", ")")
    return f'{fence("example", case)}\nRating: "{each.people.label}"'
