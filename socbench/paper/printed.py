"""The paper's printed values, read from expected/paper.toml."""

from dataclasses import dataclass
from typing import Any

from socbench.paper.table1 import tree_soc


@dataclass(frozen=True)
class Printed:
    """One value of Table 7 or 8, or one point of Table 9 or 10. The score has scikit-learn's sign."""

    table: int
    dataset: str
    family: str
    score: float
    count: int | None = None
    depth: int | None = None  # of a decision tree in Table 10

    @property
    def id(self) -> str:
        return "-".join(str(part) for part in (self.dataset, self.family, self.count) if part)

    @property
    def table1_count(self) -> int | None:
        """Table 10 prices a decision tree with the model tree's formula."""
        return self.count if self.depth is None else tree_soc(self.depth)


def printed_values(paper: dict[str, Any]) -> list[Printed]:
    def cells(table: str) -> list[tuple[str, str, Any]]:
        return [(name, family, cell) for name, row in paper[table].items() for family, cell in row.items()]

    def depth(name: str, family: str, count: int) -> int | None:
        return (count - 1) // 2 - paper["table10_columns"][name] if family == "dt" else None

    return [
        *(Printed(7, name, family, -error) for name, family, error in cells("table7")),
        *(Printed(8, name, family, percent / 100) for name, family, percent in cells("table8")),
        *(
            Printed(9, name, family, -error, count)
            for name, family, points in cells("table9_points")
            for error, count in points
        ),
        *(
            Printed(10, name, family, percent / 100, count, depth(name, family, count))
            for name, family, points in cells("table10")
            for percent, count in points
        ),
    ]
