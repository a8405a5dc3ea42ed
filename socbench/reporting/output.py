"""Everything that a run of the suite prints and writes."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from socbench.errors import InputError
from socbench.files import write_together
from socbench.reporting.accuracy_tables import accuracy_table, compact_accuracy_table, preprocessing_table
from socbench.reporting.axes import png
from socbench.reporting.case_tables import cases_table, failures_table
from socbench.reporting.frontier_plot import frontier_figure
from socbench.reporting.latency import latency_table
from socbench.reporting.paper_figures import paper_figures
from socbench.reporting.search_results import ablation_table, mnist_table, peers_table, user_figures, user_tables
from socbench.reporting.speed import speed_table
from socbench.reporting.tradeoff_tables import (
    choices_table,
    claims_table,
    compact_table10,
    shortfalls_table,
    table9,
    table10,
)
from socbench.tracking.results import Results

_PEERS = {"against_paper": "the paper's method", "against_optuna": "Optuna"}


def terminal_summary(results: Results) -> list[str]:
    tables = [
        compact_table10(results),
        compact_accuracy_table(results, 7),
        compact_accuracy_table(results, 8),
        user_tables(results),
        *(peers_table(results, peer) for peer in _PEERS.values()),
        ablation_table(results),
        mnist_table(results),
        speed_table(results),
    ]
    parts = [table.text() for table in tables if any(any(row[1:]) for row in table.rows)]
    totals = []
    if words := Counter(row["verdict"] for row in results.rows("verdicts")):
        totals.append(
            f"{words.total() - words['short']} of {words.total()} printed values met: "
            f"{words['reproduced']} reproduced, {words['better']} better, {words['short']} short."
        )
    if claims := [row["holds"]["paper"] for row in results.rows("claims")]:
        totals.append(f"{sum(claims)} of the {len(claims)} rankings that the paper claims hold (claims.md).")
    totals += [
        f"{row['title']} was skipped. To include it: {row['missing']}"
        for row in results.rows("datasets")
        if row["missing"]
    ]
    return [*parts, "\n".join(totals)] if totals else parts


def write_report(results: Results, folder: Path) -> None:
    """Write the tables, the figures and results.json, and remove what only the last run wrote."""
    contents = _contents(results)
    earlier: list[str] = []
    try:
        earlier = Results.read(folder / "results.json").files
    except FileNotFoundError:
        pass
    except InputError as error:
        raise InputError(f"{error}. It is left alone: move it, or give --socbench-out.") from error
    stored = {"results.json": replace(results, files=sorted(contents)).to_json()}
    write_together({folder / name: content for name, content in (contents | stored).items()})
    for path in folder.iterdir():
        if path.name in earlier and path.name not in contents:
            path.unlink(missing_ok=True)


def _contents(results: Results) -> dict[str, str | bytes]:
    tables = {
        "preprocessing": preprocessing_table(results),
        "table7": accuracy_table(results, 7),
        "table8": accuracy_table(results, 8),
        "table9": table9(results),
        "table10": table10(results),
        "choices": choices_table(results),
        "claims": claims_table(results),
        "shortfalls": shortfalls_table(results),
        "cases": cases_table(results),
        "failures": failures_table(results),
        "tables": user_tables(results),
        **{name: peers_table(results, peer) for name, peer in _PEERS.items()},
        "ablation": ablation_table(results),
        "mnist": mnist_table(results),
        "speed": speed_table(results),
        "count_against_time": latency_table(results),
    }
    contents: dict[str, str | bytes] = {}
    for name, table in tables.items():
        if table.rows:
            contents |= {
                f"{name}.md": table.markdown(),
                f"{name}.csv": table.csv(),
                f"{name}.tex": table.latex(),
            }
    frontiers = {f"frontier_{row['dataset']}": frontier_figure(results, row) for row in results.rows("datasets")}
    figures = {**paper_figures(results), **frontiers, **user_figures(results)}
    return contents | {f"{name}.png": png(figure) for name, figure in figures.items() if figure}
