"""results.json: every row that a run's tests recorded, the cases that failed, and the environment."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from socbench.files import read_versioned
from socbench.tracking.environment import describe_environment

# pandas is loaded on first use: the plugin imports this module in every project.
if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 2
Row = dict[str, Any]


def plain_rows(rows: "pd.DataFrame | Iterable[Mapping[str, Any]]") -> list[Row]:
    """Rows of JSON's own types, which is what xdist can carry. NaN becomes None."""
    import pandas as pd

    table = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(list(rows), dtype=object)
    return list(json.loads(table.to_json(orient="records", double_precision=15, default_handler=repr)))


@dataclass
class Results:
    records: dict[str, list[Row]]
    environment: dict[str, Any] = field(default_factory=describe_environment)
    # The date tells runs apart, and one that crashes can end within a second of the last.
    date: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="milliseconds"))
    commit: str = ""
    files: list[str] = field(default_factory=list)  # the tables and figures written beside it
    failures: dict[str, str] = field(default_factory=dict)  # the cause, by case

    def __post_init__(self) -> None:
        if not all(isinstance(row, dict) for rows in self.records.values() for row in rows):
            raise TypeError("a record is no object")

    def rows(self, section: str, **wanted: Any) -> list[Row]:
        """The rows of a section that have the wanted values."""
        return [row for row in self.records.get(section, []) if wanted.items() <= row.items()]

    def row(self, section: str, **wanted: Any) -> Row:
        """The first such row, or an empty one."""
        return next(iter(self.rows(section, **wanted)), {})

    def candidates(self, **wanted: Any) -> "pd.DataFrame":
        """Part of the results table; empty if that part did not run."""
        import pandas as pd

        rows = self.rows("candidates", **wanted)
        return pd.DataFrame(rows, columns=None if rows else ["id", "family", "status", "score", "count"])

    def to_json(self) -> str:
        document = {"format_version": FORMAT_VERSION, **asdict(self)}
        return json.dumps(document, indent=1, allow_nan=False) + "\n"

    @classmethod
    def read(cls, path: Path) -> "Results":
        return read_versioned(path, "a results file", FORMAT_VERSION, cls._stored)

    @classmethod
    def _stored(cls, document: Row) -> "Results":
        document.setdefault("failures", {})  # version 1 recorded none
        # By name, so that no default stands in for what the file lacks.
        return cls(**{each.name: document[each.name] for each in fields(cls)})
