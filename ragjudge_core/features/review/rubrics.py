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
POSITION = "position in the reviewed run"


class Rubrics(Feature):
    def candidates(self, found: Agreement) -> list[Rated]:
        """List the disagreements that may become examples. Half the questions are held out."""
        return [each for each in found.disagreements if not _held_out(each)]

    def plan(self, run: Run, check: Check, found: Agreement, examples: list[Rated]) -> Job:
        tested = [each for each in found.rated if _held_out(each)]
        if obstacle := Agreement(found.metric, tested).obstacle:
            raise UserError(f"The test uses the half of the labels that is kept aside. {obstacle}")
        if not examples:
            raise UserError("Tick a row to learn from.")
        metric = check.metric
        shown = "\n\n".join(_example(metric, each) for each in examples[:MAX_EXAMPLES])
        lead = "People rated these earlier cases. Hold the same standard.\n\n"
        draft = metric.replace(
            instructions=f"{lead}{shown}\n\nNow the case to rate.\n\n{metric.instructions}"
        )
        return Job(
            name="The test of the rubric",
            purpose="rubric_test",
            about=[run.id],
            samples=[
                row.sample.replace(extra=row.sample.extra | {POSITION: str(row.position)})
                for row in (each.row for each in tested)
            ],
            checks=[check.replace(metric=draft)],
        )

    def saved(self, job: Run) -> Metric | None:
        """Find the metric that has the rubric which a job tested."""
        tested = job.metrics[0].instructions
        return next((x for x in self._workspace.metrics.all() if x.instructions == tested), None)

    def replaced(self, job: Run) -> Metric | None:
        """Find the user's own metric that a job's rubric was made from, unless it changed since."""
        taught = job.metrics[0]
        if not (latest := self._workspace.metrics.saved(taught.name)):
            return None
        is_same = latest.version == taught.version
        return latest if is_same and taught.instructions.endswith(latest.instructions) else None

    def save(self, job: Run) -> Metric:
        """Save a tested rubric as its metric's next version, or else as a new metric."""
        metrics, taught = self._workspace.metrics, job.metrics[0]
        if latest := self.replaced(job):
            return metrics.save(latest.replace(instructions=taught.instructions), new=False)
        return self.saved(job) or metrics.save(metrics.copy(taught), new=True)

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
