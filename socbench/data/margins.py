"""What lies round a table's rows: the header above, and empty rows or a row of sums below."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from socbench.data.cells import Cells, as_text
from socbench.data.formats.grid import TEXT, TOP_ROWS, Grid, unnamed_cell
from socbench.data.forms import Numbers
from socbench.data.notations import DateParts
from socbench.data.spellings import tidy
from socbench.errors import InputError

_SUM_WORDS = ("total", "totals", "grand total", "sum")
# A shown sum has been rounded, or was taken of rounded cells.
_SUM_TOLERANCE = 1e-3
# With fewer addends, a row that does not call itself a sum could be one by chance.
_ADDENDS_OF_AN_UNNAMED_SUM = 10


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
            name = "(no name)"
        if tidy(name) in seen:
            raise InputError(
                f"Two columns are named {name!r}. If the first row is no header, add one or give --header-row."
            )
        if name:
            kept[place] = name
            seen.add(tidy(name))
    return grid.cells[list(kept)].rename(columns=kept)


def check_header(path: Path, grid: Grid) -> None:
    """Refuse names that are like the cells below them: numbers over numbers, and a category over itself."""
    names, top = pd.Series(grid.names, dtype=TEXT).str.strip(), grid.cells.iloc[:TOP_ROWS]
    header = Cells(names)
    is_value, is_blank = header.by_row(_are_values(header)), header.by_row(header.is_blank)
    n_values = n_categories = n_texts = 0
    for place in names.index[~is_blank]:
        below = Cells(top[place])
        if 2 * below.rows[_are_values(below)].sum() > below.rows[~below.is_blank].sum():
            if not is_value[place]:
                return
            n_values += 1
        else:
            n_texts += 1
            n_categories += bool((grid.cells[place] == names[place]).sum() > 1)
    # Years and pandas' own numbering make headers too.
    steps = np.diff(pd.to_numeric(names[is_value], errors="coerce").to_numpy(float, na_value=np.nan))
    is_numbering = len(steps) > 0 and steps[0] > 0 and steps[0] % 1 == 0 and (steps == steps[0]).all()
    if (n_values and not is_numbering) or 2 * n_categories >= n_texts > 0:
        raise InputError(
            f"{path} seems to have no header: its names, {', '.join(map(repr, grid.names[:5]))}, are like its cells. "
            f"Add a row of names, or give --header-row {grid.cells.index[0] - 1} if these are the names."
        )


def _are_values(cells: Cells) -> Any:
    """Which of the distinct cells are numbers or dates."""
    return Numbers(cells).fits | DateParts(cells.texts).look_like_dates | ~np.isnat(cells.typed_dates())


def without_foot(cells: pd.DataFrame) -> pd.DataFrame:
    cells = _without_empty_end(cells)
    return _without_empty_end(cells.iloc[:-1]) if len(cells) > 2 and _ends_in_sums(cells) else cells


def _without_empty_end(cells: pd.DataFrame) -> pd.DataFrame:
    if cells.empty or any(_is_filled(column.iloc[-1:])[0] for _, column in cells.items()):
        return cells
    filled = np.logical_or.reduce([_is_filled(column) for _, column in cells.items()])
    return cells.iloc[: np.flatnonzero(filled).max(initial=-1) + 1]


def _ends_in_sums(cells: pd.DataFrame) -> bool:
    """A last row that is called a total needs half of its numbers to be sums, and any other needs all of them."""
    last = Cells(pd.Series(cells.iloc[-1].tolist(), cells.columns, object))
    is_number, is_blank = last.by_row(Numbers(last).fits), last.by_row(last.is_blank)
    labels = last.column[~is_number & ~is_blank]
    is_named = any(tidy(str(label)).rstrip(":") in _SUM_WORDS for label in labels)
    if len(labels) > 1 and not is_named:
        return False
    sums = (_is_sum(cells[name], 2 if is_named else _ADDENDS_OF_AN_UNNAMED_SUM) for name in cells.columns[is_number])
    return bool(is_number.any()) and (2 * sum(sums) >= is_number.sum() if is_named else all(sums))


def _is_sum(column: pd.Series, fewest_addends: int) -> bool:
    numbers = Numbers(Cells(column))
    way = numbers.evidence() or "."
    plain = numbers.plain(way)
    values = (numbers.cells.by_row(numbers.readings[way]) if plain is None else plain).to_numpy()
    addends = values[:-1][np.isfinite(values[:-1]) & (values[:-1] != 0)]
    with np.errstate(all="ignore"):
        return len(addends) >= fewest_addends and bool(
            abs(addends.sum() - values[-1]) < _SUM_TOLERANCE * abs(values[-1])
        )
