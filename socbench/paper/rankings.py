"""Whether a ranking that the paper claims is true of our results, and whether noise could turn it."""

from collections.abc import Mapping, Sequence
from itertools import product

import pandas as pd

from socbench.paper.table1 import model_tree_soc
from socbench.paper.verdicts import tolerance
from socbench.search.choice import at_least, most_accurate

# A family's most accurate candidate: its `score` and its `count`.
Winner = Mapping[str, float]


def ranking_holds(kind: str, subject: Winner, rivals: Sequence[Winner], columns: int) -> bool:
    """expected/claims.toml says what each kind means."""
    if kind == "depth_one":
        return bool(subject["count"] == model_tree_soc(1, columns))
    beats = {
        "most_accurate": lambda rival: at_least(subject["score"], rival["score"]),
        "least_accurate": lambda rival: at_least(rival["score"], subject["score"]),
        "comparable": lambda rival: at_least(subject["score"], rival["score"] - tolerance(rival["score"])),
        "cheapest": lambda rival: subject["count"] <= rival["count"],
    }
    return all(map(beats[kind], rivals))


def possible_winners(results: pd.DataFrame, noise: float) -> list[Winner]:
    """What a family's winner could be if its scores moved this far: it has another score, or a near one wins."""
    best = most_accurate(results, "count")
    counts = set(results.loc[results["score"] >= best["score"] - noise, "count"])
    return [{"score": best["score"] + move, "count": count} for move in (-noise, noise) for count in counts]


def is_clear(kind: str, subjects: list[Winner], rivals: Sequence[list[Winner]], columns: int) -> bool:
    """Whether the ranking comes out the same for all of each family's possible winners."""
    return len({ranking_holds(kind, subject, others, columns) for subject, *others in product(subjects, *rivals)}) == 1
