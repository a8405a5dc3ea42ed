"""Find an estimator's reader, and refuse what has none."""

import re
import sys
from collections.abc import Callable
from functools import cache, singledispatch
from inspect import getattr_static
from typing import Any

from sklearn.utils.validation import check_is_fitted

from socbench.errors import UnsupportedModelError
from socbench.readers.building.assembly import Outcome
from socbench.readers.building.builder import Builder, Features

_PREDICTING = re.compile(r"_?(predict|transform|inverse_transform|decision_function|raw_predict|apply)(_proba)?")
# By the name of an optional library, what registers its readers once the user has imported it.
AWAITING_IMPORT: dict[str, Callable[[Any], None]] = {}


@singledispatch
def model_reader(model: Any, build: Builder, features: Features) -> Outcome:
    """Describe a fitted model's `predict`. Add a class with `@model_reader.register`."""
    raise _no_reader(model, model_reader, "has no reader")


@singledispatch
def step_reader(step: Any, build: Builder, features: Features) -> Features:
    """Describe a fitted transformer's `transform`. Add a class with `@step_reader.register`."""
    raise _no_reader(step, step_reader, "has no reader")


def read_model(model: Any, build: Builder, features: Features) -> Outcome:
    for name in [name for name in AWAITING_IMPORT if sys.modules.get(name)]:
        AWAITING_IMPORT[name](sys.modules[name])
        AWAITING_IMPORT.pop(name, None)
    _check(model, model_reader)
    was_sparse, outcome = build.is_sparse, model_reader(model, build, features)
    build.is_sparse = was_sparse
    return outcome


def read_step(step: Any, build: Builder, features: Features) -> Features:
    if step is None or (isinstance(step, str) and step == "passthrough"):
        return features
    _check(step, step_reader)
    return step_reader(step, build, features)


def refuse(estimator: Any, option: str) -> UnsupportedModelError:
    """The error for an option that a reader does not model."""
    return UnsupportedModelError(
        f"{type(estimator).__name__} with {option} cannot be counted. To count it, register a reader of your own: "
        "see docs/your-model.md."
    )


def _no_reader(estimator: Any, registry: Any, cause: str) -> UnsupportedModelError:
    name = type(estimator).__name__
    return UnsupportedModelError(
        f"{name} {cause}, so it cannot be counted. Register a reader with "
        f"@socbench.readers.{registry.__name__}.register({name}): see docs/your-model.md."
    )


def _check(estimator: Any, registry: Any) -> None:
    kind: type = type(estimator)
    known = next(each for each in kind.__mro__ if each in registry.registry)
    if known is object:
        return
    replaced = [name for name in _predicting_methods(known) if name in getattr(estimator, "__dict__", ())]
    if changed := _overridden(kind, known) or replaced:
        raise _no_reader(estimator, registry, f"overrides {known.__name__}.{changed[0]}")
    # A pipeline's steps are checked as they are read. Its own check is slow, and looks at its last step only.
    if hasattr(estimator, "__sklearn_tags__") and not hasattr(estimator, "steps") and not _looks_fitted(estimator):
        check_is_fitted(estimator)


def _looks_fitted(estimator: Any) -> bool:
    return any(name.endswith("_") and not name.startswith("__") for name in vars(estimator))


@cache
def _predicting_methods(kind: type) -> list[str]:
    return [name for name in dir(kind) if _PREDICTING.fullmatch(name)]


@cache
def _overridden(kind: type, known: type) -> list[str]:
    return [
        name for name in _predicting_methods(known) if getattr_static(kind, name) is not getattr_static(known, name)
    ]
