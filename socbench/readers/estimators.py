"""Read any fitted estimator. Importing a family's module registers its readers."""

from typing import Any

from socbench.calculation.calculation import Calculation
from socbench.readers import (  # noqa: F401
    bayes,
    boosting_libraries,
    cheap_models,
    committees,
    encoders,
    histogram_boosting,
    linear,
    mlp,
    neighbours,
    scalers,
    stacking,
    svm,
    table_encoder,
    transforms,
    trees,
    wrappers,
)
from socbench.readers.building.assembly import Outcome, assemble
from socbench.readers.building.builder import Builder, Features
from socbench.readers.building.tree_builder import add_trees, join_trees
from socbench.readers.registry import model_reader, read_model, read_step, step_reader
from socbench.readers.wrappers import input_columns

__all__ = [
    "Builder",
    "Features",
    "Outcome",
    "add_trees",
    "input_columns",
    "join_trees",
    "model_reader",
    "read",
    "read_model",
    "read_step",
    "step_reader",
]


def read(model: Any, *, fold: bool = True, count_only: bool = False) -> Calculation:
    names, named = input_columns(model)
    start = Builder(names, fold=fold, count_only=count_only)
    return assemble(lambda build: read_model(model, build, build.inputs), start, named)
