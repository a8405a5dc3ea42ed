"""The reference: the strong model that sets the best score, and teaches the cheap ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from socbench.calculation.arrays import Floats
from socbench.errors import InputError
from socbench.learners.lesson import Lesson, lesson_of
from socbench.learners.teacher.reference import Reference
from socbench.learners.wild import Limits
from socbench.search.decoding import decoded, nearest_known
from socbench.search.families import Family, GridFamily
from socbench.search.folds import Fold
from socbench.search.problem import Problem

REFERENCE = "reference"
# Against a time limit these go before the reference, so that even a short search has useful models.
_QUICK_FAMILIES = ("constant", "linear", "tree", "model_tree", "scorecard")


@dataclass(frozen=True)
class ReferenceFamily(GridFamily):
    """A grid of one point. Ours takes encoded rows, and the user's takes them raw."""

    is_users: bool = field(kw_only=True)
    is_listed: bool = field(kw_only=True)  # as a candidate; otherwise it only teaches
    classes: Sequence[Any] = field(kw_only=True)  # none for a regression
    limits: Sequence[Limits] = field(kw_only=True)  # beyond which a column's cells are wild
    seed: int = field(kw_only=True)
    can_be_chosen: bool = field(default=True, kw_only=True)  # if not, it is never counted

    @classmethod
    def for_problem(cls, problem: Problem, estimator: Any, is_listed: bool) -> "ReferenceFamily":
        """`estimator` is the user's, or None for ours, which has the threshold among its options."""
        is_users = estimator is not None
        return cls(
            REFERENCE,
            clone(estimator) if is_users else Reference(**problem.options),
            [{}],
            positive=problem.positive if is_users else None,
            is_users=is_users,
            is_listed=is_listed,
            classes=problem.options.get("classes", ()),
            limits=problem.options["limits"],
            seed=problem.options["random_state"],
        )

    def lesson(self, model: Any, fold: Fold, encoded: Fold) -> Lesson:
        """Of a `model` that was fitted on the `fold`. `encoded` holds the same rows as the students take them."""
        encoder, random = encoded.preparation, np.random.RandomState(self.seed)
        n_codes, n_raw = np.array(encoder.n_codes, dtype=np.intp), len(encoder.columns_)
        # Or rows that are mixed with a wild cell would fill the empty stretch up to it.
        tame = encoded.X.clip(*np.transpose(self.limits))
        if not self.is_users:
            return lesson_of(model.answers, tame, n_codes, random, encoded.weight)
        teacher = partial(self._users_answers, model, fold, encoded.X[:, :n_raw])
        lesson = lesson_of(teacher, tame[:, :n_raw], n_codes[:n_raw], random, encoded.weight)
        # The calendar parts must be those of the dates that the teacher was shown.
        for place in {place for place, _ in encoder.parts}:
            lesson.X[:, place] = nearest_known(encoded.X[:, place], lesson.X[:, place])
        return replace(lesson, X=encoder.with_parts(lesson.X)) if encoder.parts else lesson

    def _users_answers(self, model: Any, fold: Fold, X_encoded: Floats, X: Floats) -> Floats:
        rows = decoded(X, fold.X, X_encoded, np.random.default_rng(self.seed))
        classes = np.asarray(self.classes)[:, None]
        if not len(classes):
            answers = np.ravel(model.predict(rows))[None]
        elif hasattr(model, "predict_proba"):
            # Its training rows may lack a class.
            answers = (classes == np.asarray(model.classes_)) @ np.asarray(model.predict_proba(rows)).T
        else:
            answers = classes == np.ravel(model.predict(rows))
        if not np.isfinite(answers := np.asarray(answers, dtype=np.float64)).all():
            raise InputError("A row that lies between the training rows got NaN or infinity for an answer")
        return np.asarray(answers)


def with_reference(named: Sequence[Family], reference: ReferenceFamily) -> list[Family]:
    """The families in the order that a time limit follows. A reference that would have no use is left out."""
    if not (reference.is_listed or any(family.is_taught for family in named)):
        return list(named)
    quick = [family for family in named if family.name in _QUICK_FAMILIES and not family.is_taught]
    return [*quick, reference, *(family for family in named if not any(family is each for each in quick))]
