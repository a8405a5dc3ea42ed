"""Our choices on the real MNIST, beside the paper's points."""

from dataclasses import dataclass

from socbench.paper.study import METRICS
from socbench.reporting.table import Table, count_text
from socbench.tracking.results import Record


@dataclass(frozen=True)
class MnistPoint(Record):
    section = "mnist"
    source: str
    model: str
    count: int
    score: float
    test: float | None = None


def mnist_table(results):
    unit = METRICS["classification"].unit
    rows = [
        [each.source, each.model, count_text(each.count), unit.text(each.score), unit.text(each.test)]
        for each in results.of(MnistPoint)
    ]
    note = "The paper's figures fit scikit-learn's 64-pixel digits, an easier table with a twelfth of the columns."
    return Table("The real MNIST: accuracy (%)", ["source", "model", "count", "folds", "test rows"], rows, note)
