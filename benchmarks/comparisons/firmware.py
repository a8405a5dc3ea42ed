"""Our C in whole numbers on an AVR: against emlearn's, and against what was promised of it."""

from dataclasses import dataclass
from statistics import fmean, median

from socbench.reporting.table import Table
from socbench.tracking.results import Record


@dataclass(frozen=True)
class ChipRace(Record):
    """One of our models, and a forest as emlearn writes it. The cycles are the mean of a prediction."""

    section = "chip_races"
    table: str
    model: str
    forest: str
    is_same_forest: bool
    flash: int
    cycles: float
    accuracy: float
    emlearns_flash: int
    emlearns_cycles: float
    emlearns_accuracy: float


@dataclass(frozen=True)
class Fit(Record):
    """A model of a search's frontier, compiled."""

    section = "chip_fits"
    table: str
    model: str
    estimate: int
    flash: int
    cortex_flash: int
    agreement: float  # on the test rows, which gave it no ranges
    floats_agreement: float


def race_table(results, same_forest):
    rows = [
        [
            each.table,
            *([] if same_forest else [each.model]),
            each.forest,
            f"{each.flash:,} / {each.emlearns_flash:,}",
            f"{each.flash / each.emlearns_flash:.2f}",
            f"{each.cycles:,.0f} / {each.emlearns_cycles:,.0f}",
            f"{each.cycles / each.emlearns_cycles:.2f}",
            f"{each.accuracy:.1%} / {each.emlearns_accuracy:.1%}",
        ]
        for each in results.of(ChipRace)
        if each.is_same_forest == same_forest
    ]
    headers = [
        "table",
        *([] if same_forest else ["our model"]),
        "forest",
        "bytes",
        "ratio",
        "cycles",
        "ratio",
        "accuracy",
    ]
    if same_forest:
        return Table("The same forest on an AVR, ours / emlearn's", headers, rows, "The targets are 0.5 and 2.")
    title = "Our searched model on an AVR / emlearn's smallest forest that is as accurate"
    return Table(title, headers, rows, "The targets are 0.25 and 1.")


def fits_table(results):
    fits = results.of(Fit)

    def row(title, values, worst, is_met, text):
        return [title, *(text(each(values)) for each in (fmean, median, worst)), f"{sum(map(is_met, values))}"]

    ratio, share = "{:.2f}".format, "{:.2%}".format
    estimates = [each.estimate / each.flash for each in fits]
    rows = fits and [
        row("estimate / AVR's bytes, at least 1", estimates, min, lambda each: each >= 1, ratio),
        row("estimate / AVR's bytes, at most 1.2", estimates, max, lambda each: each <= 1.2, ratio),
        row(
            "estimate / Cortex-M0's", [each.estimate / each.cortex_flash for each in fits], min, lambda x: x >= 1, ratio
        ),
        row("agreement of fixed, at least 99.5%", [each.agreement for each in fits], min, lambda x: x >= 0.995, share),
        row("agreement of float", [each.floats_agreement for each in fits], min, lambda x: x >= 0.995, share),
    ]
    title = f"{len(fits)} models of the frontiers of {len({each.table for each in fits})} tables, compiled"
    return Table(title, ["figure", "mean", "median", "worst", "met by"], rows)
