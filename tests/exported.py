"""Hold a model's saved file, its worksheets and both exports to the model itself, and to its count."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from counting.export_oracle import CountedModule, run_c

from socbench import explain, load, save, size, soc, to_c, to_python

# The exports are run a row at a time, with every operation tallied.
_MOST_ROWS = 60


def reloaded(model):
    with TemporaryDirectory() as folder:
        save(model, Path(folder, "model.json"))
        return load(Path(folder, "model.json"))


def assert_alike(answers, expected, tolerance=1e-8):
    if np.asarray(expected).dtype.kind == "f":
        np.testing.assert_allclose(answers, expected, rtol=tolerance, atol=tolerance)
    else:
        assert list(answers) == list(expected)


def assert_exported(model, X, tolerance=1e-8, has_probabilities=True):
    """Gives the loaded model."""
    loaded, expected = reloaded(model), model.predict(X)
    shares = model.predict_proba(X) if has_probabilities and hasattr(model, "predict_proba") else None
    assert hasattr(loaded, "predict_proba") == (shares is not None)
    assert (soc(loaded), size(loaded)) == (soc(model), size(model))
    assert soc(model, fold=False) > 0
    assert_alike(loaded.predict(X), expected, tolerance)

    table = pd.DataFrame(X.toarray() if hasattr(X, "toarray") else X)
    some = np.unique(np.linspace(0, len(table) - 1, _MOST_ROWS).astype(int))
    rows, module = table.iloc[some].astype(object).to_numpy().tolist(), CountedModule(to_python(loaded))
    answers, counts = zip(*map(module.predict, rows), strict=True)
    in_c, shares_in_c = run_c(to_c(loaded), rows, loaded.classes_ if loaded.decision.classes else None)
    assert max(counts) <= soc(model) == sum(explain(loaded).operations.values())
    assert sum(entry.operations for entry in explain(loaded, rows[0]).entries) <= soc(model)
    for own in (answers, in_c):
        assert_alike(own, expected[some], tolerance)
    if shares is not None:
        assert_alike(loaded.predict_proba(X), shares, tolerance)
        for own in (list(map(module.names["predict_proba"], rows)), shares_in_c):
            assert_alike(own, shares[some], tolerance)
    return loaded
