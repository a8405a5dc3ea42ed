"""A family of candidates, and its kinds: a grid, a path, and several grids under one name."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline

from socbench.learners.base import PathModel
from socbench.learners.weights import relative_weights
from socbench.search.folds import Fold
from socbench.search.nesting import nesting_of
from socbench.search.positive import Positive
from socbench.search.weights import fit_keywords

Params = dict[str, Any]
Grid = Mapping[str, Any] | Sequence[Mapping[str, Any]]
# Each candidate's place and model. One that cannot be fitted gives its exception instead, and the rest go on.
Candidates = Iterator[tuple[int, Any]]
# More would leave too few jobs to spread over the cores.
_SHARING_FIRST_STEPS = 8


class Family(ABC):
    """Candidates under one name."""

    name: str

    @property
    def is_taught(self) -> bool:
        """Whether it needs a fold that has the reference's lesson."""
        return False

    @abstractmethod
    def batches(self) -> Sequence["Batch"]:
        """Batches that share no work, and so can run on different cores."""

    @abstractmethod
    def rebuild(self, params: Params, fold: Fold) -> Any:
        """Fit the one candidate that has these parameters."""


class Batch(Family):
    """Candidates that are fitted together. Each is known by its place: its index in a grid, or its step on a path."""

    may_be_dropped = False  # whether a candidate that is clearly beaten may skip the remaining folds
    is_reserve = False  # whether it is tried only if no other comes near the reference

    @abstractmethod
    def candidates(self, fold: Fold) -> Candidates:
        """Fit on the fold's training rows. An exception is the failure of every candidate that was still to come."""

    @abstractmethod
    def params(self, place: int) -> Params:
        """The parameters of the candidate in that place."""

    @abstractmethod
    def known_places(self) -> Sequence[int]:
        """The places that are certain before any fit."""

    def batches(self) -> Sequence["Batch"]:
        return [self]


def attempt(fit: Callable[..., Any], *args: Any) -> Any:
    """The fitted model, or the exception that took its place."""
    try:
        return fit(*args)
    except Exception as error:
        return error


@dataclass(frozen=True)
class GridFamily(Batch):
    """An estimator at each point of a grid. Points that nest share one fit, and so do a pipeline's first steps."""

    name: str
    estimator: Any
    points: Sequence[Params]
    may_be_dropped: bool = False
    shares_first_steps: bool = field(default=True, kw_only=True)
    positive: Positive | None = field(default=None, kw_only=True)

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

    def _nests(self) -> list[list[int]]:
        """The places, grouped where their points differ only in parameters that nest."""
        prefix = self._last_step
        nested = {prefix + name for name in nesting_of(self.estimator[-1] if prefix else self.estimator).parameters}
        seen: dict[str, list[Any]] = defaultdict(list)
        nests: dict[Hashable, list[int]] = defaultdict(list)
        for place, point in enumerate(self.points):
            if nested & point.keys():
                rest = [_position(point[key], seen[key]) for key in sorted(point.keys() - nested)]
                nests[*sorted(point), *rest].append(place)
            else:
                nests[place].append(place)
        return list(nests.values())

    def batches(self) -> list["GridFamily"]:
        nests = self._nests()
        together = _SHARING_FIRST_STEPS if self.shares_first_steps and self._last_step else 1
        return [
            replace(self, points=[self.points[place] for nest in nests[start : start + together] for place in nest])
            for start in range(0, len(nests), together)
        ]

    def params(self, place: int) -> Params:
        return self.points[place]

    def known_places(self) -> range:
        return range(len(self.points))

    def candidates(self, fold: Fold) -> Candidates:
        for place, model in self._fit_all(fold):
            yield place, model if isinstance(model, Exception) else attempt(self._deciding, model)

    def rebuild(self, params: Params, fold: Fold) -> Any:
        return self._deciding(self._fit(params, fold))

    def _deciding(self, model: Any) -> Any:
        return self.positive.thresholded(model) if self.positive else model

    def _fit_all(self, fold: Fold) -> Candidates:
        if not (prefix := self._last_step):
            for nest in self._nests():
                points = [self.points[place] for place in nest]
                models = nesting_of(self.estimator).models(points, lambda point: attempt(self._fit, point, fold))
                yield from zip(nest, models, strict=True)
            return
        first_steps, name = clone(self.estimator[:-1]), self.estimator.steps[-1][0]
        X = first_steps.fit_transform(fold.X, fold.y)
        points = [{key.removeprefix(prefix): value for key, value in point.items()} for point in self.points]
        last_step = GridFamily(self.name, self.estimator[-1], points)
        for place, model in last_step.candidates(Fold(X, fold.y, weight=fold.weight)):
            yield place, model if isinstance(model, Exception) else Pipeline([*first_steps.steps, (name, model)])

    def _fit(self, params: Params, fold: Fold) -> Any:
        model = clone(self.estimator)
        model.set_params(**clone(params, safe=False))
        return model.fit(fold.X, fold.y, **fit_keywords(model, fold.weight))


def _position(value: Any, seen: list[Any]) -> int:
    """Among the values seen, to which a new one is added. Only scalars compare safely, and only they lose their
    identity on the way to a worker."""
    for position, other in enumerate(seen):
        if value is other or (np.isscalar(value) and type(value) is type(other) and value == other):
            return position
    seen.append(value)
    return len(seen) - 1


@dataclass(frozen=True)
class SampledGrid(GridFamily):
    """A grid of a slow learner, which trains on a random sample of a large fold.

    The learner's parameters are shown without the steps that lead to it.
    """

    max_rows: int = 4000

    def params(self, place: int) -> Params:
        return {key.rpartition("__")[2]: value for key, value in self.points[place].items()}

    def candidates(self, fold: Fold) -> Candidates:
        return super().candidates(self._sample(fold))

    def rebuild(self, params: Params, fold: Fold) -> Any:
        point = next(point for place, point in enumerate(self.points) if self.params(place) == params)
        return super().rebuild(point, self._sample(fold))

    def _sample(self, fold: Fold) -> Fold:
        rows = np.sort(np.random.default_rng(0).permutation(len(fold.y))[: self.max_rows])
        weight = None if fold.weight is None else relative_weights(fold.weight[rows], len(rows))
        return Fold(fold.X[rows], fold.y[rows], weight=weight)


@dataclass(frozen=True)
class PathFamily(Batch):
    """Each model on the path of a `PathModel`. `settings` tells this path from the family's others."""

    name: str
    model: PathModel
    settings: Params
    may_be_dropped: bool = True
    is_reserve: bool = False

    @property
    def is_taught(self) -> bool:
        return bool(self.settings.get("taught", self.model.taught))

    def params(self, place: int) -> Params:
        return {self.model.path_parameter: place} | self.settings

    def known_places(self) -> list[int]:
        return [self.model.place]

    def candidates(self, fold: Fold) -> Candidates:
        path = copy(self.model).set_params(**self.settings).path(fold.X, fold.y, fold.lesson, fold.weight)
        return ((model.place, model) for model in path)

    def rebuild(self, params: Params, fold: Fold) -> Any:
        model = self.model.at(params[self.model.path_parameter]).set_params(**self.settings)
        return model.fit(fold.X, fold.y, fold.lesson, fold.weight)


@dataclass(frozen=True)
class UnionFamily(Family):
    """Grids of several estimators under one name, such as SVC and NuSVC. They share no point."""

    name: str
    members: Sequence[GridFamily]

    def batches(self) -> list[GridFamily]:
        return [batch for member in self.members for batch in member.batches()]

    def rebuild(self, params: Params, fold: Fold) -> Any:
        return next(member for member in self.members if params in member.points).rebuild(params, fold)
