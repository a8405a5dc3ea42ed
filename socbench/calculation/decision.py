"""From a calculation's scores to its answer, and to the probabilities."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

import numpy as np

from socbench.calculation.arrays import Floats, Ints, ints
from socbench.calculation.schema import Label
from socbench.calculation.steps import Step, Tally, sigmoid

Rule = Literal["value", "label", "threshold", "largest", "votes"]
Link = Literal["share", "sigmoid", "softmax"]


@dataclass(frozen=True, eq=False)
class Decision:
    """What the `scores` mean.

    value: they are the prediction. label: the one score is a class's number, read from a leaf.
    threshold: the second class if the one score is above `threshold`, or the first if it `is_reversed`.
    largest: the first class with the highest score.
    votes: one score for each pair of classes, where above 0 is a vote for the first.
    """

    rule: Rule
    scores: Ints
    classes: list[Label]
    threshold: float = 0.0
    is_reversed: bool = False

    @property
    def sides(self) -> tuple[int, int]:
        """The number of the class up to the threshold, and of the one above it."""
        return (1, 0) if self.is_reversed else (0, 1)

    @property
    def contests(self) -> tuple[Ints, Ints]:
        return np.triu_indices(len(self.classes), 1)

    def count(self) -> Tally:
        votes = len(self.scores) if self.rule == "votes" else 0
        choosing = 0 if self.rule in ("value", "label") else len(self.classes) - 1
        return Counter(compare=votes + choosing, branch=votes, add=votes)

    def size(self) -> int:
        return int(self.rule == "threshold" and abs(self.threshold) > 1e-300)

    def class_numbers(self, scores: Floats) -> Ints:
        if self.rule == "label":
            return scores[:, 0].astype(np.intp)
        if self.rule == "threshold":
            return ints((scores[:, 0] > self.threshold) != self.is_reversed)
        if self.rule == "votes":
            first, second = np.eye(len(self.classes))[list(self.contests)]
            scores = (scores > 0) @ (first - second) + second.sum(axis=0)
        return np.asarray(scores.argmax(axis=1))


@dataclass(frozen=True, eq=False)
class Probability:
    """The `link` of `factor × scores`, made to add up to 1. A single score is the second class's.

    `steps` is whatever it needs beyond the prediction's own, and stays outside the count.
    """

    link: Link
    scores: Ints
    factor: float
    steps: list[Step]
    positive: int = 1  # of two classes, the one whose probability is shown
    undivided: bool = False  # the links are the probabilities as they stand, without a division by their sum

    @np.errstate(under="ignore")
    def of(self, scores: Floats) -> Floats:
        scores = scores * self.factor
        if self.link == "softmax":
            scores = np.exp(scores - scores.max(axis=1, keepdims=True))
        elif self.link == "sigmoid":
            scores = sigmoid(scores)
        if scores.shape[1] == 1:
            return np.column_stack([1 - scores, scores])
        return scores if self.undivided else np.asarray(scores / scores.sum(axis=1, keepdims=True))
