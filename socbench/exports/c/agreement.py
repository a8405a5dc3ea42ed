"""On how many rows a C file answers as its model does. NumPy does the C's arithmetic, so no compiler is needed."""

import math
from typing import NamedTuple

import numpy as np

from socbench.calculation.arrays import Bools, Floats
from socbench.calculation.calculation import Calculation
from socbench.exports.c.dialect import Precision
from socbench.exports.c.source import Program

AIM = 0.995
# An amount agrees within this share of the range of the model's answers.
TOLERANCE = 0.001
# That range is at least this share of the answers themselves, of which a float holds seven digits.
_LEAST_RANGE = 0.01


class Agreement(NamedTuple):
    n_rows: int
    n_agreeing: int
    precision: Precision
    is_of_classes: bool

    @classmethod
    def of(cls, program: Program, table: Floats) -> "Agreement":
        n_agreeing = int(agrees(program, table).sum())
        return cls(len(table), n_agreeing, program.language.precision, bool(program.calculation.decision.classes))

    @property
    def is_poor(self) -> bool:
        return self.n_agreeing < AIM * self.n_rows

    def __str__(self) -> str:
        # Rounded down, so that 100% means all.
        share = math.floor(10_000 * self.n_agreeing / self.n_rows) / 100
        within = "" if self.is_of_classes else f", to {TOLERANCE:.1%} of the range of its answers"
        text = f"The C agrees with the model on {share:g}% of {self.n_rows:,} rows{within}."
        if not self.is_poor:
            return text
        finer = "float" if self.precision == "fixed" else "double"
        return f'{text} That is UNDER the aim of {AIM:.1%}: use the precision "{finer}", or another model.'


def agrees(program: Program, table: Floats) -> Bools:
    """For each row. One that the model has no answer for agrees if the C has none either."""
    model, whole = program.calculation, program.whole
    expected, cells = _answers(model, table), program.date_parts.added_to(table)
    if whole:
        found = _answers(whole.calculation, whole.quantized(cells)) / (
            1 if model.decision.classes else whole.answer_per
        )
    else:
        is_float = program.language.precision == "float"
        found = _answers(program.writer.calculation, cells, np.float32 if is_float else np.float64)
    known = np.ma.masked_invalid(expected)
    reach = np.maximum(np.ma.ptp(known, axis=0), _LEAST_RANGE * abs(known).max(axis=0)).filled(0)
    allowed = 0 if model.decision.classes else TOLERANCE * reach
    return np.asarray(((abs(found - expected) <= allowed) | (np.isnan(found) & np.isnan(expected))).all(axis=1))


@np.errstate(all="ignore")
def _answers(model: Calculation, table: Floats, dtype: type = np.float64) -> Floats:
    """A column for each amount, or one of the classes' numbers. A row without an answer is NaN."""
    decision = model.decision
    scores = np.concatenate(list(model.scores(table, model.steps, decision.scores, dtype)), dtype=np.float64)
    answers = decision.class_numbers(np.nan_to_num(scores))[:, None] if decision.classes else scores
    return np.where(np.isfinite(scores).all(axis=1, keepdims=True), answers, np.nan)
