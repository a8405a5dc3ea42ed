"""The loops that Python calls, with the types of their arguments. To import this is to compile or to load them."""

from typing import Any

from numba import boolean, float32, float64, intp, types, uint8

from socbench.learners.compiled import descent, distances, grower, lines, pruning, walking
from socbench.learners.compiled.cache import compiler
from socbench.learners.compiled.records import Cells, Grown, Links, Plan, Samples, Scratch


def _record(kind: type, *fields: Any) -> Any:
    return types.BaseTuple.from_types(fields, kind)  # type: ignore[no-untyped-call]


# Contiguous arrays, named by their kind and their number of dimensions.
_F1, _F2, _S1, _S2 = float64[::1], float64[:, ::1], float32[::1], float32[:, ::1]
_I1, _I2, _B1, _B2 = intp[::1], intp[:, ::1], uint8[::1], uint8[:, ::1]
_CELLS = _record(Cells, _B2, boolean[::1], _F2, _I1)
_PLAN = _record(Plan, *({int: intp, float: float64, bool: boolean}[kind] for kind in Plan.__annotations__.values()))
_GROWN = _record(Grown, _I1, _I1, _I1, _I1, _I1, _F1, _F2, _I2, _F2, _I1, _I1, _B2, _I2, _F2, _F1)
_SCRATCH = _record(Scratch, _F2, _B1, _F2, _I1, _F2, _F2, _I1)
_LINKS, _SAMPLES = _record(Links, _I1, _I1, _S1), _record(Samples, _S2, _S2, _S1, intp, float64, _S1)

with compiler() as _compiled:
    find_bins = _compiled(walking.find_bins, (_F2, _F2))
    grow = _compiled(grower.grow, (_CELLS, _F2, _F1, _PLAN, _GROWN, _SCRATCH))
    prune = _compiled(pruning.prune, (_I1, _I1, _F2, _F2, _F1, intp, float64, float64))
    leaves_of_rows = _compiled(pruning.leaves_of_rows, (_I1, _I1, _I1, _I1))
    fit_leaves = _compiled(lines.fit_leaves, (_F2, _I1, _I2, _F1, _F1, float64))
    node_grams = _compiled(lines.node_grams, (_F2, _F1, _F1, _I1, _I1, _I1, _F2, _F1))
    leaf_answers = _compiled(lines.leaf_answers, (_F2, _I1, _I2, _F2))
    find_leaves = _compiled(walking.find_leaves, (_B2, _I1, _I1, _I1, _I1, _B2))
    descend = _compiled(descent.descend, (_LINKS, _SAMPLES, _I2, float64, float64, float64, _F1))
    to_kernel = _compiled(distances.to_kernel, (_F1, float64), (_S1, float32))
