"""socbench predict and explain. Neither loads scikit-learn."""

import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from socbench import counting
from socbench.calculation.arrays import Floats
from socbench.calculation.calculation import Calculation
from socbench.calculation.effects import Effects, effects_of
from socbench.calculation.steps import Step
from socbench.calculation.terms import NotAdditiveError
from socbench.errors import InputError, RowError
from socbench.exports.reasons import ranked_reasons, unit_of
from socbench.reporting.table import spreadsheet_safe
from socbench.tables.cells import as_text
from socbench.tables.formats.grid import ReadOptions
from socbench.tables.user_table import UserTable

# Even a model of few columns fills a layout with this many reasons. More would be a slip that fills the memory.
_MOST_REASONS = 100


def read_options(options: Namespace) -> ReadOptions:
    return ReadOptions(**{each.name: getattr(options, each.name) for each in fields(ReadOptions)})


def _for_files(model: Calculation) -> Calculation:
    """A file has only text for a category, so even a user's own pipeline has its categories matched loosely."""
    return replace(model, columns=[replace(column, tidies=True) for column in model.columns])


def _rows(model: Calculation, table: UserTable, steps: Sequence[Step]) -> pd.DataFrame:
    return table.as_saved(model.columns, model.columns_read_by(steps), model.named)


@contextmanager
def _in_the_files_numbers(rows: pd.DataFrame) -> Iterator[None]:
    try:
        yield
    except RowError as error:
        error.row = rows.index[error.row - 1]
        raise


def predict(options: Namespace) -> None:
    model = _for_files(counting.load(options.model))
    if options.proba and model.probability is None:
        raise InputError("This model gives no probabilities.")
    effects = None if options.reasons is None else _effects_for_reasons(model, options.reasons)
    table = UserTable(options.table, read_options(options))
    steps = model.all_steps if options.proba or effects else model.steps
    copied = [table.cells(table.find(name)).mapped(_as_cell) for name in options.id]
    rows = _rows(model, table, steps)
    with _in_the_files_numbers(rows):
        encoded = model.take(rows, steps).checked(options.strict)
        answers = pd.DataFrame(model.predict_encoded(encoded), rows.index)
        answers.columns = ["prediction"] if answers.shape[1] == 1 else [f"prediction {n + 1}" for n in answers.columns]
        if options.proba:
            answers[[f"probability of {each}" for each in model.classes_]] = model.predict_proba_encoded(encoded)
    if model.decision.classes:
        answers["prediction"] = answers["prediction"].map(
            {each: spreadsheet_safe(str(each)) for each in model.classes_}
        )
    reasons = [_reasons(effects, encoded, options.reasons).set_axis(rows.index)] if effects else []
    output = pd.concat([*copied, answers, *reasons], axis=1).rename(columns=spreadsheet_safe)
    output.to_csv(sys.stdout, index=False, lineterminator="\n")


def _effects_for_reasons(model: Calculation, n: int) -> Effects:
    most = max(len(model.columns), _MOST_REASONS)
    if not 1 <= n <= most:
        raise InputError(f"--reasons must be from 1 to {most:,}.")
    try:
        return effects_of(model)
    except NotAdditiveError as cause:
        raise InputError(
            f"--reasons needs a model that adds up one effect for each column, but in this one {cause}. "
            "To get such a model, select with --readable --families linear scorecard."
        ) from None


def _reasons(effects: Effects, encoded: Floats, n: int) -> pd.DataFrame:
    def as_cells(texts: Sequence[object]) -> Any:
        return np.array([spreadsheet_safe(str(each)) for each in texts], dtype=object)

    model, unit, cells = effects.calculation, unit_of(effects), {}
    if effects.is_per_class:
        cells["runner-up"] = as_cells(model.decision.classes)[effects.rivals(encoded)[:, 1]]
    names = as_cells([column.name for column in model.columns])
    columns, amounts = (np.pad(each, [(0, 0), (0, n - each.shape[1])]) for each in ranked_reasons(effects, encoded, n))
    for place, has_moved in enumerate(amounts.T != 0):
        cells[f"reason {place + 1}"] = np.where(has_moved, names[columns[:, place]], "")
        cells[f"contribution {place + 1} ({unit})"] = np.where(has_moved, amounts[:, place], np.nan)
    return pd.DataFrame(cells)


@contextmanager
def rows_in_file(model: Calculation, options: Namespace) -> Iterator[tuple[Calculation, pd.DataFrame]]:
    """The model as it takes a file's rows, and those rows. An error meanwhile names a row as the file does."""
    model = _for_files(model)
    with _in_the_files_numbers(rows := _rows(model, UserTable(options.table, read_options(options)), model.all_steps)):
        yield model, rows


def _as_cell(cell: object) -> str:
    return spreadsheet_safe(as_text(cell))


def explain(options: Namespace) -> None:
    model = _for_files(counting.load(options.model))
    if options.table is None:
        if options.row is not None:
            raise InputError("--row needs a table.")
        print(counting.explain(model))
        return
    rows = _rows(model, UserTable(options.table, read_options(options)), model.all_steps)
    number = 1 if options.row is None else options.row
    if not 1 <= number <= len(rows):
        raise InputError(f"--row must be from 1 to {len(rows):,}, counted from the first row under the header.")
    with _in_the_files_numbers(row := rows.iloc[[number - 1]]):
        print(counting.explain(model, row))
