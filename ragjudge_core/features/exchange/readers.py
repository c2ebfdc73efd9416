"""The steps by which other tools' files, and our own results, join the reading of a file."""

from contextlib import suppress
from itertools import chain

from ragjudge_core.datasets import paths
from ragjudge_core.datasets.cells import with_own_fields
from ragjudge_core.datasets.limits import LimitExceeded
from ragjudge_core.datasets.records import BadRow, RawRow, RawRows, Reader, Records
from ragjudge_core.errors import UserError
from ragjudge_core.features.exchange import bedrock_input, evaluators, layouts
from ragjudge_core.features.logs import traces
from ragjudge_core.records import RowNotice

OWN_RESULTS = "ragjudge results"
_NOT_DATASETS = {
    "customMetricDefinition": "a Bedrock custom metric, not a dataset",
    "evaluationConfig": "a Bedrock job's settings, not its dataset",
}


def _regroup(files: list[Records], chosen: dict[str, str], _hasty: bool) -> list[Records]:
    return [
        _opened(records, chosen)
        if records.format.startswith("JSON") and not traces.is_large_export(records)
        else records
        for records in files
    ]


def _opened(records: Records, chosen: dict[str, str]) -> Records:
    """Give the records that a JSON file's documents hold. It may have one for each page."""

    def contents(row: RawRow, alone: bool) -> layouts.Contents | None:
        try:
            return layouts.contents(row.source, chosen, alone)
        except (BadRow, LimitExceeded) as problem:
            raise UserError(f"{records.unit} {row.number} of {records.name} {problem}") from None

    def opened(first: RawRow, first_contents: layouts.Contents) -> RawRows:
        for row in records.rows:
            if isinstance(row, RawRow) and (
                found := first_contents if row is first else contents(row, False)
            ):
                yield from (RawRow(0, record) for record in found.records)
            else:
                yield row

    records.rows = map(_unquoted, records.rows)
    head = records.peek(2)
    good = [row for row in head if isinstance(row, RawRow)]
    if good[1:] and layouts.is_header(names := good[0].source) and isinstance(good[1].source, list):
        next(records.rows)
        rows = (
            RawRow(0, layouts.named(names, row.source)) if isinstance(row, RawRow) else row
            for row in records.rows
        )
        return records.numbered("JSON with a header row", rows)
    if good and (found := contents(good[0], alone=not head[1:])):
        records.notes += found.notes
        return records.numbered(f"JSON with {found.layout}", opened(good[0], found))
    for key in _NOT_DATASETS.keys() & chain(*records.peek_objects(2)):
        raise UserError(f"{records.name} is {_NOT_DATASETS[key]}. Give a file of questions here.")
    return records


def _unquoted(row: RawRow | RowNotice) -> RawRow | RowNotice:
    if isinstance(row, RawRow) and isinstance(row.source, str):
        with suppress(LimitExceeded):  # It is then reported as a line that is no object.
            return RawRow(row.number, paths.decoded(row.source))
    return row


def _split(row: RawRow) -> list[RawRow] | None:
    if not row.cells.keys() >= {"row", "extra", "scores"}:
        return bedrock_input.split(row) or evaluators.split(row)
    added = {
        key: row.cells.pop(key)
        for key in ("scores", "system", "run", "remarks")
        if key in row.cells
    }
    for derived in ("problem", "judge_problem"):  # They follow from the scores and the marks.
        row.cells.pop(derived, None)
    row.cells.pop("topic", None)  # Each store finds its own. A user's column is in "extra".
    return [with_own_fields(row._replace(scores=added, shape=OWN_RESULTS))]


READER = Reader(_regroup, _split, (*bedrock_input.SHAPES, *evaluators.SHAPES, OWN_RESULTS))
