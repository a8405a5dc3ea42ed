"""What lies round a table's rows: the header above, and empty rows or a row of sums below."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from socbench.calculation.intake import NO_NUMBER
from socbench.errors import InputError
from socbench.tables.cells import Cells, as_text
from socbench.tables.formats.grid import TEXT, TOP_ROWS, Grid, unnamed_cell
from socbench.tables.forms import Numbers
from socbench.tables.notations import DateParts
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


def _is_filled(column: pd.Series) -> Any:
    return (column.notna() & (column != "") if column.dtype.kind == "O" else column.notna()).to_numpy(bool)


def named(grid: Grid) -> pd.DataFrame:
    kept: dict[int, str] = {}
    seen: set[str] = set()
    for place, name in enumerate(" ".join(name.split()) for name in grid.names):
        if not name and (filled := _is_filled(column := grid.cells[place])).any():
            # pandas and R write their row labels as a first column without a name.
            if kept:
                raise unnamed_cell(column.index[filled][0], place + 1, as_text(column[filled].iloc[0]))
            name = NO_NAME
        if tidy(name) in seen:
            raise InputError(
                f"Two columns are named {name!r}. If the first row is no header, add one or give --header-row."
            )
        if name:
            kept[place] = name
            seen.add(tidy(name))
    return grid.cells[list(kept)].rename(columns=kept)


def check_header(path: Path, cells: pd.DataFrame) -> None:
    """Refuse names that are like the cells below them: numbers among their like, and a category over itself."""
    names, top = pd.Series(cells.columns, dtype=TEXT), cells.iloc[:TOP_ROWS]
    numbers, dates = _numbers(Cells(names)), _are_dates(Cells(names))
    are_like, are_categories = [], []
    for name, number, is_date in zip(names, numbers, dates, strict=True):
        below = Cells(top[name])
        if name == NO_NAME or name.lower() in NO_NUMBER:
            continue
        half = below.rows[~below.is_blank].sum() / 2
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
            are_categories.append((cells[name] == name).sum() > 1)
    # Years and pandas' own numbering are names, even among such cells.
    steps = np.diff(numbers.dropna())
    is_numbering = len(steps) > 0 and (steps == 1).all()
    if (2 * sum(are_like) > len(are_like) and not is_numbering) or (are_categories and all(are_categories)):
        raise InputError(
            f"{path} seems to have no header: its names, {', '.join(map(repr, names[:5]))}, are like its cells. "
            f"Add a row of names, or give --header-row {cells.index[0] - 1} if these are the names."
        )


def _numbers(cells: Cells) -> pd.Series:
    """By row, with NaN for any other cell."""
    numbers = Numbers(cells)
    way = numbers.evidence() or "."
    plain = numbers.plain(way)
    return cells.by_row(numbers.readings[way]) if plain is None else plain


def _are_dates(cells: Cells) -> pd.Series:
    return cells.by_row(DateParts(cells.texts).look_like_dates | ~np.isnat(cells.typed_dates()))


def without_foot(cells: pd.DataFrame) -> pd.DataFrame:
    cells = _without_empty_end(cells)
    for end in range(len(cells), max(len(cells) - _FOOT_ROWS, 2), -1):
        if _ends_in_sums(cells.iloc[:end], is_last=end == len(cells)):
            return _without_empty_end(cells.drop(index=cells.index[end - 1]))
    return cells


def _without_empty_end(cells: pd.DataFrame) -> pd.DataFrame:
    if cells.empty or any(_is_filled(column.iloc[-1:])[0] for _, column in cells.items()):
        return cells
    filled = np.logical_or.reduce([_is_filled(column) for _, column in cells.items()])
    return cells.iloc[: np.flatnonzero(filled).max(initial=-1) + 1]


def _ends_in_sums(cells: pd.DataFrame, is_last: bool) -> bool:
    """Whether each number in the last row is its column's sum. A row that is called a total may hold means too."""
    row = cells.iloc[-1].tolist()
    is_named = any(tidy(cell).rstrip(":") in _SUM_WORDS for cell in row if isinstance(cell, str))
    if not (is_named or is_last):
        return False
    last = Cells(pd.Series(row, cells.columns, object))
    is_number, is_blank = last.by_row(Numbers(last).fits), last.by_row(last.is_blank)
    labels, names = last.column[~is_number & ~is_blank], cells.columns[is_number]
    if is_named:
        found = {_summary(cells[name], 2) for name in names}
        return "sum" in found and "" not in found
    # One number can be the sum of those above it by chance, if nothing else sets its row apart.
    may_be_sums = len(labels) <= 1 and len(names) + is_blank.any() > 1 and len(names) > 0
    return may_be_sums and all(_summary(cells[name], _ADDENDS_OF_AN_UNNAMED_SUM) == "sum" for name in names)


def _summary(column: pd.Series, fewest_addends: int) -> str:
    """What the last cell is of those above it: their sum, their mean, or nothing."""
    values = _numbers(Cells(column)).to_numpy()
    above, last = values[:-1][np.isfinite(values[:-1])], values[-1]
    with np.errstate(all="ignore"):
        if np.count_nonzero(above) >= fewest_addends and abs(above.sum() - last) < _SUM_TOLERANCE * abs(last):
            return "sum"
        return "mean" if len(above) and abs(above.mean() - last) <= _SUM_TOLERANCE * abs(last) else ""
