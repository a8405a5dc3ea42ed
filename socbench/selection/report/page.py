"""Gather the report's parts for its template."""

from typing import Any

from socbench.calculation.effects import effects_of
from socbench.calculation.terms import NotAdditiveError
from socbench.exports.reasons import worksheet_with_reasons
from socbench.exports.rules import rules_of
from socbench.exports.scorecard import scorecard_table
from socbench.reporting.axes import embedded
from socbench.reporting.pages import render
from socbench.selection import summary
from socbench.selection.bargain import bargain
from socbench.selection.report.amount_evidence import amount_evidence
from socbench.selection.report.class_evidence import class_evidence
from socbench.selection.report.columns import columns_table, merges_table
from socbench.selection.report.effect_charts import additive_effects, average_effects
from socbench.selection.report.frontier import frontier_figure, frontier_with_drops
from socbench.selection.report.held_out import HeldOut
from socbench.selection.report.section import Section
from socbench.selection.report.tree import Drawing
from socbench.selection.table_search import Selection

# Longer rules would bury the evidence, and so come after it. So do a scorecard's, which repeat its table.
_SHORT_RULES = 50


def report_page(selection: Selection, provenance: dict[str, str]) -> str:
    calculation, held, example = selection.calculation, HeldOut.of(selection), selection.holdout.index[0]
    rules = rules_of(calculation)
    return render(
        "selection/report/page.html",
        title=f"A cheap model of {selection.table.y.name}",
        cautions=summary.cautions(selection),
        verdict=bargain(selection).splitlines(),
        plot=embedded(frontier_figure(selection)),
        scores=summary.holdout_table(selection),
        **_for_reading(selection, held),
        rules=rules,
        rules_come_first=calculation.scorecard is None and len(rules.entries) <= _SHORT_RULES,
        has_scorecard=calculation.scorecard is not None,
        example={"row": example, "actual": selection.holdout["actual"].iloc[0]},
        worksheet=worksheet_with_reasons(calculation, selection.table.X.loc[[example]]),
        n_held=len(selection.holdout),
        is_weighted=held.is_weighted,
        evidence=class_evidence(held) if calculation.decision.classes else amount_evidence(held),
        data=summary.data_lines(selection),
        frontier=frontier_with_drops(selection),
        columns=columns_table(selection),
        merges=merges_table(selection),
        provenance=provenance,
        timed_out=selection.search.timed_out_,
    )


def _for_reading(selection: Selection, held: HeldOut) -> dict[str, Any]:
    """The model in the plainest form that it has."""
    calculation = selection.calculation
    if calculation.scorecard:
        return {"tree": None, "model": Section(tables=[scorecard_table(calculation)])}
    if drawing := Drawing.of(held):
        return {"tree": drawing, "model": Section()}
    table = calculation.take(selection.table.X, calculation.all_steps).table
    try:
        effects = effects_of(calculation)
    except NotAdditiveError:
        return {"tree": None, "model": average_effects(held, table)}
    return {"tree": None, "model": additive_effects(effects, held, table)}
