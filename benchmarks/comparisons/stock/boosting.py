"""LightGBM's part of the sweep. It is imported only where it is used, since the suite runs without it."""

from itertools import product
from operator import itemgetter

import numpy as np
import pandas as pd
from comparisons.stock.points import Point

# Categories need fewer rows than by default, which suits small tables. Without the filter, one binning serves all fits.
COMMON = {"min_data_per_group": 5, "cat_smooth": 5, "feature_pre_filter": False, "num_threads": 1, "verbose": -1}

DEPTHS = (1, 2, 3, 4, 6, 8, 11)
MOST_LEAVES = 256
# Each learning rate with its most rounds. Few large steps make the cheap models, so the slow rate gets three depths.
SCHEDULES = [*product(DEPTHS, [(1, 10), (0.6, 30), (0.3, 100)]), *product((3, 6, 8), [(0.1, 400)])]
MOST_OPERATIONS = 8000  # about twice the dearest level that is compared
GROWTH = 1.3  # from one number of rounds that is scored to the next
LARGEST_STEP = 3  # in log-odds: at high rates, a pure leaf's step would be huge

UNTUNED = {"learning_rate": 0.08, "min_data_in_leaf": 8, "feature_fraction": 0.7}
UNTUNED_LEAVES = (8, 31)
UNTUNED_ROUNDS, PATIENCE = 600, 25
MORE_ROUNDS = 1.1  # for the refit, which has more rows


def levels(node):
    return 1 + max(levels(node[side]) for side in ("left_child", "right_child")) if "split_index" in node else 0


def tree_operations(depth):
    """Two for each level, then the leaf is read and added."""
    return 2 * depth + 2


class Boosting:
    """LightGBM on one split."""

    def __init__(self, split):
        texts = split.X.select_dtypes(exclude="number")
        categories = {name: pd.CategoricalDtype(texts[name].dropna().unique()) for name in texts}
        # LightGBM refuses some signs in a name.
        names = [f"c{place}" for place in range(split.X.shape[1])]
        self.rows = split.X.astype(categories).set_axis(names, axis=1)
        self.test_rows = split.X_test.astype(categories).set_axis(names, axis=1)
        self.split, self.trees_per_round = split, 1
        if split.is_regression:
            self.target, self.options = split.y.to_numpy(float), COMMON | {"objective": "l2"}
            return
        self.classes, self.target = np.unique(split.y, return_inverse=True)
        self.options = COMMON | {"objective": "binary"}
        if len(self.classes) > 2:
            self.trees_per_round = len(self.classes)
            self.options |= {"objective": "multiclass", "num_class": len(self.classes)}

    def swept(self):
        """Every schedule, cut off after more and more rounds."""
        import lightgbm

        binned = lightgbm.Dataset(self.rows, self.target, params=COMMON).construct()
        for depth, (rate, most_rounds) in sorted(SCHEDULES, key=itemgetter(0)):
            options = self.options | {
                "learning_rate": rate,
                "max_depth": depth,
                "num_leaves": min(2**depth, MOST_LEAVES),
                "min_data_in_leaf": 4,
                "lambda_l2": 1,
                "max_delta_step": 0 if self.split.is_regression else LARGEST_STEP,
            }
            affordable = MOST_OPERATIONS // (self.trees_per_round * tree_operations(depth)) + 1
            booster = lightgbm.train(options, binned, min(most_rounds, affordable))
            lengths = GROWTH ** np.arange(most_rounds)
            cuts = sorted({int(each) for each in lengths[lengths <= booster.current_iteration()]})
            yield from self._points(booster, f"LightGBM, depth {depth} at rate {rate}", cuts)

    def untuned(self, fit, check):
        """For each usual setting: what it predicts for the rows `check` after learning from `fit`, and its refit."""
        import lightgbm

        for leaves in UNTUNED_LEAVES:
            options = self.options | UNTUNED | {"num_leaves": leaves}
            trial = lightgbm.train(
                options,
                lightgbm.Dataset(self.rows.iloc[fit], self.target[fit]),
                UNTUNED_ROUNDS,
                valid_sets=[lightgbm.Dataset(self.rows.iloc[check], self.target[check])],
                callbacks=[lightgbm.early_stopping(PATIENCE, verbose=False)],
            )
            rounds = int(MORE_ROUNDS * trial.best_iteration) + 1
            refit = lightgbm.train(options, lightgbm.Dataset(self.rows, self.target), rounds)
            [point] = self._points(refit, f"LightGBM, {leaves} leaves", [refit.current_iteration()])
            yield self._predict(trial, self.rows.iloc[check], trial.best_iteration), point

    def _points(self, booster, name, cuts):
        trees = booster.dump_model()["tree_info"]
        operations = [tree_operations(levels(tree["tree_structure"])) for tree in trees]
        # A value for each leaf, and a limit for each split.
        numbers = [2 * tree["num_leaves"] - 1 for tree in trees]
        for rounds in cuts:
            used, error = (
                rounds * self.trees_per_round,
                self.split.error(self._predict(booster, self.test_rows, rounds)),
            )
            # The first tree is added to nothing.
            yield Point(f"{name}, {rounds} rounds", sum(operations[:used]) - 1, sum(numbers[:used]), error)

    def _predict(self, booster, rows, rounds):
        scores = booster.predict(rows, num_iteration=rounds, raw_score=True, num_threads=1)
        if self.split.is_regression:
            return scores
        return self.classes[scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0).astype(int)]
