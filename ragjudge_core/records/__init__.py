"""The frozen records that every layer shares. They are stored as JSON, so only add to them."""

from ragjudge_core.records.base import Record
from ragjudge_core.records.datasets import (
    COLUMN,
    FIELD_TITLES,
    Citation,
    Dataset,
    Passage,
    Problem,
    Sample,
    Turn,
    columns_in,
    title_of,
)
from ragjudge_core.records.judges import CODE, EMBEDDED, Connection, Judge
from ragjudge_core.records.metrics import TOLERANCE, Level, Metric, Rule
from ragjudge_core.records.runs import (
    Check,
    Estimate,
    Origin,
    Pulse,
    Range,
    Row,
    RowFilter,
    Run,
    RunOptions,
    RunStatus,
)
from ragjudge_core.records.scores import Metered, Score, Span, Usage, Verdict

__all__ = [
    "CODE",
    "COLUMN",
    "EMBEDDED",
    "FIELD_TITLES",
    "TOLERANCE",
    "Check",
    "Citation",
    "Connection",
    "Dataset",
    "Estimate",
    "Judge",
    "Level",
    "Metered",
    "Metric",
    "Origin",
    "Passage",
    "Problem",
    "Pulse",
    "Range",
    "Record",
    "Row",
    "RowFilter",
    "Rule",
    "Run",
    "RunOptions",
    "RunStatus",
    "Sample",
    "Score",
    "Span",
    "Turn",
    "Usage",
    "Verdict",
    "columns_in",
    "title_of",
]
