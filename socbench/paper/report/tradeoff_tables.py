"""Phase II's tables: Tables 9 and 10, the choice for each p, and the paper's claims."""

from socbench.paper.report.tradeoffs import tradeoff_curve
from socbench.reporting.labels import PROTOCOL_TITLES, count_text, family_title, holdout_text, score_text
from socbench.reporting.search_results import search_best
from socbench.reporting.table import Table
from socbench.tracking.results import Results, Row

_EXACT = ("exact count", "numbers stored")


def table9(results: Results) -> Table:
    rows = []
    for each in results.rows("datasets", task="regression"):
        for family in ("lmt", "mlp", "svr"):
            pair = {"dataset": each["dataset"], "family": family}
            start = [each["title"], family_title(family)]
            curves = {
                title: tradeoff_curve(results.candidates(protocol=protocol, **pair), each["metric"])
                for protocol, title in PROTOCOL_TITLES.items()
            }
            if all(curve.empty for curve in curves.values()):
                continue
            rows += [
                [
                    *start,
                    title,
                    *_point(point, each["metric"]),
                    f"{point['drop']:.1f}",
                    f"{point['saving']:.1f}",
                    "elbow" if point["elbow"] else "",
                    *_exact(point),
                ]
                for title, curve in curves.items()
                for point in curve.to_dict("records")
            ]
            rows += [
                [*start, "printed", *_point(point, each["metric"]), *[""] * 5]
                for point in results.rows("printed", table=9, **pair)
            ]
            rows += [
                [*start, "printed", "", "", str(fact["drop"]), str(fact["saving"]), *[""] * 3]
                for fact in results.rows("printed_tradeoffs", **pair)
            ]
    return Table(
        "Table 9: error against count, regression",
        ["data set", "model", "source", "MAE", "count", "error rise (%)", "count fall (%)", "note", *_EXACT],
        rows,
        "Each family's frontier, from its best model down. The printed rows are those that section 4.2 quotes.",
    )


def _point(point: Row, metric: str) -> list[str]:
    return [score_text(point.get("score"), metric), count_text(point.get("count"))]


def _exact(point: Row) -> list[str]:
    return [count_text(point.get("soc")), count_text(point.get("size"))]


def _table10_points(results: Results) -> list[tuple[Row, Row, Row]]:
    """Each printed point that was judged or skipped, with its data set and its verdict."""
    return [
        (each, point, verdict)
        for each in results.rows("datasets")
        for point in results.rows("printed", table=10, dataset=each["dataset"])
        if (verdict := results.row("verdicts", table=10, id=point["id"])) or each["missing"]
    ]


def _searched(results: Results, dataset: Row, point: Row) -> str:
    return search_best(results, dataset, 2 * point["depth"] + 1 if point["depth"] else point["count"])


def table10(results: Results) -> Table:
    rows = [
        [
            each["title"],
            family_title(point["family"]),
            *_point(point, "accuracy"),
            count_text(point["depth"]),
            each["missing"] or score_text(verdict["score"], "accuracy"),
            count_text(verdict.get("count")),
            *_exact(verdict),
            verdict.get("verdict", ""),
            *_point(verdict.get("leak_free") or {}, "accuracy"),
            _searched(results, each, point),
        ]
        for each, point, verdict in _table10_points(results)
    ]
    return Table(
        "Table 10: accuracy (%) against count, classification",
        [
            *("data set", "model", "printed", "printed count", "printed depth"),
            *("ours", "our count", *_EXACT, "verdict", "leak-free", "leak-free count", "our search"),
        ],
        rows,
        "Ours is the family's most accurate candidate within 1.15 times the printed count. The printed DT "
        "counts use the model tree's formula, so trees are compared by depth; our count is 2 × depth + 1. "
        "Our search's column has its best within the printed count, by the exact count, and changes no verdict.",
    )


def compact_table10(results: Results) -> Table:
    rows = [
        [
            each["title"],
            family_title(point["family"]),
            each["missing"] or _at_count(verdict, point["depth"] and ((verdict["count"] or 1) - 1) // 2),
            _at_count(point, point["depth"]),
            verdict.get("verdict", ""),
            _searched(results, each, point),
        ]
        for each, point, verdict in _table10_points(results)
    ]
    return Table("Table 10: accuracy (%) at a count", ["", "", "ours", "printed", "verdict", "our search"], rows)


def _at_count(point: Row, depth: int | None) -> str:
    score, count = _point(point, "accuracy")
    return score and f"{score} at {f'depth {depth}' if depth else count}"


def choices_table(results: Results) -> Table:
    rows = [
        [
            each["title"],
            title,
            "all families" if scope == "all" else family_title(scope),
            str(choice["p"]),
            *_point(choice, each["metric"]),
            holdout_text(choice, each["metric"]),
            choice["id"],
        ]
        for each in results.rows("datasets")
        for protocol, title in PROTOCOL_TITLES.items()
        for scope in ("all", *each["families"])
        for choice in results.rows("choices", dataset=each["dataset"], protocol=protocol, scope=scope)
    ]
    return Table(
        "Phase II: the cheapest model within p% of the best",
        ["data set", "protocol", "among", "p", "score", "count", "holdout", "model"],
        rows,
        "p is a share of the best MAE, or points of accuracy.",
    )


def _claim_text(claim: Row) -> str:
    rivals = ", ".join(map(family_title, claim["against"]))
    predicate = {
        "most_accurate": f"is at least as accurate as {rivals}",
        "least_accurate": f"is no more accurate than {rivals}",
        "comparable": f"is comparable to {rivals}",
        "cheapest": f"is no dearer than {rivals}",
        "depth_one": "is best at depth 1",
    }
    return f"{family_title(claim['family'])} {predicate[claim['is']]}"


def claims_table(results: Results) -> Table:
    rows = [
        [claim["section"], each["title"], _claim_text(claim)]
        + ["holds" if claim["holds"][protocol] else "no" for protocol in PROTOCOL_TITLES]
        for each in results.rows("datasets")
        for claim in results.rows("claims", dataset=each["dataset"])
    ]
    return Table("The paper's rankings", ["section", "data set", "claim", *PROTOCOL_TITLES.values()], rows)


def shortfalls_table(results: Results) -> Table:
    rows = [[row["id"], row["evidence"]] for row in results.rows("evidence")]
    return Table("Evidence for the short values", ["value", "measured"], rows)
