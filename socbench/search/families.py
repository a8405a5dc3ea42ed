"""A family of candidates, and the one kind that any estimator and grid make."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from socbench.search.folds import Fold
from socbench.search.nesting import nesting_of

Params = dict[str, Any]
Grid = Mapping[str, Any] | Sequence[Mapping[str, Any]]
# A candidate that cannot be fitted gives its exception in place of a model, and the rest go on.
Candidates = Iterator[tuple[Params, Any]]


class Family(ABC):
    """Candidates that are fitted together, whether a grid or a path of depths, stages or penalties."""

    name: str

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
    """An estimator at each point of a grid. Points that nest share one fit."""

    name: str
    estimator: Any
    points: Sequence[Params]

    @classmethod
    def of(cls, name: str, estimator: Any, grid: Grid) -> "GridFamily":
        return cls(name, estimator, list(ParameterGrid(grid)))

    def parts(self) -> list["GridFamily"]:
        nested = nesting_of(self.estimator).parameters
        groups: dict[str, list[Params]] = {}
        for index, point in enumerate(self.points):
            rest = [(key, id(value)) for key, value in point.items() if key not in nested]
            key = (rest, sorted(point)) if nested & point.keys() else index
            groups.setdefault(repr(key), []).append(point)
        return [GridFamily(self.name, self.estimator, points) for points in groups.values()]

    def candidates(self, fold: Fold) -> Candidates:
        nesting = nesting_of(self.estimator)
        for part in self.parts():
            largest = attempt(lambda points: self.rebuild(nesting.largest(points), fold), part.points)
            for point in part.points:
                if len(part.points) == 1:
                    yield point, largest
                elif isinstance(largest, Exception):
                    yield point, attempt(self.rebuild, point, fold)
                else:
                    yield point, attempt(nesting.derive, largest, point)

    def rebuild(self, params: Params, fold: Fold) -> Any:
        return clone(self.estimator).set_params(**clone(params, safe=False)).fit(fold.X, fold.y)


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
