"""One sheet of a workbook."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import date, datetime
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import pandas as pd

from socbench.errors import InputError
from socbench.tables.formats.grid import TOP_ROWS, Grid, ReadOptions, check_limits, header_place, unnamed_cell

# The filled cells of each row that has any, by the numbers of rows from 1 and of columns from 0.
Sheet = dict[int, dict[int, Any]]


def read_workbook(path: Path, options: ReadOptions) -> Grid:
    sheet = _only_table(path, options)
    n_top = min(sheet) - 1 + TOP_ROWS + (options.header_row or 0)
    top = [_spelled_out(sheet.get(number, {})) for number in range(1, min(n_top, max(sheet)) + 1)]
    header = header_place(path, top, options) + 1
    names, rows = top[header - 1], {number: row for number, row in sheet.items() if number > header}
    for number, row in rows.items():
        if max(row) >= len(names):
            raise unnamed_cell(number, max(row) + 1, row[max(row)])
    numbers = pd.RangeIndex(header + 1, max(sheet) + 1)
    check_limits(path, len(numbers), len(names))
    filled = ({number: row[place] for number, row in rows.items() if place in row} for place in range(len(names)))
    columns = [pd.Series(cells, dtype=object).infer_objects().reindex(numbers) for cells in filled]
    return Grid([str(name).removesuffix(" 00:00:00") for name in names], columns)


def _spelled_out(row: dict[int, Any]) -> list[Any]:
    return [row.get(place, "") for place in range(max(row, default=-1) + 1)]


def _only_table(path: Path, options: ReadOptions) -> Sheet:
    sheets_of = _by_openpyxl if path.suffix.lower() in (".xlsx", ".xlsm") else _by_calamine
    names, sheets = [], []
    try:
        # The warnings are of styles and extensions, which do not matter here.
        with warnings.catch_warnings(action="ignore"):
            for name, is_shown, rows in sheets_of(path):
                names.append(name)
                if name == options.sheet or (is_shown and options.sheet is None):
                    sheets.append(_filled(rows))
    except Exception as error:  # zipfile, the XML parser and both libraries each have errors of their own
        raise InputError(f"{path} cannot be read as a spreadsheet: {error}.") from error
    if sheets and not any(sheets):
        raise InputError(f"{path} is empty.")
    # A sheet of one column is notes.
    tables = [sheet for sheet in sheets if any(len(row) > 1 for row in islice(sheet.values(), TOP_ROWS))]
    if len(tables := tables or list(filter(None, sheets))) != 1:
        raise InputError(f"Name the sheet of {path} with --sheet: {', '.join(map(repr, names))}.")
    return tables[0]


def _by_openpyxl(path: Path) -> Iterator[tuple[str, bool, Iterator[Sequence[Any]]]]:
    """openpyxl gives one row at a time. Calamine would lay out the whole rectangle up to a stray cell."""
    from openpyxl import load_workbook

    with path.open("rb") as file, closing(load_workbook(file, read_only=True, data_only=True)) as book:
        for sheet in book.worksheets:
            # What a file says of its own extent is often wrong.
            sheet.reset_dimensions()
            yield sheet.title, sheet.sheet_state == "visible", sheet.values


def _by_calamine(path: Path) -> Iterator[tuple[str, bool, Iterator[Sequence[Any]]]]:
    from python_calamine import SheetVisibleEnum, load_workbook

    book = load_workbook(path)
    for about in book.sheets_metadata:
        rows = book.get_sheet_by_name(about.name).to_python(skip_empty_area=False)
        yield about.name, about.visible == SheetVisibleEnum.Visible, iter(rows)


def _filled(rows: Iterator[Sequence[Any]]) -> Sheet:
    sheet = {}
    # Up to a million empty rows may lie before a stray cell.
    for number, row in filter(itemgetter(1), enumerate(rows, 1)):
        if cells := {place: own for place, cell in enumerate(row) if cell is not None and (own := _typed(cell)) != ""}:
            sheet[number] = cells
    return sheet


def _typed(cell: Any) -> Any:
    """A number or a moment, or else text: a truth value and a time of day are categories."""
    if type(cell) in (int, float, datetime):
        return cell
    return datetime(cell.year, cell.month, cell.day) if type(cell) is date else str(cell).strip()
