"""Linear models and scorecards with few terms."""
