"""socbench predict, explain and export. None of them loads scikit-learn."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import Any

import pandas as pd

from socbench import counting
from socbench.calculation.calculation import Calculation
from socbench.data.table_files import ReadOptions
from socbench.data.tables import UserTable
from socbench.errors import CellError, InputError
from socbench.reporting.table import spreadsheet_safe


def read_options(options: Namespace) -> ReadOptions:
    return ReadOptions(**{each.name: getattr(options, each.name) for each in fields(ReadOptions)})


def _rows(model: Calculation, options: Namespace, steps: Any) -> pd.DataFrame:
    table = UserTable(options.table, read_options(options))
    columns = {model.columns[slot].name: model.columns[slot] for slot in model.columns_read_by(steps)}
    if not model.named:
        if len(table.names) != len(model.columns):
            raise InputError(
                f"The model has no column names, so the table needs exactly its {len(model.columns)} columns."
            )
        table.rename([column.name for column in model.columns])
    kinds = {name: "text" if own.categories else "date" if own.is_date else "number" for name, own in columns.items()}
    rows = table.as_expected(kinds, {name: own.categories for name, own in columns.items()}, model.reading)
    return rows if model.named else rows.reindex(columns=table.names)


@contextmanager
def _in_the_files_numbers(rows: pd.DataFrame) -> Iterator[None]:
    try:
        yield
    except CellError as error:
        raise CellError(error.column, rows.index[error.row - 1], error.cause) from None


def predict(options: Namespace) -> None:
    model = counting.load(options.model)
    if options.proba and model.probability is None:
        raise InputError("This model gives no probabilities.")
    rows = _rows(model, options, model.all_steps if options.proba else model.steps)
    with _in_the_files_numbers(rows):
        answers = pd.DataFrame(model.predict(rows))
        answers.columns = ["prediction"] if answers.shape[1] == 1 else [f"prediction {n + 1}" for n in answers.columns]
        if options.proba:
            answers[[f"probability of {each}" for each in model.classes_]] = model.predict_proba(rows)
    if model.decision.classes:
        answers["prediction"] = answers["prediction"].map(
            {each: spreadsheet_safe(str(each)) for each in model.classes_}
        )
    answers.to_csv(sys.stdout, index=False, lineterminator="\n")


def explain(options: Namespace) -> None:
    model = counting.load(options.model)
    if options.table is None:
        if options.row is not None:
            raise InputError("--row needs a table.")
        print(counting.explain(model))
        return
    rows, number = _rows(model, options, model.all_steps), 1 if options.row is None else options.row
    if not 1 <= number <= len(rows):
        raise InputError(f"--row must be from 1 to {len(rows):,}, counted from the first row under the header.")
    with _in_the_files_numbers(row := rows.iloc[[number - 1]]):
        print(counting.explain(model, row))


def export(options: Namespace) -> None:
    print({"python": counting.to_python, "c": counting.to_c}[options.to](counting.load(options.model)), end="")
