"""The paper's section 3.1: the formulas of Table 1, against hand counts and against a counted prediction."""

import numpy as np
import pytest
from counting.oracle import count_and_check
from expectations import expected
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import is_classifier
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.svm import SVC, SVR, NuSVC, NuSVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from socbench import LinearModelTreeRegressor, paper_soc
from socbench.paper import table1

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

HAND_COUNTS = expected("hand_counts")
KERNELS = ["linear", "poly", "sigmoid", "rbf"]
ACTIVATIONS = ["relu", "logistic", "tanh"]
numbers = st.integers(1, 500)
layers = st.lists(st.integers(1, 6), min_size=1, max_size=3)


@pytest.mark.parametrize("name", HAND_COUNTS)
def test_hand_count(name):
    case = HAND_COUNTS[name]
    formula = getattr(table1, f"{name.split('-')[0]}_soc")
    assert sum(eval(step.replace("×", "*")) for step in case["steps"].values()) == case["total"]
    assert formula(**case["shape"]) == case["total"]


def either(*kinds, **options):
    return st.one_of(st.builds(kind, **options) for kind in kinds)


def svms(kernel):
    shape = {"kernel": st.just(kernel), "degree": st.integers(1, 4), "coef0": st.sampled_from([0.0, 0.5])}
    return either(SVC, SVR, **shape) | either(NuSVC, NuSVR, nu=st.sampled_from([0.4, 0.7]), **shape)


def mlps(activation):
    fixed = {"activation": st.just(activation), "max_iter": st.just(3), "random_state": st.just(0)}
    return either(MLPClassifier, MLPRegressor, hidden_layer_sizes=layers, **fixed)


MODELS = {
    "linear": either(LinearRegression, Ridge),
    "dt": either(DecisionTreeClassifier, DecisionTreeRegressor, max_depth=st.integers(1, 12), random_state=st.just(0)),
    "lmt": st.builds(
        LinearModelTreeRegressor,
        max_depth=st.integers(0, 5),
        min_samples_leaf=st.integers(2, 8),
        prune=st.booleans(),
        clip=st.booleans(),
        smoothing=st.sampled_from([0, 15]),
    ),
    **{f"svm-{kernel}": svms(kernel) for kernel in KERNELS},
    **{f"mlp-{activation}": mlps(activation) for activation in ACTIVATIONS},
}


@pytest.mark.parametrize("kind", MODELS)
@given(data=st.data(), columns=st.integers(1, 7), classes=st.integers(2, 4), seed=st.integers(0, 999))
def test_formula_equals_counted_prediction(kind, data, columns, classes, seed):
    model = data.draw(MODELS[kind])
    random = np.random.default_rng(seed)
    X = random.normal(size=(36, columns))
    y = np.sin(2 * X[:, 0]) + X[:, -1] + random.normal(scale=0.3, size=36)
    model.fit(X, y.argsort().argsort() * classes // 36 if is_classifier(model) else y)
    assert paper_soc(model) == count_and_check(model, X)


@given(depth=st.integers(0, 60), columns=numbers)
def test_count_rises_with_depth(depth, columns):
    assert table1.tree_soc(depth + 1) > table1.tree_soc(depth)
    assert table1.model_tree_soc(depth + 1, columns) > table1.model_tree_soc(depth, columns)


@given(columns=numbers, n=numbers, kernel=st.sampled_from(KERNELS), activation=st.sampled_from(ACTIVATIONS))
def test_count_rises_with_columns(columns, n, kernel, activation):
    """`n` is the depth, the support vectors or the neurons."""
    assert table1.linear_soc(columns + 1) > table1.linear_soc(columns)
    assert table1.model_tree_soc(n, columns + 1) > table1.model_tree_soc(n, columns)
    assert table1.svm_soc(n, columns + 1, kernel) > table1.svm_soc(n, columns, kernel)
    assert table1.mlp_soc(columns + 1, [n], activation) > table1.mlp_soc(columns, [n], activation)


@given(vectors=numbers, columns=numbers, kernel=st.sampled_from(KERNELS))
def test_count_rises_with_support_vectors(vectors, columns, kernel):
    assert table1.svm_soc(vectors + 1, columns, kernel) > table1.svm_soc(vectors, columns, kernel)


@given(hidden=layers, columns=numbers, activation=st.sampled_from(ACTIVATIONS))
def test_count_rises_with_each_layers_width(hidden, columns, activation):
    for layer in range(len(hidden)):
        wider = [width + 1 if index == layer else width for index, width in enumerate(hidden)]
        assert table1.mlp_soc(columns, wider, activation) > table1.mlp_soc(columns, hidden, activation)
