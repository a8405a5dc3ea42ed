"""A candidate's bytes of flash, for a search with `max_bytes`."""

from dataclasses import dataclass, replace
from typing import Any

from socbench.counting import calculation_of
from socbench.errors import UnsupportedModelError
from socbench.exports.c.flash import flash_bytes
from socbench.exports.c.source import Program
from socbench.search.folds import Fold
from socbench.search.trials import exact_counts

# A taught model is made to fit: its code takes about so many bytes, and each of its numbers so many.
# Lines in leaves, as amounts have, take more of both.
_CODE, _FOR_A_NUMBER = {"classification": 500, "regression": 900}, {"classification": 3, "regression": 5}
_FEWEST_NUMBERS = 40


@dataclass(frozen=True)
class FlashBudget:
    max_bytes: float
    with_probabilities: bool

    def numbers(self, task: str) -> int:
        """What a model can store within it, roughly."""
        return max(int((self.max_bytes - _CODE[task]) / _FOR_A_NUMBER[task]), _FEWEST_NUMBERS)

    def counts(self, model: Any, fold: Fold) -> dict[str, int]:
        counts = exact_counts(model, fold)
        return counts | self.bytes_of(fold.from_raw_columns(model), counts["size"], fold.X, is_trial=True)

    def bytes_of(self, model: Any, size: int, X: Any, is_trial: bool = False) -> dict[str, int]:
        """Nothing for a model that has no such export, or is far too large. A user's own gets its ranges from `X`."""
        if size > self.max_bytes:
            return {}
        try:
            calculation = calculation_of(model)
            probability = calculation.probability
            if is_trial and probability and probability.link != "share" and not self.with_probabilities:
                # A link's table takes half of the time, and is no part of the prediction's bytes. Shares can be.
                calculation = replace(calculation, probability=None)
            is_searched = all(column.n_codes or column.stand_in is not None for column in calculation.columns)
            table = None if is_searched else calculation.take(X, calculation.all_steps).table
            program = Program(calculation, "predict", "fixed", table)
        except UnsupportedModelError:
            return {}
        return {"bytes": flash_bytes(program, program.answering if self.with_probabilities else program.answering[:1])}
