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
from socbench.learners.linear.discriminant import Discriminant
from socbench.learners.linear.sparse_linear import SparseLinear
from socbench.learners.networks.pruned_network import PrunedNetwork
from socbench.learners.scorecards.scorecard import PointsModel
from socbench.learners.trees.boosting import RefittedBoosting
from socbench.learners.trees.distilled import DistilledTree
from socbench.learners.trees.distilled_boosting import DistilledBoosting
from socbench.learners.trees.pruned_tree import PrunedTree
from socbench.learners.trees.sparse_model_trees import SparseModelTrees
from socbench.learners.trees.voting import VotingTrees
from socbench.search.families import Family, GridFamily, PathFamily, SampledGrid
from socbench.search.problem import Problem
from socbench.search.reference import REFERENCE

# For each kind of tree: the rows that an even one has in a leaf at its deepest, and the limit of its depth.
_ROWS_IN_A_LEAF = {"tree": 1 / 4, "forest": 1 / 100, "model_tree": 32, "boosting": 40}
_SHALLOWEST, _DEEPEST = 3, {"tree": 14, "forest": 18, "model_tree": 14, "boosting": 6}
# A leaf of one tree holds at least so many rows, unless the table is small.
_LEAF_ROWS = 3
# A sum has up to two terms for each column, as itself and as its log or a bend, within a limit.
_SPARE_TERMS, _MOST_TERMS = 2, 64
# A scorecard may take so many operations for each column, which pays for 16 bins, and so many in all.
_FOR_A_BINNED_COLUMN, _DEAREST_SCORECARD = 10, 100
# The terms in a leaf of the model trees.
_LEAF_TERMS = (1, 2, 5)
# A path of untaught trees takes time for each tree, row and class. It gets so many, within bounds on its trees.
_UNTAUGHT_WORK, _UNTAUGHT_TREES = 3_500_000, (12, 32)
# Over two classes also get half as many trees that split on sums. Their reserve has twice as many: with dozens of
# classes, no taught model has room to come near the reference.
_FOREST_ON_SUMS, _RESERVE_FOREST = {"depth": 30, "sum_terms": 4}, {"depth": 33, "sum_terms": 5}
# A linear model of many classes is trained in so many steps with this penalty, and a network's path ends here.
_LINEAR_STEPS, _ALPHA, _FEWEST_WEIGHTS = 500, 0.5, 4
# A network has these layers. Many classes need one wide layer, with so many units for each, within bounds.
_LAYERS, _UNITS_FOR_A_CLASS, _WIDTHS = (32, 16), 6, (32, 96)
# It takes so many steps for each of the table's rows, within bounds.
_STEPS_FOR_A_ROW, _STEPS = 3, (1000, 3000)
# A network and the boosted trees gain next to nothing from more of a lesson than so many rows.
_NETWORKS_LESSON, _BOOSTED_LESSON = 50_000, 120_000
# A taught tree may take as many operations as so many levels, a leaf's terms, and the further terms of a few sums.
_TAUGHT_LEVELS, _TAUGHT_SUMS = 20, 3
# The terms in its leaves, for amounts and for two classes. From so many columns on a table is wide: amounts then get
# twice the terms, and a second tree that sees so many directions.
_TERMS_FOR_AMOUNTS, _TERMS_FOR_CLASSES, _WIDE, _DIRECTIONS = 6, 4, 40, 2
# The most terms of a split on a sum, and their price. Each tree is dearer than the last, and comes closer. For two
# classes, the tree with lines takes the place of the middle one.
_NO_SUMS, _SHORT_SUMS, _LONG_SUMS = (0, 1.0), (4, 0.75), (10, 0.5)
# Of over two classes, so many taught trees vote, with sums of so many terms, within the operations of so many levels.
_VOTERS, _VOTERS_TERMS, _VOTERS_LEVELS = 5, 6, 30
# Taught trees are boosted: a few deep ones with lines for amounts, and many plain ones for two classes. Where they
# are fewer, each stores more and so gets further for its operations. The reserve comes closest to the teacher. Under
# the fewest trees, a cheaper path is better.
_FEW_FOR_AMOUNTS = {"fewest": 2, "most": 3, "budget": 33, "terms": 5}
_BOOSTED_AMOUNTS = {"fewest": 2, "most": 8, "budget": 31, "terms": 5}
_BOOSTED_CLASSES = {"fewest": 2, "most": 24, "budget": 15, "terms": 0}
_RESERVE = {"fewest": 24, "most": 48, "budget": 23, "terms": 3}
# An SVM learns from a sample of about so many cells, within bounds on its rows, and stops after so many iterations.
_KERNEL_CELLS, _KERNEL_ROWS, _MOST_ITERATIONS = 200_000, (1000, 4000), 200_000
# Its C, and its gamma for one column: for a small table, for a large one, and for a large one with many classes.
_SVM_GRID, _SVM_SMOOTH, _SVM_SHARP = [(1, 1), (10, 0.5), (10, 2)], [(1, 1)], [(10, 2)]
# A random sample that should hold this many rows of a class will hold one.
_SURELY_SAMPLED = 10


def _depth_for(problem: Problem, family: str) -> int:
    return int(np.clip(log2(problem.n_rows / _ROWS_IN_A_LEAF[family]), _SHALLOWEST, _DEEPEST[family]))


def _untaught_trees(problem: Problem) -> int:
    return int(np.clip(_UNTAUGHT_WORK / (problem.n_rows * max(problem.n_classes, 2)), *_UNTAUGHT_TREES))


def _in_reserve(paths: list[PathFamily]) -> list[PathFamily]:
    return [replace(path, is_reserve=True) for path in paths]


def _linear(problem: Problem) -> list[PathFamily]:
    if problem.n_classes > 2:
        trained = problem.paths(
            PrunedNetwork, _FEWEST_WEIGHTS, layers=(), steps=_LINEAR_STEPS, alpha=_ALPHA, rounds=True
        )
        return [*trained, *problem.paths(Discriminant, 1, rounds=True)]
    terms = min(2 * (problem.n_columns + _SPARE_TERMS), _MOST_TERMS)
    return problem.paths(SparseLinear, terms, {"style": "logs"}, {"style": "bends"}, rounds=True)


def _scorecard(problem: Problem) -> list[PathFamily]:
    budget = min(_FOR_A_BINNED_COLUMN * problem.n_columns + sum(problem.options["setups"]), _DEAREST_SCORECARD)
    return [] if problem.n_classes > 2 else problem.paths(PointsModel, budget, event=problem.event, rounds=True)


def _tree(problem: Problem) -> list[PathFamily]:
    leaves = {"min_leaf": 1 if problem.is_small else _LEAF_ROWS}
    return replace(problem, is_skewed=False).paths(PrunedTree, _depth_for(problem, "tree"), leaves, rounds=True)


def _model_tree(problem: Problem) -> list[PathFamily]:
    terms = [{"terms": n} for n in _LEAF_TERMS if n <= problem.n_columns]
    depth = _depth_for(problem, "model_tree")
    return [] if problem.n_classes > 2 else problem.paths(SparseModelTrees, depth, *terms, rounds=True)


def _boosting(problem: Problem) -> list[PathFamily]:
    return problem.paths(RefittedBoosting, _untaught_trees(problem), {"depth": _depth_for(problem, "boosting")})


def _forest(problem: Problem) -> list[PathFamily]:
    if not problem.n_classes:
        return []
    trees = _untaught_trees(problem)
    plain = problem.paths(VotingTrees, trees, {"depth": _depth_for(problem, "forest")})
    if problem.n_classes == 2:
        return plain
    on_sums = problem.paths(VotingTrees, trees // 2, _FOREST_ON_SUMS)
    return [*plain, *on_sums, *_in_reserve(problem.paths(VotingTrees, 2 * trees, _RESERVE_FOREST))]


def _mlp(problem: Problem) -> list[PathFamily]:
    width = int(np.clip(_UNITS_FOR_A_CLASS * problem.n_classes, *_WIDTHS))
    layers = {"layers": (width,) if problem.n_classes > 2 else _LAYERS}
    steps = int(np.clip(_STEPS_FOR_A_ROW * problem.n_rows, *_STEPS))
    return problem.taught_paths(
        PrunedNetwork, _FEWEST_WEIGHTS, layers, steps=steps, noise=0.0, lesson_rows=_NETWORKS_LESSON
    )


def _taught_tree(problem: Problem, settings: dict[str, int], **fixed: Any) -> list[PathFamily]:
    most = 2 * (_TAUGHT_LEVELS + settings.get("terms", 0) + _TAUGHT_SUMS * settings.get("sum_terms", 0)) + 1
    is_plain = not (settings.get("sum_terms") or settings.get("directions"))
    return problem.taught_paths(DistilledTree, most, settings, most=most, rounds=is_plain, **fixed)


def _taught_boosting(problem: Problem, shape: dict[str, int], **fixed: Any) -> list[PathFamily]:
    named = {name: shape[name] for name in ("most", "terms")}
    return problem.taught_paths(DistilledBoosting, shape["most"], named, **shape, **fixed)


def _taught_amounts(problem: Problem) -> list[PathFamily]:
    terms, is_wide = min(problem.n_columns, _TERMS_FOR_AMOUNTS), problem.n_columns >= _WIDE
    return [
        *_taught_tree(problem, {"terms": 2 * terms if is_wide else terms}),
        *(_taught_tree(problem, {"terms": terms, "directions": _DIRECTIONS}) if is_wide else []),
        *_taught_boosting(problem, _FEW_FOR_AMOUNTS),
        *_taught_boosting(problem, _BOOSTED_AMOUNTS, lesson_rows=_BOOSTED_LESSON),
    ]


def _taught_classes(problem: Problem) -> list[PathFamily]:
    decides = (problem.metric.is_accuracy or problem.metric.is_balanced) and not problem.options.get("threshold")
    sums = (_NO_SUMS, _LONG_SUMS) if problem.n_classes == 2 else (_NO_SUMS, _SHORT_SUMS, _LONG_SUMS)
    trees = [
        path for n, price in sums for path in _taught_tree(problem, {"sum_terms": n}, sum_price=price, decides=decides)
    ]
    if problem.n_classes == 2:
        lines = _taught_tree(problem, {"terms": _TERMS_FOR_CLASSES})
        return [*trees, *lines, *_taught_boosting(problem, _BOOSTED_CLASSES)]
    votes = problem.taught_paths(VotingTrees, _VOTERS, {"sum_terms": _VOTERS_TERMS}, most=_VOTERS, depth=_VOTERS_LEVELS)
    return [*trees, *votes]


def _distilled(problem: Problem) -> list[PathFamily]:
    usual = _taught_classes(problem) if problem.n_classes else _taught_amounts(problem)
    reserve = [] if problem.n_classes > 2 else _taught_boosting(problem, _RESERVE)
    return [*usual, *_in_reserve(reserve)]


def _svm(problem: Problem) -> list[Family]:
    needs_probabilities = problem.metric.needs_probabilities or problem.options.get("threshold")
    if needs_probabilities or not problem.is_asked_for:
        return []
    max_rows = int(np.clip(_KERNEL_CELLS / problem.n_columns, *_KERNEL_ROWS))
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
    machine: Any = SVC(max_iter=_MOST_ITERATIONS, class_weight="balanced" if problem.options["balanced"] else None)
    if not problem.n_classes:
        machine = TameTargetRegressor(SVR(max_iter=_MOST_ITERATIONS), transformer=StandardScaler())
    prefix = "svm__" if problem.n_classes else "svm__regressor__"
    grid = _SVM_GRID if problem.is_small else _SVM_SHARP if problem.n_classes > 2 else _SVM_SMOOTH
    points = [{f"{prefix}C": c, f"{prefix}gamma": float(f"{gamma / problem.n_columns:.2g}")} for c, gamma in grid]
    return [SampledGrid("", Pipeline([("columns", columns), ("svm", machine)]), points, True, max_rows)]


# The order that a time limit follows: the quickest, and then the one that is most often chosen.
FAMILIES: dict[str, Callable[[Problem], Sequence[Family]]] = {
    "linear": _linear,
    "tree": _tree,
    "model_tree": _model_tree,
    "scorecard": _scorecard,
    "distilled": _distilled,
    "boosting": _boosting,
    "mlp": _mlp,
    "forest": _forest,
    "svm": _svm,
}


def families_for(names: Sequence[str], problem: Problem) -> list[Family]:
    """The constant, and then the grids and paths of those named families that suit the problem."""
    planned = [_named(each, name, problem) for name in FAMILIES if name in names for each in _allowed(name, problem)]
    if names and not planned:
        suitable = ", ".join(name for name in FAMILIES if _allowed(name, problem))
        demands = {"is readable": problem.only_readable, "can promise monotone effects": _is_monotone(problem)}
        what = " and ".join(["suits this target and its score", *(words for words, asked in demands.items() if asked)])
        raise InputError(f"None of {list(names)} {what}. These do: {suitable}.")
    return [_constant(problem), *planned]


def cannot_be_monotone(names: Sequence[str], problem: Problem) -> list[str]:
    """Those of the named families that suit the problem, and cannot promise its directions."""
    plans = {name: FAMILIES[name](problem) for name in names if name != REFERENCE}
    unable = [name for name, plan in plans.items() if plan and not any(map(_can_be_monotone, plan))]
    return [*unable, *(name for name in names if name == REFERENCE)]


def _is_monotone(problem: Problem) -> bool:
    return any(problem.options.get("monotonic", ()))


def _can_be_monotone(family: Family) -> bool:
    return isinstance(family, PathFamily) and family.model.can_be_monotone


def _allowed(name: str, problem: Problem) -> Sequence[Family]:
    planned = FAMILIES[name](problem)
    if problem.only_readable:
        planned = [each for each in planned if isinstance(each, PathFamily) and each.model.rounds]
    return list(filter(_can_be_monotone, planned)) if _is_monotone(problem) else planned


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
