"""Parameters for which one fit serves several points of a grid, with exactly the models of separate fits."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from math import inf
from numbers import Integral
from typing import Any

from sklearn import ensemble
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from socbench.learners.trees.model_tree import FINISHING_PARAMETERS, LinearModelTreeRegressor
from socbench.readers.histogram_boosting import first_stages

Point = dict[str, Any]


@dataclass(frozen=True)
class Nesting:
    parameters: frozenset[str] = frozenset()
    by: str = ""  # the parameter whose largest value has to be fitted
    # The smaller model, or None if it has to be fitted after all.
    shrink: Callable[..., Any] = lambda model, **_: None

    def models(self, points: Sequence[Point], fit: Callable[[Point], Any]) -> Iterator[Any]:
        """What `fit` would give for each point: a model or an exception. The points differ only in `parameters`."""
        largest = max(points, key=lambda point: n if isinstance(n := point.get(self.by, 0), Integral) else inf)
        model = fit(largest)
        for point in points:
            derived = model if point is largest else self._derive(model, point)
            yield fit(point) if derived is None else derived

    def _derive(self, model: Any, point: Point) -> Any:
        own = {key: point[key] for key in self.parameters & point.keys()}
        if isinstance(model, Exception) or not (isinstance(n := own.get(self.by, 1), Integral) and int(n) > 0):
            return None
        try:
            return self.shrink(model, **own)
        except (TypeError, ValueError):
            return None


def _first_trees(model: Any, n_estimators: int) -> Any:
    if getattr(model, "oob_score", False):
        return None
    smaller = copy(model).set_params(n_estimators=n_estimators)
    smaller.estimators_ = model.estimators_[:n_estimators]
    return smaller


def _same_tree(model: Any, max_depth: int) -> Any:
    # Cutting a deeper tree would not do: it breaks ties with other random numbers.
    return copy(model).set_params(max_depth=max_depth) if max_depth > model.get_depth() else None


def _by(name: str, shrink: Callable[..., Any], *kinds: type) -> dict[type, Nesting]:
    return dict.fromkeys(kinds, Nesting(frozenset({name}), name, shrink))


# By exact class: a subclass may fit in another way.
_NESTINGS = {
    LinearModelTreeRegressor: Nesting(FINISHING_PARAMETERS, "max_depth", LinearModelTreeRegressor.variant),
    **_by("max_depth", _same_tree, DecisionTreeClassifier, DecisionTreeRegressor),
    **_by("max_iter", first_stages, ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor),
    **_by(
        "n_estimators",
        _first_trees,
        *(ensemble.RandomForestClassifier, ensemble.ExtraTreesClassifier, ensemble.GradientBoostingClassifier),
        *(ensemble.RandomForestRegressor, ensemble.ExtraTreesRegressor, ensemble.GradientBoostingRegressor),
    ),
}


def nesting_of(estimator: Any) -> Nesting:
    return _NESTINGS.get(type(estimator), Nesting())
