"""Each learner in a small size, and the ways to fit one: alone, behind an encoder, or as a search would."""

from dataclasses import replace

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from socbench.learners.lesson import Lesson, lesson_of
from socbench.learners.linear.discriminant import Discriminant
from socbench.learners.linear.sparse_linear import SparseLinear
from socbench.learners.networks.pruned_network import PrunedNetwork
from socbench.learners.scorecards.scorecard import PointsModel
from socbench.learners.teacher.reference import Reference
from socbench.learners.trees.boosting import RefittedBoosting
from socbench.learners.trees.distilled import DistilledTree
from socbench.learners.trees.distilled_boosting import DistilledBoosting
from socbench.learners.trees.pruned_tree import PrunedTree
from socbench.learners.trees.sparse_model_trees import SparseModelTrees
from socbench.learners.trees.voting import VotingTrees
from socbench.search.catalogue import FAMILIES, families_for
from socbench.search.folds import Fold
from socbench.search.problem import Problem, Survey
from socbench.search.reference import REFERENCE, ReferenceFamily
from socbench.search.scoring import Metric
from socbench.tables.encoding import TableEncoder

# Each model, with the numbers of classes that it takes; 0 is a regression.
MODELS = {
    "linear": (SparseLinear(terms=9, style="bends"), [0, 2]),
    "scorecard": (PointsModel(budget=30), [0, 2]),
    "discriminant": (Discriminant(terms=3), [2, 5]),
    "tree": (PrunedTree(depth=4, min_leaf=2), [0, 2, 5]),
    "model_tree": (SparseModelTrees(depth=2), [0, 2]),
    "boosting": (RefittedBoosting(trees=5), [0, 2, 5]),
    "forest": (VotingTrees(trees=5), [2, 5]),
    "forest_on_sums": (VotingTrees(trees=3, sum_terms=3), [5]),
    "network": (PrunedNetwork(weights=12, layers=(4, 3), steps=150), [0, 2, 5]),
    "multinomial": (PrunedNetwork(weights=8, layers=(), steps=150), [5]),
    "taught_lines": (DistilledTree(budget=13, most=13, terms=3, numbers=300), [0, 2]),
    "taught_tree": (DistilledTree(budget=13, most=13, decides=False, numbers=300), [0, 2, 5]),
    "taught_sums": (DistilledTree(budget=17, most=17, sum_terms=3, decides=False, numbers=300), [2, 5]),
    "taught_decision": (DistilledTree(budget=13, most=13, sum_terms=2, numbers=300), [2, 5]),
    "taught_directions": (DistilledTree(budget=13, most=13, terms=3, directions=2, numbers=300), [0, 2]),
    "taught_boosting": (DistilledBoosting(trees=3, most=3, budget=9, terms=2), [0, 2]),
    "taught_plain_boosting": (DistilledBoosting(trees=4, most=4, budget=7, terms=0), [2]),
    "taught_forest": (VotingTrees(trees=3, most=3, depth=6, sum_terms=3, taught=True, numbers=900), [2, 5]),
    "taught_network": (PrunedNetwork(weights=20, layers=(6,), steps=150, taught=True), [0, 2, 5]),
    "reference": (Reference(), [0, 2, 5]),
}
# scikit-learn's check takes a weight of 2 for two rows.
RELATIVE_WEIGHTS = {
    f"check_sample_weight_equivalence_on_{kind}_data": "only the ratios of the weights matter"
    for kind in ("dense", "sparse")
}
_LESSON_ROWS = 6000
_FOR_THE_TEACHER = ("loss", "categorical", "classes", "log_target")


def suiting(classes):
    return [name for name, (_, suits) in MODELS.items() if classes in suits]


def model_of(name, **options):
    return clone(MODELS[name][0]).set_params(**options)


def lesson_for(model, X, y):
    """A short one from a quick teacher, if the model needs any."""
    if not model.taught:
        return None
    teacher = RefittedBoosting(trees=12, **{name: getattr(model, name) for name in _FOR_THE_TEACHER}).fit(X, y)

    def answers(rows):
        return teacher.predict_proba(rows).T if model.loss == "log_loss" else teacher.predict(rows)[None]

    lesson = lesson_of(answers, np.asarray(X, dtype=float), teacher.n_codes_, np.random.RandomState(0))
    return Lesson(lesson.X[:_LESSON_ROWS], lesson.answers[:, :_LESSON_ROWS])


def fitted(model, X, y):
    return model.fit(X, y, lesson_for(model, X, y))


def fitted_on_raw(model, X, y):
    encoder = TableEncoder().fit(X)
    return make_pipeline(encoder, fitted(model, encoder.transform(X), y))


def candidates(names, X, y, scoring, train=slice(None), max_size=None):
    """Each candidate that a search of these rows would fit on `train`, with the encoder before it.

    Unlike a search, this hides no warning. Without `names`, it takes every family and the reference.
    """
    names = names or [*FAMILIES, REFERENCE]
    survey, metric = Survey.of(X), Metric.of(scoring)
    fold = Fold(X.iloc[train], y[train]).encoded(survey.encoder())
    problem = replace(Problem.of(survey, y, metric.task, metric, 0), max_size=max_size)
    families = families_for([name for name in names if name in FAMILIES and FAMILIES[name](problem)], problem)
    if REFERENCE in names or any(family.is_taught for family in families):
        reference = ReferenceFamily.for_problem(problem, None, is_listed=True)
        teacher = reference.rebuild({}, fold)
        fold = replace(fold, lesson=reference.lesson(teacher, fold, fold))
        if REFERENCE in names:
            yield REFERENCE, 0, teacher, fold.preparation
    for family in families:
        for place, model in family.candidates(fold):
            assert not isinstance(model, Exception), (family.name, place, model)
            yield family.name, place, model, fold.preparation
