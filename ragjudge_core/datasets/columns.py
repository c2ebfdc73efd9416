"""Which column holds which field."""

import unicodedata
from collections.abc import Iterable, Sequence

from ragjudge_core.errors import UserError

FIELDS = {
    "query": "Question",
    "answer": "Answer",
    "contexts": "Passages",
    "reference": "Reference answer",
    "reference_contexts": "Reference passages",
    "category": "Category",
    "id": "ID",
    "model": "Model",
    "knowledge_base": "Knowledge base",
}

# Where a file has several of a field's names, the earliest here wins.
_NAMES = {
    "query": "query question user_input prompt input queries questions",
    "answer": "llm_answer response actual_output answer output llm_answers responses answers",
    "contexts": "contexts retrieved_contexts retrieval_context retrievalResults passages context",
    "reference": (
        "reference reference_answer referenceResponse referenceResponses ground_truth"
        " expected_output expected_answer"
    ),
    "reference_contexts": "reference_contexts reference_passages",
    "category": "category",
    "id": "id",
    "model": "model modelIdentifier",
    "knowledge_base": "knowledge_base knowledgeBaseIdentifier",
}


class UnmappedColumns(UserError):
    """No column is known to hold the question, but the user may say which does."""

    def __init__(self, name: str, columns: Sequence[str], sheets: Sequence[str] = ()) -> None:
        super().__init__(
            f"{name} has no question column. Its columns are {listed(columns)}. Name one of them"
            ' "query", or map the columns by hand (--map query=COLUMN on the command line).'
        )
        self.columns = list(columns)
        self.sheets = list(sheets)


def plain(name: str) -> str:
    """A name without its letter case, spacing, width or punctuation."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    # "Question #" is a number, not the question.
    return "".join(filter(str.isalnum, folded)) + "#" * folded.endswith("#")


_PLAIN_NAMES = {field: [plain(x) for x in names.split()] for field, names in _NAMES.items()}
_FIELD_OF = {name: field for field, names in _PLAIN_NAMES.items() for name in names}


def listed(names: Sequence[str], most: int = 20) -> str:
    shown = ", ".join(f'"{x[:40]}…"' if len(x) > 40 else f'"{x}"' for x in names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def find(name: str, among: Iterable[str]) -> str | None:
    """The one that the user means by `name`."""
    wanted = plain(name)
    alike = [x for x in among if x == name or (wanted and plain(x) == wanted)]
    return name if name in alike else next(iter(alike), None)


def by_field(mapping: dict[str, str]) -> dict[str, str]:
    """The user's mapping, with each field under its own name."""
    for name in mapping:
        if plain(name) not in _FIELD_OF:
            raise UserError(f'"{name}" is not a field. Map one of {listed(list(FIELDS))}.')
    return {_FIELD_OF[plain(name)]: column for name, column in mapping.items()}


def match(columns: Sequence[str], chosen: dict[str, str]) -> dict[str, str]:
    """Field to column: the user's choices, then the known names."""
    found = {field: find(column, columns) for field, column in chosen.items() if column}
    free = {plain(x): x for x in reversed(columns) if x not in found.values()}
    for field, names in _PLAIN_NAMES.items():
        if field not in chosen:
            found[field] = next((free[name] for name in names if name in free), None)
    return {field: column for field in FIELDS if (column := found.get(field)) is not None}


def require(
    name: str, columns: Sequence[str], chosen: dict[str, str], sheets: Sequence[str] = ()
) -> dict[str, str]:
    """Like `match`, but the question and each chosen column must be there."""
    mapping = match(columns, chosen)
    for field, column in chosen.items():
        if column and field not in mapping:
            raise UserError(f'{name} has no column "{column}". Map one of {listed(columns)}.')
    if "query" not in mapping:
        raise UnmappedColumns(name, columns, sheets)
    return mapping
