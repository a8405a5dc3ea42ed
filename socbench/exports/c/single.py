"""A calculation in single precision."""

from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np

from socbench.calculation.arrays import Floats, floats
from socbench.calculation.calculation import Calculation
from socbench.calculation.steps import Bins
from socbench.calculation.trees import Trees
from socbench.exports.c.dialect import FLOAT_MAX
from socbench.exports.probes import Probe, counting_rows, keeping_sides

# A float whose shortest decimal has at most so many digits is taken for a number that rows really hold.
_DIGITS = 6
_SMALLEST_FLOAT = np.finfo(np.float32).smallest_normal
_LIMITS = ("threshold", "edges")


@np.errstate(under="ignore", over="ignore")
def in_single_precision(model: Calculation) -> Calculation:
    """Its numbers as floats. A limit stays on its side of a short decimal, a count or a fill that lies beside it."""
    single: Calculation = _rounded(model, "")
    rows = counting_rows(model)
    real, rounded = Probe(rows, model.all_steps), Probe(rows, single.all_steps, np.float32)

    def keep_sides(slot: int, thresholds: Floats, limits: Floats, own: Any) -> None:
        if slot >= len(model.columns):
            limits[own] = keeping_sides(real.column(slot), rounded.column(slot), thresholds[own], limits[own], _below)

    for step, twin in zip(model.all_steps, single.all_steps, strict=True):
        if isinstance(step, Bins) and isinstance(twin, Bins) and len(step.edges):
            keep_sides(step.source, step.edges, twin.edges, slice(None))
        elif isinstance(step, Trees) and isinstance(twin, Trees):
            nodes = step.nodes
            for slot in nodes.tested.tolist():
                keep_sides(slot, nodes.threshold, twin.nodes.threshold, nodes.is_plain & (nodes.slot == slot))
    return single


def _below(numbers: Floats) -> Floats:
    # Some chips take the very smallest floats for 0.
    return floats(np.where(numbers == 0, -_SMALLEST_FLOAT, np.nextafter(numbers.astype(np.float32), -np.inf)))


def _rounded(value: Any, name: str) -> Any:
    if name == "columns":
        return value
    if name in _LIMITS:
        limits = _limits(np.atleast_1d(value))
        return limits if np.ndim(value) else float(limits[0])
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{each.name: _rounded(getattr(value, each.name), each.name) for each in fields(value)})
    if isinstance(value, list):
        return [_rounded(each, name) for each in value]
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return np.clip(value, -FLOAT_MAX, FLOAT_MAX).astype(np.float32).astype(np.float64)
    return value


def _limits(thresholds: Floats) -> Floats:
    distinct, places = np.unique(thresholds, return_inverse=True)
    nearest = np.clip(distinct, -FLOAT_MAX, FLOAT_MAX).astype(np.float32)
    short = floats([each if each % 1 == 0 else float(f"{each:.{_DIGITS}g}") for each in nearest.tolist()])
    is_under = (short.astype(np.float32) == nearest) & (distinct < short) & (nearest > -FLOAT_MAX)
    return floats(np.where(is_under, _below(floats(nearest)), nearest)[places])
