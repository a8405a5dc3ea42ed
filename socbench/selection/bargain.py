"""What the choice gives up against the reference and the most accurate model, and what it saves."""

from math import isfinite, nan
from typing import NamedTuple

from socbench.selection.table_search import Scored, Selection


class Loss(NamedTuple):
    """In the unit of `max_drop`, and below zero for a gain. `low` to `high` is the folds' paired 95% interval."""

    folds: float
    low: float
    high: float
    holdout: float


def given_up(selection: Selection, other: Scored) -> Loss:
    """By the choice, against that model."""
    search, theirs = selection.search, other.holdout.score
    drop, low, high = search.drops_from(other.row.name).loc[search.best_index_]
    scale = (abs(theirs) or nan) if _is_relative(selection) else 1.0
    return Loss(drop, low, high, (theirs - selection.models["chosen"].holdout.score) / scale)


def bargain(selection: Selection) -> str:
    models = selection.models
    chosen, best, reference = models["chosen"], models["most_accurate"], models.get("reference")
    cost = f"{chosen.soc:,} operations and {chosen.size:,} stored numbers"
    cost += f", in at most {flash:,} bytes of flash" if (flash := selection.search.best_bytes_) else ""
    is_reference = reference is not None and chosen.row.name == reference.row.name
    lines = [f"Chose {'the reference itself' if is_reference else chosen.row['id']}: {cost}."]
    if is_reference:
        lines[0] += " Nothing cheaper is within the allowed drop."
    elif chosen.row.name == best.row.name:
        lines[0] += " It is also the most accurate."
    if reference:
        lines.append(_alternative(selection) if is_reference else _against(selection, "the reference", reference))
    if best.row.name not in (chosen.row.name, reference and reference.row.name):
        lines.append(_against(selection, "the most accurate model", best))
    return "\n".join(filter(None, [*lines, _price_of_reading(selection)]))


def _price_of_reading(selection: Selection) -> str:
    chosen, readable = selection.models["chosen"], selection.models["readable"]
    if chosen.row["readable"]:
        return "The chosen rules fit on one page."
    drop = selection.search.drops_from(chosen.row.name).loc[readable.row.name, "drop"]
    return (
        f"The chosen rules are not one page of rounded numbers. The best such rules are {readable.row['id']}: "
        f"{readable.soc:,} operations, with {_in_words(selection, drop)} on the folds. --readable keeps to such models."
    )


def _against(selection: Selection, title: str, other: Scored) -> str:
    chosen, loss = selection.models["chosen"], given_up(selection, other)
    if chosen.soc < other.soc:
        cost = f"saves {other.soc - chosen.soc:,} of its {other.soc:,} operations"
        cost += f" ({times:,.0f} times fewer)" if (times := other.soc / chosen.soc) >= 2 else ""
    else:
        cost = f"takes {chosen.soc:,} operations in place of {other.soc:,}"
    # The interval is in the direction of the words before it.
    low, high = (-loss.high, -loss.low) if loss.folds < 0 else (loss.low, loss.high)
    folds = f"{_in_words(selection, loss.folds)} on the folds (95%: {100 * low:.1f} to {100 * high:.1f})"
    holdout = f" and {_in_words(selection, loss.holdout)} on the holdout" if isfinite(loss.holdout) else ""
    return f"Against {title} it {cost}, with {folds}{holdout}."


def _alternative(selection: Selection) -> str:
    if not (found := selection.cheap_alternative()):
        return ""
    max_drop, row = found
    drop = selection.search.drops_from(selection.search.best_index_).loc[row.name, "drop"]
    return (
        f"The best cheap model is {row['id']}: {row['soc']:,} operations, with {_in_words(selection, drop)} on the "
        f"folds. --max-drop {100 * max_drop:.1f}% would take it."
    )


def _is_relative(selection: Selection) -> bool:
    return selection.search.metric_.is_relative(selection.search.results_["score"])


def _in_words(selection: Selection, drop: float) -> str:
    if _is_relative(selection):
        return f"{100 * abs(drop):.1f}% {'less' if drop < 0 else 'more'} error"
    return f"{100 * abs(drop):.1f} points {'more' if drop < 0 else 'less'}"
