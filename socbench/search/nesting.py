"""Parameters for which one large fit holds the smaller models too, exactly as they would be fitted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from socbench.models.model_tree import FINISHING_PARAMETERS, LinearModelTreeRegressor


@dataclass(frozen=True)
class Nesting:
    parameters: frozenset[str] = frozenset()
    size: str = ""  # the parameter whose largest value has to be fitted
    shrink: Callable[..., Any] = lambda model: model

    def largest(self, points: Sequence[dict[str, Any]]) -> dict[str, Any]:
        return max(points, key=lambda point: point.get(self.size, 0))

    def derive(self, largest: Any, point: dict[str, Any]) -> Any:
        return self.shrink(largest, **{key: point[key] for key in self.parameters & point.keys()})


# By exact class: a subclass may fit in another way.
_NESTINGS = {
    LinearModelTreeRegressor: Nesting(FINISHING_PARAMETERS, "max_depth", LinearModelTreeRegressor.variant),
}


def nesting_of(estimator: Any) -> Nesting:
    return _NESTINGS.get(type(estimator), Nesting())
