"""Tables 9 and 10: what each family loses as it gets cheaper."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import inf
from typing import Any

from socbench.paper.grids import UNSWEPT
from socbench.paper.printed import Printed
from socbench.paper.protocols import PROTOCOLS
from socbench.paper.report.findings import Findings, Judged, Studied
from socbench.paper.tradeoffs import tradeoff_curve
from socbench.paper.verdicts import judge
from socbench.reporting.table import Table, count_text
from socbench.search.plot import family_title
from socbench.tracking.results import Record

# A row of a table, by column. The columns that it lacks stay empty.
Cells = dict[str, str]


@dataclass(frozen=True)
class Saving(Record):
    """A fall in count that the text quotes from Table 9, and the rise in error that it takes. All in percent."""

    section = "savings"
    dataset: str
    family: str
    saving: float
    printed_drop: float
    verdict: str


def _swept_pairs(findings: Findings, task: str) -> Iterator[tuple[Studied, str, Cells]]:
    for dataset in findings.of_task(task):
        for family in dataset.families:
            if family not in UNSWEPT:
                yield dataset, family, {"data set": dataset.title, "model": family_title(family)}


def _curve(findings: Findings, dataset: Studied, protocol: str, family: str) -> list[dict[str, Any]]:
    """An estimator without a count has no curve, only its best score."""
    points = tradeoff_curve(findings.candidates(dataset, protocol, family), dataset.unit).to_dict("records")
    best = findings.best(dataset, protocol, family)
    return points or ([best] if best else [])


def _exact(point: Mapping[str, Any]) -> Cells:
    return {"exact count": count_text(point["soc"]), "numbers stored": count_text(point["size"])}


def _table(title: str, headers: list[str], rows: list[Cells], note: str = "") -> Table:
    return Table(title, headers, [[row.get(header, "") for header in headers] for row in rows], note)


def table9(findings: Findings) -> Table:
    rows = []
    for dataset, family, start in _swept_pairs(findings, "regression"):
        ours = [
            {"source": title, "MAE": dataset.unit.text(point["score"]), "count": count_text(point["count"])}
            | _exact(point)
            | _tradeoff(point.get("drop"), point.get("saving"), "elbow" if point.get("elbow") else "")
            for protocol, title in PROTOCOLS.items()
            for point in _curve(findings, dataset, protocol, family)
        ]
        printed = [
            {"MAE": dataset.unit.text(point.score), "count": count_text(point.count), "note": findings.verdict(point)}
            for point in findings.printed(dataset, family, 9)
        ]
        savings = findings.results.of(Saving, dataset=dataset.dataset, family=family)
        printed += [_tradeoff(each.printed_drop, each.saving, each.verdict) for each in savings]
        if ours:
            rows += [start | {"source": "printed"} | row for row in ours + printed]
    headers = ["data set", "model", "source", "MAE", "count", "error rise (%)", "count fall (%)", "note"]
    note = "Each family's frontier, from its best model down. The printed rows are those that section 4.2 quotes."
    return _table("Table 9: error against count, regression", [*headers, "exact count", "numbers stored"], rows, note)


def _tradeoff(drop: float | None, saving: float | None, note: str) -> Cells:
    if drop is None:
        return {"note": "no count"}
    return {"error rise (%)": f"{drop:.2f}", "count fall (%)": f"{saving:.2f}", "note": note}


def table10(findings: Findings) -> Table:
    rows = []
    for dataset, family, start in _swept_pairs(findings, "classification"):
        if printed := findings.printed(dataset, family, 10):
            rows += [start | row for point in printed if (row := _beside_print(findings, dataset, point))]
            continue
        rows += [start | _ours(dataset, point) for point in reversed(_curve(findings, dataset, "paper", family))]
    return _table(
        "Table 10: accuracy (%) against count, classification",
        [
            *("data set", "model", "printed", "printed count", "printed depth", "ours", "our count"),
            *("exact count", "numbers stored", "verdict", "leak-free", "leak-free count", "our search"),
        ],
        rows,
        "Ours is the family's most accurate candidate within 1.15 times the printed count. The printed DT "
        "counts use the model tree's formula, so trees are compared by depth; our count is 2 × depth + 1. "
        "Our search's column has its best within the printed count, by the exact count, and changes no verdict. "
        "A pair that the paper does not print shows its frontier.",
    )


def _ours(dataset: Studied, point: Mapping[str, Any]) -> Cells:
    return {"ours": dataset.unit.text(point["score"]), "our count": count_text(point["count"]), **_exact(point)}


def _beside_print(findings: Findings, dataset: Studied, printed: Printed) -> Cells:
    """Empty unless the point was judged, or skipped for lack of its data."""
    row = {
        "printed": dataset.unit.text(printed.score),
        "printed count": count_text(printed.count),
        "printed depth": count_text(printed.depth),
    }
    if not (judged := findings.verdicts.get((10, printed.id))):
        return row | {"ours": dataset.missing} if dataset.missing else {}
    leak_free = Judged.of(printed, judge(printed, findings.candidates(dataset, "leak_free", printed.family)))
    return {
        **row,
        **_ours(dataset, vars(judged)),
        "verdict": judged.verdict,
        "leak-free": dataset.unit.text(leak_free.score),
        "leak-free count": count_text(leak_free.count),
        "our search": findings.our_search(dataset, printed.table1_count or inf),
    }


def compact_table10(findings: Findings) -> Table:
    rows = []
    for dataset, family, start in _swept_pairs(findings, "classification"):
        for printed in findings.printed(dataset, family, 10):
            if not (row := _beside_print(findings, dataset, printed)):
                continue
            ours, theirs = row.get("our count"), row["printed count"]
            if printed.depth:
                ours, theirs = ours and f"depth {(int(ours) - 1) // 2}", f"depth {printed.depth}"
            cells = [f"{row['ours']} at {ours}" if ours else row["ours"], f"{row['printed']} at {theirs}"]
            rows.append([*start.values(), *cells, row.get("verdict", ""), row.get("our search", "")])
    return Table("Table 10: accuracy (%) at a count", ["", "", "ours", "printed", "verdict", "our search"], rows)
