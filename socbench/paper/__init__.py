"""The paper's cases, protocols and verdicts."""
