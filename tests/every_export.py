"""Hold each deployed form of a model to the model's own answers."""

import numpy as np
from counting.chips import added_by
from counting.export_oracle import run_c
from databases import answered
from exported import assert_alike
from spreadsheets import recalculated, scored

from socbench import to_c, to_sql, to_xlsx
from socbench.counting import c_program
from socbench.exports.c.flash import flash_bytes


def assert_predicted(answers, model, rows, tolerance=1e-8):
    expected = model.predict(rows)
    assert_alike(np.asarray(answers).astype(expected.dtype), expected, tolerance)


def assert_in_c(model, rows, precision, ranges=None):
    """An amount must be whole, and come out as that number."""
    source = to_c(model, precision=precision, rows=ranges)
    answers, shares = run_c(source, rows.astype(object).to_numpy().tolist(), getattr(model, "classes_", None))
    assert_predicted(answers if shares is not None else answers.round(), model, rows)
    if shares is not None:
        np.testing.assert_allclose(shares, model.predict_proba(rows), atol=0.005)


def assert_in_sql(connection, model, rows):
    result = answered(connection, to_sql(model), rows)
    assert_predicted(result["prediction"], model, rows)
    if hasattr(model, "predict_proba"):
        assert_alike(result["probability"].astype(float), model.predict_proba(rows)[:, 1])


def assert_in_workbooks(folder, models, rows):
    paths = [folder / f"{number}.xlsx" for number in range(len(models))]
    for model, path in zip(models, paths, strict=True):
        to_xlsx(model, path, rows)
    for model, sheets in zip(models, recalculated(*paths), strict=True):
        assert_predicted(scored(sheets, len(rows))["prediction"], model, rows)


def flash_and_its_estimate(model):
    """Of the prediction in whole numbers, on an AVR."""
    program = c_program(model, "predict", "fixed", None)
    return added_by(program.source(), ["predict"])[0], flash_bytes(program, program.answering[:1])
