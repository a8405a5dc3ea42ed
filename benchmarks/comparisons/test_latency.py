"""Section 5: the count against the time of one prediction in compiled C."""

import ctypes
import timeit

import numpy as np
import pandas as pd
import pytest
from comparisons.latency import Latency
from counting.export_oracle import c_rows, compile_c, pointer

from socbench import paper_soc, size, soc, to_c

# Through a volatile pointer, or the compiler would merge the calls with the loop.
LOOP = """
void predict_all(const double *rows, int n, int width, int passes, double *out) {
    RESULT (*volatile call)(const double *) = predict;
    for (int pass = 0; pass < passes; pass++)
        for (int i = 0; i < n; i++) out[i] = call(rows + i * width);
}
"""


@pytest.mark.every_pair
def test_time_in_c(name, family, study, trained, lineup, soc_record):
    pair, X = trained(name, family), study(name).X.dropna()[:400]
    if not pair.is_counted:
        pytest.skip(f"{family} has no reader, and so no export")
    model = pair.data.whole.from_raw_columns(pair.model)
    classes = getattr(model, "classes_", None)
    # Unused and static, the probabilities are not compiled, which halves the wait for a forest.
    source = to_c(model).replace("int predict_proba(", "static inline int predict_proba(")
    # A forest's trees would be merged into one function that takes a quarter of a minute to compile.
    options = ["-O1", "-fno-inline"] if family == "rf" else ["-O1"]
    library = compile_c(source + LOOP.replace("RESULT", "double" if classes is None else "int"), *options)
    rows, out = c_rows(source, X.to_numpy().tolist()), np.zeros(len(X))
    passes = max(10_000_000 // (len(X) * (soc(model) + 20)), 1)
    arguments = (pointer(rows), *map(ctypes.c_int, (*rows.shape, passes)), pointer(out))
    seconds = min(timeit.repeat(lambda: library.predict_all(*arguments), number=1, repeat=5))

    expected = model.predict(X.to_numpy(float) if pair.data.whole.preparation is None else X)
    if classes is None:
        np.testing.assert_allclose(out, np.ravel(expected), rtol=1e-7, atol=1e-9)
    else:
        np.testing.assert_array_equal(classes[out.astype(int)], expected)
    by_table1 = paper_soc(model) if pd.notna(pair.best["paper_soc"]) else None
    nanoseconds = 1e9 * seconds / passes / len(X)
    soc_record(Latency(lineup.datasets[name].title, family, by_table1, soc(model), size(model), nanoseconds))
