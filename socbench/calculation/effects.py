"""What each column adds to an additive model's score, against a typical row."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from socbench.calculation.arrays import Floats, Ints, floats, ints
from socbench.calculation.calculation import Calculation
from socbench.calculation.steps import Map
from socbench.calculation.terms import NotAdditiveError, Terms

Scale = Literal["amount", "log", "log1p", "log-odds", "probability", "points", "score"]

# The rising functions that may stand between a sum and the answer. A limit leaves the sum's unit as it is.
_LIMITS = {"at_least", "at_most", "relu"}
_LINKS = _LIMITS | {"exp", "expm1", "log", "log1p", "sigmoid", "sqrt", "tanh"}
# The scale of a sum, by that of the answer and the link between them.
_BEFORE_LINK: dict[tuple[str, ...], Scale] = {
    ("amount", "exp"): "log",
    ("amount", "expm1"): "log1p",
    ("probability", "sigmoid"): "log-odds",
}
# With a hundred classes, one term of this many rows takes 3 MB.
_BATCH_ROWS = 4096


class Score(NamedTuple):
    """`factor ×` these values: one, or one for each class."""

    slots: Ints
    scale: Scale
    factor: float = 1.0
    towards: int = 1  # of two classes, the one that a higher score speaks for
    is_limited: bool = False  # a limit is applied to it afterwards


@dataclass(frozen=True, eq=False)
class Effects:
    """An effect is measured from the typical value. A pipeline has none: there, from 0, or else not shifted at all."""

    calculation: Calculation
    score: Score
    terms: Terms

    @cached_property
    def columns(self) -> list[int]:
        return self.terms.columns

    @property
    def has_typical_row(self) -> bool:
        return all(self.calculation.columns[slot].stand_in is not None for slot in self.columns)

    @property
    def is_per_class(self) -> bool:
        return len(self.score.slots) > 1

    @cached_property
    def _typical_row(self) -> Floats:
        return floats([[each.usual if each.n_codes else each.stand_in or 0 for each in self.calculation.columns]])

    @cached_property
    @np.errstate(all="ignore")
    def _origins(self) -> list[Floats]:
        """What each term is measured from."""
        origins = []
        for slot, term in self.terms.run(self._typical_row):
            column = self.calculation.columns[slot]
            has_no_zero = bool(column.n_codes) and column.stand_in is None
            origins.append(np.where(np.isfinite(term) & (not has_no_zero), term, 0))
        return origins

    def curve(self, column: int, values: Floats) -> Floats:
        """For each of a column's values, its effect on each score."""
        table, curve = self._typical_row.repeat(len(values), axis=0), np.zeros((len(values), len(self.score.slots)))
        table[:, column] = values
        for (own, term), origin in zip(self.terms.run(table), self._origins, strict=True):
            if own == column:
                curve += term - origin
        return curve * self.score.factor

    def contributions(self, table: Floats) -> Floats:
        """For each row, one for each of `columns`. Of many classes, to the predicted one's lead over the runner-up."""
        result = np.zeros((len(table), len(self.columns)), order="F")
        places = {column: place for place, column in enumerate(self.columns)}
        for start in range(0, len(table), _BATCH_ROWS):
            rows = slice(start, start + _BATCH_ROWS)
            rivals = self.rivals(table[rows]) if self.is_per_class else None
            for (column, term), origin in zip(self.terms.run(table[rows]), self._origins, strict=True):
                moved = term - origin
                lead = moved[:, 0] if rivals is None else np.subtract(*np.take_along_axis(moved, rivals, axis=1).T)
                result[rows, places[column]] += lead
        return result * self.score.factor

    def rivals(self, table: Floats) -> Ints:
        """Two columns: the numbers of each row's predicted class, and of its runner-up."""
        calculation, decision = self.calculation, self.calculation.decision

        def values(slots: Ints) -> Floats:
            return np.concatenate(list(calculation.scores(table, calculation.all_steps, slots)))

        deciding = values(decision.scores)
        predicted = decision.class_numbers(deciding)
        standing = deciding if decision.rule == "largest" else values(self.score.slots)
        standing[np.arange(len(table)), predicted] = -np.inf
        return np.column_stack([predicted, standing.argmax(axis=1)])


def effects_of(calculation: Calculation) -> Effects:
    """Raises NotAdditiveError, with the cause, for a model that has none."""
    refusal = NotAdditiveError("the answer comes neither from one score nor from one for each class")
    for answer in _scores_on_offer(calculation):
        # Where a link comes last, the sum is what stands before it.
        score = _before_links(calculation, answer)
        try:
            return Effects(calculation, score, Terms(calculation.columns, calculation.all_steps, score.slots))
        except NotAdditiveError as error:
            refusal = error
    raise refusal


def _scores_on_offer(calculation: Calculation) -> list[Score]:
    """The one whose unit says most comes first."""
    decision, probability, card = calculation.decision, calculation.probability, calculation.scorecard
    if card and card.scaling:
        return [Score(ints([card.total]), "points", towards=1 - card.scaling.event)]
    if decision.rule == "value":
        return [Score(decision.scores, "amount")] if len(decision.scores) == 1 else []
    scores = []
    if probability and len(probability.scores) == 1:
        scale: Scale = "probability" if probability.link == "share" else "log-odds"
        factor = probability.factor if probability.positive else -probability.factor
        scores.append(Score(probability.scores, scale, factor, probability.positive))
    elif probability:
        scale = "log-odds" if probability.link == "softmax" else "score"
        scores.append(Score(probability.scores, scale, probability.factor))
    if decision.rule in ("threshold", "largest"):
        scores.append(Score(decision.scores, "score", towards=int(not decision.is_reversed)))
    return scores


def _before_links(calculation: Calculation, score: Score) -> Score:
    if len(score.slots) > 1:
        return score
    slot, passed, found = int(score.slots[0]), list[str](), score
    for step in reversed(calculation.all_steps):
        if slot not in step.outputs:
            continue
        place = step.outputs.tolist().index(slot)
        if not isinstance(step, Map) or not _rises(step, place):
            return found
        slot = int(step.inputs[place])
        passed.append(step.function)
        if step.function in _LINKS:
            links = [each for each in passed if each not in _LIMITS]
            scale = _BEFORE_LINK.get((score.scale, *links), "score") if links else score.scale
            factor = float(np.sign(score.factor)) if links else score.factor
            found = Score(ints([slot]), scale, factor, score.towards, len(links) < len(passed))
    # These functions are a column's own bends, and no link of a sum.
    return score


def _rises(step: Map, place: int) -> bool:
    if step.operands is not None:
        return False
    if step.function in ("times", "divided_by"):
        return step.constant(place) > 0
    return step.function in _LINKS or step.function in ("plus", "minus", "fill")
