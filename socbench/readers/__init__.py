"""Read a fitted estimator into a `Calculation`. The names are those of `estimators`."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from socbench.readers.estimators import *  # noqa: F403


def __getattr__(name: str) -> Any:
    # Loaded on first use, since a booster's file is read without scikit-learn. Python asks here for modules too.
    if find_spec(f"{__name__}.{name}"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.estimators"), name)
