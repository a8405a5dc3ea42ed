"""A calculation as JSON's own types, and back. Reading runs nothing that the document names."""

from dataclasses import is_dataclass
from functools import cache
from math import isfinite
from types import NoneType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from socbench.calculation.arrays import Bools, Floats, Ints
from socbench.calculation.calculation import Calculation
from socbench.calculation.checks import check_calculation, require
from socbench.calculation.schema import Label
from socbench.calculation.smallest import Smallest
from socbench.calculation.steps import Bins, Map, Step, Sums
from socbench.calculation.trees import Trees

FORMAT_VERSION = 2
_STEPS = {"map": Map, "bins": Bins, "sums": Sums, "trees": Trees, "smallest": Smallest}
_STEP_NAMES: dict[type, str] = {kind: name for name, kind in _STEPS.items()}
# The fields that have another name in the file.
_STORED_AS = {"formulas": "lines"}
# The fields that are written only where they hold something, so that other models' files do not change.
_LEFT_OUT_IF_UNUSED = {
    *("sum_index", "sums", "fallback", "operands", "absolute", "exact"),
    *("undivided", "is_code", "empty_if_absent", "is_whole", "usual", "scorecard"),
    *("empty_apart", "is_reversed"),
}
# Each array's type, and the kinds of number that may stand for it. An empty list reads as floats.
_ARRAYS: dict[Any, tuple[type, str]] = {Floats: (np.float64, "if"), Ints: (np.intp, "i"), Bools: (np.bool_, "b")}


def to_document(calculation: Calculation) -> dict[str, Any]:
    return {"format_version": FORMAT_VERSION, **_plain(calculation)}


def from_document(document: dict[str, Any]) -> Calculation:
    # Version 1 kept one form for the whole table.
    if reading := document.pop("reading", None):
        for column in document["columns"]:
            column["form"] = dict(reading)
    calculation: Calculation = _typed(document, Calculation, "the model")
    check_calculation(calculation)
    return calculation


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        kind: type = type(value)
        named = {"step": _STEP_NAMES[kind]} if isinstance(value, Step) else {}
        fields = {key: _plain(getattr(value, name)) for key, (name, _) in _fields(kind).items()}
        return named | {key: each for key, each in fields.items() if each or key not in _LEFT_OUT_IF_UNUSED}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return [_plain(each) for each in value] if isinstance(value, list) else value


@cache
def _fields(kind: Any) -> dict[str, tuple[str, Any]]:
    """Each field's name and annotation, by its key in the file."""
    return {_STORED_AS.get(name, name): (name, hint) for name, hint in get_type_hints(kind).items()}


def _typed(value: Any, kind: Any, name: str) -> Any:
    """Build what the annotation `kind` describes, or refuse."""
    origin, arguments = get_origin(kind), get_args(kind)
    if kind in _ARRAYS:
        dtype, allowed = _ARRAYS[kind]
        array = np.array(value)
        is_typed = array.dtype.kind in allowed or not array.size
        require(array.ndim and is_typed and np.isfinite(array).all(), f"{name} is not a list of the right numbers")
        return array.astype(dtype)
    if kind != Label and (origin is Union or NoneType in arguments):
        return None if value is None else _typed(value, arguments[0], name)
    if origin is Literal:
        require(value in arguments, f"{name} is unknown")
        return value
    require(isinstance(value, _json_type(kind)), f"{name} has the wrong type")
    if origin is list:
        return [_typed(each, arguments[0], name) for each in value]
    if origin is dict:
        return {key: _typed(each, arguments[1], name) for key, each in value.items()}
    if is_dataclass(kind):
        kind = _STEPS[value.pop("step")] if kind is Step else kind
        known = _fields(kind)
        return kind(**{known[key][0]: _typed(each, known[key][1], key) for key, each in value.items()})
    require(not isinstance(value, float) or isfinite(value), f"{name} is not finite")
    return float(value) if kind is float else value


def _json_type(kind: Any) -> Any:
    if kind is float:
        return int | float
    return dict if is_dataclass(kind) else kind if kind == Label else get_origin(kind) or kind
