"""A plan is what a run still lacks: one lane of tasks for its system, and one for each judge."""

import threading
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby, islice
from pkgutil import resolve_name
from typing import Protocol

from ragjudge_core import registry
from ragjudge_core.datasets.masking import masked_output
from ragjudge_core.errors import JudgeUnavailable
from ragjudge_core.metrics import scoring
from ragjudge_core.providers.chat import ChatModel
from ragjudge_core.providers.embedded import Models
from ragjudge_core.providers.pacing import PATIENCE, Budget, Caller, CallPolicy
from ragjudge_core.records import Functions, Judge, Output, Run, Sample, Score, System
from ragjudge_core.records.runs import OUT_OF_BUDGET
from ragjudge_core.runs import answering
from ragjudge_core.runs.judges import chat_model
from ragjudge_core.runs.lane import Lane, Task
from ragjudge_core.settings import usable_cores
from ragjudge_core.store import Store
from ragjudge_core.store.tables import SYSTEM
from ragjudge_core.systems import Answerer

PAGE = 25
SYSTEM_PAGE = 500
# A long run outgrows what the models remember, so it keeps together rows that may share passages.
MAX_NEIGHBOURS = 5
GOLDEN_RATIO = (1 + 5**0.5) / 2

Stored = set[tuple[int, str]]


class Extension(Protocol):
    """What a feature's job adds to a plan. Most jobs need none."""

    def answerer(self, store: Store, system: System, policy: CallPolicy) -> Answerer:
        """Give what answers the job's rows."""

    def grow(self, store: Store, run: Run) -> bool:
        """Add rows to a job that has done all that it has, and say whether any were added."""


def extension_of(run: Run) -> Extension | None:
    return resolve_name(registry.JOBS[run.purpose]) if run.purpose in registry.JOBS else None


def is_spread(run: Run) -> bool:
    """Tell whether the embedded judge picks the order. A system answers from first to last."""
    return not run.system and any(check.judge.kind == "embedded" for check in run.checks)


def spread(pages: list[range]) -> list[range]:
    """Order pages so that the first few lie evenly, whatever pattern repeats in the file."""
    return [pages[n] for n in sorted(range(len(pages)), key=lambda n: n * GOLDEN_RATIO % 1)]


class Plan:
    def __init__(
        self,
        store: Store,
        run: Run,
        positions: range,
        functions: Functions,
        report: Callable[[str, float | None], None],
    ) -> None:
        """Make a plan. `report` is told of work other than scoring, such as a download."""
        self._store = store
        self._run = run
        self._positions = positions
        self._functions = functions
        self._report = report
        self.budget = None
        if run.budget is not None:
            used_up = (
                f"{OUT_OF_BUDGET} of ${run.budget:g} does not cover another call. "
                "Raise the budget to go on."
            )
            draw, draw_rest = partial(store.runs.draw, run), partial(store.runs.draw_rest, run.id)
            self.budget = Budget(draw, draw_rest, used_up)

    def lanes(self) -> list[Lane]:
        judges = dict.fromkeys(check.judge for check in self._run.checks)
        makers = [partial(self._judge_lane, judge) for judge in judges]
        if self._run.system:
            makers.insert(0, partial(self._system_lane, self._run.system))
        return [self._lane(make) for make in makers]

    def _lane(self, make: Callable[[CallPolicy], Lane]) -> Lane:
        adaptive = self._run.options.concurrency is None
        policy = CallPolicy(threading.Event(), adaptive, PATIENCE, self.budget)
        try:
            return make(policy)
        except JudgeUnavailable as error:
            lane = Lane(iter(()), policy.cancelled, threads=1)
            lane.fault = str(error)
            return lane

    def _judge_lane(self, judge: Judge, policy: CallPolicy) -> Lane:
        if judge.connection:
            model = chat_model(self._store, judge.connection, policy)
            return self._model_lane(self._score_tasks(judge, model), policy, model.caller)
        if judge.kind == "function":
            return self._function_lane(self._score_tasks(judge, self._functions), policy)
        tasks = self._score_tasks(judge, Models(self._report))
        if judge.kind == "code":
            return Lane(tasks, policy.cancelled, threads=1, queued=20 * PAGE)
        return self._model_lane(tasks, policy, None)

    def _system_lane(self, system: System, policy: CallPolicy) -> Lane:
        if function := self._functions.system:
            tasks = self._output_tasks(lambda sample, _: function(sample))
            return self._function_lane(tasks, policy)
        if extension := extension_of(self._run):
            live = extension.answerer(self._store, system, policy)
        else:
            live = answering.answerer(self._store, system, policy, self._report)
        return self._model_lane(self._output_tasks(live.answer), policy, live.caller)

    def _function_lane(self, tasks: Iterator[Task | None], policy: CallPolicy) -> Lane:
        """Give a function one thread unless more are asked for, as it may not be thread-safe."""
        threads = self._run.options.concurrency or 1
        return Lane(tasks, policy.cancelled, threads=threads, queued=PAGE)

    def _model_lane(
        self, tasks: Iterator[Task | None], policy: CallPolicy, caller: Caller | None
    ) -> Lane:
        if caller:
            threads = self._run.options.concurrency
            return Lane(tasks, policy.cancelled, threads=threads, caller=caller)
        cores = usable_cores()
        return Lane(tasks, policy.cancelled, threads=cores, queued=cores)

    def _output_tasks(self, live: answering.Answer) -> Iterator[Task | None]:
        run, scores = self._run, self._store.scores
        masking = run.purpose == "evaluation" and self._store.datasets.get(run.dataset_id).masking

        def masked(output: Output, sample: Sample) -> Output:
            return masked_output(output, sample, masking) if masking else output

        def fail(sample: Sample, reason: str) -> Output:
            return masked(Output(status="failed", reason=reason), sample)

        def answer(sample: Sample, previous: Output | None) -> Output:
            return masked(answering.answer(live, sample, previous), sample)

        for page in self._pages(SYSTEM_PAGE):
            stored = scores.outputs(run.id, page)
            samples = self._samples(range(max(page.start - 1, self._positions.start), page.stop))
            # First turns go first, so that a follow-up seldom has to wait for the turn before it.
            for at in sorted(set(page) - set(stored), key=lambda n: (len(samples[n].history), n)):
                previous = None
                if at - 1 in samples and answering.follows(samples[at - 1], samples[at]):
                    while not (previous := scores.outputs(run.id, [at - 1]).get(at - 1)):
                        yield None
                ask = partial(answer, samples[at], previous)
                yield Task(at, SYSTEM, ask, partial(fail, samples[at]))

    def _score_tasks(
        self, judge: Judge, model: ChatModel | Models | Functions
    ) -> Iterator[Task | None]:
        run, scores = self._run, self._store.scores
        checks = [check for check in run.checks if check.judge == judge]

        def fail(reason: str) -> Score:
            return Score(status="failed", rationale=reason, judge=judge.name)

        in_order = judge.kind != "embedded" or not is_spread(run)
        for page, stored in self._pages_in_order() if in_order else self._spread_pages():
            if not page:
                yield None
            missing = [(at, c) for at in page for c in checks if (at, c.metric.name) not in stored]
            if not missing:
                continue
            samples = self._samples(page)
            outputs = scores.outputs(run.id, page) if run.system else {}
            samples |= {at: output.into(samples[at]) for at, output in outputs.items()}
            cached, all_cached = {}, False
            if run.options.cache and not isinstance(model, Models | Functions):
                prompts = scoring.prompts(checks, list(samples.values()))
                keys = {scoring.cache_key(model.connection, prompt) for prompt in prompts}
                cached = scores.cached(keys)
                all_cached = len(cached) == len(keys)
            for at, check in missing:
                do = partial(scoring.score_to_store, check, samples[at], model, cached)
                if at in outputs and outputs[at].status == "failed":
                    do = partial(Score.not_applicable, "The system failed on this row.")
                yield Task(at, check.metric.name, do, fail, all_cached)

    def _pages_in_order(self) -> Iterator[tuple[range, Stored]]:
        for page in self._answered_pages() if self._run.system else self._pages(PAGE):
            yield page, self._store.scores.stored(self._run.id, page) if page else set()

    def _answered_pages(self) -> Iterator[range]:
        """Give rows as they are answered, so a slow one holds up no others. Empty means wait."""
        later, waiting = iter(self._positions), list[int]()
        while waiting := [*waiting, *islice(later, 4 * PAGE - len(waiting))]:
            answered = self._store.scores.answered(self._run.id, waiting)
            for _, adjacent in groupby(enumerate(sorted(answered)), lambda each: each[1] - each[0]):
                rows = [at for _, at in adjacent]
                yield range(rows[0], rows[-1] + 1)
            if not answered:
                yield range(0)
            waiting = [at for at in waiting if at not in answered]

    def _spread_pages(self) -> Iterator[tuple[range, Stored]]:
        """Visit all parts of the file evenly, so that an early average is fair."""
        stored = self._store.scores.stored(self._run.id, self._positions)
        size = min(1 + len(self._positions) // 1000, MAX_NEIGHBOURS)
        return ((page, stored) for page in spread(list(self._pages(size))))

    def _pages(self, size: int) -> Iterator[range]:
        return (self._positions[n : n + size] for n in range(0, len(self._positions), size))

    def _samples(self, page: range) -> dict[int, Sample]:
        samples = self._store.datasets.samples(self._run.dataset_id, page.start, len(page))
        return dict(zip(page, samples, strict=True))
