"""The arguments and options that several commands take."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

DAY = ["%Y-%m-%d"]
FILES = "A spreadsheet, log or export of traces. Several files make one dataset."

RunId = Annotated[str, Argument(help="The run's id, as `ragjudge runs` shows it.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Out = Annotated[Path | None, Option(help="Write the rows to a .csv, .xlsx or .jsonl.")]

Mapping = Annotated[
    list[str] | None,
    Option(
        "--map",
        metavar="FIELD=COLUMN",
        help="Read a field from this column, or a path such as a.b[0].c. Repeatable.",
    ),
]
Sheet = Annotated[str | None, Option(help="The sheet of a workbook.")]
HeaderRow = Annotated[int | None, Option(min=1, help="The row that holds the column titles.")]
Separator = Annotated[
    str | None,
    Option(help="What separates passages in a cell: any text, lines, blank-lines or numbers."),
]
SampleSize = Annotated[
    int | None, Option(min=1, help="Take this many rows at random, in whole conversations.")
]
Seed = Annotated[int, Option(help="With --sample, the same seed takes the same rows.")]
Since = Annotated[datetime | None, Option(formats=DAY, help="Take rows from this day on.")]
Until = Annotated[datetime | None, Option(formats=DAY, help="Take rows up to and on this day.")]
DateOrder = Annotated[
    Literal["day-first", "month-first"] | None,
    Option(help="How to read a date such as 03/04/2026."),
]
SkipBadRows = Annotated[bool, Option("--skip-bad-rows", help="Go on without unusable rows.")]
KeepPersonalData = Annotated[
    bool, Option("--keep-personal-data", help="Do not mask emails, phones, cards and the like.")
]
MaskPattern = Annotated[
    list[str] | None, Option(help="Mask what this regular expression matches too. Repeatable.")
]
MaskColumn = Annotated[
    list[str] | None, Option(help="Mask this column's value throughout its row. Repeatable.")
]

BaseUrl = Annotated[str | None, Option(help="Where that PROVIDER:MODEL is served.")]
Budget = Annotated[float | None, Option(min=0, help="Pause before this many dollars are spent.")]
Price = Annotated[
    tuple[float, float] | None,
    Option(
        metavar="IN OUT",
        help="A PROVIDER:MODEL judge's dollars for a million tokens, in place of its list price.",
    ),
]
Estimate = Annotated[
    bool, Option("--estimate", help="Print the calls, cost and time, and run nothing.")
]

Margin = Annotated[
    float | None, Option(help="The largest loss, from 0 to 1, that is still no worse.")
]
FailUnder = Annotated[
    list[str] | None,
    Option(metavar="METRIC=VALUE", help="Exit with 1 if the mean is lower. Repeatable."),
]
FailOver = Annotated[
    list[str] | None,
    Option(metavar="METRIC=VALUE", help="Exit with 1 if the mean is higher. Repeatable."),
]
MaxFailed = Annotated[
    float | None,
    Option(
        min=0,
        max=1,
        help="Exit with 3 if a larger share of a metric's rows failed: 0.05 with a gate, else 0.5.",
    ),
]
Markdown = Annotated[Path | None, Option(help="Write a summary for a pull request here.")]
Junit = Annotated[Path | None, Option(help="Write JUnit XML here.")]
Unpaired = Annotated[
    bool, Option("--unpaired", help="Compare all rows, for runs whose questions differ.")
]
