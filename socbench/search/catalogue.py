"""The named families. Each is a function from the problem to its parts; a new one is one more entry in FAMILIES."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import log2
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR

from socbench.data.encoding import Contents
from socbench.errors import InputError
from socbench.models.base import PathModel
from socbench.models.boosting import RefittedBoosting
from socbench.models.design import skewness
from socbench.models.distilled import DistilledTree
from socbench.models.plain_trees import PrunedTree, VotingTrees
from socbench.models.pruned_network import PrunedNetwork
from socbench.models.sparse_linear import SparseLinear
from socbench.models.sparse_model_trees import SparseModelTrees
from socbench.search.families import Family, GridFamily, PathFamily, SampledGrid
from socbench.search.scoring import Metric

# Below these many rows the folds can tell fewer large models apart, so fewer are tried.
_SMALL, _TINY = 1000, 400
# A slow learner's sample is cut down until its rows times its columns are about this many.
_MOST_CELLS = 2_000_000


@dataclass(frozen=True)
class Problem:
    """What the families may know when they plan their candidates. `options` go to every `PathModel`."""

    n_rows: int
    n_classes: int  # 0 for a regression
    contents: Sequence[Contents]
    is_skewed: bool
    options: dict[str, Any]

    @classmethod
    def of(cls, X: Any, y: Any, task: str, metric: Metric, contents: Sequence[Contents], seed: int) -> "Problem":
        loss = metric.loss(task)
        is_skewed = loss == "absolute_error" and y.min() > 0 and skewness(y) > max(1, 2 * abs(skewness(np.log(y))))
        options = {
            "loss": loss,
            "categorical": tuple(place for place, each in enumerate(contents) if each.kind == "text"),
            "balanced": metric.function == "balanced_accuracy_score",
            "random_state": seed,
        }
        n_classes = len(set(y.tolist())) if task == "classification" else 0
        return cls(len(y), n_classes, contents, bool(is_skewed), options)

    @property
    def is_small(self) -> bool:
        return self.n_rows < _SMALL

    @property
    def is_tiny(self) -> bool:
        return self.n_rows < _TINY

    @property
    def n_columns(self) -> int:
        return len(self.contents)

    def paths(self, kind: type[PathModel], size: int, *settings: dict[str, Any], **fixed: Any) -> list[Family]:
        """One path for each of the settings. On a skewed target, each also with a log."""
        model = kind(size=size, **self.options, **fixed)
        # A network takes the same number of batches from any number of rows, so only memory limits it.
        cells = _MOST_CELLS * (10 if kind is PrunedNetwork else 1)
        model.max_rows = min(model.max_rows, max(cells // self.n_columns, 2000))
        logs: list[dict[str, Any]] = [{}, {"log_target": True}] if self.is_skewed else [{}]
        return [PathFamily("", model, own | log) for own in settings or [{}] for log in logs]


def _linear(problem: Problem) -> list[Family]:
    if problem.n_classes > 2:
        return problem.paths(PrunedNetwork, 2, layers=(), steps=400, alpha=0.3)
    return problem.paths(SparseLinear, min(2 * problem.n_columns + 4, 64), {"style": "logs"}, {"style": "bends"})


def _scorecard(problem: Problem) -> list[Family]:
    return problem.paths(SparseLinear, min(problem.n_columns + 2, 12), style="bins") * (problem.n_classes <= 2)


def _tree(problem: Problem) -> list[Family]:
    leaves = [{"min_leaf": n} for n in ((1, 5) if problem.is_small else (3, int(problem.n_rows**0.4)))]
    return replace(problem, is_skewed=False).paths(PrunedTree, min(int(log2(problem.n_rows)) + 2, 14), *leaves)


def _model_tree(problem: Problem) -> list[Family]:
    if problem.n_classes > 2:
        return []
    terms = [{"n_terms": n} for n in (2, 4, 8) if n < 2 * problem.n_columns or n == 2]
    single = problem.paths(SparseModelTrees, int(np.clip(log2(problem.n_rows) - 5, 3, 8)), *terms)
    return single + problem.paths(SparseModelTrees, 8, {"depth": 3, "n_terms": 3}) * (not problem.is_small)


def _boosting(problem: Problem) -> list[Family]:
    if problem.is_small:
        return problem.paths(RefittedBoosting, 20 if problem.is_tiny else 60, {"depth": 4}, learning_rate=0.35)
    shallow = problem.paths(RefittedBoosting, 20, {"depth": 3, "learning_rate": 0.7})
    deep = {"depth": 5 if problem.n_rows < 20_000 else 7, "learning_rate": 0.2, "sweeps": 0}
    return shallow + problem.paths(RefittedBoosting, 48, deep) * (problem.n_classes <= 2)


def _forest(problem: Problem) -> list[Family]:
    if not problem.n_classes:
        return []
    # A tree holds a number for each class in each node.
    most = int(np.clip(1.3e7 / (problem.n_classes * min(problem.n_rows, 8000)), 3, 120))
    plain = problem.paths(
        VotingTrees, min(most, 20 if problem.is_small else 40), {"depth": int(log2(problem.n_rows)) + 1}
    )
    if problem.n_classes == 2 or problem.is_small:
        return plain
    rich = {"depth": int(log2(problem.n_rows)) + 4, "n_directions": 10, "mixed": True}
    return plain + problem.paths(VotingTrees, min(most, 8 * problem.n_classes), rich)


def _mlp(problem: Problem) -> list[Family]:
    if problem.n_classes > 2:
        width, steps = (24, 400) if problem.is_small else (int(np.clip(8 * problem.n_classes, 32, 96)), 1200)
        return problem.paths(
            PrunedNetwork, 4 * problem.n_classes, {"layers": (width,)}, steps=steps, noise=0.2, alpha=0.2
        )
    if problem.is_small:
        # Without the deep one, the best score that a drop is measured from can be a fifth too low.
        deep = problem.paths(PrunedNetwork, 60, {"layers": (32, 16)}, steps=800, alpha=0.2) * (not problem.is_tiny)
        return problem.paths(PrunedNetwork, 7, {"layers": (12,)}, steps=400, alpha=0.5) + deep
    shapes: list[dict[str, Any]] = [{"layers": (8,), "activation": "sigmoid"}, {"layers": (12,)}]
    return problem.paths(PrunedNetwork, 7, *shapes, steps=800) + problem.paths(
        PrunedNetwork, 100, {"layers": (32, 16)}, steps=1000
    )


def _distilled(problem: Problem) -> list[Family]:
    n_rows = int(min(np.clip(8 * problem.n_rows, 3000, 8000), _MOST_CELLS / 10 / problem.n_columns + 1000))
    return problem.paths(DistilledTree, 2 * min(problem.n_columns, 6) + 17, n_rows=n_rows) * (problem.n_classes <= 2)


def _svm(problem: Problem) -> list[Family]:
    if "threshold" in problem.options:
        return []
    texts = list(problem.options["categorical"])
    gaps = [place for place, each in enumerate(problem.contents) if each.has_empty and place not in texts]
    steps = [
        ("texts", OneHotEncoder(handle_unknown="ignore", sparse_output=False), texts),
        ("gaps", make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), gaps),
    ]
    columns = ColumnTransformer(steps, remainder=StandardScaler()) if texts or gaps else StandardScaler()
    machine: Any = SVC(max_iter=200_000, class_weight="balanced" if problem.options["balanced"] else None)
    if not problem.n_classes:
        machine = TransformedTargetRegressor(SVR(max_iter=200_000), transformer=StandardScaler())
    prefix = "svm__" if problem.n_classes else "svm__regressor__"
    grid = [(1, 1), (10, 0.5), (10, 2)] if problem.is_small else [(10, 2) if problem.n_classes > 2 else (1, 1)]
    points = [{f"{prefix}C": c, f"{prefix}gamma": float(f"{gamma / problem.n_columns:.2g}")} for c, gamma in grid]
    max_rows = int(np.clip(_MOST_CELLS / 10 / problem.n_columns, 1000, 4000))
    return [SampledGrid("", Pipeline([("columns", columns), ("svm", machine)]), points, True, max_rows)]


# The quickest come first, which is the order that a time limit follows.
FAMILIES: dict[str, Callable[[Problem], list[Family]]] = {
    "linear": _linear,
    "tree": _tree,
    "model_tree": _model_tree,
    "scorecard": _scorecard,
    "boosting": _boosting,
    "mlp": _mlp,
    "distilled": _distilled,
    "forest": _forest,
    "svm": _svm,
}


def families_for(names: Sequence[str], problem: Problem) -> list[Family]:
    """The constant, and then each part of those named families that suit the problem."""
    parts = [replace(part, name=name) for name in FAMILIES if name in names for part in FAMILIES[name](problem)]  # type: ignore[type-var]
    if names and not parts:
        suitable = ", ".join(name for name, plan in FAMILIES.items() if plan(problem))
        raise InputError(f"None of {list(names)} suits this target. These do: {suitable}.")
    strategy = "median" if problem.options["loss"] == "absolute_error" else "mean"
    constant = DummyClassifier() if problem.n_classes else DummyRegressor(strategy=strategy)
    return [GridFamily.of("constant", constant, {}), *parts]


def parse_candidates(candidates: Any) -> tuple[list[str], list[GridFamily]]:
    """The families' names, and a family for each `(estimator, param_grid)` pair."""
    if candidates is None:
        return list(FAMILIES), []
    if not isinstance(candidates, list | tuple) or not candidates:
        raise InputError(
            f"candidates must be a list of family names and (estimator, param_grid) pairs, not {candidates!r}."
        )
    names, pairs = [], []
    for each in candidates:
        if isinstance(each, str) and each in FAMILIES:
            names.append(each)
        elif (
            isinstance(each, list | tuple)
            and len(each) == 2
            and hasattr(each[0], "fit")
            and isinstance(each[1], Mapping | list)
        ):
            last = each[0][-1] if isinstance(each[0], Pipeline) else each[0]
            pairs.append(GridFamily.of(type(last).__name__, *each))
        else:
            raise InputError(
                f"{each!r} is no (estimator, param_grid) pair, and none of the families: {', '.join(FAMILIES)}."
            )
    return names, pairs
