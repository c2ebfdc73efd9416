"""What a row learns from the other rows of its conversation."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

from ragjudge_core.records import Sample, Turn

EARLIER_TURNS = 10  # A row's history is given no more, so that a long conversation stays small.


class Place(NamedTuple):
    """As much of a row as the others need. It has no passages or results, to stay small."""

    turn: Turn
    history: list[Turn]
    model: str | None
    expects_calls: bool
    next_message: str | None
    takes_history: bool  # From the rows before it.

    @classmethod
    def of(cls, sample: Sample, is_linked: bool) -> Self:
        calls = sample.tool_calls and [call.replace(result=None) for call in sample.tool_calls]
        turn = Turn(query=sample.query, answer=sample.answer, tool_calls=calls)
        expects = sample.expected_tool_calls is not None
        takes = is_linked and not sample.history
        return cls(turn, sample.history, sample.model, expects, sample.next_message, takes)


def links(places: dict[int, Place]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Give each row's new fields. `places` holds one conversation's rows, in order."""
    asked = {(place.turn.query, place.model) for place in places.values()}
    side_by_side = len(asked) > len({query for query, _ in asked})  # Several models answered.
    threads: dict[str | None, dict[int, Place]] = defaultdict(dict)
    for at, place in places.items():
        threads[place.model if side_by_side else None][at] = place
    for thread in threads.values():
        yield from zip(thread, _linked(list(thread.values())), strict=True)


def _linked(places: list[Place]) -> Iterator[dict[str, Any]]:
    has_calls = any(place.turn.tool_calls is not None for place in places)
    turns = list(places[0].history)
    for place, following in zip(places, [*places[1:], None], strict=True):
        fields: dict[str, Any] = {}
        turn = place.turn
        if has_calls and turn.tool_calls is None:
            turn, fields["tool_calls"] = turn.replace(tool_calls=[]), []
        if place.takes_history:
            fields["history"] = [
                x if x.tool_calls is None else x.replace(tool_calls=None)
                for x in turns[-EARLIER_TURNS:]
            ]
        if following:
            between = _after(turn, following.history)
            turns += [turn, *between]
            fields["next_message"] = place.next_message or [*between, following.turn][0].query
        else:
            expecting = sum(each.expects_calls for each in places)
            fields["expects_of_all_turns"] = place.expects_calls and expecting == 1
            fields["lead_up"] = turns
        yield fields


def _after(turn: Turn, history: list[Turn]) -> list[Turn]:
    """Give the turns that the next row's history has after this one, and the file has no row of."""
    found = (at for at, earlier in enumerate(history) if earlier.query == turn.query)
    return history[max(found, default=len(history)) + 1 :]
