"""Money and tokens, in words. An unknown price is never shown as nothing."""

from collections.abc import Callable, Iterator

from ragjudge_core.records import Connection, Estimate, Run, Usage
from ragjudge_core.results.wording import counted, duration


def dollars(amount: float) -> str:
    if 0 < amount < 0.0001:
        return "under $0.0001"
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.4f}".rstrip("0")


def of(usage: Usage) -> str:
    if not usage.unpriced:
        return dollars(usage.cost)
    if usage.unpriced == usage.calls:
        return "unknown"
    return f"{dollars(usage.cost)}, and {usage.unpriced:,} of unknown cost"


def prices(connection: Connection) -> str:
    if own := connection.own_prices:
        return _prices(*own)
    if listed := connection.list_price:
        return f"{_prices(listed.input, listed.output)} (list price from {listed.source})"
    return "prices unknown"


def of_connection(connection: Connection) -> list[str]:
    limits = {"requests": connection.requests_per_minute, "tokens": connection.tokens_per_minute}
    caps = [f"{most:,} {what} a minute" for what, most in limits.items() if most]
    timeout = [f"time-out {connection.timeout:,} s"] if connection.timeout else []
    return [prices(connection), *caps, *timeout]


def price_sentence(connection: Connection) -> str:
    if own := connection.own_prices:
        return f"Your price: {_prices(*own)}."
    if listed := connection.list_price:
        return f"List price: {_prices(listed.input, listed.output)}. From {listed.source}."
    known = "A known model gets its list price as soon as you name it."
    if connection.model.strip():
        known = "No list price is known for this model at this address."
    return f"{known} To give prices of your own, open the section below."


def _prices(price_in: float, price_out: float) -> str:
    return f"${price_in:g} in, ${price_out:g} out, a million tokens"


def total(run: Run, usage: dict[str, Usage]) -> str:
    whole = Usage.total(usage.values())
    budget = "" if run.budget is None else f", of a budget of {dollars(run.budget)}"
    tokens = counted(whole.input_tokens + whole.output_tokens, "token")
    cached = f" {whole.cached:,} came from the cache." if whole.cached else ""
    spent = f"Cost: {of(whole)}{budget}. {counted(whole.calls, 'call')} used {tokens}.{cached}"
    return " ".join([spent, *_unaccounted(run, whole)])


def _unaccounted(run: Run, whole: Usage) -> Iterator[str]:
    """Tell of the calls that have no stored cost, and of what the budget counts for them."""
    if lost := run.lost_calls + (0 if run.active else run.heartbeat.at_once):
        yield f"Work was cut short with about {counted(lost, 'more call')} under way."
    if run.budget is not None and not run.active and run.drawn - whole.cost > 1e-6:
        yield (
            f"The budget also counts {dollars(run.drawn - whole.cost)} for calls of unknown cost, "
            "which were cut short, timed out or came without token counts."
        )


def forecast(run: Run, usage: dict[str, Usage]) -> str:
    """Project the whole run's cost. A system answers ahead of the judges, so its runs get none."""
    spent = Usage.total(usage.values()).cost
    if run.system or not (spent and run.done):
        return ""
    return f"At this rate, the whole run would cost about {dollars(spent * run.total / run.done)}."


def estimate_lines(found: Estimate) -> dict[str, str]:
    cached = f", and {found.cached:,} from the cache" if found.cached else ""
    lines = {"LLM calls": f"{found.calls:,}{cached}" if found.calls or cached else "none"}
    if found.calls:
        output = _between(found.output_tokens, _rounded)
        lines["Tokens"] = f"about {_rounded(found.input_tokens)} in, {output} out"
    lines["Cost"] = _between(found.cost, dollars) if found.calls else "nothing"
    if found.unpriced:
        known = f" beyond {lines['Cost']}" if found.cost[1] else ""
        lines["Cost"] = f"unknown{known}, as {' and '.join(found.unpriced)} has no prices"
    if found.list_prices:
        sources = " and ".join(dict.fromkeys(found.list_prices.values()))
        lines["Prices"] = f"list price of {' and '.join(found.list_prices)}, from {sources}"
    return lines | {"Time": _between(found.seconds, duration)}


def _between(ends: tuple[float, float], words: Callable[[float], str]) -> str:
    return " to ".join(dict.fromkeys(map(words, ends)))


def _rounded(count: float) -> str:
    return f"{float(f'{count:.2g}'):,.0f}"
