import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from ragjudge_core.providers.pacing import MAX_CONCURRENCY, ConcurrencyLimit, Pacer, Slot
from tests.support.product import wait_until


def sizes(latency, seed, rounds=60):
    """The window's size in each round, where `latency(size, round)` has some noise."""
    noise, window, seen = random.Random(seed), ConcurrencyLimit(4), []
    for round in range(rounds):
        window.filled = True
        seen.append(size := window.size)
        while window.round == round:
            window.observe(round, latency(size, round) * noise.lognormvariate(0, 0.4))
    return seen


@pytest.mark.parametrize("seed", range(20))
def test_window_grows_while_latency_holds_even_if_prompts_get_longer(seed):
    assert max(sizes(lambda size, round: 2, seed, rounds=25)) == MAX_CONCURRENCY
    assert max(sizes(lambda size, round: 2 if round < 20 else 6, seed)[-10:]) == MAX_CONCURRENCY


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("slots", [1, 16])
def test_window_stays_near_the_slots_that_a_server_has(seed, slots):
    settled = sorted(sizes(lambda size, _: 2 * max(1, size / slots), seed)[20:])
    assert slots * 0.7 <= settled[len(settled) // 2] <= slots * 2 + 5


def test_burst_of_429s_halves_the_window_once():
    window = ConcurrencyLimit(32)
    for _ in range(10):
        window.back_off(0)
    assert window.size == 16


def test_short_caller_is_not_kept_behind_a_long_one():
    pacer, order = Pacer(1), []
    pacer.concurrency.observe = lambda *_: None
    pacer.begin("first", held := Slot(0), threading.Event())

    def call(caller):
        pacer.begin(caller, slot := Slot(0), threading.Event())
        order.append(caller)
        pacer.end(slot, answered=True, overloaded=False)

    with ThreadPoolExecutor(23) as pool:
        for count, caller in enumerate(["long"] * 20 + ["short"] * 3, 1):
            pool.submit(call, caller)
            wait_until(lambda count=count: sum(map(len, pacer._queues.values())) == count)
        pacer.end(held, answered=True, overloaded=False)
    assert order[:6] == ["long", "short"] * 3


def test_retry_after_holds_back_every_caller():
    pacer = Pacer(4)
    pacer.begin("one", slot := Slot(0), threading.Event())
    asked = time.monotonic()
    pacer.end(slot, answered=False, overloaded=True, pause=0.3)
    pacer.begin("other", slot := Slot(0, adaptive=False), threading.Event())
    assert slot.started >= asked + 0.3
