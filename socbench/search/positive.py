"""Of two classes, the one that matters, and the probability from which it is predicted."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from sklearn.model_selection import FixedThresholdClassifier

from socbench.errors import InputError


@dataclass(frozen=True)
class Positive:
    label: Any
    place: int  # among the sorted classes
    threshold: float | None

    @classmethod
    def of(cls, y: Any, task: str, label: Any, threshold: Any, dashes: str = "") -> "Positive | None":
        """Errors put the `dashes` before an argument's name, to name an option of the command line."""
        if label is None and threshold is None:
            return None
        if task != "classification" or len(classes := np.unique(y).tolist()) != 2:
            raise InputError(f"{dashes}positive and {dashes}threshold need a target of two classes.")
        if not np.isscalar(label) or label not in classes:
            raise InputError(f"Give {dashes}positive as one of the classes: {classes[0]!r} or {classes[1]!r}.")
        if threshold is not None and not (isinstance(threshold, Real) and 0 < float(threshold) < 1):
            raise InputError(f"{dashes}threshold must be a probability between 0 and 1, not {threshold!r}.")
        place = classes.index(label)
        return cls(classes[place], place, None if threshold is None else float(threshold))

    def thresholded(self, model: Any) -> Any:
        """A fitted classifier that decides by the threshold, if there is one."""
        if self.threshold is None:
            return model
        if not hasattr(model, "predict_proba"):
            raise InputError("threshold needs probabilities, and this candidate has no predict_proba.")
        wrapper = FixedThresholdClassifier(
            model, threshold=self.threshold, pos_label=self.label, response_method="predict_proba"
        )
        # What its `fit` would do, without fitting the model again.
        wrapper.estimator_ = model
        return wrapper
