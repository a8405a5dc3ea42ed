"""Read a fitted estimator into a `Calculation`. Each module here registers the readers of one family."""

from typing import Any

from socbench.calculation.builder import Builder, Features
from socbench.calculation.calculation import Calculation
from socbench.calculation.finish import Outcome, finish
from socbench.readers import (  # noqa: F401
    cheap_models,
    encoders,
    histogram_boosting,
    linear,
    mlp,
    scalers,
    svm,
    trees,
    wrappers,
)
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


def read(model: Any, *, fold: bool = True, count_only: bool = False) -> Calculation:
    names, named = input_columns(model)
    build = Builder(names, fold=fold, count_only=count_only)
    return finish(build, read_model(model, build, build.inputs), named)
