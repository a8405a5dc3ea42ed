"""The columns that moved an additive model's answer most, and the words for their unit."""

from dataclasses import replace
from typing import Any

import numpy as np

from socbench.calculation.arrays import Floats, Ints, ints
from socbench.calculation.calculation import Calculation
from socbench.calculation.effects import Effects, effects_of
from socbench.calculation.terms import NotAdditiveError
from socbench.exports.wording import label, printable, short
from socbench.exports.worked_row import one_row, worksheet_of
from socbench.exports.worksheet import Worksheet

# A refusal of credit customarily gives up to four reasons.
_SHOWN, _DIGITS = 4, 4


def ranked_reasons(effects: Effects, table: Floats, n: int) -> tuple[Ints, Floats]:
    """For each row, at most n columns and their contributions, the largest first. One of 0 is no reason."""
    contributions = effects.contributions(table)
    order = np.argsort(-np.abs(contributions), axis=1, kind="stable")[:, :n]
    return ints(effects.columns)[order], np.take_along_axis(contributions, order, axis=1)


def unit_of(effects: Effects, subject: str = "the prediction against the runner-up") -> str:
    """`subject` is what the contributions are about where each class has a score."""
    score, classes = effects.score, effects.calculation.decision.classes
    if not classes:
        subject = printable(effects.calculation.target)
    elif not effects.is_per_class:
        subject = label(classes[score.towards % len(classes)])
    return {
        "amount": subject,
        "log": f"ln({subject})",
        "log1p": f"ln(1 + {subject})",
        "log-odds": f"log-odds of {subject}",
        "probability": f"probability of {subject}",
        "points": "points",
        "score": f"score of {subject}",
    }[score.scale]


def origin_of(effects: Effects) -> str:
    if effects.has_typical_row:
        return "measured from a typical row (medians and most frequent categories)"
    return "as each column's own term in the formula (from 0, where that is defined)"


def worksheet_with_reasons(calculation: Calculation, row: Any) -> Worksheet:
    worksheet = worksheet_of(calculation, row)
    try:
        effects = effects_of(calculation)
    except NotAdditiveError:
        return worksheet
    table = calculation.take(one_row(row), calculation.all_steps).table
    [columns], [amounts] = ranked_reasons(effects, table, len(effects.columns))
    pairs = zip(columns.tolist(), amounts.tolist(), strict=True)
    reasons = [(calculation.columns[column].name, amount) for column, amount in pairs if amount]
    lines = _in_words(effects, table, reasons) if effects.columns else []
    return replace(worksheet, conclusion=[*worksheet.conclusion, *lines], reasons=reasons)


def _in_words(effects: Effects, table: Floats, reasons: list[tuple[str, float]]) -> list[str]:
    unit = unit_of(effects)
    if effects.is_per_class:
        predicted, runner_up = (label(effects.calculation.decision.classes[k]) for k in effects.rivals(table)[0])
        unit = unit_of(effects, f"{predicted} against {runner_up}")
    unit += " before its limit" if effects.score.is_limited else ""
    lines = [f"  {printable(name)}: {_signed(amount)}" for name, amount in reasons[:_SHOWN]]
    if rest := reasons[_SHOWN:]:
        lines.append(f"  and {len(rest):,} more: {_signed(sum(amount for _, amount in rest))}")
    return [f"Reasons, in {unit}, {origin_of(effects)}:", *(lines or ["  no column moved this answer"])]


def _signed(amount: float) -> str:
    return ("+" if amount > 0 else "") + short(amount, _DIGITS)
