"""One caller's way to an endpoint. All waiting and retrying of calls happens here."""

import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from ragjudge_core.errors import JudgeUnavailable
from ragjudge_core.providers import faults
from ragjudge_core.providers.pacing.budget import Budget
from ragjudge_core.providers.pacing.pacer import Caps, Turn, pacer_of

T = TypeVar("T")
MOST_FAULTS = 6
FIRST_WAIT = 0.25
LONGEST_WAIT = 30
# Seconds of throttling for one call: in a run, and with someone waiting at a page.
PATIENCE = 900
PATIENCE_AT_A_PAGE = 30
THROTTLED_FOR = 3


@dataclass(frozen=True)
class Terms:
    """What a run asks of its calls. The defaults suit a few calls made from a page."""

    halt: threading.Event = field(default_factory=threading.Event)
    adaptive: bool = False
    patience: float = PATIENCE_AT_A_PAGE
    budget: Budget | None = None


class Line:
    def __init__(
        self, name: str, endpoint: str, terms: Terms, caps: Caps | None = None, *, local: bool
    ) -> None:
        self.last_error = ""
        self._name = name
        self._pacer = pacer_of(endpoint, first_window=1 if local else 4)
        self._terms = terms
        self._caps = caps

    @property
    def at_once(self) -> int:
        return self._pacer.window.size

    @property
    def throttled(self) -> bool:
        return time.monotonic() < self._pacer.held_until + THROTTLED_FOR

    def call(self, attempt: Callable[[Turn], T], tokens: int = 0, most_cost: float = 0) -> T:
        """Gets past throttling and passing faults. Raises the last Transient if they persist."""
        throttles, throttled_for, strikes = 0, 0.0, 0
        while True:
            try:
                return self.once(attempt, tokens, most_cost, throttles)
            except faults.Throttled as fault:
                throttles += 1
                throttled_for += _wait(fault.seconds, throttles)
                if throttled_for > self._terms.patience:
                    raise JudgeUnavailable(
                        f"{self._name} is over its rate limit for too long to wait {fault}. "
                        "Try again later, or raise the limit with the provider."
                    ) from None
            except faults.Transient as fault:
                self.last_error = f"A call to {self._name} failed and was tried again {fault}."
                strikes += MOST_FAULTS // 2 if fault.slow else 1
                if strikes >= MOST_FAULTS:
                    raise
                self._terms.halt.wait(min(_wait(fault.seconds, strikes), LONGEST_WAIT))

    def once(
        self, attempt: Callable[[Turn], T], tokens: int, most_cost: float, throttles: int = 0
    ) -> T:
        if (pause := self._pacer.not_before - time.monotonic()) > self._terms.patience:
            raise faults.Throttled(f"(it asked for a pause of {pause:.0f} s)", pause)
        turn = Turn(tokens, self._terms.adaptive, self._caps)
        if budget := self._terms.budget:
            budget.hold(most_cost, self._terms.halt)
        try:
            self._pacer.begin(self, turn, self._terms.halt)
            return self._attempt(attempt, turn, most_cost, throttles)
        finally:
            if budget:
                budget.settle(most_cost, turn.cost)

    def _attempt(
        self, attempt: Callable[[Turn], T], turn: Turn, most_cost: float, throttles: int
    ) -> T:
        answered, overloaded, pause = False, False, 0.0
        try:
            result = attempt(turn)
            answered = True
        except faults.Throttled as fault:
            overloaded, pause = True, _wait(fault.seconds, throttles + 1)
            if pause > PATIENCE:  # Runs pause instead, and a resume should ask again.
                pause = 0
            raise
        except faults.Transient as fault:
            if overloaded := fault.slow:  # The provider may have finished it, and billed it.
                turn.cost = most_cost
            raise
        finally:
            self._pacer.end(turn, answered=answered, overloaded=overloaded, pause=pause)
        if self._caps and turn.tokens_used:
            self._caps.correct(turn.tokens_used - turn.tokens)
        return result


def _wait(asked: float | None, count: int) -> float:
    if asked:
        return asked
    # Jitter keeps threads that failed together from coming back together.
    return min(FIRST_WAIT * 2.0 ** min(count - 1, 10), LONGEST_WAIT) * random.uniform(0.5, 1)
