"""A caller's functions as metrics and systems. Their parameters name what they read of a row."""

import inspect
import time
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from anyio.from_thread import BlockingPortal, start_blocking_portal

from ragjudge_core.datasets import passages
from ragjudge_core.datasets.limits import LimitExceeded, storable, storable_text
from ragjudge_core.datasets.records import BadRow
from ragjudge_core.errors import UserError
from ragjudge_core.features.remote_systems import service
from ragjudge_core.features.remote_systems.remote import BadReply
from ragjudge_core.metrics import custom
from ragjudge_core.records import Functions, Metric, Output, Run, Sample, Score, System
from ragjudge_core.records.datasets import COLUMN
from ragjudge_core.scripting.frames import FIELDS, as_json, plain_fields

Function = Callable[..., Any]
MAX_REASON_LENGTH = 2000


class _RowFailed(Exception):
    """A function failed on one row. The run goes on."""


def metric(function: Function, columns: Collection[str]) -> Metric:
    name = name_of(function)
    if problem := custom.name_problem(name):
        raise UserError(problem)
    needed = _required(function, _parameters(function), columns)
    return Metric(
        name=name,
        title=name.replace("_", " ").strip().capitalize(),
        description=(inspect.getdoc(_unwrapped(function)) or "").partition("\n")[0],
        method="function",
        needs=[x if x in FIELDS else COLUMN + x for x in needed if x not in ("id", "history")],
    )


def system(function: Function, columns: Collection[str]) -> System:
    if not (parameters := _parameters(function)):
        raise UserError(f"{name_of(function)} needs a first parameter, for the question.")
    _required(function, parameters[1:], columns)
    return System(name=name_of(function), kind="function")


def name_of(function: Function) -> str:
    inner = _unwrapped(function)
    return str(getattr(inner, "__name__", type(inner).__name__)).strip("<>")


def by_name(functions: Sequence[Function]) -> dict[str, Function]:
    named: dict[str, Function] = {}
    for function in functions:
        if named.setdefault(name := name_of(function), function) is not function:
            raise UserError(f"Two functions are named {name}. Define each with its own name.")
    return named


@contextmanager
def bound(run: Run, functions: Sequence[Function]) -> Iterator[Functions]:
    """Bind a run's functions. Coroutines share a new event loop, as the caller's is blocked."""
    named = by_name(functions)
    if missing := [name for name in run.functions if name not in named]:
        raise UserError(f"This run needs its functions again: resume({', '.join(missing)}).")
    with start_blocking_portal() as portal:
        calls = {name: _BoundFunction(named[name], portal) for name in run.functions}
        answers = calls.pop(run.system.name, None) if run.system else None
        scores = {name: call.score for name, call in calls.items()}
        yield Functions(scores, answers.answer if answers else None)


class _BoundFunction:
    def __init__(self, function: Function, portal: BlockingPortal) -> None:
        self._function = function
        self._name = name_of(function)
        self._parameters = _parameters(function)
        self._portal = portal

    def score(self, sample: Sample) -> Score:
        try:
            found = self._call(**_arguments(self._parameters, sample))
        except _RowFailed as failure:
            return Score(status="failed", rationale=str(failure))
        value, reason = found if isinstance(found, tuple) and len(found) == 2 else (found, "")
        reason = storable_text(str(reason)[:MAX_REASON_LENGTH])
        if value is None:
            return Score.not_applicable(reason or f"{self._name} gave no score for this row.")
        if not (isinstance(value, Real | np.bool_) and 0 <= float(value) <= 1):
            reason = f"{self._name} gave {value!r:.80}, not a number from 0 to 1, a bool or None."
            return Score(status="failed", rationale=reason)
        return Score(status="scored", value=float(value), rationale=reason)

    def answer(self, sample: Sample) -> Output:
        began = time.monotonic()
        try:
            found = self._call(sample.query, **_arguments(self._parameters[1:], sample))
            return _output(found).replace(seconds=time.monotonic() - began)
        except _RowFailed as failure:
            return Output(status="failed", reason=str(failure))
        except (BadRow, BadReply, LimitExceeded) as fault:
            return Output(status="failed", reason=f"The reply of {self._name}: {fault}")

    def _call(self, *arguments: Any, **named: Any) -> Any:
        try:
            found = self._function(*arguments, **named)
            return self._portal.call(_awaited, found) if inspect.isawaitable(found) else found
        except (Exception, SystemExit) as error:
            said = f"{self._name} raised {type(error).__name__}: {error}"
            raise _RowFailed(storable_text(said[:MAX_REASON_LENGTH])) from None


async def _awaited(pending: Awaitable[Any]) -> Any:
    return await pending


def _output(found: Any) -> Output:
    given = {"answer": found} if isinstance(found, str) else found
    given = storable(as_json(dict(given))) if isinstance(given, Mapping) else {}
    answer, contexts, marks = (given.get(key) for key in ("answer", "contexts", "citations"))
    if (answer is None and contexts is None) or not isinstance(answer, str | None):
        raise BadReply('It should be the answer\'s text, or a dict with "answer" or "contexts".')
    retrieved = None if contexts is None else passages.from_json(contexts)
    cited = None if marks is None else service.citations(marks, answer or "", retrieved or [], 1)
    return Output(answer=answer, contexts=retrieved, citations=cited)


def _unwrapped(function: Function) -> Function:
    return function.func if isinstance(function, partial) else function


def _parameters(function: Function) -> list[inspect.Parameter]:
    every = inspect.signature(function).parameters.values()
    return [x for x in every if x.kind not in (x.VAR_POSITIONAL, x.VAR_KEYWORD)]


def _required(
    function: Function, parameters: list[inspect.Parameter], columns: Collection[str]
) -> list[str]:
    names = [each.name for each in parameters if each.default is each.empty]
    known = [*FIELDS, *sorted(set(columns) - set(FIELDS))]
    if unknown := [name for name in names if name not in known]:
        raise UserError(
            f"{name_of(function)} has the parameter {unknown[0]}, which is no field or column. "
            f"It can have: {', '.join(known)}."
        )
    return names


def _arguments(parameters: list[inspect.Parameter], sample: Sample) -> dict[str, Any]:
    """Pick a function's arguments from a row, leaving what the row lacks to the defaults."""
    values = sample.columns | plain_fields(sample)
    return {
        each.name: values.get(each.name)
        for each in parameters
        if values.get(each.name) is not None or each.default is each.empty
    }
