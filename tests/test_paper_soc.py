import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier

from socbench import UnsupportedModelError, paper_soc

X, y = load_iris(return_X_y=True)


def test_pipeline_is_counted_by_its_last_step():
    assert paper_soc(make_pipeline(SelectKBest(k=2), LogisticRegression()).fit(X, y)) == 3


def test_search_is_counted_by_its_winner():
    assert paper_soc(GridSearchCV(DecisionTreeClassifier(), {"max_depth": [1, 2]}).fit(X, y)) == 5


def test_svr_without_support_vectors_costs_nothing():
    assert paper_soc(SVR(epsilon=100).fit(X, y)) == 0


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("model", "rows", "named"),
    [
        (SVC(kernel="precomputed"), X @ X.T, "precomputed"),
        (SVC(kernel=np.inner), X, "inner"),
        (MLPClassifier(activation="identity", max_iter=1), X, "identity"),
        (RandomForestClassifier(2), X, "RandomForestClassifier"),
    ],
)
def test_what_table_1_lacks_is_refused_by_name(model, rows, named):
    with pytest.raises(UnsupportedModelError, match=named):
        paper_soc(model.fit(rows, y))


@pytest.mark.parametrize("model", [SVC(), make_pipeline(SVC()), GridSearchCV(SVC(), {})])
def test_unfitted_model(model):
    with pytest.raises(NotFittedError):
        paper_soc(model)
