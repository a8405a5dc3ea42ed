"""What the families may know of a table when they plan their candidates."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from math import inf
from typing import Any

import numpy as np

from socbench.calculation.calendar import PARTS
from socbench.calculation.schema import Column
from socbench.errors import InputError
from socbench.learners.base import PathModel
from socbench.learners.basis import is_lognormal
from socbench.learners.wild import NO_LIMITS, Bools, Limits, tame_range, wild_cells
from socbench.search.families import PathFamily
from socbench.search.positive import Positive
from socbench.search.scoring import Metric
from socbench.tables.calendar_parts import parts_worth_offering
from socbench.tables.encoding import TableEncoder, as_frame, kinds_of

# A slow learner's sample is cut down until its rows times its columns are about this many.
_MOST_CELLS, _FEWEST_ROWS = 5_000_000, 2000
# Unless the search has a budget of its own, a taught model stores at most this many numbers.
_MOST_TAUGHT_NUMBERS = 20_000
# Of those, each column may need a few for its fill, its bounds and its log, and the answer some for its own bounds.
_NUMBERS_FOR_A_COLUMN, _FOR_THE_ANSWER, _MOST_PREPARED = 3, 2, 0.1
# A table with fewer rows than this is small.
_SMALL = 1000
# So many wild cells in one column may be a real group of rows, from which a model can learn.
_WILD_GROUP = 4
# A class with under this share of the rows is a scorecard's bad outcome. Of two even classes, the positive one is.
_RARER = 0.4


@dataclass(frozen=True)
class Survey:
    """The columns' kinds and wild cells, from all the rows that the folds or the holdout will meet, and no target."""

    kinds: list[Column]
    limits: tuple[Limits, ...]
    wild: dict[int, Bools]  # by the place of a column of numbers or dates
    parts: tuple[tuple[int, str], ...] = ()  # a date's place, and a calendar part of it that is on offer
    hidden: tuple[int, ...] = ()  # the dates of which only those parts are

    @classmethod
    def of(cls, X: Any, only_by_parts: Collection[str] = ()) -> "Survey":
        """This is also where a bad cell is refused, so that the error names the user's own row."""
        frame = as_frame(X)
        kinds, wild, parts = kinds_of(frame), {}, []
        limits = [NO_LIMITS] * len(kinds)
        for place, kind in enumerate(kinds):
            if kind.categories is None:
                x = replace(kind, may_be_empty=True).take(frame.iloc[:, place]).values
                wild[place] = wild_cells(x)
                limits[place] = tame_range(x, wild[place])
                parts += [(place, part) for part in parts_worth_offering(x)] if kind.is_date else []
        hidden = tuple(place for place, kind in enumerate(kinds) if kind.name in only_by_parts)
        return cls(kinds, tuple(limits), wild, tuple(parts), hidden)

    def without_parts_of(self, places: Collection[int]) -> "Survey":
        return replace(self, parts=tuple(each for each in self.parts if each[0] not in places))

    def encoder(self) -> TableEncoder:
        return TableEncoder(self.kinds, self.parts, self.hidden)


@dataclass(frozen=True)
class Problem:
    """`options` go to every `PathModel`."""

    n_rows: int
    n_classes: int  # 0 for a regression
    kinds: list[Column]
    metric: Metric
    positive: Positive | None
    second_class_rows: int  # of the second largest class
    event: int  # the place of the class that a scorecard's points count against
    is_skewed: bool
    has_wild_group: bool
    options: dict[str, Any]
    is_asked_for: bool = True  # whether the user named the family
    max_size: int | None = None  # the search's budget of stored numbers
    fitting: float = inf  # the numbers that its budget of bytes has room for
    only_readable: bool = False

    @classmethod
    def of(
        cls, survey: Survey, y: Any, task: str, metric: Metric, seed: int, positive: Positive | None = None
    ) -> "Problem":
        loss, n_wild = metric.loss(task), [each.sum() for each in survey.wild.values()]
        kinds = [*survey.kinds, *(Column(part, list(PARTS[part].labels)) for _, part in survey.parts)]
        limits = [NO_LIMITS if place in survey.hidden else own for place, own in enumerate(survey.limits)]
        options: dict[str, Any] = {
            "loss": loss,
            "categorical": tuple(place for place, kind in enumerate(kinds) if kind.categories is not None),
            # The training rows of an early fold may lack some months.
            "n_codes": tuple(kind.n_codes for kind in kinds),
            "setups": (*[0] * len(limits), *(sum(PARTS[part].price.values()) for _, part in survey.parts)),
            "limits": (*limits, *[NO_LIMITS] * len(survey.parts)),
            # A stated threshold takes the place of class weights, which would move it.
            "balanced": metric.is_balanced and not (positive and positive.threshold),
            "random_state": seed,
        }
        if positive:
            options |= {"positive": positive.place, "threshold": positive.threshold}
        if task == "classification":
            options["classes"], counts = np.unique(y, return_counts=True)
            event = int(counts.argmin()) if counts.min() < _RARER * len(y) else positive.place if positive else 1
            n_classes, second_class_rows, is_skewed = len(counts), int(np.sort(counts)[-2]), False
        else:
            is_wild = wild_cells(y := y.astype(float))
            n_wild.append(is_wild.sum())
            options["target_limits"] = tame_range(y, is_wild)
            event = 1
            n_classes, second_class_rows, is_skewed = 0, 0, loss == "absolute_error" and is_lognormal(y[~is_wild])
        has_wild_group = bool(max(n_wild, default=0) >= _WILD_GROUP)
        return cls(
            len(y), n_classes, kinds, metric, positive, second_class_rows, event, is_skewed, has_wild_group, options
        )

    def with_signs(self, signs: Mapping[int, int]) -> "Problem":
        """From the directions of the amount, or of the positive class's probability."""
        if signs and self.n_classes > 2:
            raise InputError(f"A monotone effect needs amounts or two classes, and the target has {self.n_classes}.")
        towards_second = -1 if self.positive and not self.positive.place else 1
        monotonic = tuple(towards_second * signs.get(place, 0) for place in range(self.n_columns))
        return replace(self, options=self.options | {"monotonic": monotonic})

    @property
    def is_small(self) -> bool:
        return self.n_rows < _SMALL

    @property
    def n_columns(self) -> int:
        return len(self.kinds)

    def paths(self, kind: type[PathModel], end: int, *settings: dict[str, Any], **fixed: Any) -> list[PathFamily]:
        """A path to `end` for each of the settings. Also with a log on a skewed target, and untamed if wild."""
        model = kind(**self.options, **fixed).at(end)
        model.max_rows = min(model.max_rows, max(_MOST_CELLS // self.n_columns, _FEWEST_ROWS))
        logs: list[dict[str, Any]] = [{}, {"log_target": True}] if self.is_skewed else [{}]
        variants = [*logs, {"tame": False}] if self.has_wild_group else logs
        return [PathFamily("", model, own | variant) for own in settings or [{}] for variant in variants]

    def taught_paths(
        self, kind: type[PathModel], end: int, *settings: dict[str, Any], **fixed: Any
    ) -> list[PathFamily]:
        """The same for students of the reference. They take the log wherever it suits, since they see no noise."""
        most = min(self.max_size or _MOST_TAUGHT_NUMBERS, self.fitting)
        numbers = most - min(_NUMBERS_FOR_A_COLUMN * self.n_columns + _FOR_THE_ANSWER, _MOST_PREPARED * most)
        model = kind(**self.options, **fixed, taught=True, numbers=numbers, log_target=self.is_skewed).at(end)
        return [PathFamily("", model, own) for own in settings or [{}]]
