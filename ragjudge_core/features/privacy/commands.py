"""The commands that erase and mask what is stored."""

import sys
from typing import Annotated

from typer import Argument, Option, confirm

from ragjudge_core.errors import UserError
from ragjudge_core.features.privacy.earlier_rows import EarlierRows
from ragjudge_core.features.privacy.erasing import NOTHING_FOUND, Erasing
from ragjudge_core.results.wording import counted
from ragjudge_core.terminal import console, runner

Yes = Annotated[bool, Option("--yes", help="Go ahead without asking.")]


def erase(
    text: Annotated[str, Argument(help="A name, an id or an address, as whole words.")],
    yes: Yes = False,
) -> None:
    erasing = Erasing(runner.open_workspace())
    found = erasing.find(text)
    for line in [*found.lines, *(f"  {question}" for question in found.examples)] or [
        NOTHING_FOUND
    ]:
        console.tell(line)
    _confirm("Erase it for good?", yes)
    console.tell(erasing.erase(text))


def mask(yes: Yes = False) -> None:
    earlier = EarlierRows(runner.open_workspace())
    console.tell(f"Stored without masking: {counted(len(earlier.unmasked()), 'dataset')}.")
    _confirm("Mask them and their runs for good?", yes)
    console.tell(earlier.mask())


def _confirm(question: str, yes: bool) -> None:
    if not (yes or (sys.stdin.isatty() and confirm(question, err=True))):
        raise UserError("Nothing was changed. To go ahead, add --yes.")
