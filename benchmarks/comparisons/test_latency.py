"""Section 5: the count against the time of one prediction in compiled C."""

import ctypes
import timeit

import numpy as np
import pandas as pd
import pytest
from comparisons.latency import Latency
from counting.export_oracle import c_rows, compile_c, pointer

from socbench import paper_soc, size, soc, to_c

# A larger forest would take twice as long to compile as all the other models together.
MOST_NUMBERS = 50_000
# Through a volatile pointer, or the compiler would merge the calls with the loop.
LOOP = """
void predict_all(const double *rows, int n, int width, int passes, double *out) {
    RESULT (*volatile call)(const double *) = predict;
    for (int pass = 0; pass < passes; pass++)
        for (int i = 0; i < n; i++) out[i] = call(rows + i * width);
}
"""


@pytest.fixture
def is_timed(request):
    """Where pytest-benchmark times nothing, the export is only checked, and so need not be optimised."""
    return not (request.config.getoption("--benchmark-disable") or hasattr(request.config, "workerinput"))


@pytest.mark.every_pair
def test_time_in_c(name, family, study, trained, lineup, is_timed, soc_record):
    pair, X = trained(name, family), study(name).X.dropna()[:400]
    if not pair.is_counted:
        pytest.skip(f"{family} has no reader, and so no export")
    model = pair.data.whole.from_raw_columns(pair.model)
    if size(model) > MOST_NUMBERS:
        pytest.skip(f"{size(model):,} numbers take too long to compile")
    classes = getattr(model, "classes_", None)
    # Unused and static, the probabilities are not compiled, which halves the wait for a forest.
    source = to_c(model).replace("int predict_proba(", "static inline int predict_proba(")
    # A forest's trees would be merged into one function that takes a quarter of a minute to compile.
    optimised = ["-O1", "-fno-inline"] if family == "rf" else ["-O1"]
    program = source + LOOP.replace("RESULT", "double" if classes is None else "int")
    library = compile_c(program, *(optimised if is_timed else []))
    rows, out = c_rows(source, X.to_numpy().tolist()), np.zeros(len(X))

    def predict_all(passes):
        library.predict_all(pointer(rows), *map(ctypes.c_int, (*rows.shape, passes)), pointer(out))

    predict_all(1)
    expected = model.predict(X.to_numpy(float) if pair.data.whole.preparation is None else X)
    if classes is None:
        np.testing.assert_allclose(out, np.ravel(expected), rtol=1e-7, atol=1e-9)
    else:
        np.testing.assert_array_equal(classes[out.astype(int)], expected)

    if is_timed:
        count, by_table1 = soc(model), paper_soc(model) if pd.notna(pair.best["paper_soc"]) else None
        passes = max(10_000_000 // (len(X) * (count + 20)), 1)
        nanoseconds = 1e9 * min(timeit.repeat(lambda: predict_all(passes), number=1, repeat=5)) / passes / len(X)
        soc_record(Latency(lineup.datasets[name].title, family, by_table1, count, size(model), nanoseconds))
