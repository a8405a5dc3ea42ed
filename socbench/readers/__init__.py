"""Read a fitted estimator into a `Calculation`. Each module here registers the readers of one family."""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from socbench.calculation.calculation import Calculation
from socbench.errors import UnsupportedModelError
from socbench.readers import (  # noqa: F401
    cheap_models,
    encoders,
    histogram_boosting,
    linear,
    mlp,
    scalers,
    svm,
    table_encoder,
    trees,
    wrappers,
)
from socbench.readers.building.assembly import Outcome, assemble
from socbench.readers.building.builder import Builder, Features
from socbench.readers.registry import model_reader, read_model, read_step, step_reader
from socbench.readers.wrappers import input_columns

__all__ = [
    "Builder",
    "Features",
    "Outcome",
    "input_columns",
    "model_reader",
    "read",
    "read_model",
    "read_step",
    "step_reader",
]


@np.errstate(all="ignore")
def read(model: Any, *, fold: bool = True, count_only: bool = False) -> Calculation:
    names, named = input_columns(model)
    build = Builder(names, fold=fold, count_only=count_only)
    calculation = assemble(build, read_model(model, build, build.inputs), named)
    if not count_only and not _is_finite(calculation.all_steps):
        raise UnsupportedModelError(f"The fitted {type(model).__name__} calculates with a NaN or infinite constant.")
    return calculation


def _is_finite(value: Any) -> bool:
    if is_dataclass(value):
        return all(_is_finite(getattr(value, each.name)) for each in fields(value))
    if isinstance(value, list):
        return all(map(_is_finite, value))
    return not isinstance(value, np.ndarray) or bool(np.isfinite(value).all())
