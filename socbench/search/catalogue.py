"""The named families. Each is a function from the problem to its grids and paths, and an entry in FAMILIES."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from math import log2
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR

from socbench.errors import InputError
from socbench.learners.guarded import ConstantAmount, ConstantClassifier, TameScaler, TameTargetRegressor
from socbench.learners.linear.sparse_linear import SparseLinear
from socbench.learners.networks.pruned_network import PrunedNetwork
from socbench.learners.trees.boosting import RefittedBoosting
from socbench.learners.trees.distilled import DistilledTree
from socbench.learners.trees.plain_trees import PrunedTree, VotingTrees
from socbench.learners.trees.sparse_model_trees import BoostedModelTrees, SparseModelTrees
from socbench.search.families import Family, GridFamily, SampledGrid
from socbench.search.problem import MOST_CELLS, Problem
from socbench.search.reference import REFERENCE

# A random sample that should hold this many rows of a class will hold one.
_SURELY_SAMPLED = 10
# An SVM learns from a small sample, and so cannot win on a large table.
_MOST_KERNEL_ROWS = 20_000


def _linear(problem: Problem) -> list[Family]:
    if problem.n_classes > 2:
        return problem.paths(PrunedNetwork, 2, layers=(), steps=400, alpha=0.3)
    return problem.paths(SparseLinear, min(2 * problem.n_columns + 4, 64), {"style": "logs"}, {"style": "bends"})


def _scorecard(problem: Problem) -> list[Family]:
    return [] if problem.n_classes > 2 else problem.paths(SparseLinear, min(problem.n_columns + 2, 12), style="bins")


def _tree(problem: Problem) -> list[Family]:
    leaves = [{"min_leaf": n} for n in ((1, 5) if problem.is_small else (3, int(problem.n_rows**0.4)))]
    return replace(problem, is_skewed=False).paths(PrunedTree, min(int(log2(problem.n_rows)) + 2, 14), *leaves)


def _model_tree(problem: Problem) -> list[Family]:
    if problem.n_classes > 2:
        return []
    terms = [{"terms": n} for n in (2, 4, 8) if n < 2 * problem.n_columns or n == 2]
    single = problem.paths(SparseModelTrees, int(np.clip(log2(problem.n_rows) - 5, 3, 8)), *terms)
    return single if problem.is_small else single + problem.paths(BoostedModelTrees, 8, {"depth": 3, "terms": 3})


def _boosting(problem: Problem) -> list[Family]:
    if problem.is_small:
        return problem.paths(RefittedBoosting, 20 if problem.is_tiny else 60, {"depth": 4}, learning_rate=0.35)
    shallow = problem.paths(RefittedBoosting, 20, {"depth": 3, "learning_rate": 0.7})
    deep = {"depth": 5 if problem.n_rows < 20_000 else 7, "learning_rate": 0.2, "sweeps": 0}
    return shallow if problem.n_classes > 2 else shallow + problem.paths(RefittedBoosting, 48, deep)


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
        narrow = problem.paths(PrunedNetwork, 7, {"layers": (12,)}, steps=400, alpha=0.5)
        # Without the deep one, the best score that a drop is measured from can be a fifth too low.
        deep = problem.paths(PrunedNetwork, 60, {"layers": (32, 16)}, steps=800, alpha=0.2)
        return narrow if problem.is_tiny else narrow + deep
    shapes: list[dict[str, Any]] = [{"layers": (8,), "activation": "sigmoid"}, {"layers": (12,)}]
    narrow = problem.paths(PrunedNetwork, 7, *shapes, steps=800)
    return narrow + problem.paths(PrunedNetwork, 100, {"layers": (32, 16)}, steps=1000)


def _distilled(problem: Problem) -> list[Family]:
    n_rows = int(min(np.clip(8 * problem.n_rows, 3000, 8000), MOST_CELLS / 10 / problem.n_columns + 1000))
    budget = 2 * min(problem.n_columns, 6) + 17
    return [] if problem.n_classes > 2 else problem.paths(DistilledTree, budget, n_rows=n_rows, taught=True)


def _svm(problem: Problem) -> list[Family]:
    needs_probabilities = problem.metric.needs_probabilities or problem.options.get("threshold")
    if needs_probabilities or (problem.n_rows > _MOST_KERNEL_ROWS and not problem.is_asked_for):
        return []
    max_rows = int(np.clip(MOST_CELLS / 10 / problem.n_columns, 1000, 4000))
    # Each fold's training rows must hold two classes.
    fewest = 2 if problem.n_rows <= max_rows else _SURELY_SAMPLED * problem.n_rows / max_rows
    if problem.n_classes and problem.second_class_rows < fewest:
        return []
    texts = list(problem.options["categorical"])
    gaps = [place for place, each in enumerate(problem.kinds) if each.may_be_empty and place not in texts]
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
    """The constant, and then the grids and paths of those named families that suit the problem."""
    planned = [_named(each, name, problem) for name in FAMILIES if name in names for each in FAMILIES[name](problem)]
    if names and not planned:
        suitable = ", ".join(name for name, plan in FAMILIES.items() if plan(problem))
        raise InputError(f"None of {list(names)} suits this target and its score. These do: {suitable}.")
    return [_constant(problem), *planned]


def _named(family: Any, name: str, problem: Problem) -> Any:
    # A path's model has the threshold among its options.
    decision = {"positive": problem.positive} if isinstance(family, GridFamily) else {}
    return replace(family, name=name, **decision)


def _constant(problem: Problem) -> Family:
    if not problem.n_classes:
        strategy = "median" if problem.metric.aims_at_median else "mean"
        return GridFamily("constant", ConstantAmount(strategy=strategy), [{}])
    # Of two equal classes, the positive one is predicted.
    positive = problem.positive and replace(problem.positive, threshold=problem.positive.threshold or 0.5)
    return GridFamily("constant", ConstantClassifier(problem.options["classes"]), [{}], positive=positive)


def parse_candidates(candidates: Any) -> tuple[list[str], list[GridFamily]]:
    """The families' names, and a family for each `(estimator, param_grid)` pair."""
    if candidates is None:
        return [*FAMILIES, REFERENCE], []
    if not isinstance(candidates, list | tuple) or not candidates:
        raise InputError(
            f"candidates must be a list of family names and (estimator, param_grid) pairs, not {candidates!r}."
        )
    names, pairs = [], []
    for each in candidates:
        if isinstance(each, str) and each in (*FAMILIES, REFERENCE):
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
                f"{each!r} is no (estimator, param_grid) pair, and none of the families: "
                f"{', '.join([*FAMILIES, REFERENCE])}."
            )
    return names, pairs
