import io

import pytest

from ragjudge_core.datasets import read
from ragjudge_core.records import Sample


@pytest.mark.parametrize(
    ("last", "answer", "contexts"),
    [
        ("Last?,,", None, None),
        ('Last?," \t"," "', None, None),
        ("Last?,Yes,", "", None),
        ("Last?,,A passage", None, []),
        ("Next?,Yes\nLast?,,A passage", "", []),
        ("---,---,---", None, None),
    ],
)
def test_a_blank_cell_is_empty_only_if_some_row_fills_its_column(last, answer, contexts):
    rows = "".join(f"Question {x}?,,\n" for x in range(100))
    file = io.BytesIO(f"query,answer,contexts\n{rows}{last}\n".encode())
    first = next(x for x in read(file, "blank.csv") if isinstance(x, Sample))
    assert (first.answer, first.contexts) == (answer, contexts)
