"""Fit a candidate again, on all the rows."""

from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from time import time
from typing import Any

from socbench.learners.lesson import Lesson
from socbench.search.families import Batch, Params
from socbench.search.folds import Fold
from socbench.search.reference import ReferenceFamily
from socbench.search.trials import refit, teach
from socbench.search.workers import workers
from socbench.tables.encoding import TableEncoder

# Even past the limit, a refit gets this many times as long as a fold's fits took, and at least these seconds.
_PATIENCE, _LEAST_SECONDS = 4, 2


@dataclass(frozen=True)
class Source:
    """The batch that can fit a candidate again."""

    batch: Batch
    is_encoded: bool
    seconds: float  # that its fits took on one fold

    @property
    def may_be_stopped(self) -> bool:
        if isinstance(self.batch, ReferenceFamily):
            return self.batch.is_users
        return not self.batch.may_be_dropped and self.batch.name != "constant"

    def extended(self, deadline: float) -> float:
        return max(deadline, time() + max(_PATIENCE * self.seconds, _LEAST_SECONDS))


@dataclass
class SharedFits:
    """What the refits of one search on the same rows have in common, so that each part is made only once."""

    encoded: Fold | None = None
    reference: Any = None
    lesson: Lesson | None = None
    has_timed_out: bool = False  # the reference has


def fits_ahead(family: ReferenceFamily, encoded: Fold) -> SharedFits:
    """Our reference and its lesson, before any refit asks. After a failure, that refit tries again and raises it."""
    fits = SharedFits()
    with suppress(Exception):
        fits.reference = refit(family, {}, encoded)
        fits.lesson = teach(family, fits.reference, encoded, encoded)
    return fits


@dataclass(frozen=True)
class Refitter:
    """Code of the user's that is still running well after a `deadline` raises TimeoutError."""

    encoder: TableEncoder
    teacher: Source | None

    def model(self, source: Source, params: Params, raw: Fold, shared: SharedFits, deadline: float) -> Any:
        fold = self._fold(source, raw, shared)
        if source.batch.is_taught or isinstance(source.batch, ReferenceFamily):
            self._fit_reference(raw, shared, deadline, teaches=source.batch.is_taught)
        if isinstance(source.batch, ReferenceFamily):
            return _whole(fold, shared.reference)
        fold = replace(fold, lesson=shared.lesson) if source.batch.is_taught else fold
        with _workers_for(source, deadline) as run:
            [model] = run([partial(refit, source.batch, params, fold)], source.extended(deadline))
        return _whole(fold, model)

    def _fold(self, source: Source, raw: Fold, shared: SharedFits) -> Fold:
        if not source.is_encoded:
            return raw
        shared.encoded = shared.encoded or raw.encoded(self.encoder)
        return shared.encoded

    def _fit_reference(self, raw: Fold, shared: SharedFits, deadline: float, teaches: bool) -> None:
        assert self.teacher
        family = self.teacher.batch
        assert isinstance(family, ReferenceFamily)
        if shared.reference is not None and (shared.lesson or not teaches):
            return
        if shared.has_timed_out:
            raise TimeoutError
        fold = self._fold(self.teacher, raw, shared)
        try:
            with _workers_for(self.teacher, deadline) as run:
                deadline = self.teacher.extended(deadline)
                if shared.reference is None:
                    [shared.reference] = run([partial(refit, family, {}, fold)], deadline)
                if teaches:
                    assert shared.encoded
                    [shared.lesson] = run([partial(teach, family, shared.reference, fold, shared.encoded)], deadline)
        except TimeoutError:
            shared.has_timed_out = True
            raise


def _whole(fold: Fold, model: Any) -> Any:
    # Each model's encoder is its own, since it may be told which columns that model reads.
    return replace(fold, preparation=copy(fold.preparation)).from_raw_columns(model)


def _workers_for(source: Source, deadline: float) -> Any:
    return workers(1, source.batch if deadline < inf and source.may_be_stopped else None)
