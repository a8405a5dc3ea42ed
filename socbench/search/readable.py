"""Whether a person can follow a candidate: its whole rule fits on one page."""

from math import ceil
from typing import Any

from socbench.counting import explain
from socbench.learners.rounding import MOST_NUMBERS
from socbench.search.folds import Fold
from socbench.search.trials import Counter

# A page has so many lines, and a longer line than this takes two.
PAGE_LINES, _LINE_WIDTH = 60, 120


def is_readable(model: Any, size: int) -> bool:
    """Ours must have been rounded too. A user's own estimator is taken as it was fitted."""
    last = model[-1] if hasattr(model, "steps") else model
    if not getattr(last, "is_rounded_", size <= MOST_NUMBERS):
        return False
    return sum(ceil(len(line) / _LINE_WIDTH) or 1 for line in str(explain(model)).splitlines()) <= PAGE_LINES


def with_readable(counter: Counter, model: Any, fold: Fold) -> dict[str, int]:
    counts = counter(model, fold)
    return counts | {"readable": is_readable(fold.from_raw_columns(model), counts["size"])}
