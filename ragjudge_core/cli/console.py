"""The terminal. Users' and models' text is printed as it is, never as markup."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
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


@contextmanager
def progress_bar() -> Iterator[Callable[[float, str], None]]:
    """Gives a function that sets the bar. Nothing is drawn until it is called."""
    columns = (BarColumn(), TextColumn("{task.description}", markup=False))
    progress = Progress(*columns, console=stderr, auto_refresh=False, redirect_stdout=False)
    bar = progress.add_task("")

    def advance(fraction: float, text: str) -> None:
        progress.start()
        progress.update(bar, completed=100 * fraction, description=text, refresh=True)

    try:
        yield advance
    finally:
        if progress.live.is_started:
            progress.stop()
