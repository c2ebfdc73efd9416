"""The frozen records that every layer shares. They are stored as JSON, so only add to them."""

from ragjudge_core.records.base import FIRST_PROJECT, Kind, Person, Record, Role, Trashed
from ragjudge_core.records.datasets import (
    COLUMN,
    FIELD_TITLES,
    Citation,
    Dataset,
    Passage,
    ReadOptions,
    RowNotice,
    Sample,
    ToolCall,
    Turn,
    columns_in,
    title_of,
)
from ragjudge_core.records.judges import (
    CODE,
    EMBEDDED,
    Connection,
    Judge,
    JudgeKind,
    ListPrice,
    Tuning,
)
from ragjudge_core.records.metrics import TOLERANCE, Level, Metric, Rule
from ragjudge_core.records.runs import (
    ACTIVE,
    DEFAULT_METRICS,
    NO_FUNCTIONS,
    Check,
    Estimate,
    Functions,
    Heartbeat,
    Origin,
    Range,
    Row,
    RowFilter,
    Run,
    RunFilter,
    RunOptions,
    RunSettings,
    RunStatus,
)
from ragjudge_core.records.scores import (
    MULTILINGUAL,
    WRONG_FACT,
    Metered,
    Score,
    Span,
    Stance,
    Summary,
    Usage,
    Verdict,
)
from ragjudge_core.records.systems import (
    BedrockBase,
    Generator,
    Output,
    Search,
    Service,
    System,
)
from ragjudge_core.records.verdicts import Cause, Mark, Opinion, Outcome, RowVerdict
