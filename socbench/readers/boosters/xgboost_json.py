"""XGBoost's JSON of a model. The rules of a split are those of its src/predictor/predict_fn.h."""

import json
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any

import numpy as np

from socbench.calculation.arrays import Floats, floats, ints, split_at
from socbench.calculation.checks import require
from socbench.calculation.nodes import Nodes
from socbench.calculation.schema import Label
from socbench.errors import UnsupportedModelError
from socbench.readers.boosters.names import named_columns
from socbench.readers.boosters.splits import by_name, clear_of_zero, in_order, with_sets
from socbench.readers.building.answers import by_highest
from socbench.readers.building.assembly import Outcome
from socbench.readers.building.builder import Builder, Features
from socbench.readers.building.features import Number
from socbench.readers.building.tree_builder import add_trees, join_trees

_OF_MANY_CLASSES = ("multi:softprob", "multi:softmax")
_LINKS = {
    **dict.fromkeys(["reg:squarederror", "reg:squaredlogerror", "reg:pseudohubererror", "reg:absoluteerror"], None),
    **dict.fromkeys(["reg:quantileerror", "binary:logitraw", "rank:pairwise", "rank:ndcg", "rank:map"], None),
    **dict.fromkeys(["count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"], "exp"),
    **dict.fromkeys(["reg:logistic", "binary:logistic"], "sigmoid"),
}
# XGBoost keeps a base probability this far from 0 and 1.
_LEAST_SHARE = 1e-6
_OF_CLASSES = ("binary:logistic", "binary:hinge", *_OF_MANY_CLASSES)


def _single(values: Any) -> Floats:
    """The file has just enough digits to tell numbers of single precision apart."""
    return floats(np.asarray(values, dtype=np.float32))


class XGBoostJSON:
    """`estimator` is what a scikit-learn estimator adds: its `_estimator_type`, and the number that is `missing`.

    The file of an estimator holds as much of that as XGBoost saves. Only an estimator predicts with its best round.
    """

    def __init__(self, content: str | bytes | bytearray, estimator: dict[str, Any] | None = None) -> None:
        learner = json.loads(content)["learner"]
        self._learner = learner
        estimator = estimator or json.loads(learner["attributes"].get("scikit_learn", "{}"))
        self._kind, missing = estimator.get("_estimator_type"), estimator.get("missing")
        self._missing = np.nan if missing is None else float(missing)
        self._objective, shape = learner["objective"]["name"], learner["learner_model_param"]
        self._width = max(int(shape["num_class"]), int(shape.get("num_target", 1)))
        self._booster = learner["gradient_booster"]
        self._model = self._booster.get("gbtree", self._booster)["model"]
        self.columns = named_columns(learner.get("feature_names"), int(shape["num_feature"]))

    def outcome(self, build: Builder, features: Features) -> Outcome:
        objective = self._objective
        has_classes = self._kind == "classifier" if self._kind else objective in _OF_CLASSES
        if objective not in ((*_OF_CLASSES, "reg:logistic") if has_classes else _LINKS):
            kind = "classifier" if has_classes else "regressor"
            raise UnsupportedModelError(f"An XGBoost {kind} with the objective {objective!r} cannot be counted.")
        if has_classes and self._width > 1 and objective not in _OF_MANY_CLASSES:
            raise UnsupportedModelError("An XGBoost classifier with several labels for each row cannot be counted.")
        features = self._with_pandas_codes(build, features)
        build.empty_if_absent.update(each.slot for each in features if isinstance(each, Number) and each.fill is None)
        scores = (self._line if self._booster["name"] == "gblinear" else self._sums)(build, features)
        if objective in _OF_MANY_CLASSES:
            return by_highest(build, scores, np.arange(self._width), "softmax")
        if has_classes:
            return Outcome(scores, [0, 1], None if objective == "binary:hinge" else "sigmoid")
        link = _LINKS[objective]
        return Outcome(build.apply(link, scores) if link else scores)

    @property
    def _base(self) -> Floats:
        """It is stored as an answer, so the link is undone."""
        stored = json.loads(self._learner["learner_model_param"]["base_score"])
        base, link = np.broadcast_to(_single(stored), self._width), _LINKS.get(self._objective)
        if link == "sigmoid":
            base = _single(base.clip(_LEAST_SHARE, 1 - _LEAST_SHARE))
            return floats(np.log(base / (1 - base)))
        return floats(np.log(base) if link else base.copy())

    def _with_pandas_codes(self, build: Builder, features: Features) -> Features:
        features = list(features)
        for place, stored in enumerate(self._model.get("cats", {}).get("enc", ())):
            if categories := _category_names(stored):
                features[place] = by_name(build, features[place], categories, None)
        return features

    def _missing_numbers(self, build: Builder) -> list[float]:
        """What a sparse matrix does not store is missing too."""
        numbers = set() if np.isnan(self._missing) else {self._missing, float(np.float32(self._missing))}
        return sorted(numbers | {0.0} if build.is_sparse else numbers)

    def _emptied(self, build: Builder, features: Features) -> Features:
        for value in self._missing_numbers(build):
            features = build.apply("empty_at", features, value)
        return features

    def _line(self, build: Builder, features: Features) -> Features:
        *slopes, bias = _single(self._model["weights"]).reshape(-1, self._width)
        filled = build.fill(self._emptied(build, features), [0.0] * len(features))
        # Its linear booster starts every score from the first one's base.
        return build.linear(filled, np.transpose(slopes), bias + self._base[0])

    def _sums(self, build: Builder, features: Features) -> Features:
        trees = self._model["trees"][: self._n_trees]
        if not trees:
            raise UnsupportedModelError("The XGBoost model has no trees.")
        if int(trees[0]["tree_param"]["size_leaf_vector"]) > 1:
            raise UnsupportedModelError("XGBoost with multi_strategy='multi_output_tree' cannot be counted.")
        nodes, conditions = _nodes(trees)
        weights = _single(self._booster.get("weight_drop", np.ones(len(trees))))[: len(trees)]
        values = conditions * np.repeat(weights, nodes.nodes_per_tree) * nodes.is_leaf
        nodes, order = in_order(nodes)
        require(0 <= nodes.slot.min() <= nodes.slot.max() < len(features), "a split reads no column")
        on_sets = set(nodes.slot[nodes.set_splits].tolist())
        # A raw column of codes is looked up as it is, so that one's missing number goes into the lookup.
        codes = {place for place in on_sets if build.is_raw(features[place])}
        others = [place for place in nodes.tested.tolist() if place not in codes]
        for place, feature in zip(others, self._emptied(build, [features[place] for place in others]), strict=True):
            features[place] = feature
        nodes = clear_of_zero(build, features, nodes)
        features, nodes = with_sets(build, features, nodes, np.nan, self._missing_numbers(build))
        first = self._model["tree_info"][: len(trees)]
        return add_trees(build, features, nodes, values[order], base=self._base, first=first, single_precision=True)

    @property
    def _n_trees(self) -> int | None:
        """Of the rounds that an estimator predicts with, if it stopped early."""
        if not self._kind or (best := self._learner["attributes"].get("best_iteration")) is None:
            return None
        return (int(best) + 1) * self._width * int(self._model["gbtree_model_param"]["num_parallel_tree"])


def _nodes(trees: list[dict[str, Any]]) -> tuple[Nodes, Floats]:
    """And each node's condition, which for a leaf is its value."""
    keys = ("left_children", "right_children", "split_indices", "split_conditions", "default_left")
    nodes = join_trees(*([tree[key] for tree in trees] for key in keys))
    assert nodes.empty_left is not None
    conditions = nodes.threshold.astype(np.float32)
    pairs = zip(trees, nodes.roots.tolist(), strict=True)
    on_sets = ints([root + node for tree, root in pairs for node in tree["categories_nodes"]])
    members, lengths = (list(chain(*(tree[key] for tree in trees))) for key in ("categories", "categories_sizes"))
    set_index, left, right = np.full(len(nodes), -1), nodes.left.copy(), nodes.right.copy()
    set_index[on_sets], conditions[on_sets] = np.arange(len(on_sets)), 0
    # A number goes left if it is below the condition, but a category goes right if it is in the set.
    left[on_sets], right[on_sets] = right[on_sets], left[on_sets]
    limits, empty_left = floats(np.nextafter(conditions, np.float32(-np.inf))), nodes.empty_left != (set_index >= 0)
    nodes = replace(nodes, left=left, right=right, threshold=limits, empty_left=empty_left)
    return replace(nodes, set_index=set_index, sets=split_at(ints(members), lengths)), floats(conditions)


def _category_names(stored: dict[str, Any]) -> list[Label]:
    """None are given of texts that are not ASCII, whose ends XGBoost loses. Such a column is known by its codes."""
    if "offsets" not in stored:
        return list(stored["values"])
    if not all(0 <= each < 128 for each in stored["values"]):
        return []
    return [bytes(stored["values"][start:end]).decode() for start, end in pairwise(stored["offsets"])]
