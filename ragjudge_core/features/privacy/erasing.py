"""Removing every row that holds a text, and the text itself from wherever else it stands."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple
from unicodedata import normalize

from ragjudge_core.datasets.masking import pseudonym
from ragjudge_core.errors import Invalid
from ragjudge_core.features.privacy.rewriting import (
    Holder,
    change_column,
    change_waiting,
    holders,
    rewrite,
    waiting_rows,
)
from ragjudge_core.records import Row, Run, Sample, Turn
from ragjudge_core.records.base import with_texts
from ragjudge_core.records.datasets import ToolCall
from ragjudge_core.results.wording import counted
from ragjudge_core.store.database import wipe
from ragjudge_core.store.tables import new_id
from ragjudge_core.workspace import Feature
from ragjudge_core.workspace.trash import sweep
from ragjudge_core.workspace.use_cases import needs

ERASED = "<erased>"
NOTHING_FOUND = (
    "No row holds that text, though a note or a name might. An email or a phone number that was "
    "masked on the way in is not stored, so look for the customer's name or id."
)
EXAMPLES = 5
MAX_LENGTH = 200
# What people and models write, outside the rows themselves. No other field is touched, since a
# name could be the same as a status or an id.
WRITTEN = {"description", "instructions", "text", "note", "rationale", "prompt", "reply", "reason"}
WRITTEN |= {"last_error", "error", "tags", "part", "pools"}
BODIES = (
    "runs",
    "datasets",
    "trash",
    "metrics",
    "notes",
    "score_bodies",
    "outputs",
    "project_states",
)
NAMED = ("runs", "datasets", "trash")
COLUMNS = [("runs", x) for x in ("search", "tags", "reason")] + [("labels", "note")]
_WORD = re.compile(r"[^\W\d_]{2,}")


class Wanted:
    """A text to erase, as whole words in any letter case or width."""

    def __init__(self, text: str) -> None:
        if not 2 <= len(text := " ".join(text.split())) <= MAX_LENGTH:
            raise Invalid({"text": f"Give a text of 2 to {MAX_LENGTH} characters, such as a name."})
        forms = {text, normalize("NFKC", text), json.dumps(text)[1:-1], pseudonym(text)}
        either = "|".join(r"\s*".join(map(re.escape, form.split())) for form in sorted(forms))
        whole = rf"(?:(?<![a-z0-9])|(?<=\\n)|(?=[^a-z0-9]))(?:{either})(?!(?<=[a-z0-9])[a-z0-9])"
        self._pattern = re.compile(whole, re.IGNORECASE)

    def is_in(self, dump: Any) -> bool:
        """Look in a record's texts, but not in the names of its fields."""
        if isinstance(dump, str):
            return bool(self._pattern.search(normalize("NFKC", dump)))
        parts = dump.values() if isinstance(dump, dict) else dump if isinstance(dump, list) else ()
        return any(map(self.is_in, parts))

    def out_of(self, text: str) -> str:
        return self._pattern.sub(ERASED, text)


class Found(NamedTuple):
    holder: Holder
    rows: dict[int, Sample]
    followers: set[int]  # Other turns, which quote one of those rows or the text.


class Erasure(NamedTuple):
    text: str
    found: list[Found]
    waiting: list[Sample]  # They have arrived in a project, and are not scored yet.

    @property
    def lines(self) -> list[str]:
        """Say what will be removed, and from where."""
        lines = [f"Waiting to be scored: {counted(len(self.waiting), 'row')}"] * bool(self.waiting)
        for (dataset, runs), rows, followers in self.found:
            name = f"“{dataset.name}”" + f", version {dataset.version}" * (dataset.version > 1)
            line = f"{name}: {len(rows):,} of {counted(dataset.size, 'row')}"
            line += f", in {counted(len(runs), 'run')}" * bool(runs)
            lines.append(line + f", and from the history of {len(followers):,}" * bool(followers))
        return lines

    @property
    def examples(self) -> list[str]:
        asked = (" ".join(x.query.split())[:200] for each in self.found for x in each.rows.values())
        return list(dict.fromkeys(asked))[:EXAMPLES]


class Erasing(Feature):
    @needs("admin")
    def find(self, text: str) -> Erasure:
        wanted = Wanted(text)
        found = (self._find(holder, wanted) for holder in holders(self._store))
        waiting = [each for _, each in waiting_rows(self._store) if wanted.is_in(_own(each))]
        return Erasure(text, [each for each in found if each.rows or each.followers], waiting)

    @needs("admin")
    def erase(self, text: str) -> str:
        """Erase the text, and say what is beyond reach."""
        wanted, (_, found, waiting) = Wanted(text), self.find(text)
        for each in found:
            each.holder.require_idle()
        self._rename_topics(found)
        shorter = _forgetter(waiting, wanted)
        change_waiting(self._store, lambda x: None if wanted.is_in(_own(x)) else shorter(x))
        for each in found:
            self._remove(each, wanted)
        self._scrub(wanted)
        sweep(self._store)
        wipe(self._store.engine, self._store.home)
        rows = counted(sum(len(each.rows) for each in found) + len(waiting), "row")
        own = "".join(
            f", {x.name} in the data folder too" for x in self._store.home.glob("*.backup")
        )
        return f"Erased {rows}. Earlier backups and downloads still hold them{own}."

    def _find(self, holder: Holder, wanted: Wanted) -> Found:
        answered = {
            row.position
            for run in holder.runs
            if run.system
            for row in self._store.results.each_row(run)
            if wanted.is_in(_own(row.sample))
        }
        rows = {
            at: sample
            for at, sample in enumerate(holder.samples(self._store))
            if at in answered or wanted.is_in(_own(sample))
        }
        shorter, samples = _forgetter(rows.values(), wanted), holder.samples(self._store)
        followers = {at for at, x in enumerate(samples) if at not in rows and shorter(x) != x}
        return Found(holder, rows, followers)

    def _remove(self, found: Found, wanted: Wanted) -> None:
        store, (dataset, runs) = self._store, found.holder
        shorter = _forgetter(found.rows.values(), wanted)

        def forgetting(run: Run, row: Row) -> Row:
            """The scores stay, but their prompts quoted the turns that are gone."""
            scores = {name: x.replace(prompt=None, reply=None) for name, x in row.scores.items()}
            if shorter(row.sample).next_message != row.sample.next_message:
                quoting = {x.name for x in run.metrics if "next_message" in x.needs} & {*scores}
                scores |= {name: scores[name].replace(rationale=ERASED) for name in quoting}
            if output := row.output:
                history, asked = shorter(row.sample).history, output.asked and shorter(output.asked)
                output = output.replace(history=history, turns_before=0, asked=asked)
            return row.replace(scores=scores, output=output)

        def kept() -> Iterator[Sample]:
            for at, sample in enumerate(found.holder.samples(store)):
                if at not in found.rows:
                    yield shorter(sample) if at in found.followers else sample

        # A job, such as a check-up, makes no sense with some of its rows missing.
        size = min((at for at in range(dataset.size) if at not in found.rows), default=dataset.size)
        left = [run for run in runs if run.purpose == "evaluation" and run.size > size]
        for run in (each for each in runs if each not in left):
            store.runs.delete_with_jobs(run.id)
            store.trash.restore("run", run.id)
        later = sorted(found.followers)
        changed = {x.id: [forgetting(x, y) for y in store.results.each_row(x, later)] for x in left}
        rewrite(store, Holder(dataset, left), kept(), changed, sorted(found.rows))
        if size == dataset.size:
            store.datasets.delete_version(dataset.id)
            store.trash.restore("dataset", dataset.id)

    def _rename_topics(self, found: list[Found]) -> None:
        """Take out of topics' names the words that only the erased rows had."""
        words = {
            word
            for each in found
            for sample in each.rows.values()
            for word in _WORD.findall(sample.query.casefold())
        }
        for each in found:
            for at, sample in enumerate(each.holder.samples(self._store)):
                if at not in each.rows:
                    words -= set(_WORD.findall(sample.query.casefold()))

        def renamed(name: str) -> str:
            return _WORD.sub(lambda x: ERASED if x[0].casefold() in words else x[0], name)

        change_column(self._store, "topics", "name", renamed)

    def _scrub(self, wanted: Wanted) -> None:
        def written(text: str, key: str) -> str:
            return wanted.out_of(text) if key in WRITTEN else text

        def body(table: str, text: str) -> str:
            if wanted.out_of(text) == text:
                return text
            record = with_texts(json.loads(text), written)
            record |= {"name": wanted.out_of(record["name"])} if table in NAMED else {}
            return json.dumps(record, ensure_ascii=False, separators=(",", ":"))

        for table in BODIES:
            change_column(self._store, table, "body", partial(body, table))
        change_column(self._store, "runs", "heartbeat", partial(body, ""))
        for table, column in (*COLUMNS, ("topics", "name"), ("failure_modes", "name")):
            change_column(self._store, table, column, wanted.out_of)
        # No two failure modes may share this.
        change_column(
            self._store,
            "failure_modes",
            "folded_name",
            lambda name: name if wanted.out_of(name) == name else new_id(),
        )


def _forgetter(gone: Iterable[Sample], wanted: Wanted) -> Callable[[Sample], Sample]:
    """Make a function that takes those rows, and the text, out of what a row quotes of others."""
    erased = {(each.conversation, each.query) for each in gone if each.conversation}

    def shorter(sample: Sample) -> Sample:
        def stays(turn: Turn) -> bool:
            texts = [turn.model_dump(), _arguments(turn.tool_calls)]
            return (sample.conversation, turn.query) not in erased and not wanted.is_in(texts)

        following = sample.next_message
        return sample.replace(
            history=list(filter(stays, sample.history)),
            lead_up=sample.lead_up and list(filter(stays, sample.lead_up)),
            next_message=following if following and stays(Turn(query=following)) else None,
        )

    return shorter


def _own(sample: Sample) -> list[Any]:
    texts = sample.model_dump(exclude={"history", "lead_up", "next_message", "time", "feedback"})
    return [texts, _arguments(sample.tool_calls), _arguments(sample.expected_tool_calls)]


def _arguments(calls: list[ToolCall] | None) -> list[str]:
    """Spell the arguments out, since a customer's id may be a number or a key."""
    return [json.dumps(x.arguments, ensure_ascii=False) for x in calls or () if x.arguments]
