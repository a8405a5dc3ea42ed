"""The named families. Each is a function from the problem to its parts; a new one is one more entry in FAMILIES."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import log2
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR

from socbench.errors import InputError
from socbench.learners.base import PathModel
from socbench.learners.basis import skewness
from socbench.learners.guarded import ConstantAmount, ConstantClassifier, TameScaler, TameTargetRegressor
from socbench.learners.linear.sparse_linear import SparseLinear
from socbench.learners.networks.pruned_network import PrunedNetwork
from socbench.learners.trees.boosting import RefittedBoosting
from socbench.learners.trees.distilled import DistilledTree
from socbench.learners.trees.plain_trees import PrunedTree, VotingTrees
from socbench.learners.trees.sparse_model_trees import SparseModelTrees
from socbench.learners.wild import NO_LIMITS, tame_range, wild_cells
from socbench.search.families import Family, GridFamily, PathFamily, SampledGrid
from socbench.search.scoring import Metric
from socbench.tables.encoding import Contents, TableEncoder

# Below these many rows the folds can tell fewer large models apart, so fewer are tried.
_SMALL, _TINY = 1000, 400
# A slow learner's sample is cut down until its rows times its columns are about this many.
_MOST_CELLS = 2_000_000
# So many wild cells in one column may be a real group of rows, from which a model can learn.
_WILD_GROUP = 4
# A random sample that should hold this many rows of a class will hold one.
_SURELY_SAMPLED = 10


@dataclass(frozen=True)
class Problem:
    """What the families may know when they plan their candidates. `options` go to every `PathModel`."""

    n_rows: int
    n_classes: int  # 0 for a regression
    contents: Sequence[Contents]
    second_class_rows: int  # of the second largest class
    is_skewed: bool
    has_wild_group: bool
    options: dict[str, Any]

    @classmethod
    def of(cls, X: Any, y: Any, task: str, metric: Metric, contents: Sequence[Contents], seed: int) -> "Problem":
        """Wild cells are sought in all of `X`, since a fold whose test rows hold one must be ready for it."""
        loss = metric.loss(task)
        columns: Any = TableEncoder(list(contents)).fit(X).take(X).table.T if contents else []
        numbers = {place: x for place, x in enumerate(columns) if contents[place].kind != "text"}
        limits = tuple(tame_range(numbers[place]) if place in numbers else NO_LIMITS for place in range(len(contents)))
        n_wild = [wild_cells(x).sum() for place, x in numbers.items() if limits[place] != NO_LIMITS]
        options = {
            "loss": loss,
            "categorical": tuple(place for place in range(len(contents)) if place not in numbers),
            "limits": limits,
            "balanced": metric.function == "balanced_accuracy_score",
            "random_state": seed,
        }
        if task == "classification":
            options["classes"], counts = np.unique(y, return_counts=True)
            n_classes, second_class_rows, is_skewed = len(counts), int(np.sort(counts)[-2]), False
        else:
            is_wild = wild_cells(y := y.astype(float))
            n_wild.append(is_wild.sum())
            options["target_limits"] = tame_range(y)
            n_classes, second_class_rows, is_skewed = 0, 0, loss == "absolute_error" and _is_skewed(y[~is_wild])
        has_wild_group = bool(max(n_wild, default=0) >= _WILD_GROUP)
        return cls(len(y), n_classes, contents, second_class_rows, is_skewed, has_wild_group, options)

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
        """One path for each of the settings. Each also with a log on a skewed target, and untamed for a wild group."""
        model = kind(size=size, **self.options, **fixed)
        # A network takes the same number of batches from any number of rows, so only memory limits it.
        cells = _MOST_CELLS * (10 if kind is PrunedNetwork else 1)
        model.max_rows = min(model.max_rows, max(cells // self.n_columns, 2000))
        logs: list[dict[str, Any]] = [{}, {"log_target": True}] if self.is_skewed else [{}]
        variants = [*logs, {"tame": False}] if self.has_wild_group else logs
        return [PathFamily("", model, own | variant) for own in settings or [{}] for variant in variants]


def _is_skewed(y: Any) -> bool:
    return bool(y.min() > 0 and skewness(y) > max(1, 2 * abs(skewness(np.log(y)))))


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
    max_rows = int(np.clip(_MOST_CELLS / 10 / problem.n_columns, 1000, 4000))
    # Each fold's training rows must hold two classes.
    fewest = 2 if problem.n_rows <= max_rows else _SURELY_SAMPLED * problem.n_rows / max_rows
    if problem.n_classes and problem.second_class_rows < fewest:
        return []
    texts = list(problem.options["categorical"])
    gaps = [place for place, each in enumerate(problem.contents) if each.has_empty and place not in texts]
    steps = [
        ("texts", OneHotEncoder(handle_unknown="ignore", sparse_output=False), texts),
        ("gaps", make_pipeline(SimpleImputer(strategy="median", add_indicator=True), TameScaler()), gaps),
    ]
    columns = ColumnTransformer(steps, remainder=TameScaler()) if texts or gaps else TameScaler()
    machine: Any = SVC(max_iter=200_000, class_weight="balanced" if problem.options["balanced"] else None)
    if not problem.n_classes:
        machine = TameTargetRegressor(SVR(max_iter=200_000), transformer=StandardScaler())
    prefix = "svm__" if problem.n_classes else "svm__regressor__"
    grid = [(1, 1), (10, 0.5), (10, 2)] if problem.is_small else [(10, 2) if problem.n_classes > 2 else (1, 1)]
    points = [{f"{prefix}C": c, f"{prefix}gamma": float(f"{gamma / problem.n_columns:.2g}")} for c, gamma in grid]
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
    return [GridFamily.of("constant", _constant(problem.options), {}), *parts]


def _constant(options: dict[str, Any]) -> Any:
    if options["loss"] != "log_loss":
        return ConstantAmount(strategy="median" if options["loss"] == "absolute_error" else "mean")
    shares = ConstantClassifier(options["classes"])
    if "positive" not in options:
        return shares
    positive = options["classes"][options["positive"]]
    return FixedThresholdClassifier(shares, threshold=options.get("threshold", 0.5), pos_label=positive)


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
