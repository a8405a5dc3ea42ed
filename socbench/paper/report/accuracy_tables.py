"""Phase I's tables: each family's best score (Tables 7 and 8), and the rows that it saw."""

from socbench.reporting.labels import (
    PROTOCOL_TITLES,
    count_text,
    family_title,
    holdout_text,
    metric_title,
    score_text,
)
from socbench.reporting.search_results import search_best
from socbench.reporting.table import Table
from socbench.search.choice import most_accurate
from socbench.tracking.results import Results, Row

_TASKS = {7: "regression", 8: "classification"}


def _best(results: Results, **wanted: str) -> Row:
    rows = results.candidates(status="ok", **wanted)
    return {} if rows.empty else dict(most_accurate(rows, "count"))


def _figures(results: Results, number: int, dataset: Row, family: str) -> dict[str, str]:
    """Everything that is known of one pair, by the title of its row."""
    pair, metric = {"dataset": dataset["dataset"], "family": family}, dataset["metric"]
    printed = score_text(results.row("printed", table=number, **pair).get("score"), metric)
    paper, leak_free = (_best(results, protocol=protocol, **pair) for protocol in PROTOCOL_TITLES)
    missing = dataset["missing"] if family != "other" else ""
    return {
        "printed": printed,
        "paper's protocol": missing or score_text(paper.get("score"), metric),
        "verdict": results.row("verdicts", table=number, **pair).get("verdict", ""),
        "leak-free folds": score_text(leak_free.get("score"), metric),
        "leak-free holdout": holdout_text(leak_free, metric),
        "Table 1 count": count_text(paper.get("paper_soc")),
        "exact count": count_text(paper.get("soc")),
        "numbers stored": count_text(paper.get("size")),
    }


def _pairs(results: Results, number: int) -> tuple[list[Row], dict[str, list[dict[str, str]]]]:
    """The table's data sets, and for each family that ran, its figures on each of them."""
    datasets = results.rows("datasets", task=_TASKS[number])
    ran = {
        row["family"]
        for each in datasets
        for row in results.rows("candidates", dataset=each["dataset"])
        if row["protocol"] != "search"
    }
    order = dict.fromkeys(family for each in datasets for family in each["families"])
    families = [family for family in order if family in ran or not (ran or results.rows("candidates"))]
    return datasets, {
        family: [_figures(results, number, each, family) for each in datasets]
        for family in [*families, "other"]
        if datasets
    }


def _title(number: int, datasets: list[Row]) -> str:
    return f"Table {number}: {metric_title(datasets[0]['metric']) if datasets else ''}"


def accuracy_table(results: Results, number: int) -> Table:
    datasets, families = _pairs(results, number)
    rows = [
        ["Other Ref." if family == "other" else family_title(family), figure, *cells]
        for family, figures in families.items()
        for figure in figures[0]
        if any(cells := [each[figure] for each in figures])
    ]
    if any(searched := [search_best(results, each) for each in datasets]):
        rows.append(["our search", "best at exact count", *searched])
    return Table(
        _title(number, datasets),
        ["model", "figure", *(each["title"] for each in datasets)],
        rows,
        "The best mean over five folds under each protocol. The holdout took no part in the choice; "
        "± is one standard error. Counts are medians over the fold models of the paper's protocol.",
    )


def compact_accuracy_table(results: Results, number: int) -> Table:
    datasets, families = _pairs(results, number)
    families.pop("other", None)
    rows = []
    for family, figures in families.items():
        rows.append([family_title(family), *map(_against_print, figures)])
        if any(holdouts := [each["leak-free holdout"] for each in figures]):
            rows.append([f"{family_title(family)}, leak-free", *holdouts])
    if any(searched := [search_best(results, each) for each in datasets]):
        rows.append(["our search, at count", *searched])
    title = f"{_title(number, datasets)}, ours / printed; leak-free is on a holdout"
    return Table(title, ["", *(each["title"] for each in datasets)], rows)


def _against_print(figures: dict[str, str]) -> str:
    ours = figures["paper's protocol"]
    return f"{ours} / {figures['printed']} {figures['verdict']}" if figures["verdict"] else ours


def preprocessing_table(results: Results) -> Table:
    rows = [
        [
            each["title"],
            PROTOCOL_TITLES[row["protocol"]],
            count_text(row["rows"]),
            count_text(row["printed_rows"]),
            count_text(row["holdout_rows"]),
            ", ".join(row["dropped_columns"]),
        ]
        for each in results.rows("datasets")
        for row in results.rows("preprocessing", dataset=each["dataset"])
    ]
    headers = ["data set", "protocol", "rows kept", "printed", "holdout rows", "columns dropped"]
    return Table("Phase I: preprocessing", headers, rows)
