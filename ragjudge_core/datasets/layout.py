"""The columns that some samples need in a table, under names that read back."""

import json
from collections.abc import Collection, Iterable
from typing import Any

from ragjudge_core.records import Passage, Sample

# Field: column and width.
_COLUMNS = {
    "id": ("id", 12),
    "query": ("query", 40),
    "answer": ("llm_answer", 50),
    "contexts": ("contexts", 70),
    "reference": ("reference", 40),
    "category": ("category", 16),
    "reference_contexts": ("reference_contexts", 50),
    "model": ("model", 18),
    "knowledge_base": ("knowledge_base", 18),
}
_EXTRA_WIDTH = 22


class Layout:
    def __init__(
        self, samples: Iterable[Sample], always: Collection[str] = (), taken: Iterable[str] = ()
    ) -> None:
        """`always` names fields to keep even if blank, and `taken` the table's other columns."""
        used = {"query", *always}
        extras: dict[str, Any] = {}
        for sample in samples:
            used.update(field for field in _COLUMNS if getattr(sample, field) is not None)
            extras |= sample.extra
        self._fields = [field for field in _COLUMNS if field in used]
        self._extras = list(extras)
        self.header = [_COLUMNS[field][0] for field in self._fields]
        self.widths = [_COLUMNS[field][1] for field in self._fields] + [_EXTRA_WIDTH] * len(extras)
        names = {*self.header, *taken}
        for name in extras:
            while name in names:
                name += " (dataset)"
            names.add(name)
            self.header.append(name)

    def cells(self, sample: Sample) -> list[str | None]:
        values = (getattr(sample, field) for field in self._fields)
        own = [passages_cell(x) if isinstance(x, list) else x for x in values]
        return own + [sample.extra.get(name) for name in self._extras]


def passages_cell(passages: list[Passage]) -> str:
    """A JSON list of texts, with an object wherever a passage is more than its text."""
    items = [
        x.text
        if x.text.strip() and x.name is None and not x.metadata
        else x.model_dump(mode="json", exclude_defaults=True)
        for x in passages
    ]
    return json.dumps(items, ensure_ascii=False)
