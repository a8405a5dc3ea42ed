"""What `socbench select` says of its choice, in the terminal, in JSON and on the page."""

from math import isfinite
from typing import Any

from socbench.exports.wording import figure, printable
from socbench.reporting.table import Table
from socbench.reporting.units import Unit
from socbench.selection.bargain import bargain, given_up
from socbench.selection.table_search import Scored, Selection

_FEW_ROWS, _MOST_NAMED = 5, 5
# The folds' score is the best of many and so a little hopeful. A holdout that is worse by more is worth a warning.
_GAP_IN_ERROR, _GAP_IN_POINTS = 0.25, 0.05
_TITLES = {
    "chosen": "chosen",
    "reference": "reference",
    "most_accurate": "most accurate",
    "readable": "best readable",
    "constant": "constant",
}


def cautions(selection: Selection) -> list[str]:
    lines = [
        f"Column {name!r} alone predicts the target almost perfectly. If it is a leak, --drop it."
        for name in selection.giveaways
    ]
    lines += [*_score_cautions(selection), *selection.table.ordering.cautions]
    for name, cells in list(selection.wild.items())[:_MOST_NAMED]:
        places = ", ".join(f"row {row} ({figure(value, 15)})" for row, value in cells.iloc[:_MOST_NAMED].items())
        more = f" and {len(cells) - _MOST_NAMED:,} more" if len(cells) > _MOST_NAMED else ""
        lines.append(f"Column {name!r} is far from its other values in {places}{more}. Check for a slip or a code.")
    for name, categories in selection.table.categories.items():
        if categories.kept_apart:
            spellings = "; ".join(", ".join(map(repr, own)) for own in categories.kept_apart[:_MOST_NAMED])
            lines.append(f"Column {name!r} has spellings of which none is the usual one, kept apart: {spellings}.")
    if selection.search.task_ == "classification":
        counts = selection.table.y.value_counts()
        if rare := [f"{name!r} ({n})" for name, n in counts[counts < _FEW_ROWS].items()]:
            lines.append(f"Some classes have too few rows to learn, or are typos: {', '.join(rare[:10])}.")
    if (reference := selection.search.reference_) is not None and reference["status"] != "ok":
        cause = "The reference failed" if reference["status"] == "failed" else "The time limit stopped the reference"
        lines.append(f"{cause}. The drop is measured from the best of the rest, and a strong model may do better.")
    if not isfinite(selection.models["chosen"].holdout.score):
        lines.append("The holdout lacks a class that this score needs, so only the folds have scored the choice.")
    elif not selection.beats_constant:
        lines.append("Nothing beats the constant prediction on the holdout by more than noise.")
    elif selection.models["chosen"].row["family"] == "constant":
        lines.append("The constant prediction is within the limits, so it was chosen. Try a smaller --max-drop.")
    return lines


def _score_cautions(selection: Selection) -> list[str]:
    chosen, unit, holdout = selection.models["chosen"], selection.search.metric_.unit, selection.holdout
    lines, folds = [], chosen.row["score"]
    allowed = _GAP_IN_ERROR * abs(folds) if unit.is_error else _GAP_IN_POINTS
    if chosen.holdout.high < folds and folds - chosen.holdout.score > allowed:
        scores = f"{unit.text(chosen.holdout.score)} against {unit.text(folds)}"
        lines.append(f"The holdout is much worse than the folds: {unit.title} {scores}. Trust the holdout.")
    if selection.search.task_ == "classification" and holdout["predicted"].nunique() == 1:
        lines.append(
            f"The chosen model predicts one class, {holdout['predicted'].tolist()[0]!r}, for every row of the holdout."
        )
    return lines


def data_lines(selection: Selection) -> list[str]:
    table, search = selection.table, selection.search
    n_folds, n_held = len(selection.models["chosen"].row["fold_scores"]), len(selection.holdout)
    n_columns = table.X.shape[1]
    held = f"{n_held:,} rows" if table.ordering.times is None else f"the latest {n_held:,} rows"
    held += "" if table.ordering.groups is None else " in whole groups"
    lines = [
        f"Read {table.rows_read:,} rows. Predicting {table.y.name!r} ({search.task_}) from {n_columns:,} columns.",
        f"Searched {len(search.results_):,} candidates on {n_folds} folds. The holdout is {held}.",
    ]
    lines += notes(selection)
    lines += _demands(selection)
    if without := table.rows_read - len(table.y):
        lines.append(f"Left out {without:,} rows without a target{'' if table.weight is None else ' or of weight 0'}.")
    if table.left_out:
        lines.append("Left out: " + ", ".join(f"{name!r} ({why})" for name, why in table.left_out.items()) + ".")
    if search.timed_out_:
        lines.append("The time limit ended the search early.")
    return lines


def _demands(selection: Selection) -> list[str]:
    table, search, lines = selection.table, selection.search, []
    if table.weight is not None:
        lines.append(f"Every fit and every score is weighted by {table.weight.name!r}.")
    if table.monotonic:
        answer = repr(table.y.name)
        if search.task_ == "classification":
            positive = search.classes_.tolist()[-1] if search.positive is None else search.positive
            answer = f"the probability of {positive!r}"
        rising, falling = ([repr(name) for name, own in table.monotonic.items() if own == sign] for sign in (1, -1))
        ways = {"falls": rising, "rises": falling}
        effects = [f"never {way} when {' or '.join(names)} rises" for way, names in ways.items() if names]
        lines.append(f"On any row, {answer} {', and '.join(effects)}.")
    if search.left_out_:
        lines.append(f"These families cannot promise that, and were left out: {', '.join(search.left_out_)}.")
    return lines


def notes(selection: Selection) -> list[str]:
    """What was decided unasked."""
    lines = list(selection.table.ordering.notes)
    for name in selection.table.only_by_parts:
        lines.append(f"Of the time {name!r}, only calendar parts are offered to the models (--keep adds the date).")
    if selection.has_copies:
        lines.append("Some rows are copies of others, and stay together with them (--group none turns this off).")
    if merged := [repr(name) for name, own in selection.table.categories.items() if own.merged]:
        lines.append(f"Merged rare spellings in {', '.join(merged)}. The report lists them.")
    if selection.surprises:
        lines.append(
            f"Some cells of the holdout are unlike any in training: {'; '.join(map(str, selection.surprises))}."
        )
    return lines


def _candidate_cells(row: Any, unit: Unit) -> list[str]:
    return [f"{row['soc']:,}", f"{row['size']:,}", unit.text(row["score"]), row["id"]]


def _candidate_headers(unit: Unit) -> list[str]:
    return ["operations", "numbers", unit.title, "model"]


def frontier_table(selection: Selection) -> Table:
    search, unit = selection.search, selection.search.metric_.unit

    def mark(row: Any) -> str:
        if row.name == search.best_index_:
            return "chosen"
        return "over budget" if row["over_budget"] else ""

    rows = [[*_candidate_cells(row, unit), mark(row)] for _, row in search.frontier_.iterrows()]
    return Table("The frontier (mean score and median count over the folds)", [*_candidate_headers(unit), ""], rows)


def holdout_table(selection: Selection) -> Table:
    unit = selection.search.metric_.unit

    def cells(model: Scored) -> list[str]:
        scores = [
            unit.text(model.row["score"]),
            unit.text(model.holdout.score),
            unit.interval(model.holdout.low, model.holdout.high),
        ]
        return [f"{model.soc:,}", f"{model.size:,}", *scores, model.row["id"]]

    headers = ["", "operations", "numbers", "folds", "holdout", "95% interval", "model"]
    titles, models = dict(_TITLES), dict(selection.models)
    if "reference" in models and models["reference"].row.name == models["most_accurate"].row.name:
        titles["reference"] += f", {titles['most_accurate']}"
        del models["most_accurate"]
    rows = [
        [f"{titles[name]} (over budget)" if model.row["over_budget"] else titles[name], *cells(model)]
        for name, model in models.items()
    ]
    return Table(f"The refitted models, by {unit.title}", headers, rows)


def terminal_text(selection: Selection) -> str:
    warnings = "\n".join(f"Warning: {line}" for line in cautions(selection))
    sections = [
        warnings,
        "\n".join(data_lines(selection)),
        frontier_table(selection).text(),
        holdout_table(selection).text(),
        bargain(selection),
    ]
    return "\n".join(map(printable, "\n\n".join(filter(None, sections)).split("\n")))


def as_json(selection: Selection) -> dict[str, Any]:
    unit, table = selection.search.metric_.unit, selection.table

    def reported(score: float) -> float | None:
        return (abs(score) if unit.is_error else score) if isfinite(score) else None

    def candidate(row: Any) -> dict[str, Any]:
        return {
            "id": row["id"],
            "family": row["family"],
            "soc": int(row["soc"]),
            "size": int(row["size"]),
            "score": reported(row["score"]),
        }

    def refitted(model: Scored) -> dict[str, Any]:
        interval = [reported(each) for each in sorted([model.holdout.low, model.holdout.high], reverse=unit.is_error)]
        return candidate(model.row) | {
            "soc": model.soc,
            "size": model.size,
            "holdout_score": reported(model.holdout.score),
            "holdout_interval": interval,
        }

    def reference() -> dict[str, Any] | None:
        if "reference" not in selection.models:
            return None
        loss = given_up(selection, selection.models["reference"])
        return refitted(selection.models["reference"]) | {
            "drop": loss.folds,
            "drop_interval": [loss.low, loss.high],
            "holdout_drop": loss.holdout if isfinite(loss.holdout) else None,
        }

    return {
        "rows": table.rows_read,
        "rows_without_target": table.rows_read - len(table.y),
        "holdout_rows": len(selection.holdout),
        "target": table.y.name,
        "task": selection.search.task_,
        "scoring": selection.search.scoring_.removeprefix("neg_"),
        "columns": list(table.X.columns),
        "left_out": table.left_out,
        "group": None if table.ordering.groups is None else table.ordering.groups.name,
        "time": None if table.ordering.times is None else table.ordering.times.name,
        "weight": None if table.weight is None else table.weight.name,
        "monotonic": table.monotonic,
        "families_left_out": selection.search.left_out_,
        "notes": notes(selection),
        "warnings": cautions(selection),
        **{name: refitted(model) for name, model in selection.models.items()},
        "reference": reference(),
        **({"bytes": selection.search.best_bytes_} if selection.search.best_bytes_ else {}),
        "frontier": [
            candidate(row) | {"over_budget": bool(row["over_budget"])}
            for _, row in selection.search.frontier_.iterrows()
        ],
    }
