"""How names and figures are shown. Errors are positive here, and accuracies in percent."""

from typing import Any

import pandas as pd

PROTOCOL_TITLES = {"paper": "paper's protocol", "leak_free": "leak-free"}
_METRIC_TITLES = {"neg_mean_absolute_error": "MAE", "accuracy": "accuracy (%)"}


def family_title(name: str) -> str:
    return name.upper() if len(name) <= 3 else name.replace("_", " ")


def metric_title(metric: str) -> str:
    return _METRIC_TITLES[metric]


def is_error(metric: str) -> bool:
    return metric.startswith("neg_")


def shown(score: Any, metric: str) -> Any:
    """A score, or an array of them, in the units that readers expect."""
    return abs(score) if is_error(metric) else 100 * score


def score_text(score: float | None, metric: str) -> str:
    if score is None or pd.isna(score):
        return ""
    return f"{shown(score, metric):.3f}" if is_error(metric) else f"{shown(score, metric):.1f}"


def count_text(count: float | None) -> str:
    return "" if count is None or pd.isna(count) else str(int(count))


def holdout_text(row: Any, metric: str) -> str:
    score = score_text(row.get("holdout_score"), metric)
    return score and f"{score} ± {score_text(row['holdout_error'], metric)}"
