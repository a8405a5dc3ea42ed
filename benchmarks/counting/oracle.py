"""The oracle for the paper's section 3.1: a prediction in plain Python, on numbers that tally their own operations.

Nothing here imports socbench, and no formula is written down. Work that Table 1 leaves out
(a linear model's intercept, further classes, clipping) is done too, but tallied apart.
"""

import math
import operator
from collections import Counter
from contextlib import contextmanager

import numpy as np

_tally = Counter()
_ledger = ["table 1"]


def _tick():
    _tally[_ledger[-1]] += 1


@contextmanager
def beyond_table_1(applies=True):
    _ledger.append("beyond" if applies else _ledger[-1])
    yield
    _ledger.pop()


def _counted(operation, result=None):
    def method(*operands):
        _tick()
        return (result or Number)(operation(*map(float, operands)))

    return method


class Condition:
    """The outcome of a compare. Acting on it is a branch, which is one more operation."""

    def __init__(self, value):
        self.value = value

    def __bool__(self):
        _tick()
        return self.value


class Number:
    def __init__(self, value):
        self.value = float(value)

    def __float__(self):
        return self.value

    __add__ = __radd__ = _counted(operator.add)
    __mul__ = __rmul__ = _counted(operator.mul)
    __sub__ = _counted(operator.sub)
    __truediv__ = _counted(operator.truediv)
    __rtruediv__ = _counted(lambda divisor, dividend: dividend / divisor)
    __neg__ = _counted(operator.neg)
    __le__ = _counted(operator.le, Condition)


exp = _counted(lambda x: math.exp(min(x, 700)))
larger = _counted(max)


def read(table, index):
    _tick()
    return table[index]


def dot(row, weights):
    products = [x * w for x, w in zip(row, weights, strict=True)]
    return sum(products[1:], start=products[0])


def power(x, degree):
    return math.prod([x] * degree)


def tanh(x):
    return (exp(x) - exp(-x)) / (exp(x) + exp(-x))


ACTIVATIONS = {"relu": lambda x: larger(x, 0), "logistic": lambda x: 1 / (1 + exp(-x)), "tanh": tanh}


def linear(model, row):
    total = dot(row, model.coef_.tolist())
    with beyond_table_1():
        return total + float(model.intercept_)


def _leaf(tree, row):
    node = 0
    while tree.children_left[node] >= 0:
        goes_left = row[tree.feature[node]] <= float(tree.threshold[node])
        node = tree.children_left[node] if goes_left else tree.children_right[node]
    return node


def decision_tree(model, row):
    # scikit-learn's trees see their input in single precision.
    leaf = read(model.tree_.value, _leaf(model.tree_, [Number(np.float32(x.value)) for x in row]))[0]
    return model.classes_[leaf.argmax()] if hasattr(model, "classes_") else leaf[0]


def model_tree(model, row):
    tree = model.tree_
    leaf = _leaf(tree, row)
    value = dot(row, read(tree.coef, leaf).tolist()) + float(tree.intercept[leaf])
    with beyond_table_1():
        return -larger(-larger(value, tree.low[leaf]), -tree.high[leaf])


def mlp(model, row):
    *hidden, (weights, biases) = zip(model.coefs_, model.intercepts_, strict=True)
    activation = ACTIVATIONS[model.activation]
    for layer, offsets in hidden:
        row = [activation(dot(row, w) + b) for w, b in zip(layer.T.tolist(), offsets.tolist(), strict=True)]
    scores = []
    for w, b in zip(weights.T.tolist(), biases.tolist(), strict=True):
        with beyond_table_1(applies=bool(scores)):
            scores.append(float(dot(row, w) + b))
    if not hasattr(model, "classes_"):
        return scores[0]
    return model.classes_[int(scores[0] > 0) if len(scores) == 1 else np.argmax(scores)]


def _kernel(model, row, vector):
    gamma = float(model._gamma)
    if model.kernel == "rbf":
        differences = [x - v for x, v in zip(row, vector, strict=True)]
        return exp(dot(differences, differences) * -gamma)
    product = dot(row, vector)
    if model.kernel == "linear":
        return product
    shifted = product * gamma + model.coef0
    return power(shifted, model.degree) if model.kernel == "poly" else tanh(shifted)


def svm(model, row):
    kernels = [_kernel(model, row, vector) for vector in model.support_vectors_.tolist()]
    classes = getattr(model, "classes_", [])
    if len(classes) > 2:
        return classes[_vote(model, kernels)]
    terms = (k * weight for k, weight in zip(kernels, model.dual_coef_[0].tolist(), strict=True))
    score = float(sum(terms, start=float(model.intercept_[0])))
    return classes[int(score >= 0)] if len(classes) else score


def _vote(model, kernels):
    """One against one. A vector enters a contest with each other class; Table 1 pays for its first."""
    n = len(model.classes_)
    contests = [(i, j) for i in range(n) for j in range(i + 1, n)]
    scores = dict(zip(contests, model.intercept_.tolist(), strict=True))
    owners = np.repeat(range(n), model.n_support_).tolist()
    for kernel, owner, weights in zip(kernels, owners, model.dual_coef_.T.tolist(), strict=True):
        rivals = [other for other in range(n) if other != owner]
        for rival, weight in zip(rivals, weights, strict=True):
            with beyond_table_1(applies=rival != rivals[0]):
                scores[min(owner, rival), max(owner, rival)] += kernel * weight
    wins = Counter(i if float(score) > 0 else j for (i, j), score in scores.items())
    return max(range(n), key=wins.__getitem__)


def _predictor(model):
    if hasattr(model, "tree_"):
        return model_tree if hasattr(model.tree_, "coef") else decision_tree
    if hasattr(model, "support_vectors_"):
        return svm
    return mlp if hasattr(model, "coefs_") else linear


def count_and_check(model, X):
    """The most operations that a row of X takes. Each answer must equal the model's own."""
    # Only a tree's work depends on the row. Its training rows reach every leaf.
    X = X if hasattr(model, "tree_") else X[:: max(len(X) // 3, 1)]
    counts = []
    for row, expected in zip(X.tolist(), model.predict(X), strict=True):
        _tally.clear()
        answer = _predictor(model)(model, [Number(x) for x in row])
        if hasattr(model, "classes_"):
            assert answer == expected
        else:
            assert math.isclose(float(answer), expected, rel_tol=1e-7, abs_tol=1e-7)
        counts.append(_tally["table 1"])
    return max(counts)
