"""LightGBM's text of a model. The rules of a split are those of its include/LightGBM/tree.h."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from socbench.calculation.arrays import Bools, Floats, Ints, ints, split_at
from socbench.calculation.checks import require
from socbench.calculation.nodes import Nodes
from socbench.errors import UnsupportedModelError
from socbench.readers.boosters.names import named_columns
from socbench.readers.boosters.pandas_columns import places_of
from socbench.readers.boosters.splits import by_name, clear_of_zero, in_order, with_sets
from socbench.readers.building.answers import by_highest
from socbench.readers.building.arithmetic import worked_out
from socbench.readers.building.assembly import Outcome
from socbench.readers.building.builder import Builder, Features
from socbench.readers.building.tree_builder import add_trees

# LightGBM takes a number that is this near to 0 for 0.
_ZERO = float(np.float32(1e-35))
# It writes this for infinity, in a split that only parts the empty cells from the rest.
_INFINITY = 1e300
# The bits of a split's `decision_type`, and the values of the two above them, which say what counts as missing.
_ON_A_SET, _MISSING_GOES_LEFT, _NOTHING_IS_MISSING, _ZERO_IS_MISSING = 1, 2, 0, 1
_LINKS = {
    **dict.fromkeys(["regression", "regression_l1", "huber", "fair", "quantile", "mape"], ()),
    **dict.fromkeys(["lambdarank", "rank_xendcg", "custom"], ()),
    **dict.fromkeys(["poisson", "gamma", "tweedie"], ("exp",)),
    **dict.fromkeys(["binary", "cross_entropy"], ("sigmoid",)),
    "cross_entropy_lambda": ("exp", "log1p"),
}
_OF_CLASSES = ("binary", "multiclass", "multiclassova")


class LightGBMText:
    def __init__(self, text: str) -> None:
        body, _, foot = text.partition("\nend of trees")
        require("\nend of parameters" in foot, "it is cut short")
        # Each key's values, of which the trees' keys have one for each tree.
        self._lines: dict[str, list[str]] = {}
        for line in body.split("\n"):
            key, _, value = line.partition("=")
            self._lines.setdefault(key, []).append(value)
        if (version := self._lines["version"][0]) not in ("v3", "v4"):
            raise UnsupportedModelError(f"LightGBM's format {version} cannot be read, only v3 and v4.")
        self._seen = self._lines["feature_infos"][0].split(" ")
        self.columns = named_columns(self._lines["feature_names"][0].split(" "), len(self._seen))
        self._categories = json.loads(foot.partition("\npandas_categorical:")[2] or "null") or []
        self._objective, *options = self._lines.get("objective", ["custom"])[0].split()
        self._options = dict(option.partition(":")[::2] for option in options)
        self._width = int(self._lines["num_tree_per_iteration"][0])
        if "Tree" not in self._lines:
            raise UnsupportedModelError("The LightGBM model has no trees.")
        self._n_leaves = self._numbers("num_leaves", np.intp)

    def outcome(self, build: Builder, features: Features, classes: Any = None) -> Outcome:
        """Of a classifier with these `classes`, or of a regressor if there are none. With None, the objective says."""
        objective, n_rounds = self._objective, len(self._n_leaves) // self._width
        if classes is None:
            classes = np.arange(max(self._width, 2)) if objective in _OF_CLASSES else ()
        is_known = objective in (*_OF_CLASSES, "cross_entropy") if len(classes) else objective in _LINKS
        if not is_known:
            kind = "classifier" if len(classes) else "regressor"
            raise UnsupportedModelError(f"A LightGBM {kind} with the objective {objective!r} cannot be counted.")
        scores = self._sums(build, features)
        factor = float(self._options.get("sigmoid", 1)) / (n_rounds if "average_output" in self._lines else 1)
        if objective == "multiclass" or (objective == "multiclassova" and len(classes) == 2):
            return by_highest(build, scores, classes, "softmax" if objective == "multiclass" else None, factor)
        if len(classes):
            return Outcome(scores, classes, "sigmoid", factor, undivided=True)
        scores = scores if factor == 1 else build.scale(scores, multiply=factor)
        if "sqrt" in self._options:
            scores = worked_out(build, scores)
            return Outcome(build.combine("times", scores, build.apply("abs", scores)))
        for function in _LINKS[objective]:
            scores = build.apply(function, scores)
        return Outcome(scores)

    def _numbers(self, key: str, dtype: Any = np.float64) -> Any:
        line = " ".join(self._lines.get(key, ())).strip()
        return np.loadtxt([line], dtype, comments=None, ndmin=1) if line else np.zeros(0, dtype)

    def _sums(self, build: Builder, features: Features) -> Features:
        features = self._with_pandas_codes(build, features)
        nodes, zero_is_missing = self._nodes()
        is_leaf, n_features, fallback, slopes = nodes.is_leaf, len(features), None, None
        require(0 <= nodes.slot.min() <= nodes.slot.max() < n_features, "a split reads no column")
        # A split for which 0 is missing reads a copy of its column, in which 0 is empty.
        emptied = np.unique(nodes.slot[zero_is_missing])
        features += build.apply("empty_within", [features[place] for place in emptied], _ZERO)
        nodes.slot[zero_is_missing] = n_features + np.searchsorted(emptied, nodes.slot[zero_is_missing])
        nodes, order = in_order(nodes)
        features, nodes = with_sets(build, features, clear_of_zero(build, features, nodes))
        # For each node, its row among all the leaves. A split has the one of zeros after them.
        leaf = np.where(is_leaf, np.cumsum(is_leaf) - 1, -1)[order]
        values = np.append(self._numbers("leaf_value"), 0)
        require(len(values) == is_leaf.sum() + 1, "leaves are missing")
        if "leaf_const" in self._lines:
            values, slopes, fallback = (each[leaf] for each in self._linear_leaves(values, len(features)))
        else:
            values = values[leaf]
        first = np.arange(len(nodes.roots)) % self._width
        base = np.zeros(self._width) if self._width > 1 else None
        return add_trees(build, features, nodes, values, base=base, first=first, slopes=slopes, fallback=fallback)

    def _linear_leaves(self, plain: Floats, n_features: int) -> tuple[Floats, Floats, Floats]:
        """Each leaf's intercept, its slopes, and its fallback, which is its plain value."""
        is_linear = np.append(np.repeat(self._numbers("is_linear", np.intp) > 0, self._n_leaves), False)
        intercepts, slopes = plain.copy(), np.zeros((len(plain), n_features))
        intercepts[is_linear] = self._numbers("leaf_const")
        owners = np.repeat(np.flatnonzero(is_linear), self._numbers("num_features", np.intp))
        slopes[owners, self._numbers("leaf_features", np.intp)] = self._numbers("leaf_coeff")
        return intercepts, slopes, plain

    def _with_pandas_codes(self, build: Builder, features: Features) -> Features:
        lists, doubtful = places_of(self._categories, self._seen)
        if doubtful and not build.count_only:
            names = ", ".join(repr(self.columns[0][place]) for place in doubtful)
            raise UnsupportedModelError(
                f"LightGBM does not record which of the columns {names} had which pandas categories. Before fitting, "
                "make ordered categories numbers, and list just the others in categorical_feature."
            )
        return [
            by_name(build, feature, self._categories[lists[place]], np.nan) if place in lists else feature
            for place, feature in enumerate(features)
        ]

    def _nodes(self) -> tuple[Nodes, Bools]:
        """Each tree's splits and then its leaves; and the splits for which 0 is missing."""
        n_splits = self._n_leaves - 1
        roots = np.cumsum(n_splits + self._n_leaves) - (n_splits + self._n_leaves)
        is_leaf = np.repeat(np.tile([False, True], len(roots)), np.column_stack([n_splits, self._n_leaves]).ravel())
        tree = np.repeat(np.arange(len(roots)), n_splits)

        def spread(values: Any, at_leaves: Any) -> Any:
            everywhere = np.full(len(is_leaf), at_leaves, dtype=values.dtype)
            require(len(values) == len(tree), "splits are missing")
            everywhere[~is_leaf] = values
            return everywhere

        def children(key: str) -> Any:
            child = self._numbers(key, np.intp)
            return spread(roots[tree] + np.where(child < 0, n_splits[tree] + ~child, child), -1)

        kinds, limits = self._numbers("decision_type", np.intp), self._numbers("threshold")
        on_a_set, missing = kinds & _ON_A_SET > 0, kinds >> 2
        sets_before = np.cumsum(n_sets := self._numbers("num_cat", np.intp)) - n_sets
        set_index = np.where(on_a_set, sets_before[tree] + ints(np.where(on_a_set, limits, 0)), -1)
        limits = np.where(np.abs(limits) > _ZERO, limits, np.where(limits < 0, np.nextafter(-_ZERO, -1), _ZERO))
        limits[limits >= _INFINITY] = np.inf
        # Where nothing is missing, an empty cell is 0. In no case is it in a set.
        empty_left = np.where(missing == _NOTHING_IS_MISSING, limits > 0, kinds & _MISSING_GOES_LEFT > 0) & ~on_a_set
        moves_zero = (missing == _ZERO_IS_MISSING) & ~on_a_set & (empty_left != (limits > 0))
        slots = spread(self._numbers("split_feature", np.intp), 0)
        nodes = Nodes(roots, children("left_child"), children("right_child"), slots, spread(limits, 0))
        nodes = replace(nodes, empty_left=spread(empty_left, False), set_index=spread(set_index, -1), sets=self._sets())
        return nodes, spread(moves_zero, False)

    def _sets(self) -> list[Ints]:
        lengths = [np.diff(ints(line.split())) for line in self._lines.get("cat_boundaries", ())]
        bits = np.unpackbits(self._numbers("cat_threshold", "<u4").view(np.uint8), bitorder="little")
        return list(map(np.flatnonzero, split_at(bits, 32 * np.concatenate([ints([]), *lengths]))))
