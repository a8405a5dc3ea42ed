"""One split of a table, as a family sees it."""

from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from socbench.calculation.arrays import Floats
from socbench.calculation.calculation import Calculation
from socbench.learners.lesson import Lesson
from socbench.readers import Builder, Features, input_columns, read, read_model, read_step
from socbench.readers.building.assembly import assemble
from socbench.tables.encoding import TableEncoder


@dataclass(frozen=True)
class Fold:
    """Training and test rows, both already passed through the fitted `preparation`, if any.

    Only a taught family's fold has the `lesson`, which comes from the training rows alone.
    """

    X: Any
    y: Any
    X_test: Any = None
    y_test: Any = None
    preparation: Any = None
    lesson: Lesson | None = None
    weight: Floats | None = None
    weight_test: Floats | None = None

    @classmethod
    def of(cls, X: Any, y: Any, split: tuple[Any, Any], weight: Floats | None = None) -> "Fold":
        """The training and the test rows of a split, as they are."""
        train, test = split
        fold = cls(*(_safe_indexing(each, rows) for rows in (train, test) for each in (X, y)))
        return fold if weight is None else replace(fold, weight=weight[train], weight_test=weight[test])

    @classmethod
    def of_all(cls, X: Any, y: Any, weight: Floats | None) -> "Fold":
        """For a refit: every row that counts, and no test rows."""
        if weight is None or weight.all():
            return cls(X, np.asarray(y), weight=weight)
        kept = np.flatnonzero(weight)
        return cls(_safe_indexing(X, kept), np.asarray(y)[kept], weight=weight[kept])

    def encoded(self, encoder: TableEncoder) -> "Fold":
        """As the named families take it: all numbers, by a copy of the encoder that learns from the training rows."""
        encoder = copy(encoder).fit(self.X)
        X, X_test = (
            None if rows is None else np.ascontiguousarray(encoder.take(rows).table) for rows in (self.X, self.X_test)
        )
        return replace(self, X=X, X_test=X_test, preparation=encoder)

    def from_raw_columns(self, model: Any) -> Any:
        """A model that was fitted on this fold, with the preparation in front of it."""
        if self.preparation is None:
            return model
        return Pipeline([("prepare", self.preparation), ("model", model)])

    def counted(self, model: Any) -> Calculation:
        """That whole pipeline, read for its count and size. The preparation is read only once."""
        if self.preparation is None:
            return read(model, count_only=True)
        build, features = self._read_preparation
        return assemble(lambda own: read_model(model, own, features), build, named=False)

    @cached_property
    def _read_preparation(self) -> tuple[Builder, Features]:
        build = Builder(input_columns(self.preparation)[0], count_only=True)
        return build, read_step(self.preparation, build, build.inputs)
