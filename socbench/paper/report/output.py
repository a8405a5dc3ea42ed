"""All that a run prints and writes of the paper."""

from collections import Counter
from collections.abc import Sequence

from socbench.paper.printed import Printed
from socbench.paper.report.accuracy_tables import accuracy_table, compact_accuracy_table, shortfalls_table
from socbench.paper.report.choices_table import choices_table
from socbench.paper.report.claims_table import Claim, claims_table
from socbench.paper.report.figures import paper_figures
from socbench.paper.report.findings import Candidate, Findings
from socbench.paper.report.frontiers import frontier_figure
from socbench.paper.report.preprocessing_table import preprocessing_table
from socbench.paper.report.tradeoff_tables import Saving, compact_table10, table9, table10
from socbench.reporting.axes import png
from socbench.tracking.results import Report, Results

# The paper's own grids lose up to this share, as where a nu is infeasible.
_USUAL_FAILURES = 0.1


def paper_report(results: Results, printed: Sequence[Printed]) -> Report:
    findings = Findings(results, printed)
    tables = {
        "preprocessing": preprocessing_table(findings),
        "choices": choices_table(findings),
        "table7": accuracy_table(findings, 7),
        "table8": accuracy_table(findings, 8),
        "table9": table9(findings),
        "table10": table10(findings),
        "claims": claims_table(findings),
        "shortfalls": shortfalls_table(findings),
    }
    figures = paper_figures(findings)
    for dataset in findings.datasets:
        if figure := frontier_figure(findings, dataset):
            figures[f"frontier_{dataset.dataset}"] = figure
    files = {file: content for name, table in tables.items() for file, content in table.files(name).items()}
    files |= {f"{name}.png": png(figure) for name, figure in figures.items()}
    compact = [compact_accuracy_table(findings, 7), compact_accuracy_table(findings, 8), compact_table10(findings)]
    summary = [*(table.text() for table in compact if table.rows), "\n".join(_totals(findings))]
    return Report(list(filter(None, summary)), files)


def _totals(findings: Findings) -> list[str]:
    lines, verdicts = [], findings.verdicts.values()
    if words := Counter(each.verdict for each in verdicts if each.table != 9):
        lines.append(
            f"{words.total() - words['short']} of {words.total()} printed values met: "
            f"{words['reproduced']} reproduced, {words['better']} better, {words['short']} short."
        )
    quoted = Counter(each.verdict for each in verdicts if each.table == 9)
    quoted.update(each.verdict for each in findings.results.of(Saving))
    if quoted:
        lines.append(f"{quoted.total() - quoted['short']} of the {quoted.total()} figures quoted from Table 9 met.")
    if claims := [each.holds["paper"] for each in findings.results.of(Claim)]:
        lines.append(f"{sum(claims)} of the {len(claims)} rankings that the paper claims hold (claims.md).")
    tried = findings.results.of(Candidate)
    n_tried = Counter((each.dataset, each.family) for each in tried)
    failed = [each for each in tried if each.status == "failed"]
    for (name, family), n_failed in Counter((each.dataset, each.family) for each in failed).items():
        if n_failed > _USUAL_FAILURES * n_tried[name, family]:
            first = next(each for each in failed if (each.dataset, each.family) == (name, family))
            lines.append(
                f"{n_failed} of {n_tried[name, family]} candidates failed on {name}. {first.id}: {first.reason}"
            )
    skipped = [each for each in findings.datasets if each.missing]
    return [*lines, *(f"{each.title} was skipped. To include it: {each.missing}" for each in skipped)]
