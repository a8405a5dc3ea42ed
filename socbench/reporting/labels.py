"""How names and figures are shown. Errors are positive here, and accuracies in percent."""

from typing import Any

import pandas as pd

PROTOCOL_TITLES = {"paper": "paper's protocol", "leak_free": "leak-free"}
_METRIC_TITLES = {"neg_mean_absolute_error": "MAE", "neg_root_mean_squared_error": "RMSE"}


def family_title(name: str) -> str:
    return name.upper() if len(name) <= 3 else name.replace("_", " ")


def metric_title(metric: str) -> str:
    words = metric.removeprefix("neg_").removesuffix("_score").replace("_", " ")
    return _METRIC_TITLES.get(metric, words + " (%)" * _is_share(metric))


def is_error(metric: str) -> bool:
    return metric.startswith("neg_")


def _is_share(metric: str) -> bool:
    return "accuracy" in metric


def shown(score: Any, metric: str) -> Any:
    """A score, or an array of them, in the units that readers expect."""
    return abs(score) if is_error(metric) else 100 * score if _is_share(metric) else score


def score_text(score: float | None, metric: str) -> str:
    if score is None or pd.isna(score):
        return ""
    value = shown(score, metric)
    if _is_share(metric) or abs(value) >= 1000:
        return f"{value:.1f}"
    return f"{value:.3f}" if abs(value) >= 0.01 else f"{value:.3g}"


def count_text(count: float | None) -> str:
    return "" if count is None or pd.isna(count) else str(int(count))


def holdout_text(row: Any, metric: str) -> str:
    score = score_text(row.get("holdout_score"), metric)
    return score and f"{score} ± {score_text(row['holdout_error'], metric)}"
