"""What lies round a table's rows: the header above, and empty rows or a row of sums below."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from socbench.calculation.intake import NO_NUMBER
from socbench.errors import InputError
from socbench.tables.cells import Cells, as_text
from socbench.tables.formats.grid import TEXT, TOP_ROWS, Grid, unnamed_cell
from socbench.tables.forms import Dates, Numbers
from socbench.tables.spellings import tidy

NO_NAME = "(no name)"
_SUM_WORDS = ("total", "totals", "grand total", "sum", "summe", "gesamt", "somme", "suma", "totale", "totaal")
# A shown sum has been rounded, or was taken of rounded cells.
_SUM_TOLERANCE = 1e-3
# With fewer addends, a row that does not call itself a sum could be one by chance.
_ADDENDS_OF_AN_UNNAMED_SUM = 10
# Notes and averages may follow the sums.
_FOOT_ROWS = 5
# Fewer cells than this do not show a column's range.
_CELLS_OF_A_RANGE = 5


Columns = dict[str, Cells]


def row_numbers(columns: Columns) -> pd.Index:
    return next((cells.column.index for cells in columns.values()), pd.Index([]))


def subset(columns: Columns, kept: Any) -> Columns:
    return {name: cells.subset(kept) for name, cells in columns.items()}


def _is_filled(column: pd.Series) -> Any:
    return (column.notna() & (column != "") if column.dtype.kind == "O" else column.notna()).to_numpy(bool)


def named_columns(grid: Grid) -> Columns:
    columns: Columns = {}
    seen: set[str] = set()
    for place, (written, column) in enumerate(zip(grid.names, grid.columns, strict=True), 1):
        name = " ".join(written.split())
        if not name and (filled := _is_filled(column)).any():
            # pandas and R write their row labels as a first column without a name.
            if columns:
                raise unnamed_cell(column.index[filled][0], place, as_text(column[filled].iloc[0]))
            name = NO_NAME
        if tidy(name) in seen:
            raise InputError(
                f"Two columns are named {name!r}. If the first row is no header, add one or give --header-row."
            )
        if name:
            columns[name] = Cells(column.rename(name))
            seen.add(tidy(name))
    return columns


def check_header(path: Path, columns: Columns) -> None:
    """Refuse names that are like the cells below them: numbers among their like, and a category over itself."""
    names = Cells(pd.Series(list(columns), dtype=TEXT))
    numbers, dates = _numbers(names), _are_dates(names)
    are_like, are_categories = [], []
    for (name, cells), number, is_date in zip(columns.items(), numbers, dates, strict=True):
        below = cells.subset(slice(TOP_ROWS))
        if name == NO_NAME or name.lower() in NO_NUMBER:
            continue
        half = below.counts[~below.is_blank].sum() / 2
        if len(values := _numbers(below).dropna()) > half:
            if np.isnan(number):
                return
            reach = np.ptp(values) if len(values) >= _CELLS_OF_A_RANGE else np.inf
            are_like.append(values.min() - reach <= number <= values.max() + reach)
        elif _are_dates(below).sum() > half:
            if not is_date:
                return
            are_like.append(True)
        else:
            are_categories.append((cells.column == name).sum() > 1)
    # Years and pandas' own numbering are names, even among such cells.
    steps = np.diff(numbers.dropna())
    is_numbering = len(steps) > 0 and (steps == 1).all()
    if (2 * sum(are_like) > len(are_like) and not is_numbering) or (are_categories and all(are_categories)):
        shown = ", ".join(map(repr, list(columns)[:5]))
        raise InputError(
            f"{path} seems to have no header: its names, {shown}, are like its cells. "
            f"Add a row of names, or give --header-row {row_numbers(columns)[0] - 1} if these are the names."
        )


def _numbers(cells: Cells) -> pd.Series:
    """By row, with NaN for any other cell."""
    if cells.plain_numbers is not None:
        return cells.plain_numbers
    numbers = Numbers(cells)
    return cells.by_row(numbers.readings[numbers.evidence() or "."])


def _are_dates(cells: Cells) -> pd.Series:
    return cells.by_row(Dates(cells).look_like_dates)


def without_foot(columns: Columns) -> Columns:
    columns = _without_empty_end(columns)
    n_rows = len(row_numbers(columns))
    for end in range(n_rows, max(n_rows - _FOOT_ROWS, 2), -1):
        if _are_sums(columns, end - 1, is_last=end == n_rows):
            return _without_empty_end(subset(columns, np.arange(n_rows) != end - 1))
    return columns


def _without_empty_end(columns: Columns) -> Columns:
    if not columns or any(_is_filled(cells.column.iloc[-1:]).any() for cells in columns.values()):
        return columns
    filled = np.logical_or.reduce([_is_filled(cells.column) for cells in columns.values()])
    return subset(columns, slice(np.flatnonzero(filled).max(initial=-1) + 1))


def _are_sums(columns: Columns, place: int, is_last: bool) -> bool:
    """Whether each number in that row is the sum of those above. A row that is called a total may hold means too."""
    row = {name: cells.column.iat[place] for name, cells in columns.items()}
    is_named = any(tidy(cell).rstrip(":") in _SUM_WORDS for cell in row.values() if isinstance(cell, str))
    if not (is_named or is_last):
        return False
    own = Cells(pd.Series(row, dtype=object))
    is_number, is_blank = own.by_row(Numbers(own).fits), own.by_row(own.is_blank)
    amounts = (columns[name].subset(slice(place + 1)) for name in is_number.index[is_number])
    if is_named:
        found = {_summary(cells, 2) for cells in amounts}
        return "sum" in found and "" not in found
    # One number can be the sum of those above it by chance, if nothing else sets its row apart.
    n_numbers, n_labels = is_number.sum(), (~is_number & ~is_blank).sum()
    may_be_sums = n_labels <= 1 and n_numbers >= (1 if is_blank.any() else 2)
    return may_be_sums and all(_summary(cells, _ADDENDS_OF_AN_UNNAMED_SUM) == "sum" for cells in amounts)


def _summary(cells: Cells, fewest_addends: int) -> str:
    """What the last cell is of those above it: their sum, their mean, or nothing."""
    values = _numbers(cells).to_numpy()
    above, last = values[:-1][np.isfinite(values[:-1])], values[-1]
    with np.errstate(all="ignore"):
        if np.count_nonzero(above) >= fewest_addends and abs(above.sum() - last) < _SUM_TOLERANCE * abs(last):
            return "sum"
        return "mean" if len(above) and abs(above.mean() - last) <= _SUM_TOLERANCE * abs(last) else ""
