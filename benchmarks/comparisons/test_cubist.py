"""With `-m peers`: our model tree against Cubist, with as many rules as it has leaves."""

import pytest
from comparisons.cubist_race import CubistRace
from comparisons.practice_tables import load
from comparisons.timing import timed
from sklearn.datasets import make_friedman1
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import train_test_split

from socbench import LinearModelTreeRegressor
from socbench.paper.preprocessing import ordinal_encoding

# Cubist names an array's columns itself, and then misses those names.
pytestmark = [pytest.mark.peers, pytest.mark.filterwarnings("ignore:X does not have valid feature names")]

LEAVES, DEPTH = 16, 5
SMALL, WIDE, LONG = ["yacht", "concrete", "insurance", "airfoil"], ["meats", "deliveries"], ["protein", "diamonds"]
# Rows and columns, of which five matter. No real table here is both long and wide.
FRIEDMAN = {"friedman_10": (25_000, 10), "friedman_70": (25_000, 70), "friedman_300": (2500, 300)}
# The target is reported. This much more error than Cubist's is a fault.
MOST_ERROR = 1.2


def numbers_of(name):
    if name in FRIEDMAN:
        return make_friedman1(*FRIEDMAN[name], noise=1, random_state=0)
    X, y = load(name)
    return ordinal_encoding().fit_transform(X), y.to_numpy(float)


@pytest.mark.parametrize("name", [*SMALL, *WIDE, *LONG, *FRIEDMAN])
def test_model_tree(name, soc_record):
    cubist = pytest.importorskip("cubist")
    X, X_test, y, y_test = train_test_split(*numbers_of(name), test_size=0.2, random_state=0)
    # Cubist aims at the absolute error too.
    ours = LinearModelTreeRegressor(DEPTH, clip=True, max_leaf_nodes=LEAVES, loss="absolute_error")
    theirs = cubist.Cubist(n_rules=LEAVES, random_state=0)
    # The first fit may have to compile.
    ours.fit(X, y)
    seconds = [timed(lambda model=model: model.fit(X, y))[1] for model in (ours, theirs)]
    errors = [mean_absolute_error(y_test, model.predict(X_test)) for model in (ours, theirs)]
    soc_record(CubistRace(name, *X.shape, *seconds, *errors))
    assert errors[0] < MOST_ERROR * errors[1]
