"""The paper's formulas, preprocessing, protocols and verdicts."""
