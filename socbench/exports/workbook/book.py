"""The sheets: one row with each step, many rows, and the tables that both look up."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from io import BytesIO
from typing import Any

from openpyxl import Workbook
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from socbench.calculation.calculation import Calculation
from socbench.calculation.intake import is_empty
from socbench.calculation.rows import cells_at, matched
from socbench.calculation.schema import Column, Label
from socbench.errors import InputError, UnsupportedModelError
from socbench.exports.expressions import references, resolved
from socbench.exports.wording import figure
from socbench.exports.workbook.formulas import EPOCH, TABLES, SheetWriter, Table

# Beyond these, nobody could follow a row through its steps.
MOST_NUMBERS, MOST_STEPS = 2000, 500
# The second sheet has formulas for so many rows to paste into, and in all at most so many letters of them.
_SPARE_ROWS, _MOST_LETTERS = 200, 50_000_000
_TYPED, _BOLD = PatternFill("solid", fgColor="FFF2CC"), Font("Calibri", 11, bold=True)
_DATE = "yyyy-mm-dd"
_LONGEST_NOTE = 250


class _Sheets:
    def __init__(self, calculation: Calculation, rows: Any) -> None:
        if calculation.size() > MOST_NUMBERS:
            raise _too_large(f"stores {calculation.size():,} numbers", MOST_NUMBERS)
        table = None if rows is None else calculation.take(rows, calculation.all_steps).table
        self.writer = writer = SheetWriter(calculation, table)
        writer.write_model()
        self.answers, self.problem = writer.answers(), writer.problem()
        self.columns = {slot: calculation.columns[slot] for slot in writer.cells}
        self.typed = [references(cell)[0] for cell in writer.cells.values()]
        self.steps = [number for number in range(len(writer.definitions)) if number not in self.typed]
        if len(self.steps) > MOST_STEPS:
            raise _too_large(f"takes {len(self.steps):,} cells for one row", MOST_STEPS)

    def one_row(self, sheet: Any, cells: Sequence[Label]) -> None:
        writer, count = self.writer, self.writer.calculation.count().total()
        _put_row(sheet, 1, [f"A model of {writer.calculation.target} that takes at most {count:,} operations"], _BOLD)
        _put_row(sheet, 2, ["Type a row's values into the yellow cells. Written by socbench."])
        first_typed = 6 + len(self.answers)
        first_step = first_typed + len(self.typed) + 2
        lines = dict(zip(self.typed, range(first_typed, first_step), strict=False))
        lines |= {number: first_step + place for place, number in enumerate(self.steps)}
        address = {number: f"B{line}" for number, line in lines.items()}
        for line, (head, formula) in enumerate(self._answer_formulas(address).items(), 4):
            _put_row(sheet, line, [head], _BOLD)
            sheet.cell(line, 2, formula).font = _BOLD
        _put_row(sheet, first_typed - 1, ["Column", "Value", "What it takes"], _BOLD)
        for line, (slot, column), value in zip(
            range(first_typed, first_step), self.columns.items(), cells, strict=False
        ):
            _put_row(sheet, line, [column.name, None, _takes(column, writer.names.codes.get(slot, []))])
            _put_typed(sheet.cell(line, 2), column, value)
            self._offer_categories(sheet, column, f"B{line}")
        _put_row(sheet, first_step - 1, ["Step", "Value", "How (#N/A is an empty value)"], _BOLD)
        for number in self.steps:
            _put_row(sheet, lines[number], [writer.definitions[number].label, None, self._in_words(number)])
            sheet.cell(lines[number], 2, self._formula(number, address))
        for (cell,) in sheet.iter_rows(min_col=2, max_col=2):
            cell.alignment = Alignment(horizontal="right")
        _set_widths(sheet, [38, 24, 80])
        sheet.sheet_properties.pageSetUpPr.fitToPage, sheet.page_setup.fitToHeight = True, 0

    def _in_words(self, number: int) -> str:
        """A step's formula, with names in place of addresses."""
        definitions = self.writer.definitions
        if not set(self.typed).isdisjoint(definitions[number].reads):
            return "from the yellow cells"
        text = resolved(definitions[number].text, lambda each: definitions[each].label)
        return text if len(text) <= _LONGEST_NOTE else f"{text[:_LONGEST_NOTE]}…"

    def many_rows(self, sheet: Any, rows: Sequence[Sequence[Label]]) -> None:
        """Each given row has a number, so that one of empty cells is told from none."""
        n_typed, definitions = len(self.typed), self.writer.definitions
        first_step = n_typed + len(self.answers) + 2
        places = dict(zip(self.typed, range(2, first_step), strict=False))
        places |= {number: first_step + place for place, number in enumerate(self.steps)}
        heads = ["row", *(each.name for each in self.columns.values()), *self.answers]
        steps = [f"{n}. {definitions[number].label}" for n, number in enumerate(self.steps, 1)]
        _put_row(sheet, 1, [*heads, *steps], _BOLD)
        # Each formula is worked out once, with a mark for its line.
        address = {number: f"{get_column_letter(place)}\n" for number, place in places.items()}
        is_unused = f"COUNTA(A\n:{get_column_letter(n_typed + 1)}\n) = 0"
        formulas = [f'=IF({is_unused}, "", {each[1:]})' for each in self._answer_formulas(address).values()]
        formulas += [self._formula(number, address) for number in self.steps]
        most = _MOST_LETTERS // sum(map(len, formulas))
        if len(rows) > most:
            raise InputError(
                f"A workbook of this model can score {most:,} rows, not {len(rows):,}. Use predict or SQL."
            )
        spare = [[None] * n_typed] * min(_SPARE_ROWS, most - len(rows))
        for line, cells in enumerate([*rows, *spare], 2):
            sheet.cell(line, 1, line - 1 if line - 1 <= len(rows) else None)
            for place, (column, value) in enumerate(zip(self.columns.values(), cells, strict=True), 2):
                _put_typed(sheet.cell(line, place), column, value)
            for place, formula in enumerate(formulas, n_typed + 2):
                sheet.cell(line, place, formula.replace("\n", str(line)))
        _set_widths(sheet, [6, *(min(max(len(head) + 3, 13), 40) for head in heads[1:])])
        sheet.column_dimensions.group(*map(get_column_letter, (first_step, first_step + len(steps) - 1)), hidden=True)
        sheet.freeze_panes = "B2"

    def _formula(self, number: int, address: Mapping[int, str]) -> str:
        return "=" + resolved(self.writer.definitions[number].text, address.__getitem__)

    def _answer_formulas(self, address: Mapping[int, str]) -> dict[str, str]:
        """The first says what the problem is, if there is one."""
        instead = [self.problem, *['""'] * len(self.answers)]
        return {
            head: "=" + resolved(f'IF({self.problem} = "", {answer}, {otherwise})', address.__getitem__)
            for (head, answer), otherwise in zip(self.answers.items(), instead, strict=False)
        }

    def _offer_categories(self, sheet: Any, column: Column, cell: str) -> None:
        if listed := {each: code for each, code in column.codes.items() if each is not None}:
            categories, _ = self.writer.ranges_of(Table((column.name, "code"), list(listed), list(listed.values())))
            sheet.add_data_validation(DataValidation("list", categories, allow_blank=True, sqref=cell))

    def tables(self, sheet: Any) -> None:
        for number, table in enumerate(self.writer.tables):
            _put_row(sheet, 1, table.heads, _BOLD, 3 * number + 1)
            for line, pair in enumerate(zip(table.keys, table.entries, strict=True), 2):
                _put_row(sheet, line, pair, first=3 * number + 1)
        _set_widths(sheet, [22, 12, 3] * len(self.writer.tables))


def _too_large(figure: str, most: int) -> UnsupportedModelError:
    return UnsupportedModelError(
        f"The model {figure}, and a workbook that a person can follow has at most {most:,}. "
        f"Search with a max_size of {MOST_NUMBERS:,} or less, or export it as SQL."
    )


def workbook_bytes(calculation: Calculation, rows: Any = None) -> bytes:
    sheets, book, given = _Sheets(calculation, rows), Workbook(), []
    if rows is not None:
        rows, places = matched(rows, calculation.columns, list(sheets.columns), calculation.named)
        by_column = [
            _as_typed(*each) for each in zip(sheets.columns.values(), map(partial(cells_at, rows), places), strict=True)
        ]
        given = [[cells[row] for cells in by_column] for row in range(len(rows))]
    book.worksheets[0].title = "One row"
    sheets.one_row(book.worksheets[0], given[0] if given else list(map(_typical, sheets.columns.values())))
    sheets.many_rows(book.create_sheet("Many rows"), given)
    sheets.tables(book.create_sheet(TABLES))
    book.properties.creator = "socbench"
    book.save(content := BytesIO())
    return content.getvalue()


def _as_typed(column: Column, cells: Any) -> list[Label]:
    """A known category as the model spells it, a number as a number, and an empty cell as an empty one."""
    taken = column.take(cells)
    values = [None if stood_in or x != x else x for x, stood_in in zip(taken.values.tolist(), taken.empty, strict=True)]
    if column.categories is None:
        return values
    known = dict(enumerate(column.categories))
    if column.is_code:
        return [None if code is None else known.get(code, -1) for code in values]
    return [
        None if code is None or is_empty(cell) else known.get(code) if column.lists(cell) else str(cell)
        for code, cell in zip(values, list(cells), strict=True)
    ]


def _typical(column: Column) -> Label:
    if column.categories is not None:
        return next((each for each in column.categories if each is not None), None)
    return column.stand_in


def _takes(column: Column, categories: Sequence[str]) -> str:
    if categories:
        return "one of: " + ", ".join(categories)[:_LONGEST_NOTE]
    ends = f", in training from {' to '.join(figure(end, 6) for end in column.range)}" if column.range else ""
    return ("a date" if column.is_date else f"a number{ends}") + ("" if column.refuses_some_cells else "; may be empty")


def _put_typed(cell: Any, column: Column, value: Label) -> None:
    """A date comes as its days since 1970."""
    _put(cell, value + EPOCH if column.is_date and isinstance(value, float) else value)
    cell.fill = _TYPED
    if column.is_date:
        cell.number_format = _DATE
    elif any(isinstance(each, str) for each in column.categories or ()):
        # Or a typed 007 would become 7.
        cell.number_format = "@"


def _put_row(sheet: Any, line: int, values: Iterable[Label], font: Font | None = None, first: int = 1) -> None:
    for place, value in enumerate(values, first):
        _put(cell := sheet.cell(line, place), value)
        if font:
            cell.font = font


def _put(cell: Any, value: Label) -> None:
    """Text stays text, even if it looks like a formula or an error, and also when it is edited."""
    if not isinstance(value, str):
        cell.value = value
        return
    # A workbook spells a control character as _x0007_, and so must spell the start of such a text too.
    cell.value = re.sub(
        r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{1,4}_)", lambda found: f"_x{ord(found[0]):04X}_", value
    )
    cell.data_type, cell.quotePrefix = "s", value.startswith(("=", "+", "-", "@", "'", "#"))


def _set_widths(sheet: Any, widths: Sequence[float]) -> None:
    for place, width in enumerate(widths, 1):
        sheet.column_dimensions[get_column_letter(place)].width = width
