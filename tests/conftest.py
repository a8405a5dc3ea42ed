import numpy as np
import pytest

from socbench import load, save, to_python


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    """No test reads or writes the user's own cache of data sets."""
    monkeypatch.setenv("SOCBENCH_DATA", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def assert_faithful(tmp_path):
    """Check that a model's saved file and its Python export predict as it does."""

    def check(model, X):
        save(model, tmp_path / "faithful.json")
        loaded, module = load(tmp_path / "faithful.json"), {}
        exec(to_python(model), module)
        rows = np.asarray(X, dtype=object).tolist()
        for method in ["predict", *["predict_proba"] * hasattr(loaded, "predict_proba")]:
            expected = np.asarray(getattr(model, method)(X))
            for answers in (getattr(loaded, method)(X), [module[method](row) for row in rows]):
                if expected.dtype.kind == "f":
                    np.testing.assert_allclose(answers, expected, rtol=1e-7, atol=1e-7)
                else:
                    assert list(answers) == expected.tolist()

    return check
