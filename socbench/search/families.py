"""A family of candidates, and its kinds: a grid, a path, and several grids under one name."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline

from socbench.models.base import PathModel
from socbench.search.folds import Fold
from socbench.search.nesting import nesting_of

Params = dict[str, Any]
Grid = Mapping[str, Any] | Sequence[Mapping[str, Any]]
# A candidate that cannot be fitted gives its exception in place of a model, and the rest go on.
Candidates = Iterator[tuple[Params, Any]]
# More would leave too few jobs to spread over the cores.
_SHARING_FIRST_STEPS = 8


class Family(ABC):
    """Candidates that are fitted together, whether a grid or a path of depths, stages or penalties."""

    name: str
    may_be_dropped = False  # whether a candidate that is clearly beaten may skip the remaining folds
    only_grows = False  # whether each candidate costs more than the one before

    @abstractmethod
    def candidates(self, fold: Fold) -> Candidates:
        """Fit on the fold's training rows, and yield each candidate's parameters and model."""

    @abstractmethod
    def rebuild(self, params: Params, fold: Fold) -> Any:
        """Fit the one candidate that has these parameters."""

    def parts(self) -> Sequence["Family"]:
        """Pieces that share no work, and so can run on different cores."""
        return [self]


def attempt(fit: Callable[..., Any], *args: Any) -> Any:
    """The fitted model, or the exception that took its place."""
    try:
        return fit(*args)
    except Exception as error:
        return error


@dataclass(frozen=True)
class GridFamily(Family):
    """An estimator at each point of a grid. Points that nest share one fit, and so do a pipeline's first steps."""

    name: str
    estimator: Any
    points: Sequence[Params]
    may_be_dropped: bool = False

    @classmethod
    def of(cls, name: str, estimator: Any, grid: Grid) -> "GridFamily":
        return cls(name, estimator, list(ParameterGrid(grid)))

    @property
    def _last_step(self) -> str:
        """The prefix of a pipeline's last step, if the grid changes only that step's parameters."""
        if type(self.estimator) is not Pipeline or len(self.estimator) < 2:
            return ""
        prefix = f"{self.estimator.steps[-1][0]}__"
        return prefix if all(key.startswith(prefix) for point in self.points for key in point) else ""

    def _nests(self) -> list[list[Params]]:
        prefix = self._last_step
        nested = {prefix + name for name in nesting_of(self.estimator[-1] if prefix else self.estimator).parameters}
        groups: dict[str, list[Params]] = {}
        for index, point in enumerate(self.points):
            rest = [(key, id(value)) for key, value in point.items() if key not in nested]
            groups.setdefault(repr((rest, sorted(point)) if nested & point.keys() else index), []).append(point)
        return list(groups.values())

    def parts(self) -> list["GridFamily"]:
        nests, together = self._nests(), _SHARING_FIRST_STEPS if self._last_step else 1
        return [
            replace(self, points=[point for nest in nests[start : start + together] for point in nest])
            for start in range(0, len(nests), together)
        ]

    def candidates(self, fold: Fold) -> Candidates:
        if not (prefix := self._last_step):
            for nest in self._nests():
                yield from nesting_of(self.estimator).models(nest, lambda point: attempt(self.rebuild, point, fold))
            return
        first_steps, name = clone(self.estimator[:-1]), self.estimator.steps[-1][0]
        if isinstance(X := attempt(first_steps.fit_transform, fold.X, fold.y), Exception):
            yield from ((point, X) for point in self.points)
            return
        points = [{key.removeprefix(prefix): value for key, value in point.items()} for point in self.points]
        for point, model in GridFamily(self.name, self.estimator[-1], points).candidates(Fold(X, fold.y)):
            whole = model if isinstance(model, Exception) else Pipeline([*first_steps.steps, (name, model)])
            yield {prefix + key: value for key, value in point.items()}, whole

    def rebuild(self, params: Params, fold: Fold) -> Any:
        model = clone(self.estimator)
        model.set_params(**clone(params, safe=False))
        return model.fit(fold.X, fold.y)


@dataclass(frozen=True)
class SampledGrid(GridFamily):
    """A grid of a slow learner, which trains on a random sample of a large fold."""

    max_rows: int = 4000

    def candidates(self, fold: Fold) -> Candidates:
        return super().candidates(self._sample(fold))

    def rebuild(self, params: Params, fold: Fold) -> Any:
        return super().rebuild(params, self._sample(fold))

    def _sample(self, fold: Fold) -> Fold:
        rows = np.sort(np.random.default_rng(0).permutation(len(fold.y))[: self.max_rows])
        return Fold(fold.X[rows], fold.y[rows])


@dataclass(frozen=True)
class PathFamily(Family):
    """Each size on the path of a `PathModel`. `settings` tells this path from the family's others."""

    name: str
    model: PathModel
    settings: Params
    may_be_dropped: bool = True

    @property
    def only_grows(self) -> bool:  # type: ignore[override]
        return self.model.only_grows

    def candidates(self, fold: Fold) -> Candidates:
        try:
            for model in replace(self.model, **self.settings).path(fold.X, fold.y):
                yield self.settings | {"size": model.size}, model
        except Exception as error:
            yield self.settings, error

    def rebuild(self, params: Params, fold: Fold) -> Any:
        return replace(self.model, **params).fit(fold.X, fold.y)


@dataclass(frozen=True)
class UnionFamily(Family):
    """Grids of several estimators under one name, such as SVC and NuSVC. They share no point."""

    name: str
    members: Sequence[GridFamily]

    def parts(self) -> list[GridFamily]:
        return [part for member in self.members for part in member.parts()]

    def candidates(self, fold: Fold) -> Candidates:
        for member in self.members:
            yield from member.candidates(fold)

    def rebuild(self, params: Params, fold: Fold) -> Any:
        return next(member for member in self.members if params in member.points).rebuild(params, fold)
