"""One split of a table, as a family sees it."""

from dataclasses import dataclass
from typing import Any

from sklearn.pipeline import Pipeline


@dataclass(frozen=True)
class Fold:
    """Training and test rows, both already passed through the fitted `preparation`, if any."""

    X: Any
    y: Any
    X_test: Any = None
    y_test: Any = None
    preparation: Any = None

    def from_raw_columns(self, model: Any) -> Any:
        """A model that was fitted on this fold, with the preparation in front of it."""
        if self.preparation is None:
            return model
        return Pipeline([("prepare", self.preparation), ("model", model)])
