"""One split of a table, as a family sees it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from socbench.calculation.calculation import Calculation
from socbench.calculation.schema import Column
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

    @classmethod
    def of(cls, X: Any, y: Any, split: tuple[Any, Any]) -> "Fold":
        """The training and the test rows of a split, as they are."""
        train, test = split
        return cls(*(_safe_indexing(each, rows) for rows in (train, test) for each in (X, y)))

    def encoded(self, kinds: list[Column]) -> "Fold":
        """As the named families take it: all numbers, by an encoder that has learnt from the training rows."""
        encoder = TableEncoder(kinds).fit(self.X)
        X, X_test = (
            None if rows is None else np.ascontiguousarray(encoder.take(rows).table) for rows in (self.X, self.X_test)
        )
        return Fold(X, self.y, X_test, self.y_test, encoder)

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
