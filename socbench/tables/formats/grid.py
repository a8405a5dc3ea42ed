"""What the formats share: the options, the limits, and the search for the header."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from socbench.errors import InputError

MOST_ROWS, MOST_COLUMNS, MOST_CELLS, MOST_BYTES = 10_000_000, 10_000, 200_000_000, 2 * 1024**3
# The rows among which the header and the delimiter are looked for.
TOP_ROWS = 50
# A header fills more than this share of the usual row's cells, and a title or a note does not.
_HEADER_SHARE = 0.7
TEXT = pd.StringDtype("pyarrow")


@dataclass(frozen=True)
class ReadOptions:
    """What settles an ambiguous file. Each is an option of the command line."""

    encoding: str | None = None
    delimiter: str | None = None
    quote: str = '"'
    escape: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    decimal: str | None = None
    dates: str | None = None


@dataclass(frozen=True)
class Grid:
    """The rows are labelled with the numbers that the user sees. An empty cell is "" among text, or else NaN."""

    names: list[str]
    columns: list[pd.Series]
    unreadable: dict[str, str] = field(default_factory=dict)  # the columns that hold no cells, with their types
    delimiter: str | None = None


def check_limits(path: Path, rows: int, columns: int) -> None:
    for what, found, limit in (
        ("rows", rows, MOST_ROWS),
        ("columns", columns, MOST_COLUMNS),
        ("cells", rows * columns, MOST_CELLS),
    ):
        if found > limit:
            raise InputError(f"{path} has {found:,} {what}, and the limit is {limit:,}.")


def check_bytes(path: Path, n_bytes: int) -> None:
    if n_bytes > MOST_BYTES:
        raise InputError(f"{path} holds more than the limit of {MOST_BYTES / 1024**3:.0f} GiB.")


def header_place(path: Path, top: Sequence[Sequence[Any]], options: ReadOptions) -> int:
    """The first row that is mostly filled, which passes over a title and notes."""
    if options.header_row is not None:
        if not 0 < options.header_row <= len(top):
            raise InputError(f"{path} has no row {options.header_row} to take as its header.")
        return options.header_row - 1
    filled = [{place for place, cell in enumerate(row) if str(cell).strip()} for row in top]
    if not (n_filled := sorted(len(row) for row in filled if row)):
        raise InputError(f"{path} has nothing in its first {TOP_ROWS} rows. Give --header-row if the table is lower.")
    usual, used = n_filled[len(n_filled) * 3 // 4], sorted(set().union(*filled))
    # pandas and R leave the column of row labels without a name.
    all_but_the_first = set(used[1:] or used)
    return next(
        place for place, row in enumerate(filled) if len(row) > _HEADER_SHARE * usual or row == all_but_the_first
    )


def unnamed_cell(row: int, column: int, cell: Any) -> InputError:
    return InputError(
        f"Row {row} has {cell!r} in column {column}, which has no name. "
        "Check that row, or give --header-row or --delimiter."
    )
