"""The terminal. Users' and models' text is printed as it is, never as markup."""

import re

from rich.console import Console
from rich.table import Table

stdout = Console(markup=False, emoji=False, highlight=False)
stderr = Console(markup=False, emoji=False, highlight=False, stderr=True)
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def tell(message: str) -> None:
    stderr.print(CONTROL.sub("", message), soft_wrap=True)


def table(header: list[str], rows: list[list[str]]) -> None:
    drawn = Table(box=None, pad_edge=False)
    for title in header:
        drawn.add_column(title, overflow="fold")
    for row in rows:
        drawn.add_row(*(CONTROL.sub("", cell) for cell in row))
    # A pipe has no width to fit.
    (stdout if stdout.is_terminal else Console(markup=False, emoji=False, width=500)).print(drawn)
