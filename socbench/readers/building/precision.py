"""Where a pipeline rounds differently from its calculation.

A calculation works in double precision. scikit-learn works in its input's type, which only some steps remember.
"""

from typing import Any

import numpy as np

from socbench.calculation.arrays import Floats
from socbench.calculation.steps import Map
from socbench.errors import UnsupportedModelError
from socbench.readers.building.builder import Builder, Features
from socbench.readers.building.features import Feature, Number

# Of the edges' size: far more than a sum's rounding, and far less than the gap between two rows.
_SLACK = 1e-10


def input_type(step: Any, features: Features) -> Any:
    """The type of the step's input in training, by its own memory or else that of the steps before. Or None."""
    own = getattr(step, "_fit_dtype", None)  # an imputer's
    for name in ("data_range_", "max_abs_", "center_", "components_"):
        own = getattr(getattr(step, name, None), "dtype", own)
    if hasattr(step, "bin_edges_") and step.dtype is None and step.encode != "ordinal":
        own = step._encoder.dtype
    if own is not None:
        return np.dtype(own)
    earlier = [each.dtype if isinstance(each, Number) else None for each in features]
    return np.result_type(*earlier) if earlier and all(each is not None for each in earlier) else None


def held_as(dtype: Any, features: Features) -> Features:
    if dtype is None or dtype.itemsize >= 8:
        dtype = None
    return [each._replace(dtype=dtype) if isinstance(each, Number) else each for each in features]


def calculated_in(dtype: Any, step: Any, build: Builder, results: Features) -> Features:
    """The results of a step's arithmetic on that type. Half precision is wrong from the fourth digit on."""
    if dtype == np.float16 and not build.count_only:
        raise _refusal(step, "works in float16")
    return held_as(dtype if dtype is not None and dtype.kind == "f" else None, results)


def check_edges(step: Any, build: Builder, features: Features) -> None:
    """For a step whose edges are values of its training rows, so that the last digit decides a row's side."""
    own = input_type(step, [])
    for each in [] if build.count_only else features:
        if isinstance(each, Number) and (each.scalings or each.slot >= len(build.names)):
            dtype = each.dtype if own is None else own
            if dtype in (np.float16, np.float32):
                raise _refusal(step, f"bins numbers that were calculated in {dtype}")


def slack(build: Builder, feature: Feature, edges: Floats) -> Floats:
    """How near to each edge counts as on it.

    The last bits of a sum depend on its terms' order, and those of an exp or a log on the library and the processor.
    """
    slot, sizes, is_inexact = feature.slot, np.where(np.isfinite(edges), np.abs(edges), 0), False
    # A median that is taken off leaves an edge at 0, and the rounding of the value that it was.
    sizes = np.maximum(sizes, abs(feature.offset) if isinstance(feature, Number) else 0)
    while step := build.source_of(slot):
        if isinstance(step, Map) and step.operands is None:
            slot = int(step.inputs[step.outputs == slot][0])
            is_inexact |= "exp or log" in step.price
        elif (+step.count()).keys() & {"add", "multiply"}:
            return np.full(len(edges), _SLACK * sizes.max(initial=0))
        else:
            break
    return _SLACK * sizes * is_inexact


def _refusal(step: Any, cause: str) -> UnsupportedModelError:
    return UnsupportedModelError(
        f"{type(step).__name__} {cause}, so a saved or exported model would give other answers. "
        "Fit the pipeline on float64 columns."
    )
