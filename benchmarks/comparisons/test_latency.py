"""Section 6: the count against the time of one prediction in compiled C."""

import ctypes
import timeit

import numpy as np
import pytest
from counting.export_oracle import c_rows, compile_c, pointer
from expectations import on

from socbench import paper_soc, size, soc, to_c
from socbench.data.datasets import DATASETS
from socbench.paper.study import PAIRS

# Through a volatile pointer, or the compiler would merge the calls with the loop.
LOOP = """
void predict_all(const double *rows, int n, int width, int passes, double *out) {
    RESULT (*volatile call)(const double *) = predict;
    for (int pass = 0; pass < passes; pass++)
        for (int i = 0; i < n; i++) out[i] = call(rows + i * width);
}
"""


@pytest.mark.parametrize(("name", "family"), [on(name, name, family, id=f"{name}-{family}") for name, family in PAIRS])
def test_time_in_c(name, family, trained, soc_record):
    pair, X = trained(name, family), DATASETS[name].load()[0].dropna()[:400]
    model = pair.data.whole.from_raw_columns(pair.model)
    classes = getattr(model, "classes_", None)
    # Unused and static, the probabilities are not compiled, which halves the wait for a forest.
    source = to_c(model).replace("int predict_proba(", "static inline int predict_proba(")
    # A forest's trees would be merged into one function that takes a quarter of a minute to compile.
    options = ["-O1", *["-fno-inline"] * (family == "rf")]
    library = compile_c(source + LOOP.replace("RESULT", "double" if classes is None else "int"), *options)
    rows, out = c_rows(source, X.to_numpy().tolist()), np.zeros(len(X))
    passes = max(10_000_000 // (len(X) * (soc(model) + 20)), 1)
    arguments = (pointer(rows), *map(ctypes.c_int, (*rows.shape, passes)), pointer(out))
    seconds = min(timeit.repeat(lambda: library.predict_all(*arguments), number=1, repeat=5))

    expected = model.predict(X if classes is None else X.to_numpy(float))
    np.testing.assert_allclose(out if classes is None else classes[out.astype(int)], expected, rtol=1e-7, atol=1e-9)
    counts = {"paper_soc": None if family in ("rf", "constant") else paper_soc(model), "soc": soc(model)}
    time = {"size": size(model), "nanoseconds": 1e9 * seconds / passes / len(X)}
    soc_record("latency", [{"dataset": name, "family": family, **counts, **time}])
