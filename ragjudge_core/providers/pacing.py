"""The calling of an endpoint as fast as it and the budget allow, and no faster."""

import random
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from math import ceil, inf, log, sqrt
from statistics import fmean
from typing import Generic, Protocol, TypeVar

from ragjudge_core.errors import Cancelled, JudgeFailed, JudgeUnavailable
from ragjudge_core.providers.http import Denied, Throttled, Transient
from ragjudge_core.records import Metered, Range

T = TypeVar("T")
MAX_FAULTS = 6
TRUSTED_WAITS = 10
FIRST_WAIT = 0.25
MAX_WAIT_SECONDS = 30
# One call endures this many seconds of throttling: in a run, and with someone waiting at a page.
PATIENCE = 900
PATIENCE_AT_A_PAGE = 30
THROTTLED_SHOWN_SECONDS = 3
LONG_WAIT_SECONDS = 10
POLL_SECONDS = 0.25
MAX_CONCURRENCY = 256
MIN_CALLS_IN_A_ROUND = 4
STEADY, RISE = log(1.15), log(1.4)
NO_HELP = log(0.7)
FAST_GROWTH, SLOW_GROWTH = 3, 1.25
# Past this latency, a queue three times as long could run into the timeout.
SLOW_CALL = log(10)
# Added to each latency, so that brief local delays do not count as a rise.
FLOOR_SECONDS = 0.02
# What this thread's question has used so far, which counts even if a stop leaves it no result.
SPENT: ContextVar[Metered | None] = ContextVar("spent", default=None)


class ConcurrencyLimit:
    """The number of calls at once, which grows while latency holds and falls when it rises.

    Latency is judged a round at a time. A round is the calls that start under one size.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self.round = 0
        self.filled = False  # Whether the round has reached the limit.
        self._growth: float = FAST_GROWTH
        self._usual = inf  # The latency without a queue. All here are logarithms.
        self._latencies: list[float] = []
        self._before_cut: tuple[float, int, float] | None = None

    def observe(self, round: int, seconds: float) -> None:
        if round != self.round:
            return
        self._latencies.append(log(seconds + FLOOR_SECONDS))
        if (count := len(self._latencies)) < max(MIN_CALLS_IN_A_ROUND, self.size // 2):
            return
        latency = fmean(self._latencies)
        error = sqrt(sum((each - latency) ** 2 for each in self._latencies) / (count - 1) / count)
        self._usual = min(inf if self.size == 1 else self._usual, latency + error)
        before_cut, self._before_cut = self._before_cut, None
        if latency - error <= self._usual + RISE:
            steady = latency < min(self._usual + STEADY, SLOW_CALL)
            growth = self._growth if steady else SLOW_GROWTH
            self._resize(ceil(self.size * growth) if self.filled else self.size)
        elif before_cut and latency - error > before_cut[0] + NO_HELP:
            # Fewer calls were no quicker, so the cause is longer prompts or the time of day.
            _, size, self._growth = before_cut
            self._usual = latency + error
            self._resize(size)
        else:
            self._before_cut = (latency + error, self.size, self._growth)
            self._halve()

    def back_off(self, round: int) -> None:
        """Halve the limit after a 429 or a timeout. A burst of them from one round counts once."""
        if round == self.round:
            self._before_cut = None
            self._halve()

    def _halve(self) -> None:
        self._growth = SLOW_GROWTH
        self._resize(self.size // 2)

    def _resize(self, size: int) -> None:
        self.size = max(1, min(MAX_CONCURRENCY, size))
        self.round += 1
        self.filled = False
        self._latencies = []


class Budget:
    """The money of a run. Each call holds the most that it could cost, until that is known."""

    def __init__(
        self, draw: Callable[[float], float], draw_rest: Callable[[], float], used_up: str
    ) -> None:
        """Make a budget. `draw` takes at least an amount from the stored one, or gives 0."""
        self.unspent = 0.0  # Drawn, and not held by any call.
        self.used_up = used_up  # The reason for a pause.
        self._draw = draw
        self._draw_rest = draw_rest
        self._holders = 0
        self._changed = threading.Condition()

    def hold(self, most: float, least: float, cancelled: threading.Event) -> float:
        """Hold the most, or else all that is left if it is at least `least`. Give what is held."""
        with self._changed:
            while self.unspent < most:
                if drawn := self._draw(most - self.unspent):
                    self.unspent = max(most, self.unspent + drawn)
                elif not self._holders:
                    self.unspent += self._draw_rest()
                    if self.unspent < least:
                        raise JudgeUnavailable(self.used_up)
                    most = min(most, self.unspent)
                else:  # Calls in flight will give back most of what they hold.
                    self._changed.wait(POLL_SECONDS)
                if cancelled.is_set():
                    raise Cancelled
            self.unspent -= most
            self._holders += 1
            return most

    def settle(self, held: float, cost: float) -> None:
        with self._changed:
            self.unspent += held - cost
            self._holders -= 1
            self._changed.notify()


class RateLimits(Protocol):
    """The user's own limits on a connection, which hold across processes."""

    def take(self, tokens: int) -> float:
        """Count a call and give 0, or give the seconds until one may be made."""

    def correct(self, tokens: int) -> None:
        """Count what a call used beyond, or short of, what was taken for it."""


@dataclass(eq=False)
class Slot:
    """One call. Whoever makes the call fills in what came back."""

    tokens: int  # The call is expected to use this many.
    adaptive: bool = True  # Otherwise its caller has fixed how many go at once.
    rate_limits: RateLimits | None = None
    tokens_used: int | None = None
    held: float = 0  # The call may cost this much.
    cost: float = 0
    round: int = 0
    started: float = 0


class Pacer:
    """The turns of all callers of an endpoint, in rotation, so a long run holds up no one."""

    def __init__(self, first_limit: int) -> None:
        self.concurrency = ConcurrencyLimit(first_limit)
        self.held_until = 0.0  # A rate limit last made a call wait until this moment.
        self._lock = threading.Lock()
        self._queues: dict[object, deque[tuple[Slot, threading.Condition]]] = {}
        self._in_flight = 0
        self.not_before = 0.0

    def begin(self, caller: object, slot: Slot, cancelled: threading.Event) -> None:
        """Wait until the call may be made."""
        waiter = (slot, woken := threading.Condition(self._lock))
        with self._lock:
            queue = self._queues.setdefault(caller, deque())
            queue.append(waiter)
            try:
                while not cancelled.is_set():
                    wait = self._start(slot) if self._next() is waiter else POLL_SECONDS
                    if wait <= 0:
                        self._queues[caller] = self._queues.pop(caller)  # The caller goes last.
                        return
                    woken.wait(min(wait, POLL_SECONDS))
                raise Cancelled
            finally:
                queue.remove(waiter)
                if not queue:
                    del self._queues[caller]
                self._wake_next()

    def end(self, slot: Slot, *, answered: bool, overloaded: bool, pause: float = 0) -> None:
        now = time.monotonic()
        with self._lock:
            self._in_flight -= 1
            self.not_before = max(self.not_before, now + pause if pause else 0)
            if overloaded:
                self.concurrency.back_off(slot.round)
            elif answered and slot.adaptive:
                self.concurrency.observe(slot.round, now - slot.started)
            self._wake_next()

    def _next(self) -> tuple[Slot, threading.Condition] | None:
        room = self._in_flight < self.concurrency.size
        return next((q[0] for q in self._queues.values() if room or not q[0][0].adaptive), None)

    def _wake_next(self) -> None:
        if waiter := self._next():
            waiter[1].notify()

    def _start(self, slot: Slot) -> float:
        """Start the slot and give 0, or give the seconds that a rate limit still asks for."""
        now = time.monotonic()
        wait = self.not_before - now
        if wait <= 0 and slot.rate_limits:
            wait = slot.rate_limits.take(slot.tokens)
        if wait > 0:
            self.held_until = now + wait
            return wait
        self._in_flight += 1
        self.concurrency.filled |= self._in_flight >= self.concurrency.size
        slot.round, slot.started = self.concurrency.round, time.monotonic()
        return 0


_pacers: dict[str, Pacer] = {}


@dataclass(frozen=True)
class CallPolicy:
    """How a run's calls wait and spend. The defaults suit a few calls from a page."""

    cancelled: threading.Event = field(default_factory=threading.Event)
    adaptive: bool = False
    patience: float = PATIENCE_AT_A_PAGE
    budget: Budget | None = None
    deadline: float | None = None  # A call gets this many seconds, and no second try if it is slow.


@dataclass(frozen=True)
class Call(Generic[T]):
    attempt: Callable[[Slot], T]
    tokens: int = 0  # As many as it is expected to use.
    cost: Range = (0, 0)  # The least of the budget that it can be made with, and the most it uses.


class Caller:
    """The waiting and retrying of all calls to a judge or a system."""

    def __init__(
        self,
        name: str,
        endpoint: str,
        policy: CallPolicy,
        rate_limits: RateLimits | None = None,
        *,
        local: bool = False,
        advice: str,
    ) -> None:
        self.last_error = ""
        self._name, self._advice = name, advice
        self._pacer = _pacers.setdefault(endpoint, Pacer(first_limit=1 if local else 4))
        self._policy = policy
        self._rate_limits = rate_limits
        self._in_flight: set[Slot] = set()

    @property
    def at_once(self) -> int:
        return self._pacer.concurrency.size

    @property
    def throttled(self) -> bool:
        return time.monotonic() < self._pacer.held_until + THROTTLED_SHOWN_SECONDS

    @property
    def waiting(self) -> str:
        """Say which reply is long in coming, if any is."""
        now = time.monotonic()
        seconds = max((now - slot.started for slot in self._in_flight.copy()), default=0)
        if seconds < LONG_WAIT_SECONDS:
            return ""
        return f"waiting {seconds:.0f} s so far for a reply from {self._name}"

    def call(self, call: Call[T], probe: Call[T]) -> T:
        """Call and retry. If a fault lasts, the trivial `probe` tells a bad row from an outage."""
        throttles, throttled_for, failures = 0, 0.0, 0
        while True:
            try:
                return self._once(call, throttles)
            except Denied as denial:
                if call is probe:
                    raise
                with suppress(JudgeFailed):
                    self.call(probe, probe)
                raise JudgeFailed(
                    f"{self._name} turns this row away {denial.said}, but takes other questions."
                ) from None
            except Throttled as fault:
                throttles += 1
                throttled_for += _delay(fault.seconds, throttles)
                if throttled_for > self._policy.patience:
                    raise JudgeUnavailable(
                        f"{self._name} is over its rate limit for too long to wait {fault}. "
                        "Try again later, or raise the limit with the provider."
                    ) from None
            except Transient as fault:
                if fault.slow and self._policy.deadline:
                    raise JudgeUnavailable(
                        f"{self._name} did not answer {fault}. {self._advice}"
                    ) from None
                self.last_error = f"A call to {self._name} failed and was tried again {fault}."
                failures += MAX_FAULTS // 2 if fault.slow else 1
                if failures >= MAX_FAULTS:
                    raise self._diagnose(fault, probe) from None
                self._policy.cancelled.wait(min(_delay(fault.seconds, failures), MAX_WAIT_SECONDS))

    def _diagnose(self, fault: Transient, probe: Call[T]) -> Exception:
        try:
            self._once(probe, throttles=0)
        except (Transient, JudgeFailed):
            return JudgeUnavailable(
                f"{self._name} cannot be reached or keeps failing {fault}. {self._advice}"
            )
        return JudgeFailed(f"{self._name} is up, but keeps failing on this row {fault}.")

    def _once(self, call: Call[T], throttles: int) -> T:
        if (pause := self._pacer.not_before - time.monotonic()) > self._policy.patience:
            raise Throttled(f"(it asked for a pause of {pause:.0f} s)", pause)
        slot = Slot(call.tokens, self._policy.adaptive, self._rate_limits)
        least, slot.held = call.cost
        if budget := self._policy.budget:
            slot.held = budget.hold(slot.held, least, self._policy.cancelled)
        try:
            self._pacer.begin(self, slot, self._policy.cancelled)
            self._in_flight.add(slot)
            return self._attempt(call.attempt, slot, throttles)
        finally:
            self._in_flight.discard(slot)
            if budget:
                budget.settle(slot.held, slot.cost)

    def _attempt(self, attempt: Callable[[Slot], T], slot: Slot, throttles: int) -> T:
        answered, overloaded, pause = False, False, 0.0
        try:
            result = attempt(slot)
            answered = True
        except Throttled as fault:
            overloaded, pause = True, _delay(fault.seconds, throttles + 1)
            if pause > PATIENCE:  # Runs pause instead, and a resume should ask again.
                pause = 0
            raise
        except Transient as fault:
            if overloaded := fault.slow:  # The provider may have finished it, and billed it.
                slot.cost = slot.held
            raise
        finally:
            self._pacer.end(slot, answered=answered, overloaded=overloaded, pause=pause)
        if self._rate_limits and slot.tokens_used:
            self._rate_limits.correct(slot.tokens_used - slot.tokens)
        return result


def _delay(asked: float | None, count: int) -> float:
    """Give the wait that was asked for. If that keeps failing, waits grow and so end in a pause."""
    return max(asked, _backoff(count - TRUSTED_WAITS)) if asked else _backoff(count)


def _backoff(count: int) -> float:
    if count < 1:
        return 0
    seconds = min(FIRST_WAIT * 2.0 ** min(count - 1, 20), MAX_WAIT_SECONDS)
    # Jitter keeps threads that failed together from coming back together.
    return seconds * random.uniform(0.5, 1)
