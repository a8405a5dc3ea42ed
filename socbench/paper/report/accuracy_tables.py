"""Tables 7 and 8: each family's best score, and the evidence for the values that we fall short of."""

from dataclasses import dataclass

from socbench.paper.protocols import PROTOCOLS
from socbench.paper.report.findings import Findings, Studied
from socbench.reporting.table import Table, count_text
from socbench.search.plot import family_title
from socbench.tracking.results import Record

_TASKS = {7: "regression", 8: "classification"}
_OTHER_PAPERS = "other"


def _figures(findings: Findings, number: int, dataset: Studied, family: str) -> dict[str, str]:
    """Everything that is known of one pair, by the title of its row."""
    unit, printed = dataset.unit, findings.printed(dataset, family, number)
    paper, leak_free = (findings.best(dataset, protocol, family) for protocol in PROTOCOLS)
    missing = dataset.missing if family != _OTHER_PAPERS else ""
    return {
        "printed": unit.text(printed[0].score) if printed else "",
        "paper's protocol": missing or unit.text(paper.get("score")),
        "verdict": findings.verdict(printed[0]) if printed else "",
        "leak-free folds": unit.text(leak_free.get("score")),
        "leak-free holdout": unit.with_interval(*map(leak_free.get, ("holdout_score", "holdout_low", "holdout_high"))),
        "Table 1 count": count_text(paper.get("paper_soc")),
        "exact count": count_text(paper.get("soc")),
        "numbers stored": count_text(paper.get("size")),
    }


def _families(findings: Findings, datasets: list[Studied]) -> list[str]:
    """Those that ran, in order."""
    ran = {
        name for each in datasets for protocol in PROTOCOLS for name in findings.candidates(each, protocol)["family"]
    }
    return [family for family in datasets[0].families if family in ran]


def accuracy_table(findings: Findings, number: int) -> Table:
    if not (datasets := findings.of_task(_TASKS[number])):
        return Table("", [], [])
    rows = []
    for family in [*_families(findings, datasets), _OTHER_PAPERS]:
        figures = [_figures(findings, number, each, family) for each in datasets]
        title = "Other Ref." if family == _OTHER_PAPERS else family_title(family)
        rows += [[title, figure, *cells] for figure in figures[0] if any(cells := [each[figure] for each in figures])]
    if any(searched := list(map(findings.our_search, datasets))):
        rows.append(["our search", "best at exact count", *searched])
    return Table(
        f"Table {number}: {datasets[0].unit.title}",
        ["model", "figure", *(each.title for each in datasets)],
        rows,
        "The best mean over five folds under each protocol. The holdout took no part in the choice, and has its 95% "
        "interval. Counts are medians over the fold models of the paper's protocol.",
    )


def compact_accuracy_table(findings: Findings, number: int) -> Table:
    if not (datasets := findings.of_task(_TASKS[number])):
        return Table("", [], [])
    rows = []
    for family in _families(findings, datasets):
        figures = [_figures(findings, number, each, family) for each in datasets]
        rows.append([family_title(family), *map(_against_print, figures)])
        holdouts = [each.unit.text(findings.best(each, "leak_free", family).get("holdout_score")) for each in datasets]
        if any(holdouts):
            rows.append([f"{family_title(family)}, leak-free", *holdouts])
    if any(searched := list(map(findings.our_search, datasets))):
        rows.append(["our search, at count", *searched])
    title = f"Table {number}: {datasets[0].unit.title}, ours / printed; leak-free is on a holdout"
    return Table(title, ["", *(each.title for each in datasets)], rows)


def _against_print(figures: dict[str, str]) -> str:
    ours = figures["paper's protocol"]
    return f"{ours} / {figures['printed']} {figures['verdict']}" if figures["verdict"] else ours


@dataclass(frozen=True)
class Evidence(Record):
    section = "evidence"
    id: str
    evidence: str


def shortfalls_table(findings: Findings) -> Table:
    rows = sorted([each.id, each.evidence] for each in findings.results.of(Evidence))
    return Table("Evidence for the short values", ["value", "measured"], rows)
