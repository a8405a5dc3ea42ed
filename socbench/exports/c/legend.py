"""The first lines of a C file: what each cell of a row holds, and what each class is."""

from socbench.calculation.calculation import Calculation
from socbench.calculation.schema import Column
from socbench.exports.c.date_parts import DateParts
from socbench.exports.c.dialect import C
from socbench.exports.integers.cells import origin_of
from socbench.exports.integers.grids import Whole
from socbench.exports.integers.model import WholeModel

_PARTS_NOTE = "You fill in row[{}] and any after it too. A date in this precision is too coarse to give its parts."


def legend(model: Calculation, parts: DateParts, language: C, whole: WholeModel | None) -> str:
    calculation = parts.calculation
    used = set(calculation.columns_read_by(calculation.all_steps))

    def describe(slot: int, column: Column) -> str:
        if slot not in used:
            return "not used"
        if slot in parts.cells:
            if_empty = "" if column.empty_code is None else f", or {column.empty_code} if the date is empty"
            return f"of the date of row[{parts.cells[slot].date}] in UTC, {', '.join(_listed(column))}{if_empty}"
        if column.categories is not None:
            return _codes(column)
        return _scaled(column, whole.cells[slot], language) if whole else _number(column)

    lines = [
        f"A model that takes at most {model.count().total():,} operations. Written by socbench.",
        "A cell beyond the ends that are given here counts as the nearer end."
        if whole
        else "Link with -lm. Do not compile with -ffast-math, which drops the tests for NaN.",
        *([_PARTS_NOTE.format(len(model.columns))] if parts.cells else []),
        *(f"row[{slot}] {column.name!a}: {describe(slot, column)}" for slot, column in enumerate(calculation.columns)),
        *(f"class {number}: {label!a}" for number, label in enumerate(calculation.decision.classes)),
    ]
    return "\n".join(map(language.comment, lines))


def _kind(column: Column) -> str:
    return "days since 1970-01-01 in UTC" if column.is_date else "a number"


def _number(column: Column) -> str:
    return _kind(column) if column.refuses_some_cells else f"{_kind(column)}, or NaN if empty"


def _scaled(column: Column, cell: Whole, language: C) -> str:
    origin = origin_of(cell)
    scaled = f"(x {'-' if origin > 0 else '+'} {abs(origin):.15g})" if origin else "x"
    scaled += f" * {cell.per:.15g}" if cell.per != 1 else ""
    text = f"{_kind(column)}{'' if scaled == 'x' else f' x as {scaled}'}, from {cell.low} to {cell.high}"
    return f"{text}, or {language.empty('int16_t')} if empty" if column.may_be_empty else text


def _listed(column: Column) -> list[str]:
    return [f"{code} {'empty' if each is None else ascii(each)}" for code, each in enumerate(column.categories or ())]


def _codes(column: Column) -> str:
    codes = _listed(column)
    return ", ".join(codes if column.other_code is None else [*codes, f"{column.other_code} any other"])
