"""The way to the loops that leaves numba unloaded until a model is trained."""

from functools import cache
from typing import Any


@cache
def loops() -> Any:
    from socbench.learners.compiled import loops

    return loops
