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
from socbench.learners.trees.distilled_boosting import DistilledBoosting
from socbench.learners.trees.pruned_tree import PrunedTree
from socbench.learners.trees.sparse_model_trees import SparseModelTrees
from socbench.learners.trees.voting import VotingTrees
from socbench.search.families import Family, GridFamily, SampledGrid
from socbench.search.problem import MOST_CELLS, Problem
from socbench.search.reference import REFERENCE

_SHALLOWEST, _DEEPEST = 3, 14
_MOST_TERMS, _MOST_SCORECARD_TERMS = 64, 12
_LEAF_TERMS = (2, 5)
_UNTAUGHT_TREES = 20
_FEWEST_WEIGHTS, _NARROW, _DEEP_LAYERS, _UNITS_FOR_A_CLASS, _WIDTHS = 4, 10, (32, 16), 6, (32, 96)
_STEPS, _STEPS_FOR_A_ROW, _MOST_STEPS, _ALPHA = 1000, 3, 3000, 0.5
# A random sample that should hold this many rows of a class will hold one.
_SURELY_SAMPLED = 10
# An SVM learns from a small sample, and so cannot win on a large table.
_MOST_KERNEL_ROWS = 20_000


def _depth_for(problem: Problem, rows_in_a_leaf: float) -> int:
    """At which an even tree has so many rows in a leaf."""
    return int(np.clip(log2(problem.n_rows / rows_in_a_leaf), _SHALLOWEST, _DEEPEST))


def _linear(problem: Problem) -> list[Family]:
    if problem.n_classes > 2:
        return problem.paths(PrunedNetwork, _FEWEST_WEIGHTS, layers=(), steps=_STEPS // 2, alpha=_ALPHA)
    # A column may enter as itself and as its log or a bend.
    terms = min(2 * (problem.n_columns + 2), _MOST_TERMS)
    return problem.paths(SparseLinear, terms, {"style": "logs"}, {"style": "bends"})


def _scorecard(problem: Problem) -> list[Family]:
    terms = min(problem.n_columns + 2, _MOST_SCORECARD_TERMS)
    return [] if problem.n_classes > 2 else problem.paths(SparseLinear, terms, style="bins")


def _tree(problem: Problem) -> list[Family]:
    # Leaves for a table without noise, and for one with much.
    leaves = [{"min_leaf": n} for n in ((1, 5) if problem.is_small else (3, int(problem.n_rows**0.4)))]
    return replace(problem, is_skewed=False).paths(PrunedTree, _depth_for(problem, 1 / 4), *leaves)


def _model_tree(problem: Problem) -> list[Family]:
    terms = [{"terms": n} for n in _LEAF_TERMS if n <= max(problem.n_columns, _LEAF_TERMS[0])]
    return [] if problem.n_classes > 2 else problem.paths(SparseModelTrees, _depth_for(problem, 32), *terms)


def _boosting(problem: Problem) -> list[Family]:
    return problem.paths(RefittedBoosting, _UNTAUGHT_TREES, {"depth": 4})


def _forest(problem: Problem) -> list[Family]:
    return (
        problem.paths(VotingTrees, _UNTAUGHT_TREES, {"depth": _depth_for(problem, 1 / 2)}) if problem.n_classes else []
    )


def _mlp(problem: Problem) -> list[Family]:
    if problem.n_classes > 2:
        layers: tuple[int, ...] = (int(np.clip(_UNITS_FOR_A_CLASS * problem.n_classes, *_WIDTHS)),)
    else:
        layers = _DEEP_LAYERS
    own = problem.paths(PrunedNetwork, _FEWEST_WEIGHTS, {"layers": (_NARROW,)}, steps=_STEPS, alpha=_ALPHA)
    steps = int(np.clip(_STEPS_FOR_A_ROW * problem.n_rows, _STEPS, _MOST_STEPS))
    taught = problem.taught_paths(PrunedNetwork, _FEWEST_WEIGHTS, {"layers": layers}, steps=steps, noise=0.0)
    return own + taught


def _distilled(problem: Problem) -> list[Family]:
    paths = problem.taught_paths
    if not problem.n_classes:
        terms = min(problem.n_columns, 6 if problem.n_columns < 40 else 12)
        return [
            *paths(DistilledTree, 55, {"terms": terms}, most=55),
            *paths(DistilledBoosting, 4, {"most": 4}),
            *paths(DistilledBoosting, 24, {"most": 24}, budget=29, terms=4),
        ]
    decides = problem.metric.is_accuracy or problem.metric.is_balanced
    decides = decides and not problem.options.get("threshold")
    own = [
        *paths(DistilledTree, 41, {"sum_terms": 0}, most=41, decides=decides),
        *paths(DistilledTree, 65, {"sum_terms": 3}, most=65, decides=decides),
        *paths(DistilledTree, 101, {"sum_terms": 9}, most=101, sum_price=0.4, decides=decides),
        *paths(VotingTrees, 5, {"sum_terms": 6}, depth=30, most=5),
    ]
    if problem.n_classes == 2:
        own += paths(DistilledTree, 45, {"terms": 4}, most=45)
    return own


def _svm(problem: Problem) -> list[Family]:
    needs_probabilities = problem.metric.needs_probabilities or problem.options.get("threshold")
    if needs_probabilities or not problem.is_asked_for:
        return []
    max_rows = int(np.clip(MOST_CELLS / 25 / problem.n_columns, 1000, 4000))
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
