"""Which column holds which field."""

from collections.abc import Iterable, Sequence

from ragjudge_core.datasets import names
from ragjudge_core.datasets.ambiguous import Choice, decide
from ragjudge_core.datasets.names import plain as plain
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
_RANK = {name: rank for rank, name in enumerate(names.FIELD_OF)}


class UnmappedColumns(UserError):
    """No column is known to hold the question, but the user may say which does."""

    def __init__(self, name: str, columns: Sequence[str], sheets: Sequence[str] = ()) -> None:
        super().__init__(
            f"{name} has no question column. Its columns are {listed(columns)}. Title one of them"
            ' "question", or say which it is: --map query=COLUMN on the command line.'
        )
        self.columns = list(columns)
        self.sheets = list(sheets)
        self.mapping = match(columns, {})  # What the other columns were recognised as.
        self.notes = notes(columns, self.mapping, decide([columns], {}))


def listed(items: Sequence[str], most: int = 20) -> str:
    shown = ", ".join(f'"{x[:40]}…"' if len(x) > 40 else f'"{x}"' for x in items[:most])
    return f"{shown} and {len(items) - most:,} more" if len(items) > most else shown


def find(name: str, among: Iterable[str]) -> str | None:
    """The one that the user means by `name`."""
    wanted = plain(name)
    alike = [x for x in among if x == name or (wanted and plain(x) == wanted)]
    return name if name in alike else next(iter(alike), None)


def by_field(mapping: dict[str, str]) -> dict[str, str]:
    """The user's mapping, with each field under its own name."""
    for name in mapping:
        if plain(name) not in names.FIELD_OF:
            raise UserError(f'"{name}" is not a field. Map one of {listed(list(FIELDS))}.')
    return {names.FIELD_OF[plain(name)]: column for name, column in mapping.items()}


def match(
    columns: Sequence[str], chosen: dict[str, str], choices: dict[str, Choice] | None = None
) -> dict[str, str]:
    """Field to column: the user's choices, then the known names, then numbered columns."""
    choices = decide([columns], chosen) if choices is None else choices
    found = {field: find(column, columns) for field, column in chosen.items() if column}
    free = {names.known(x): x for x in reversed(columns) if x not in found.values()}
    offers: dict[str, list[str]] = {field: [] for field in FIELDS}
    for name in sorted(free.keys() & names.FIELD_OF.keys(), key=_RANK.__getitem__):
        offers[choices[name].field if name in choices else names.FIELD_OF[name]].append(free[name])
    for (name, _), column in sorted((at, x) for x in free.values() if (at := names.numbered(x))):
        offers[names.FIELD_OF[name]].append(column)
    found |= {field: x[0] for field, x in offers.items() if x and field not in chosen}
    return {field: x for field in FIELDS if (x := found.get(field)) is not None}


def require(
    name: str,
    columns: Sequence[str],
    chosen: dict[str, str],
    sheets: Sequence[str] = (),
    choices: dict[str, Choice] | None = None,
) -> dict[str, str]:
    """Like `match`, but the question and each chosen column must be there."""
    mapping = match(columns, chosen, choices)
    for field, column in chosen.items():
        if column and field not in mapping:
            raise UserError(f'{name} has no column "{column}". Map one of {listed(columns)}.')
    if "query" not in mapping:
        raise UnmappedColumns(name, columns, sheets)
    return mapping


def notes(columns: Sequence[str], mapping: dict[str, str], choices: dict[str, Choice]) -> list[str]:
    """A sentence for each choice that the user might have made otherwise."""
    said = []
    for field, column in mapping.items():
        title = FIELDS[field].lower()
        if (choice := choices.get(names.known(column))) and choice.field == field:
            said.append(
                f'"{column}" was read as the {title}, because {choice.reason}. If it holds the'
                f" {FIELDS[choice.rival].lower()}, map it to that field."
            )
        if len(series := names.series(column, tuple(columns))) > 1:
            said.append(f"{listed(series)} were read together as the {title}.")
    if mapping.keys() & {"contexts", "reference_contexts"} and names.is_deepeval(columns):
        said.append(
            'These are DeepEval\'s columns, so "|" divides passages, except in a Markdown table.'
            " If something else divides them, give it as the separator."
        )
    return said
