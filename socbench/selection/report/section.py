"""A part of the page, which the template lays out in the order of these fields."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from socbench.reporting.table import Table
from socbench.selection.report.charts import Bars, Chart


@dataclass(frozen=True)
class Section:
    text: str = ""
    figures: dict[str, str] = field(default_factory=dict)  # the headline numbers, by name
    charts: Sequence[Chart | Bars] = ()
    tables: Sequence[Table] = ()
