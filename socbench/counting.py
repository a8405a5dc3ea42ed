"""The public functions on a model. Each takes a fitted estimator, or what `load` returns."""

import json
import warnings
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from socbench.calculation.calculation import Calculation
from socbench.calculation.document import FORMAT_VERSION, from_document, to_document
from socbench.errors import DisagreementWarning, InputError
from socbench.exports.c.dialect import Precision
from socbench.exports.python import python_source
from socbench.exports.reasons import worksheet_with_reasons
from socbench.exports.rules import rules_of
from socbench.exports.sql.source import sql_source
from socbench.exports.worksheet import Worksheet
from socbench.files import parse_versioned, write_atomically
from socbench.readers.boosters.files import read_booster_file

if TYPE_CHECKING:
    from socbench.exports.c.source import Program


def calculation_of(model: Any, **options: bool) -> Calculation:
    if isinstance(model, Calculation):
        return model
    # Only here, so that a saved model is used without scikit-learn.
    from socbench.readers import read

    return read(model, **options)


def soc(model: Any, fold: bool = True) -> int:
    """The operations of one prediction, from the raw columns to the answer, by each tree's dearest path.

    With `fold=False`, scaling, zero weights, unused columns and the like are counted as they stand.

    >>> from sklearn.linear_model import LinearRegression
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> model = make_pipeline(StandardScaler(), LinearRegression()).fit([[0, 1], [1, 5], [3, 2]], [4, 2, 9])
    >>> soc(model), soc(model, fold=False)
    (4, 8)
    """
    if isinstance(model, Calculation) and not fold:
        raise InputError("A saved model is folded already, so fold=False needs the fitted estimator.")
    return calculation_of(model, fold=fold, count_only=True).count().total()


def size(model: Any) -> int:
    """The numbers that `predict` stores: weights, table entries, thresholds, set members and leaves."""
    return calculation_of(model, count_only=True).size()


def explain(model: Any, row: Any = None) -> Worksheet:
    """The model's rules or formula; or, for a row, the numbered steps that lead to its prediction.

    `row` is a Series, a dict, a one-row table, or a sequence in the order of the training columns.
    The result's `operations` is the model's count, split by kind. For a row of an additive model, its `reasons` are the
    columns that moved the answer, each with its contribution, the largest first. Otherwise they are None.
    """
    calculation = calculation_of(model)
    return rules_of(calculation) if row is None else worksheet_with_reasons(calculation, row)


def to_python(model: Any) -> str:
    """A module that imports only math, with `predict(row)`, and `predict_proba(row)` if the model has it."""
    return python_source(calculation_of(model))


def to_c(model: Any, name: str = "predict", precision: Precision = "double", rows: Any = None) -> str:
    """A C99 file with the functions `name` and `name_proba`. Its first lines say what each cell of a row holds.

    `precision` is "double", "float", or "fixed" for integers alone. That one needs each column's range, which a
    searched model stores and `rows` supplies for any other. There is a warning if the C agrees with the model on under
    99.5% of the `rows`.
    """
    from socbench.exports.c.agreement import Agreement

    program = c_program(model, name, precision, rows)
    if program.table is not None and (agreement := Agreement.of(program, program.table)).is_poor:
        warnings.warn(str(agreement), DisagreementWarning, stacklevel=2)
    return program.source()


def to_c_header(model: Any, name: str = "predict", precision: Precision = "double", rows: Any = None) -> str:
    """The header, for C and C++, of what `to_c` gives for the same arguments."""
    return c_program(model, name, precision, rows).header()


def to_sql(model: Any, table: str = "data") -> str:
    """One SELECT that adds `prediction` to the table's columns, and `probability` if the model has one."""
    return sql_source(calculation_of(model), table)


def to_xlsx(model: Any, path: str | PathLike[str], rows: Any = None) -> None:
    """Write a workbook whose formulas score one typed row step by step, and many `rows` on a second sheet."""
    # Only here, since openpyxl takes as long to load as all the rest.
    from socbench.exports.workbook.book import workbook_bytes

    write_atomically(Path(path), workbook_bytes(calculation_of(model), rows))


def c_program(model: Any, name: str, precision: Precision, rows: Any) -> "Program":
    # Only here, since it would add a tenth to the time that `predict` takes to start.
    from socbench.exports.c.source import Program

    calculation = calculation_of(model)
    table = None if rows is None else calculation.take(rows, calculation.all_steps).table
    if table is not None and not len(table):
        raise InputError("There are no rows.")
    return Program(calculation, name, precision, table)


def to_json(model: Any) -> str:
    return json.dumps(to_document(calculation_of(model)), allow_nan=False, separators=(",", ":")) + "\n"


def save(model: Any, path: str | PathLike[str]) -> None:
    """Write the model as versioned JSON. An earlier file is replaced whole or not at all."""
    write_atomically(Path(path), to_json(model))


def load(path: str | PathLike[str]) -> Calculation:
    """Read a saved model, LightGBM's text or XGBoost's JSON. This runs no code from the file, and needs only NumPy."""
    content = Path(path).read_bytes()
    booster = read_booster_file(Path(path), content)
    return booster or parse_versioned(content, str(path), "a socbench model", FORMAT_VERSION, from_document)
