"""What was done with each of the table's columns."""

import pandas as pd

from socbench.calculation.schema import Column
from socbench.reporting.table import Table
from socbench.selection.table_search import Selection


def columns_table(selection: Selection) -> Table:
    calculation, table = selection.calculation, selection.table
    used = set(calculation.columns_read_by(calculation.steps))
    rows = [
        [column.name, "used" if slot in used else "offered, not used", _treatment(column, table.X[column.name])]
        for slot, column in enumerate(calculation.columns)
    ]
    rows += [[name, "left out", reason] for name, reason in table.left_out.items()]
    return Table("The columns", ["column", "role", "what was done"], rows)


def merges_table(selection: Selection) -> Table:
    rows = [
        [name, spelling, usual]
        for name, categories in selection.table.categories.items()
        for spelling, usual in categories.merged.items()
    ]
    return Table("Spellings that were merged", ["column", "spelling", "taken for"], rows)


def _treatment(column: Column, values: pd.Series) -> str:
    if column.categories is None:
        kind = "numbers"
        if column.is_date:
            kind = f"dates from {values.min().date()} to {values.max().date()}, as days or as calendar parts"
        kind += f" in {column.form.unit}" if column.form.unit else ""
        empty = "filled with the median, a term or a bin of their own, or routed by a tree"
        stand_in = "the median"
    else:
        stand_in = "the rare ones' bucket" if column.takes_others else "the most frequent"
        kind = f"{values.nunique():,} categories; an unseen one takes {stand_in}"
        empty = "a category of their own, or a rare one"
    if column.may_be_empty:
        return f"{kind}; {values.isna().sum():,} empty cells, {empty}"
    return f"{kind}; an empty cell takes {stand_in}"
