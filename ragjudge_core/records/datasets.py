import json
import re
from collections.abc import Iterable
from datetime import date, datetime
from typing import Any, Literal

from pydantic import Field

from ragjudge_core.records.base import Record


class Passage(Record):
    text: str
    name: str | None = None
    # This and Sample use factories, since pydantic copies a plain default, which slows an import.
    metadata: dict[str, Any] = Field(default_factory=dict)


class Citation(Record):
    """A part of the answer, and the passages that it cites."""

    text: str
    passages: list[Passage]


class ToolCall(Record):
    name: str
    arguments: Any = None  # A JSON value, which is usually an object.
    result: str | None = None
    error: str | None = Field(None, exclude_if=lambda error: error is None)


class Turn(Record):
    query: str
    answer: str | None = None
    tool_calls: list[ToolCall] | None = Field(None, exclude_if=lambda calls: calls is None)


class Sample(Record):
    """One question. `None` means not supplied, which is not the same as empty."""

    row: int  # Its place in the user's file. A conversation's turns share one.
    id: str | None = None
    query: str
    answer: str | None = None
    contexts: list[Passage] | None = None
    reference: str | None = None
    other_references: list[str] = Field(default_factory=list)  # Equally acceptable.
    reference_contexts: list[Passage] | None = None
    context_ids: list[str] | None = None  # Ranking metrics can do with these, and no texts.
    reference_context_ids: list[str] | None = None
    citations: list[Citation] | None = None
    category: str | None = None
    conversation: str | None = None
    history: list[Turn] = Field(default_factory=list)
    # Only a conversation's last turn has this: every turn before it, with calls but no results.
    lead_up: list[Turn] | None = None
    next_message: str | None = None  # What the customer said after the answer.
    tool_calls: list[ToolCall] | None = None
    expected_tool_calls: list[ToolCall] | None = None
    expects_of_all_turns: bool = False  # The expected calls are those of the whole conversation.
    should_decline: bool | None = None  # The right answer is to decline, or to ask back.
    model: str | None = None
    knowledge_base: str | None = None
    time: datetime | None = None
    link: str | None = None  # To the trace. Always http or https.
    feedback: Literal["good", "bad"] | None = None  # A person said this of the answer.
    extra: dict[str, str] = Field(default_factory=dict)

    @property
    def references(self) -> list[str]:
        return [] if self.reference is None else [self.reference, *self.other_references]

    @property
    def supplied(self) -> list[str]:
        """List the fields that a metric may need and this sample has."""
        fields = [field for field in FIELD_TITLES if getattr(self, field) is not None]
        # A rubric may name the earlier turns as the column that they were read from.
        fields += ["history", COLUMN + "history"] * bool(self.history)
        return fields + [COLUMN + name for name in self.columns if COLUMN + name not in fields]

    @property
    def columns(self) -> dict[str, str]:
        """Give the other text that a rubric may use, by column name."""
        own = {} if self.category is None else {"category": self.category}
        if self.should_decline is not None:
            own["should_decline"] = str(self.should_decline).lower()
        if self.conversation is not None:
            own["conversation_id"] = self.conversation
        if self.context_ids is not None:
            own["retrieved_context_ids"] = json.dumps(self.context_ids, ensure_ascii=False)
        if self.reference_context_ids is not None:
            own["reference_context_ids"] = json.dumps(
                self.reference_context_ids, ensure_ascii=False
            )
        return own | self.extra


FIELD_TITLES = {
    "query": "question",
    "answer": "answer",
    "contexts": "passages",
    "reference": "reference answer",
    "reference_contexts": "reference passages",
    "context_ids": "passage ids",
    "reference_context_ids": "reference passage ids",
    "citations": "citations",
    "tool_calls": "tool calls",
    "expected_tool_calls": "expected tool calls",
    "next_message": "next message",
    "time": "time",
    "feedback": "feedback",
}
COLUMN = "column:"  # Marks one of the dataset's own columns in a list of fields.


def columns_in(fields: Iterable[str]) -> list[str]:
    return [field.removeprefix(COLUMN) for field in fields if field.startswith(COLUMN)]


def are_bare_questions(fields: Iterable[str]) -> bool:
    """Tell whether rows with these fields have nothing to judge until a system answers them."""
    return {"answer", "contexts", "context_ids", "tool_calls"}.isdisjoint(fields)


def title_of(field: str) -> str:
    return FIELD_TITLES.get(field) or f"column “{field.removeprefix(COLUMN)}”"


class RowNotice(Record):
    """A notice tells the user something about a row, or about the whole file."""

    row: int | None = None
    message: str
    blocking: bool = False  # The row gives no sample.
    cells: dict[str, str] = {}  # The user is shown these cells of such a row, to fix.


# Questions for a live system are stored as typed, and masked for the judge and in its runs.
PersonalData = Literal["masked", "as_typed", "kept"]
LAYOUT = ["sheet", "header_row", "separator", "date_order"]
OWN_MASKS = {"mask_patterns", "mask_columns", "mask_if_there"}
PLACEHOLDER = re.compile(r"<\w{1,40}-\d{1,6}>")


class ReadOptions(Record):
    is_traffic: bool = False  # So a table of questions and answers is no answer key.
    time_zone: str = "UTC"  # Of times that name none.
    # Each field's column, or a path into one. An empty one leaves the field out.
    mapping: dict[str, str] = Field(default_factory=dict)
    sheet: str | None = None
    header_row: int | None = None
    separator: str | None = None  # Splits a passages cell that is plain text.
    date_order: Literal["day first", "month first"] | None = None  # For dates such as 03/04/2026.
    left_out: list[tuple[int, int]] = Field(default_factory=list)  # Ranges of rows, ends included.
    # By row number, the cells to read in place of an unusable row's `RowNotice.cells`.
    fixes: dict[int, dict[str, str]] = Field(default_factory=dict)
    sample: int | None = None  # The number of rows to take at random, in whole conversations.
    seed: int = 0
    since: date | None = None
    until: date | None = None  # Rows of this day are still taken.
    # Without a choice, rows with answers or passages are masked, and bare questions are as typed.
    personal_data: PersonalData | None = None
    mask_patterns: list[str] = Field(default_factory=list)
    mask_columns: list[str] = Field(default_factory=list)  # Their values are masked in their rows.
    mask_if_there: list[str] = Field(default_factory=list)  # Such columns, which a file may lack.

    @property
    def has_own_columns(self) -> bool:
        """Tell whether the user chose how to find the columns, which masking has no part in."""
        return bool(self.layout.model_dump(exclude=OWN_MASKS, exclude_defaults=True))

    @property
    def layout(self) -> "ReadOptions":
        """Keep the choices that would hold for another file of the same shape."""
        return ReadOptions(**self.model_dump(include={"mapping", *LAYOUT, *OWN_MASKS}))

    def leaves_out(self, row: int) -> bool:
        return any(first <= row <= last for first, last in self.left_out)


class Dataset(Record):
    id: str
    name: str
    size: int
    supplied: dict[str, int]  # The number of samples that have each field.
    has_conversations: bool = False
    drawn_from: int | None = None  # A sample or a range of dates was taken from this many rows.
    shape: str = ""  # Files of one shape share this, and so can share a `layout`.
    layout: ReadOptions | None = None  # The user chose these, to read the file.
    personal_data: PersonalData | None = None  # None, unless it was read by a release that masks.
    part: tuple[str, str] | None = None  # It holds a file's rows with this column and value.
    pools: tuple[str, list[str]] | None = None  # A column, and the systems that it mixes.
    follows: str | None = None  # It took the place of this dataset when a run was repeated.
    version: int = 1  # Each version is a dataset of its own, so a run keeps the one it had.
    first_id: str | None = None  # A later version holds the id of the first.
    answers_to: str | None = None  # Its rows are the cases of this series, with new answers.
    creator: str
    created: datetime

    @property
    def series(self) -> str:
        """Give the id that all versions share."""
        return self.first_id or self.id

    @property
    def masking(self) -> ReadOptions | None:
        """Give the options by which to mask what is added to its rows, unless nothing is."""
        return None if self.personal_data == "kept" else self.layout or ReadOptions()

    @property
    def columns(self) -> list[str]:
        return sorted(columns_in(self.supplied), key=lambda name: name != "category")
