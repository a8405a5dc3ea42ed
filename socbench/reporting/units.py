"""How a metric's scores are shown: errors are positive, and accuracies are in percent."""

from dataclasses import dataclass
from math import isnan
from typing import Any

_SHORT_TITLES = {"neg_mean_absolute_error": "MAE", "neg_root_mean_squared_error": "RMSE"}


@dataclass(frozen=True)
class Unit:
    title: str
    is_error: bool
    is_percent: bool

    @classmethod
    def named(cls, scoring: str) -> "Unit":
        """By scikit-learn's way of naming a scorer. A name is read here, once, and the unit is passed along."""
        words = scoring.removeprefix("neg_").removesuffix("_score").replace("_", " ")
        is_percent = "accuracy" in scoring
        title = _SHORT_TITLES.get(scoring, f"{words} (%)" if is_percent else words)
        return cls(title, scoring.startswith("neg_"), is_percent)

    def shown(self, score: Any) -> Any:
        """A score with scikit-learn's sign, or an array of them, as readers expect it."""
        if self.is_error:
            return abs(score)
        return 100 * score if self.is_percent else score

    def text(self, score: float | None) -> str:
        if score is None or isnan(score):
            return ""
        value = self.shown(score)
        if self.is_percent or abs(value) >= 1000:
            return f"{value:.1f}"
        return f"{value:.3f}" if abs(value) >= 0.01 else f"{value:.3g}"

    def interval(self, low: float | None, high: float | None) -> str:
        """Its ends have scikit-learn's sign, so an error's change places."""
        first, last = (high, low) if self.is_error else (low, high)
        return self.text(first) and f"{self.text(first)} to {self.text(last)}"

    def with_interval(self, score: float | None, low: float | None, high: float | None) -> str:
        return self.text(score) and f"{self.text(score)} ({self.interval(low, high)})"
