"""What the `soc_benchmark` fixture does."""

from functools import partial
from typing import Any

import pytest

from socbench.plugin.answering import answers_of
from socbench.plugin.gate import Gate, Probes
from socbench.plugin.validation import Validation
from socbench.tracking.cases import Case


class ModelBenchmark:
    def __init__(self, gate: Gate, benchmark: Any) -> None:
        self.gate, self.benchmark = gate, benchmark

    def __call__(
        self,
        model: Any,
        X: Any,
        y: Any,
        scoring: Any = None,
        cv: Any = None,
        max_soc: int | None = None,
        *,
        max_size: int | None = None,
        max_changed: float | str | None = None,
        groups: Any = None,
        name: str = "",
        score_tolerance: float | str | None = None,
        soc_tolerance: float | str | None = None,
        size_tolerance: float | str | None = None,
    ) -> Case:
        """The result has `score`, `soc` and `size`. A `FrozenEstimator` or a loaded model is scored as it is."""
        __tracebackhide__ = True
        validation = Validation(model, X, y, scoring, cv, groups)
        if validation.failure:
            pytest.fail(validation.failure, pytrace=False)
        figures = validation.figures
        # pytest-benchmark can time one thing in a test.
        if validation.first_fit and not self.gate.keys:
            fitted, rows = validation.first_fit
            self.benchmark.extra_info.update({each: figures[each] for each in ("score", "soc", "size")})
            self.benchmark.pedantic(fitted.predict, (rows,), rounds=5)
        for word, figure, most in (("count", "soc", max_soc), ("size", "size", max_size)):
            if most is not None and figures[figure] > most:
                pytest.fail(f"The {word} is {figures[figure]}, over max_{figure}={most}.", pytrace=False)
        return self.gate(
            name=name,
            score_tolerance=score_tolerance,
            soc_tolerance=soc_tolerance,
            size_tolerance=size_tolerance,
            max_changed=max_changed,
            probes=Probes(validation.noise, validation.constant, partial(answers_of, validation)),
            **figures,
        )
